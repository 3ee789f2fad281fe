/* Joins values that a move would otherwise connect, wherever their lifetimes do not overlap. */
#include "src/mir/allocation.h"

#include <stdlib.h>

/* Joining takes time in proportion to the segments, so a web stops growing at this many. */
enum { MOST_SEGMENTS = 512 };

struct affinity {
  mir_id first, second;
  float frequency;
  uint32_t order;
};

struct joining {
  struct allocation *allocation;
  uint32_t *joined_to;     /* by value: a union-find forest */
  segment_array *segments; /* by root */
};

static bool overlap(const segment_array *a, const segment_array *b) {
  if (LAST(*a).to <= b->at[0].from || LAST(*b).to <= a->at[0].from)
    return false;
  for (uint32_t i = 0, k = 0; i < a->count && k < b->count;) {
    if (a->at[i].to <= b->at[k].from)
      i++;
    else if (b->at[k].to <= a->at[i].from)
      k++;
    else
      return true;
  }
  return false;
}

/* Merges from the back, in place if there is room. A lifetime's own array is still needed. */
static void merge(struct arena *arena, segment_array *into, const segment_array *other,
                  bool is_shared) {
  const struct segment *own = into->at;
  uint32_t i = into->count, k = other->count;
  into->count += other->count;
  if (is_shared || into->count > into->capacity) {
    into->capacity = 2 * into->count;
    into->at = NEW_UNSET(arena, struct segment, into->capacity);
  }
  for (uint32_t to = into->count; k || (i && own != into->at);)
    into->at[--to] =
        i && (!k || own[i - 1].from > other->at[k - 1].from) ? own[--i] : other->at[--k];
}

static bool join(struct joining *state, mir_id first, mir_id second) {
  struct allocation *allocation = state->allocation;
  const struct mir_value *a = &allocation->function->values.at[first],
                         *b = &allocation->function->values.at[second];
  if (mir_is_constant(a) || mir_is_constant(b) || a->bank != b->bank)
    return false;
  uint32_t into = find_root(state->joined_to, first), other = find_root(state->joined_to, second);
  if (into == other)
    return true;
  if (state->segments[into].count < state->segments[other].count) {
    uint32_t larger = other;
    other = into;
    into = larger;
  }
  if (mir_is_traced(a) != mir_is_traced(b) || allocation->lifetimes[first].anchored ||
      allocation->lifetimes[second].anchored || state->segments[into].count > MOST_SEGMENTS ||
      overlap(&state->segments[into], &state->segments[other])) {
    if (!allocation->lifetimes[first].partner)
      allocation->lifetimes[first].partner = second;
    if (!allocation->lifetimes[second].partner)
      allocation->lifetimes[second].partner = first;
    return false;
  }
  merge(allocation->arena, &state->segments[into], &state->segments[other],
        state->segments[into].at == allocation->lifetimes[into].segments.at);
  state->joined_to[other] = into;
  return true;
}

static int hotter_first(const void *left, const void *right) {
  const struct affinity *a = left, *b = right;
  if (a->frequency != b->frequency)
    return a->frequency > b->frequency ? -1 : 1;
  return a->order < b->order ? -1 : 1;
}

static void join_parameters(struct joining *state) {
  struct mir_function *function = state->allocation->function;
  ARRAY(struct affinity) affinities = {0};
  EACH (block, function->blocks)
    for (uint32_t e = 0; e < block->edge_count; e++) {
      const struct mir_edge *edge = &mir_edges(function, block)[e];
      const struct mir_block *target = &function->blocks.at[edge->target];
      for (uint32_t i = 0; i < target->parameter_count; i++) {
        mir_id parameter = function->operands.at[target->first_parameter + i].value;
        if (parameter)
          PUSH(function->arena, affinities,
               {parameter, function->operands.at[edge->first_argument + i].value,
                block->frequency * edge->weight, affinities.count});
      }
    }
  if (affinities.count)
    qsort(affinities.at, affinities.count, sizeof *affinities.at, hotter_first);
  EACH (affinity, affinities)
    join(state, affinity->first, affinity->second);
}

static void join_operands(struct joining *state) {
  struct mir_function *function = state->allocation->function;
  EACH (instruction, function->instructions) {
    const struct mir_operand *operands = mir_operands(function, instruction);
    if (instruction->opcode != MIR_COPY &&
        !(instruction->operand_count && operands[0].flags & MIR_TIED))
      continue;
    if (!join(state, operands[0].value, operands[1].value) && instruction->flags & MIR_COMMUTES)
      join(state, operands[0].value, operands[2].value);
  }
}

void form_webs(struct allocation *allocation) {
  struct mir_function *function = allocation->function;
  uint32_t count = function->values.count;
  struct joining state = {allocation, arena_indices(allocation->arena, count),
                          NEW(allocation->arena, segment_array, count)};
  for (mir_id value = 1; value < count; value++)
    state.segments[value] = allocation->lifetimes[value].segments;
  join_parameters(&state);
  join_operands(&state);
  RESERVE(allocation->arena, allocation->webs, count);
  for (mir_id value = 1; value < count; value++)
    if (state.segments[value].count && state.joined_to[value] == NONE) {
      const struct mir_value *root = &function->values.at[value];
      allocation->lifetimes[value].web = allocation->webs.count;
      PUSH(allocation->arena, allocation->webs,
           {.segments = state.segments[value],
            .slot = NONE,
            .bank = root->bank,
            .traced = mir_is_traced(root)});
    }
  for (mir_id value = 1; value < count; value++)
    if (state.segments[value].count) {
      uint32_t web = allocation->lifetimes[value].web =
          allocation->lifetimes[find_root(state.joined_to, value)].web;
      allocation->webs.at[web].slot_size =
          MAX(allocation->webs.at[web].slot_size, function->values.at[value].size);
    }
}
