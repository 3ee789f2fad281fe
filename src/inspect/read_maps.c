#include "abi/unit.h"
#include "src/inspect/inspect.h"
#include "src/maps/records.h"

#include <stdlib.h>
#include <string.h>

/* What is shown can be far larger than a map, whose records share their facts. */
enum { MOST_FACTS = 1 << 26 };

struct reading {
  struct elf_file *file;
  struct arena *arena;
  shown_array functions;
  fact_array facts; /* of the record being read */
  uint64_t total;
};

static _Noreturn void refuse_damaged(const struct reading *state, uint32_t section) {
  refuse(state->file->module, NULL, "the stack map in %s is damaged",
         state->file->sections.at[section].name);
}

static void add_fact(void *context, struct sp_fact fact) {
  struct reading *state = context;
  if (++state->total > MOST_FACTS)
    refuse(state->file->module, NULL,
           "the maps have more than %d roots and other facts in all, too many to show", MOST_FACTS);
  PUSH(state->arena, state->facts, fact);
}

static void add_record(struct reading *state, uint64_t offset) {
  struct shown_record record = {offset};
  if (state->facts.count)
    qsort(state->facts.at, state->facts.count, sizeof(struct sp_fact), compare_facts);
  RESERVE(state->arena, record.facts, state->facts.count);
  EACH (fact, state->facts)
    if (!record.facts.count || compare_facts(fact, &LAST(record.facts)))
      PUSH(state->arena, record.facts, *fact);
  PUSH(state->arena, LAST(state->functions).records, record);
  state->facts.count = 0;
}

static void read_entry(struct reading *state, struct sp_map_reader *reader) {
  struct arena *scratch = &state->file->module->scratch;
  uint64_t count = reader->fixed_count + reader->varying_count;
  struct sp_fact *facts = NEW(scratch, struct sp_fact, count);
  bool *holds = NEW(scratch, bool, reader->varying_count);
  for (uint64_t i = 0; i < count; i++)
    facts[i] = sp_map_read_fact(reader);
  for (uint64_t record = 0; record < reader->record_count && !reader->damaged; record++) {
    uint64_t offset = sp_map_read_record(reader, holds);
    for (uint64_t i = 0; i < count; i++)
      if (i < reader->fixed_count || holds[i - reader->fixed_count])
        add_fact(state, facts[i]);
    add_record(state, offset);
  }
  arena_reset(scratch);
}

static void read_compact(struct reading *state, uint32_t number) {
  const struct elf_section *section = &state->file->sections.at[number];
  for (const uint8_t *entry = section->bytes, *next; entry < section->bytes + section->size;
       entry = next) {
    struct sp_map_reader reader;
    next = sp_map_open(&reader, entry, section->bytes + section->size);
    uint64_t offset = (uint64_t)(entry - section->bytes);
    PUSH(state->arena, state->functions,
         {elf_function_at(state->file, number, offset,
                          section->header.sh_addr + offset + reader.function),
          true});
    LAST(state->functions).place.size = reader.code_size;
    if (next)
      read_entry(state, &reader);
    if (!next || reader.damaged)
      refuse_damaged(state, number);
  }
}

static void read_version_3(struct reading *state, uint32_t number) {
  const struct elf_section *section = &state->file->sections.at[number];
  struct sp_llvm_reader reader = {.next = section->bytes, .end = section->bytes + section->size};
  for (const uint8_t *field = NULL; sp_llvm_next(&reader); field = reader.record.function_field) {
    const struct sp_llvm_record *record = &reader.record;
    if (record->function_field != field)
      PUSH(state->arena, state->functions,
           {elf_function_at(state->file, number,
                            (uint64_t)(record->function_field - section->bytes), record->function),
            .frame_size = record->frame_size});
    if (!sp_llvm_facts(record, elf_place_registers(state->file), add_fact, state))
      refuse_damaged(state, number);
    add_record(state, record->offset);
  }
  if (reader.damaged)
    refuse_damaged(state, number);
}

static int earlier_first(const void *left, const void *right) {
  const struct shown_record *a = left, *b = right;
  return (a->offset > b->offset) - (a->offset < b->offset);
}

shown_array read_maps(struct elf_file *file) {
  static const char any_version[] = "stillpoint_maps_v";
  struct reading state = {file, &file->module->arena};
  for (uint32_t i = 0; i < file->sections.count; i++) {
    const char *name = file->sections.at[i].name;
    if (!file->sections.at[i].size)
      continue;
    if (!strcmp(name, SP_MAP_SECTION))
      read_compact(&state, i);
    else if (!strcmp(name, SP_LLVM_MAP_SECTION))
      read_version_3(&state, i);
    else if (!strncmp(name, any_version, strlen(any_version)))
      refuse(file->module, NULL, "the section %s is from a later release of Stillpoint", name);
  }
  EACH (function, state.functions)
    if (function->records.count)
      qsort(function->records.at, function->records.count, sizeof(struct shown_record),
            earlier_first);
  return state.functions;
}
