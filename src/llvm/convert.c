/* Turns the version 3 table of LLVM's object into a compact map for each function, and has libelf
 * add those to the object. The old sections are emptied, so no index changes. */
#include "abi/unit.h"
#include "src/llvm/backend.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct conversion {
  struct module *module;
  const statepoint_notes *notes;
  struct frames frames;
  Elf *output;
  uint32_t *group_of; /* by section, or 0 */
  size_t names;       /* the table of section names */
  uint32_t name;      /* of a map's relocations, in that table */

  struct map_records map;
  const struct statepoint_note *note; /* of the record being read */
  ARRAY(struct sp_llvm_record) records;
};

static void add_extra(struct conversion *state, const struct extra *extra,
                      const struct sp_fact *value) {
  uint64_t form = value->operand[1] & 3, place = value->operand[2];
  if (extra->kind == EXTRA_PINNED && form != SP_DEOPT_IN_PLACE)
    return;
  if (extra->kind != EXTRA_PINNED && form != SP_DEOPT_ADDRESS_OF_PLACE)
    refuse(state->module, NULL, "LLVM gave an alloca that holds references no fixed place");
  if (extra->kind != EXTRA_RUNS)
    map_claim_once(
        &state->map,
        (struct sp_fact){extra->kind == EXTRA_PINNED ? SP_FACT_PINNED : SP_FACT_RUN_LIST, {place}});
  EACH (run, extra->runs) {
    if (run->offset % 4 || run->stride % 4)
      refuse(state->module, NULL, "references in a stack object must be aligned to 4 bytes");
    map_claim_once(
        &state->map,
        (struct sp_fact){run->compressed ? SP_FACT_COMPRESSED_RUN : SP_FACT_RUN,
                         {sp_place_in_memory(sp_place_kind(place),
                                             sp_place_offset(place) + (int64_t)run->offset),
                          run->count, run->stride / 4}});
  }
}

static void add_fact(void *context, struct sp_fact fact) {
  struct conversion *state = context;
  if (fact.kind == SP_FACT_DEOPT && fact.operand[0] >= state->note->own_deopt_count)
    add_extra(state, &state->note->extras.at[fact.operand[0] - state->note->own_deopt_count],
              &fact);
  else if (fact.kind != SP_FACT_ID)
    map_claim_once(&state->map, fact);
}

static void append(struct conversion *state, Elf_Scn *section, const void *bytes, size_t size,
                   Elf_Type type) {
  Elf_Data *data = elf_newdata(section);
  if (!data)
    refuse(state->module, NULL, "cannot write the object: %s", elf_errmsg(-1));
  data->d_buf = memcpy(NEW(&state->module->arena, char, size), bytes, size);
  data->d_size = size;
  data->d_type = type;
  data->d_align = 1;
}

static uint32_t add_section(struct conversion *state, Elf64_Shdr header, uint32_t group,
                            const void *bytes, size_t size) {
  Elf_Scn *section = elf_newscn(state->output);
  append(state, section, bytes, size, header.sh_type == SHT_RELA ? ELF_T_RELA : ELF_T_BYTE);
  header.sh_flags |= group ? SHF_GROUP : 0;
  gelf_update_shdr(section, &header);
  uint32_t number = (uint32_t)elf_ndxscn(section);
  if (group)
    append(state, elf_getscn(state->output, group), &number, sizeof number, ELF_T_WORD);
  return number;
}

static void add_map(struct conversion *state, struct elf_function function) {
  const struct elf_file *file = &state->frames.file;
  struct bytes entry = {.arena = &state->module->scratch};
  map_write_compact(&state->map, (uint32_t)function.size, &entry);
  uint32_t group = state->group_of[function.section];
  uint32_t map = add_section(state,
                             (Elf64_Shdr){.sh_name = state->name + (uint32_t)strlen(".rela"),
                                          .sh_type = SHT_PROGBITS,
                                          .sh_flags = SHF_ALLOC | SHF_LINK_ORDER,
                                          .sh_link = function.section,
                                          .sh_addralign = 1},
                             group, entry.at, entry.count);
  Elf64_Rela start = {0,
                      ELF64_R_INFO(file->sections.at[function.section].symbol,
                                   file->is_x86 ? R_X86_64_PC32 : R_AARCH64_PREL32),
                      (int64_t)function.value};
  add_section(state,
              (Elf64_Shdr){.sh_name = state->name,
                           .sh_type = SHT_RELA,
                           .sh_flags = SHF_INFO_LINK,
                           .sh_link = file->symbol_table,
                           .sh_info = map,
                           .sh_addralign = 8,
                           .sh_entsize = sizeof start},
              group, &start, sizeof start);
}

static int earlier_first(const void *left, const void *right) {
  const struct sp_llvm_record *a = left, *b = right;
  return (a->offset > b->offset) - (a->offset < b->offset);
}

