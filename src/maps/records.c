#include "src/maps/records.h"

static bool is_same(const struct sp_fact *a, const struct sp_fact *b) {
  return a->kind == b->kind && a->operand[0] == b->operand[0] && a->operand[1] == b->operand[1] &&
         a->operand[2] == b->operand[2];
}

static uint32_t touch(struct map_records *map, struct sp_fact fact) {
  uint64_t hash = fact.kind;
  for (unsigned i = 0; i < SP_FACT_OPERANDS; i++)
    hash = hash_mix(hash << 4 | hash >> 60, fact.operand[i]);
  uintptr_t *cell = table_cell(&map->by_hash, hash |= 1);
  while (*cell && !is_same(&map->facts.at[*cell - 1].fact, &fact))
    cell = table_cell(&map->by_hash, hash += 2);
  if (!*cell) {
    PUSH(map->arena, map->facts, {.fact = fact});
    *cell = map->facts.count;
  }
  PUSH(map->arena, map->touched, (uint32_t)*cell - 1);
  return LAST(map->touched);
}

void map_claim(struct map_records *map, struct sp_fact fact) {
  uint32_t index = touch(map, fact);
  map->facts.at[index].claims++;
}

void map_withdraw(struct map_records *map, struct sp_fact fact) {
  uint32_t index = touch(map, fact);
  map->facts.at[index].claims--;
}

void map_claim_once(struct map_records *map, struct sp_fact fact) {
  map_claim(map, fact);
  PUSH(map->arena, map->passing, LAST(map->touched));
}

void map_add_record(struct map_records *map, uint32_t offset, bool out_of_line) {
  EACH (index, map->touched) {
    struct map_fact *fact = &map->facts.at[*index];
    if ((fact->claims > 0) == fact->changes % 2)
      continue;
    fact->changes++;
    fact->from_start |= !map->records.count;
    PUSH(map->arena, map->changes, *index);
  }
  PUSH(map->arena, map->records, {offset, out_of_line, map->changes.count});
  map->touched.count = 0;
  EACH (index, map->passing) {
    map->facts.at[*index].claims--;
    PUSH(map->arena, map->touched, *index);
  }
  map->passing.count = 0;
}
