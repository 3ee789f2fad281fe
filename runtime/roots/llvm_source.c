/* A statepoint's locations are three constants, of which the last counts the deopt values; those
 * values; pairs of a base and a pointer derived from it; and the allocas in `gc-live`. */
#include "runtime/roots/llvm_source.h"

#include "runtime/support/fatal.h"

#include <stdlib.h>

struct table {
  uint8_t version, reserved[3];
  uint32_t function_count, constant_count, record_count;
};

struct function {
  uint64_t address, frame_size, record_count;
};

enum { REGISTER = 1, DIRECT, INDIRECT, CONSTANT, CONSTANT_INDEX };

struct location {
  uint8_t kind, reserved;
  uint16_t size, number, reserved_too;
  int32_t offset;
};

struct record {
  uint64_t id;
  uint32_t offset;
  uint16_t flags, location_count;
  struct location locations[];
};

enum { LEADING_CONSTANTS = 3 };

struct entry {
  uintptr_t pc;
  const struct record *record;
  const struct table *table;
};

static SP_VECTOR(struct entry) entries; /* in address order */

static _Noreturn void damaged(const void *where) {
  sp_fatal("the version 3 stack map at %s is damaged", sp_describe_code((uintptr_t)where));
}

/* Everything in a table is padded to 8 bytes. */
static const void *take(struct sp_section *rest, size_t size) {
  const uint8_t *start = rest->start;
  size += -((uintptr_t)start + size) & 7;
  if (size > rest->size)
    damaged(start);
  *rest = (struct sp_section){start + size, rest->size - size};
  return start;
}

static const struct record *take_record(struct sp_section *rest) {
  const struct record *record = take(rest, sizeof *record);
  take(rest, record->location_count * sizeof(struct location));
  const uint16_t *live_outs = take(rest, 8); /* padding, their count, and room for one */
  take(rest, live_outs[1] ? (live_outs[1] - (size_t)1) * 4 : 0);
  return record;
}

/* The section also takes the records of llvm.experimental.stackmap and patchpoint. */
static bool is_statepoint(const struct record *record) {
  for (unsigned i = 0; i < LEADING_CONSTANTS; i++)
    if (i == record->location_count || record->locations[i].kind != CONSTANT)
      return false;
  return (uint32_t)record->locations[2].offset <= record->location_count - 3U;
}

static void index_table(struct sp_section *rest) {
  const struct table *table = take(rest, sizeof *table);
  if (table->version != 3)
    sp_fatal("%s has LLVM's stack maps of version %d, and this runtime reads version 3",
             sp_describe_code((uintptr_t)table), table->version);
  const struct function *functions = take(rest, table->function_count * sizeof *functions);
  take(rest, table->constant_count * sizeof(uint64_t));
  for (uint32_t i = 0; i < table->function_count; i++) {
    for (uint64_t k = 0; k < functions[i].record_count; k++) {
      const struct record *record = take_record(rest);
      if (is_statepoint(record))
        SP_PUSH(entries, (struct entry){functions[i].address + record->offset, record, table});
    }
  }
}

static int compare_entries(const void *left, const void *right) {
  const struct entry *a = left, *b = right;
  return (a->pc > b->pc) - (a->pc < b->pc);
}

void sp_llvm_index(const struct sp_units *units) {
  entries.count = 0;
  for (size_t i = 0; i < units->llvm_maps.count; i++) {
    for (struct sp_section rest = units->llvm_maps.items[i]; rest.size;) {
      if (*rest.start)
        index_table(&rest);
      else
        take(&rest, 8); /* the linker's padding */
    }
  }
  if (entries.count)
    qsort(entries.items, entries.count, sizeof *entries.items, compare_entries);
}

static uint64_t place_of(const struct location *location, unsigned skip) {
  if (location->kind == REGISTER)
    return sp_place_in_register(location->number);
  if (location->number != SP_STACK_POINTER && location->number != SP_FRAME_POINTER &&
      location->number != SP_BASE_POINTER)
    damaged(location);
  return sp_place_in_memory(location->number == SP_STACK_POINTER   ? SP_PLACE_STACK
                            : location->number == SP_FRAME_POINTER ? SP_PLACE_FRAME
                                                                   : SP_PLACE_BASE,
                            (int64_t)location->offset + skip);
}

static void add_deopt(sp_facts *facts, const struct table *table, const struct location *location,
                      unsigned index) {
  const uint64_t *constants =
      (const uint64_t *)((const struct function *)(table + 1) + table->function_count);
  if (location->kind == CONSTANT_INDEX && (uint32_t)location->offset >= table->constant_count)
    damaged(location);
  enum sp_deopt_form form = location->kind >= CONSTANT ? SP_DEOPT_CONSTANT
                            : location->kind == DIRECT ? SP_DEOPT_ADDRESS_OF_PLACE
                                                       : SP_DEOPT_IN_PLACE;
  uint64_t value = location->kind == CONSTANT         ? (uint64_t)location->offset
                   : location->kind == CONSTANT_INDEX ? constants[location->offset]
                                                      : place_of(location, 0);
  SP_PUSH(*facts, (struct sp_fact){SP_FACT_DEOPT, {index, location->size << 2 | form, value}});
}

static bool holds_value(const struct location *location) {
  return location->kind == REGISTER || location->kind == INDIRECT;
}

/* A location of more than 8 bytes is a vector, whose base may be a scalar. */
static void add_pair(sp_facts *facts, const struct location *base, const struct location *derived) {
  if (holds_value(derived) && derived->size == 4) {
    SP_PUSH(*facts, (struct sp_fact){SP_FACT_COMPRESSED, {place_of(derived, 0)}});
    return;
  }
  for (unsigned at = 0; holds_value(base) && at < derived->size; at += 8) {
    uint64_t base_place = place_of(base, at < base->size ? at : 0);
    SP_PUSH(*facts, (struct sp_fact){SP_FACT_REFERENCE, {base_place}});
    if (holds_value(derived) && place_of(derived, at) != base_place)
      SP_PUSH(*facts, (struct sp_fact){SP_FACT_DERIVED, {place_of(derived, at), base_place}});
  }
}

uintptr_t sp_llvm_find(uintptr_t pc, sp_facts *facts) {
  const struct entry *entry = entries.count
                                  ? bsearch(&(struct entry){.pc = pc}, entries.items, entries.count,
                                            sizeof *entries.items, compare_entries)
                                  : NULL;
  if (!entry)
    return 0;
  const struct record *record = entry->record;
  const struct location *at = record->locations + LEADING_CONSTANTS;
  const struct location *end = record->locations + record->location_count;
  facts->count = 0;
  if (record->id != SP_DEFAULT_STATEPOINT_ID)
    SP_PUSH(*facts, (struct sp_fact){SP_FACT_ID, {record->id}});
  for (unsigned i = 0; i < (unsigned)record->locations[2].offset; i++)
    add_deopt(facts, entry->table, at++, i);
  while (at < end) {
    if (at + 1 < end && (at[0].kind != DIRECT || at[1].kind != DIRECT)) {
      add_pair(facts, at, at + 1);
      at += 2;
    } else if (at->kind == DIRECT) {
      SP_PUSH(*facts, (struct sp_fact){SP_FACT_RUN, {place_of(at++, 0), 1, 2}});
    } else {
      damaged(at);
    }
  }
  return pc - record->offset;
}
