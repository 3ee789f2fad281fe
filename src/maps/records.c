#include "src/maps/records.h"

int compare_facts(const void *left, const void *right) {
  const struct sp_fact *a = left, *b = right;
  for (unsigned i = 0; a->kind == b->kind && i < SP_FACT_OPERANDS; i++)
    if (a->operand[i] != b->operand[i])
      return a->operand[i] < b->operand[i] ? -1 : 1;
  return (int)a->kind - (int)b->kind;
}

static uint32_t touch(struct map_records *map, struct sp_fact fact) {
  uint64_t hash = fact.kind;
  for (unsigned i = 0; i < SP_FACT_OPERANDS; i++)
    hash = hash_mix(hash << 4 | hash >> 60, fact.operand[i]);
  uintptr_t *cell = table_cell(&map->by_hash, hash |= 1);
  while (*cell && compare_facts(&map->facts.at[*cell - 1].fact, &fact))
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

void map_add_record(struct map_records *map, struct map_record record) {
  EACH (index, map->touched) {
    struct map_fact *fact = &map->facts.at[*index];
    if ((fact->claims > 0) == fact->changes % 2)
      continue;
    fact->changes++;
    fact->from_start |= !map->records.count;
    PUSH(map->arena, map->changes, *index);
  }
  record.changes_end = map->changes.count;
  PUSH(map->arena, map->records, record);
  map->touched.count = 0;
  EACH (index, map->passing) {
    map->facts.at[*index].claims--;
    PUSH(map->arena, map->touched, *index);
  }
  map->passing.count = 0;
}

struct map_replay map_replay_open(const struct map_records *map) {
  return (struct map_replay){.map = map,
                             .position = arena_indices(map->arena, map->facts.count),
                             .facts = NEW(map->arena, struct sp_fact, map->facts.count)};
}

uint32_t map_replay_next(struct map_replay *replay) {
  const struct map_records *map = replay->map;
  for (uint32_t end = map->records.at[replay->record++].changes_end; replay->change < end;
       replay->change++) {
    uint32_t fact = map->changes.at[replay->change], position = replay->position[fact];
    if (position == NONE) {
      replay->position[fact] = replay->holding.count;
      PUSH(map->arena, replay->holding, fact);
    } else {
      uint32_t last = POP(replay->holding);
      replay->holding.at[position] = last;
      replay->position[last] = position;
      replay->position[fact] = NONE;
    }
  }
  for (uint32_t i = 0; i < replay->holding.count; i++)
    replay->facts[i] = map->facts.at[replay->holding.at[i]].fact;
  return replay->holding.count;
}
