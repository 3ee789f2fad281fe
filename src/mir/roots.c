/* Writes into each STATEPOINT what is live across it. A value in a slot is noted where it comes and
 * where it goes, so the work does not grow with the safepoints that it rests through. */
#include "src/mir/allocation.h"

struct change_at {
  uint32_t safepoint;
  struct mir_root_change change;
};

struct roots {
  struct allocation *allocation;
  mir_id (*holders)[MIR_BANK_SIZE]; /* by safepoint and general register */
  ARRAY(struct change_at) changes;
};

static bool is_dropped(const struct mir_function *function) {
  if (!function->drop_root || !*function->drop_root)
    return false;
  return !--*function->drop_root;
}

static void add_slot_root(struct roots *state, mir_id value, struct range safepoints) {
  struct allocation *allocation = state->allocation;
  const struct mir_value *about = &allocation->function->values.at[value];
  if (is_empty(safepoints) || is_dropped(allocation->function))
    return;
  struct mir_root root = {slot_of(allocation, value),
                          about->kind == MIR_DERIVED ? slot_of(allocation, about->base) : 0,
                          about->kind};
  PUSH(allocation->arena, state->changes, {safepoints.from, {root, true}});
  if (safepoints.to < allocation->safepoints.count)
    PUSH(allocation->arena, state->changes, {safepoints.to, {root, false}});
}

static void add_value(struct roots *state, mir_id value) {
  struct allocation *allocation = state->allocation;
  const struct lifetime *lifetime = &allocation->lifetimes[value];
  struct range in_slot = {0};
  EACH (segment, lifetime->segments) {
    struct range safepoints = safepoints_in(allocation, segment);
    if (mir_place_of(segment->location) == MIR_IN_REGISTER)
      for (uint32_t i = safepoints.from; i < safepoints.to; i++)
        state->holders[i][mir_index_of(segment->location)] = value;
    if (!slot_is_valid(lifetime, segment) || lifetime->anchored)
      continue;
    if (in_slot.to != safepoints.from) {
      add_slot_root(state, value, in_slot);
      in_slot.from = safepoints.from;
    }
    in_slot.to = safepoints.to;
  }
  add_slot_root(state, value,
                lifetime->anchored ? (struct range){0, allocation->safepoints.count} : in_slot);
}

/* Sorts by safepoint, and within one puts removals first, since a slot may change hands. */
static void order_changes(struct roots *state) {
  struct allocation *allocation = state->allocation;
  struct mir_function *function = allocation->function;
  uint32_t keys = 2 * allocation->safepoints.count;
  uint32_t *next = NEW(allocation->arena, uint32_t, keys + 1);
  EACH (at, state->changes)
    next[2 * at->safepoint + at->change.added + 1]++;
  for (uint32_t key = 0; key < keys; key++)
    next[key + 1] += next[key];
  RESERVE(allocation->arena, function->slot_changes, state->changes.count);
  function->slot_changes.count = state->changes.count;
  EACH (at, state->changes)
    function->slot_changes.at[next[2 * at->safepoint + at->change.added]++] = at->change;
  for (uint32_t i = 0; i < allocation->safepoints.count; i++)
    mir_call_of(function, &function->instructions.at[allocation->safepoints.at[i]])
        ->slot_changes_end = next[2 * i + 1];
}

static void add_register_roots(struct roots *state, uint32_t safepoint) {
  struct allocation *allocation = state->allocation;
  struct mir_function *function = allocation->function;
  uint32_t point = allocation->safepoints.at[safepoint] * POINTS + CLOBBER_POINT;
  struct mir_instruction *statepoint = &function->instructions.at[instruction_at(point)];
  struct mir_operand references[MIR_BANK_SIZE], bases[MIR_BANK_SIZE];
  uint32_t count = 0, base_count = 0;
  for (unsigned r = 0; r < MIR_BANK_SIZE; r++) {
    mir_id value = state->holders[safepoint][r];
    if (!value || is_dropped(function))
      continue;
    references[count++] =
        (struct mir_operand){value, mir_locate(MIR_IN_REGISTER, r), .flags = MIR_TIED};
    mir_id base = function->values.at[value].base;
    if (function->values.at[value].kind == MIR_DERIVED)
      bases[base_count++] =
          (struct mir_operand){base, location_at(allocation, base, point), .flags = MIR_ANY};
  }
  if (!count)
    return;
  uint32_t *sizes = mir_call_of(function, statepoint)->group_size;
  uint32_t results = sizes[MIR_RESULTS], old_count = statepoint->operand_count;
  RESERVE(allocation->arena, function->operands, old_count + 2 * count + base_count);
  const struct mir_operand *old = mir_operands(function, statepoint);
  statepoint->first_operand = function->operands.count;
  function->operands.count += statepoint->operand_count = old_count + 2 * count + base_count;
  struct mir_operand *operands = mir_operands(function, statepoint);
  for (uint32_t i = 0; i < old_count; i++)
    operands[i < results ? i : i + count] = old[i];
  for (uint32_t i = 0; i < count; i++) {
    uint32_t result = results + i, use = old_count + count + i;
    operands[result] = operands[use] = references[i];
    operands[result].flags |= MIR_DEF;
    operands[result].other = (uint16_t)use;
    operands[use].other = (uint16_t)result;
  }
  for (uint32_t i = 0; i < base_count; i++)
    operands[old_count + 2 * count + i] = bases[i];
  sizes[MIR_RELOCATED] = sizes[MIR_REFERENCES] = count;
  sizes[MIR_BASES] = base_count;
}

void record_roots(struct allocation *allocation) {
  if (!allocation->safepoints.count)
    return;
  struct roots state = {.allocation = allocation,
                        .holders = arena_allocate(allocation->arena, allocation->safepoints.count *
                                                                         sizeof *state.holders)};
  for (mir_id value = 1; value < allocation->function->values.count; value++)
    if (mir_is_traced(&allocation->function->values.at[value]))
      add_value(&state, value);
  order_changes(&state);
  for (uint32_t i = 0; i < allocation->safepoints.count; i++)
    add_register_roots(&state, i);
}
