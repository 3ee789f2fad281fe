/* Maps as a table, or beside the disassembled code. */
#include "src/inspect/inspect.h"

#include <inttypes.h>
#include <llvm-c/Disassembler.h>
#include <string.h>

const char *name_of_register(const struct elf_file *file, unsigned number) {
  static const char *const of_x86[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"};
  struct arena *arena = &file->module->scratch;
  if (file->is_x86 && number < COUNT_OF(of_x86))
    return of_x86[number];
  if (file->is_x86)
    return number < 17 ? arena_format(arena, "r%u", number)
                       : arena_format(arena, "xmm%u", number - 17);
  if (number == 31)
    return "sp";
  return number < 64 ? arena_format(arena, "x%u", number) : arena_format(arena, "v%u", number - 64);
}

static const char *name_of_address(const struct elf_file *file, uint64_t place) {
  return arena_format(&file->module->scratch, "%s%+" PRId64,
                      name_of_register(file, elf_place_registers(file)[sp_place_kind(place)]),
                      sp_place_offset(place));
}

const char *name_of_place(const struct elf_file *file, uint64_t place) {
  if (sp_place_kind(place) == SP_PLACE_REGISTER)
    return name_of_register(file, sp_place_register(place));
  return arena_format(&file->module->scratch, "[%s]", name_of_address(file, place));
}

static void put_saves(const struct elf_file *file, const struct sp_fact *fact, struct bytes *out) {
  const uint8_t *numbers;
  put_text(out, "saves");
  EACH_BIT (bit, fact->operand[0] & ((1U << elf_saved_registers(file, &numbers)) - 1))
    put_text(out, " %s", name_of_register(file, numbers[bit]));
}

static void put_deopt(const struct elf_file *file, const struct sp_fact *fact, struct bytes *out) {
  uint64_t form = fact->operand[1] & 3;
  put_text(out, "deopt %" PRIu64 " = ", fact->operand[0]);
  if (form == SP_DEOPT_CONSTANT)
    put_text(out, "%" PRId64, (int64_t)fact->operand[2]);
  else
    put_text(out, "%s",
             (form == SP_DEOPT_IN_PLACE ? name_of_place : name_of_address)(file, fact->operand[2]));
}

static void put_fact(const struct elf_file *file, const struct sp_fact *fact, struct bytes *out) {
  static const char *const words[] = {
      [SP_FACT_REFERENCE] = "reference",   [SP_FACT_DERIVED] = "derived",
      [SP_FACT_COMPRESSED] = "compressed", [SP_FACT_PINNED] = "pinned",
      [SP_FACT_RUN] = "reference",         [SP_FACT_COMPRESSED_RUN] = "compressed",
      [SP_FACT_RUN_LIST] = "run list"};
  switch (fact->kind) {
  case SP_FACT_FRAME:
    put_text(out, "frame %s", name_of_address(file, fact->operand[0]));
    break;
  case SP_FACT_SAVES:
    put_saves(file, fact, out);
    break;
  case SP_FACT_ID:
    put_text(out, "id %" PRIu64, fact->operand[0]);
    break;
  case SP_FACT_DEOPT:
    put_deopt(file, fact, out);
    break;
  default:
    put_text(out, "%s %s", words[fact->kind], name_of_place(file, fact->operand[0]));
    if (fact->kind == SP_FACT_DERIVED)
      put_text(out, " from %s", name_of_place(file, fact->operand[1]));
    else if (fact->operand[1] > 1)
      put_text(out, " (%" PRIu64 " times, every %" PRIu64 " bytes)", fact->operand[1],
               fact->operand[2] * 4);
  }
}

static bool is_about_frame(const struct sp_fact *fact) {
  return fact->kind == SP_FACT_FRAME || fact->kind == SP_FACT_SAVES;
}

static void put_facts(const struct elf_file *file, const struct shown_record *record,
                      bool about_frame, struct bytes *out) {
  const char *separator = "";
  EACH (fact, record->facts)
    if (is_about_frame(fact) == about_frame) {
      put_text(out, "%s", separator);
      put_fact(file, fact, out);
      separator = ", ";
    }
  if (!*separator && !about_frame)
    put_text(out, "no roots");
}

static void put_table(const struct elf_file *file, const struct shown_function *function,
                      struct bytes *out) {
  EACH (record, function->records) {
    put_text(out, "  +0x%-6" PRIx64 " ", record->offset);
    put_facts(file, record, true, out);
    put_text(out, "%s", function->is_compact ? "; " : "");
    put_facts(file, record, false, out);
    put_text(out, "\n");
  }
}

static void put_code(struct elf_file *file, const struct shown_function *function,
                     LLVMDisasmContextRef disassembler, struct bytes *out) {
  const struct elf_section *section =
      &file->sections
           .at[function->place.section < file->sections.count ? function->place.section : 0];
  uint64_t start = function->place.value - section->header.sh_addr;
  uint64_t size =
      MAX(function->place.size, function->records.count ? LAST(function->records).offset : 0);
  if (start >= section->size || size > section->size - start)
    refuse(file->module, NULL, "a stack map is for code that the file does not have");
  uint32_t record = 0;
  for (uint64_t offset = 0, length; offset < size; offset += length) {
    char reading[128] = "\t(unknown)";
    length = LLVMDisasmInstruction(disassembler, section->bytes + start + offset, size - offset,
                                   offset, reading, sizeof reading);
    length = MAX(length, file->is_x86 ? 1 : 4);
    put_text(out, "  %6" PRIx64 ":%s", offset, reading);
    for (uint64_t i = 0; i < length && file->is_object; i++)
      if (elf_target_name(file, function->place.section, start + offset + i))
        put_text(out, " <%s>", elf_target_name(file, function->place.section, start + offset + i));
    for (;
         record < function->records.count && function->records.at[record].offset <= offset + length;
         record++) {
      put_text(out, "\t# ");
      put_facts(file, &function->records.at[record], false, out);
    }
    put_text(out, "\n");
  }
}

void show_as_text(struct elf_file *file, const shown_array *functions, bool disassemble,
                  struct bytes *out) {
  register_llvm_targets();
  LLVMDisasmContextRef disassembler =
      LLVMCreateDisasmCPUFeatures(file->is_x86 ? "x86_64-linux-gnu" : "aarch64-linux-gnu", "",
                                  file->is_x86 ? "" : "+all", NULL, 0, NULL, NULL);
  at_close(file->module, LLVMDisasmDispose, disassembler);
  if (!functions->count)
    put_text(out, "no stack maps\n");
  EACH (function, *functions) {
    if (function->place.name)
      put_text(out, "%s: ", function->place.name);
    else
      put_text(out, "0x%" PRIx64 ": ", function->place.value);
    put_text(out, "%u safepoint%s, %s", function->records.count,
             function->records.count == 1 ? "" : "s",
             function->is_compact ? "compact" : "version 3");
    if (!function->is_compact && function->frame_size != UINT64_MAX)
      put_text(out, ", frame size %" PRIu64, function->frame_size);
    put_text(out, "\n");
    if (disassemble)
      put_code(file, function, disassembler, out);
    else
      put_table(file, function, out);
    arena_reset(&file->module->scratch);
  }
}