static void convert_function(struct conversion *state, uint32_t section) {
  struct elf_file *file = &state->frames.file;
  struct elf_function function = elf_function_at(
      file, section,
      (uint64_t)(state->records.at->function_field - file->sections.at[section].bytes), 0);
  qsort(state->records.at, state->records.count, sizeof *state->records.at, earlier_first);
  state->map = map_open(&state->module->scratch);
  EACH (record, state->records) {
    if (record->id >= state->notes->count)
      refuse(state->module, NULL,
             "a module with llvm.experimental.stackmap or patchpoint needs --stackmap=llvm");
    state->note = &state->notes->at[record->id];
    if (!sp_llvm_facts(record, elf_place_registers(file), add_fact, state))
      refuse(state->module, NULL, "LLVM put a value of @%s where a compact map cannot describe it",
             function.name);
    if (state->note->id != SP_DEFAULT_STATEPOINT_ID)
      map_claim_once(&state->map, (struct sp_fact){SP_FACT_ID, {state->note->id}});
    describe_frame_at(&state->frames, function, record->offset, &state->map);
    map_add_record(&state->map, (struct map_record){.offset = record->offset});
  }
  add_map(state, function);
  state->records.count = 0;
  arena_reset(&state->module->scratch);
}

static void empty_section(struct conversion *state, uint32_t number) {
  Elf_Scn *section = elf_getscn(state->output, number);
  Elf64_Shdr *header = elf64_getshdr(section);
  elf_getdata(section, NULL)->d_size = 0;
  /* Cutting the name short leaves no trace of it, for tools that only search the file. */
  char *name =
      (char *)elf_getdata(elf_getscn(state->output, state->names), NULL)->d_buf + header->sh_name;
  name[header->sh_type == SHT_RELA ? strlen(".rela") : 0] = '\0';
  header->sh_flags &= ~(uint64_t)SHF_ALLOC;
}

static void convert_table(struct conversion *state, uint32_t number) {
  const struct elf_file *file = &state->frames.file;
  const struct elf_section *section = &file->sections.at[number];
  struct sp_llvm_reader reader = {.next = section->bytes, .end = section->bytes + section->size};
  while (sp_llvm_next(&reader)) {
    if (state->records.count && reader.record.function_field != state->records.at->function_field)
      convert_function(state, number);
    PUSH(&state->module->arena, state->records, reader.record);
  }
  if (state->records.count)
    convert_function(state, number);
  empty_section(state, number);
  for (uint32_t i = 0; i < file->sections.count; i++)
    if (file->sections.at[i].header.sh_type == SHT_RELA &&
        file->sections.at[i].header.sh_info == number)
      empty_section(state, i);
}

static void find_groups(struct conversion *state) {
  const struct elf_file *file = &state->frames.file;
  state->group_of = NEW(&state->module->arena, uint32_t, file->sections.count);
  for (uint32_t i = 0; i < file->sections.count; i++)
    for (size_t k = 1;
         file->sections.at[i].header.sh_type == SHT_GROUP && k < file->sections.at[i].size / 4;
         k++) {
      uint32_t member;
      memcpy(&member, file->sections.at[i].bytes + 4 * k, sizeof member);
      state->group_of[member] = i;
    }
}

static void close_descriptor(void *descriptor) {
  close((int)(intptr_t)descriptor);
}

static void close_output(void *elf) {
  elf_end(elf);
}

void convert_maps(struct module *module, const statepoint_notes *notes, struct bytes *object) {
  static const char name[] = ".rela" SP_MAP_SECTION;
  elf_version(EV_CURRENT);
  struct conversion state = {module, notes, frames_open(module, object)};
  int descriptor = memfd_create("object", MFD_CLOEXEC);
  at_close(module, close_descriptor, (void *)(intptr_t)descriptor);
  if (write(descriptor, object->at, object->count) == object->count)
    at_close(module, close_output, state.output = elf_begin(descriptor, ELF_C_RDWR, NULL));
  if (!state.output || elf_getshdrstrndx(state.output, &state.names))
    refuse(module, NULL, "cannot write the object: %s", elf_errmsg(-1));
  /* libelf moves only the sections that it has read. */
  for (Elf_Scn *section = NULL; (section = elf_nextscn(state.output, section));)
    elf_getdata(section, NULL);
  state.name = (uint32_t)state.frames.file.sections.at[state.names].size;
  append(&state, elf_getscn(state.output, state.names), name, sizeof name, ELF_T_BYTE);
  find_groups(&state);
  for (uint32_t i = 0; i < state.frames.file.sections.count; i++)
    if (!strcmp(state.frames.file.sections.at[i].name, SP_LLVM_MAP_SECTION))
      convert_table(&state, i);
  int64_t size = elf_update(state.output, ELF_C_WRITE);
  object->count = 0;
  RESERVE(object->arena, *object, (size_t)MAX(size, 0));
  if (size < 0 || pread(descriptor, object->at, (size_t)size, 0) != size)
    refuse(module, NULL, "cannot write the object: %s", elf_errmsg(-1));
  object->count = (uint32_t)size;
}
