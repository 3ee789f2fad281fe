#include "src/maps/version_3.h"

#include <stdlib.h>

struct writing {
  struct version_3 *table;
  struct bytes bytes; /* of one record */
  uint32_t locations;
};

static void put_location(struct writing *state, enum sp_llvm_kind kind, uint64_t size,
                         unsigned number, int64_t offset) {
  put_number(&state->bytes, kind, 2);
  put_number(&state->bytes, size, 2);
  put_number(&state->bytes, number, 4);
  put_number(&state->bytes, (uint64_t)offset, 4);
  state->locations++;
}

static void put_constant(struct writing *state, int64_t value) {
  struct version_3 *table = state->table;
  if (value != (int32_t)value)
    PUSH(table->records.arena, table->constants, (uint64_t)value);
  put_location(state, value == (int32_t)value ? SP_LLVM_CONSTANT : SP_LLVM_CONSTANT_INDEX, 8, 0,
               value == (int32_t)value ? value : table->constants.count - 1);
}

/* `in_memory` says whether the location is the memory's address or its contents. */
static void put_place(struct writing *state, uint64_t place, uint64_t size,
                      enum sp_llvm_kind in_memory) {
  static const uint8_t bases[] = SP_X86_64_PLACE_REGISTERS;
  if (sp_place_kind(place) == SP_PLACE_REGISTER)
    put_location(state, SP_LLVM_REGISTER, size, sp_place_register(place), 0);
  else
    put_location(state, in_memory, size, bases[sp_place_kind(place)], sp_place_offset(place));
}

static uint64_t element_of(const struct sp_fact *run, uint64_t index) {
  return sp_place_in_memory(sp_place_kind(run->operand[0]),
                            sp_place_offset(run->operand[0]) +
                                (int64_t)(index * run->operand[2] * 4));
}

static void put_compressed(struct writing *state, const struct sp_fact *fact, unsigned times) {
  uint64_t count =
      fact->kind == SP_FACT_COMPRESSED_RUN ? fact->operand[1] : fact->kind == SP_FACT_COMPRESSED;
  for (uint64_t i = 0; i < count * times; i++)
    put_place(state,
              fact->kind == SP_FACT_COMPRESSED ? fact->operand[0] : element_of(fact, i / times), 4,
              SP_LLVM_INDIRECT);
}

static void put_deopt(struct writing *state, const struct sp_fact *fact) {
  uint64_t form = fact->operand[1] & 3;
  if (form == SP_DEOPT_CONSTANT)
    put_constant(state, (int64_t)fact->operand[2]);
  else
    put_place(state, fact->operand[2], fact->operand[1] >> 2,
              form == SP_DEOPT_IN_PLACE ? SP_LLVM_INDIRECT : SP_LLVM_DIRECT);
}

/* After three constants come the deopt values, then pairs of a base and a pointer, then allocas.
 * The format has no kinds, so a compressed reference is told by being among the deopt values too.
 */
static const char *put_locations(struct writing *state, const struct map_record *record,
                                 const struct sp_fact *facts, uint32_t count) {
  uint64_t own = 0, compressed = 0;
  for (const struct sp_fact *fact = facts; fact < facts + count; fact++) {
    if (fact->kind == SP_FACT_PINNED || fact->kind == SP_FACT_RUN_LIST)
      return fact->kind == SP_FACT_PINNED
                 ? "an object that must stay in place while a callee has its bytes"
                 : "references in a dynamic or over-aligned alloca";
    own += fact->kind == SP_FACT_DEOPT;
    compressed +=
        fact->kind == SP_FACT_COMPRESSED_RUN ? fact->operand[1] : fact->kind == SP_FACT_COMPRESSED;
  }
  if (own && compressed)
    return "compressed references at a call that has deopt values of its own";
  put_constant(state, record->calling_convention);
  put_constant(state, record->is_transition);
  put_constant(state, (int64_t)(own + compressed));
  for (const struct sp_fact *fact = facts; fact < facts + count; fact++) {
    if (fact->kind == SP_FACT_DEOPT)
      put_deopt(state, fact);
    put_compressed(state, fact, 1);
  }
  for (const struct sp_fact *fact = facts; fact < facts + count; fact++) {
    if (fact->kind == SP_FACT_REFERENCE || fact->kind == SP_FACT_DERIVED) {
      put_place(state, fact->operand[fact->kind == SP_FACT_DERIVED], 8, SP_LLVM_INDIRECT);
      put_place(state, fact->operand[0], 8, SP_LLVM_INDIRECT);
    }
    put_compressed(state, fact, 2);
  }
  for (const struct sp_fact *fact = facts; fact < facts + count; fact++)
    for (uint64_t i = 0;
         fact->kind == SP_FACT_RUN && i < fact->operand[1] && state->locations <= UINT16_MAX; i++)
      put_place(state, element_of(fact, i), 8, SP_LLVM_DIRECT);
  return state->locations > UINT16_MAX ? "more than 65,535 locations at one call" : NULL;
}

static const char *put_record(struct writing *state, const struct map_record *record,
                              struct sp_fact *facts, uint32_t count) {
  qsort(facts, count, sizeof *facts, compare_facts);
  uint64_t id = SP_DEFAULT_STATEPOINT_ID;
  for (uint32_t i = 0; i < count; i++)
    id = facts[i].kind == SP_FACT_ID ? facts[i].operand[0] : id;
  uint32_t start = state->bytes.count;
  put_number(&state->bytes, id, 8);
  put_number(&state->bytes, record->offset, 8);
  state->locations = 0;
  const char *lack = put_locations(state, record, facts, count);
  store_number(state->bytes.at + start + 14, state->locations, 2);
  put_padding(&state->bytes, 8);
  put_number(&state->bytes, 0, 8); /* no live-out registers */
  return lack;
}

const char *version_3_add(struct version_3 *table, const struct map_records *map, uint32_t symbol) {
  /* Keeping the records that are out of line apart puts all in the order of their offsets. */
  struct writing lanes[2] = {{table, {.arena = map->arena}}, {table, {.arena = map->arena}}};
  struct map_replay replay = map_replay_open(map);
  EACH (record, map->records) {
    uint32_t count = map_replay_next(&replay);
    const char *lack = put_record(&lanes[record->out_of_line], record, replay.facts, count);
    if (lack)
      return lack;
  }
  for (unsigned i = 0; i < 2; i++)
    put_bytes(&table->records, lanes[i].bytes.at, lanes[i].bytes.count);
  PUSH(table->records.arena, table->functions, {symbol, map->records.count, map->frame_size});
  return NULL;
}

void version_3_write(const struct version_3 *table, struct bytes *out) {
  uint64_t records = 0;
  EACH (function, table->functions)
    records += function->record_count;
  put_number(out, 3, 4);
  put_number(out, table->functions.count, 4);
  put_number(out, table->constants.count, 4);
  put_number(out, records, 4);
  EACH (function, table->functions) {
    put_number(out, 0, 8);
    put_number(out, function->frame_size, 8);
    put_number(out, function->record_count, 8);
  }
  EACH (constant, table->constants)
    put_number(out, *constant, 8);
  put_bytes(out, table->records.at, table->records.count);
}
