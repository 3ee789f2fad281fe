/* An index of the statepoints in the process's version 3 maps. */
#include "runtime/roots/llvm_source.h"

#include "abi/llvm_map.h"
#include "runtime/support/fatal.h"

#include <stdlib.h>

static SP_VECTOR(struct sp_llvm_record) records; /* in address order */

static const uint8_t place_registers[] = {0, SP_STACK_POINTER, SP_FRAME_POINTER, SP_BASE_POINTER};

static _Noreturn void damaged(const void *where) {
  sp_fatal("the stack map of LLVM's at %s is damaged, or is not of version 3",
           sp_describe_code((uintptr_t)where));
}

static int compare_records(const void *left, const void *right) {
  const struct sp_llvm_record *a = left, *b = right;
  uint64_t first = a->function + a->offset, second = b->function + b->offset;
  return (first > second) - (first < second);
}

static void note_compressed(void *found, struct sp_fact fact) {
  *(bool *)found |= fact.kind == SP_FACT_COMPRESSED;
}

bool sp_llvm_has_compressed(struct sp_section section) {
  struct sp_llvm_reader reader = {.next = section.start, .end = section.start + section.size};
  bool found = false;
  while (!found && sp_llvm_next(&reader))
    sp_llvm_facts(&reader.record, place_registers, note_compressed, &found);
  return found;
}

void sp_llvm_index(const struct sp_units *units) {
  records.count = 0;
  for (size_t i = 0; i < units->llvm_maps.count; i++) {
    struct sp_section section = units->llvm_maps.items[i];
    struct sp_llvm_reader reader = {.next = section.start, .end = section.start + section.size};
    while (sp_llvm_next(&reader))
      SP_PUSH(records, reader.record);
    if (reader.damaged)
      damaged(section.start);
  }
  if (records.count)
    qsort(records.items, records.count, sizeof *records.items, compare_records);
}

static void add_fact(void *facts, struct sp_fact fact) {
  SP_PUSH(*(sp_facts *)facts, fact);
}

uintptr_t sp_llvm_find(uintptr_t pc, sp_facts *facts) {

  if (!records.count)
    return 0;
  const struct sp_llvm_record *record =
      bsearch(&(struct sp_llvm_record){.function = pc}, records.items, records.count,
              sizeof *records.items, compare_records);
  if (!record)
    return 0;
  facts->count = 0;
  if (!sp_llvm_facts(record, place_registers, add_fact, facts))
    damaged(record->locations);
  return record->function;
}
