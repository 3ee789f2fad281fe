/* Maps as JSON; docs/command.md lists the fields. */
#include "src/inspect/inspect.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>

/* A symbol's name need not be UTF-8, as JSON must. */
static json_t *name_as_json(const struct elf_file *file, const char *name) {
  if (!name)
    return json_null();
  json_t *text = json_string(name);
  if (text)
    return text;
  struct bytes escaped = {.arena = &file->module->scratch};
  for (; *name; name++)
    put_text(&escaped, isascii(*name) ? "%c" : "\\x%02x", (unsigned char)*name);
  return json_string((const char *)escaped.at);
}

static json_t *place_as_json(const struct elf_file *file, uint64_t place) {
  if (sp_place_kind(place) == SP_PLACE_REGISTER)
    return json_pack("{ss}", "register", name_of_register(file, sp_place_register(place)));
  return json_pack("{sssI}", "register",
                   name_of_register(file, elf_place_registers(file)[sp_place_kind(place)]),
                   "offset", (json_int_t)sp_place_offset(place));
}

static json_t *root_as_json(const struct elf_file *file, const struct sp_fact *fact) {
  static const char *const kinds[] = {
      [SP_FACT_REFERENCE] = "reference",   [SP_FACT_DERIVED] = "derived",
      [SP_FACT_COMPRESSED] = "compressed", [SP_FACT_PINNED] = "pinned",
      [SP_FACT_RUN] = "reference",         [SP_FACT_COMPRESSED_RUN] = "compressed",
      [SP_FACT_RUN_LIST] = "run_list"};
  bool is_compressed = fact->kind == SP_FACT_COMPRESSED || fact->kind == SP_FACT_COMPRESSED_RUN;
  json_t *root = json_pack("{sssosi}", "kind", kinds[fact->kind], "place",
                           place_as_json(file, fact->operand[0]), "size", is_compressed ? 4 : 8);
  if (fact->kind == SP_FACT_DERIVED)
    json_object_set_new(root, "base", place_as_json(file, fact->operand[1]));
  if (fact->kind == SP_FACT_RUN || fact->kind == SP_FACT_COMPRESSED_RUN)
    json_object_update_new(root, json_pack("{sIsI}", "count", (json_int_t)fact->operand[1],
                                           "stride", (json_int_t)fact->operand[2] * 4));
  return root;
}

static json_t *deopt_as_json(const struct elf_file *file, const struct sp_fact *fact) {
  uint64_t form = fact->operand[1] & 3;
  if (form == SP_DEOPT_CONSTANT)
    return json_pack("{sI}", "constant", (json_int_t)fact->operand[2]);
  return json_pack("{sosI}", form == SP_DEOPT_IN_PLACE ? "place" : "address_of",
                   place_as_json(file, fact->operand[2]), "size",
                   (json_int_t)(fact->operand[1] >> 2));
}

static void add_saves(const struct elf_file *file, const struct sp_fact *fact, json_t *saves) {
  const uint8_t *numbers;
  uint64_t depth = fact->operand[1];
  EACH_BIT (bit, fact->operand[0] & ((1U << elf_saved_registers(file, &numbers)) - 1))
    json_object_set_new(saves, name_of_register(file, numbers[bit]),
                        json_integer(-8 * (json_int_t)depth++));
}

/* An ID is text, since it may not fit in a JSON reader's numbers. */
static json_t *record_as_json(const struct elf_file *file, const struct shown_record *record) {
  json_t *frame = NULL, *saves = json_object(), *roots = json_array(), *deopt = json_array();
  uint64_t id = SP_DEFAULT_STATEPOINT_ID;
  EACH (fact, record->facts) {
    if (fact->kind == SP_FACT_FRAME)
      frame = frame ? frame : place_as_json(file, fact->operand[0]);
    else if (fact->kind == SP_FACT_SAVES)
      add_saves(file, fact, saves);
    else if (fact->kind == SP_FACT_ID)
      id = fact->operand[0];
    else if (fact->kind == SP_FACT_DEOPT)
      json_array_append_new(deopt, deopt_as_json(file, fact));
    else
      json_array_append_new(roots, root_as_json(file, fact));
  }
  return json_pack("{sIsoso?sososo}", "offset", (json_int_t)record->offset, "id",
                   json_sprintf("%" PRIu64, id), "frame", frame, "saves", saves, "roots", roots,
                   "deopt", deopt);
}

static int append(const char *text, size_t size, void *out) {
  put_bytes(out, text, size);
  return 0;
}

static void release(void *document) {
  json_decref(document);
}

void show_as_json(struct elf_file *file, const shown_array *functions, struct bytes *out) {
  json_t *list = json_array(), *document = json_pack("{so}", "functions", list);
  at_close(file->module, release, document);
  EACH (function, *functions) {
    json_t *records = json_array();
    json_array_append_new(
        list, json_pack("{sosIssso}", "name", name_as_json(file, function->place.name), "address",
                        (json_int_t)function->place.value, "format",
                        function->is_compact ? "compact" : "llvm", "safepoints", records));
    EACH (record, function->records)
      json_array_append_new(records, record_as_json(file, record));
    arena_reset(&file->module->scratch);
  }
  if (json_dump_callback(document, append, out, JSON_INDENT(1)))
    refuse(file->module, NULL, "out of memory");
  put_byte(out, '\n');
}
