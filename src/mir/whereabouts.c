/* Follows the values of source variables through the allocated code, for a debugger.
 *
 * A variable enters a block with the value that all the paths there agree on, if that is live. In
 * the block, its value is followed through the moves until no location holds it. At a safepoint a
 * reference stays only in the location that the collector updates. */
#include "src/mir/allocation.h"
#include "src/mir/parallel_move.h"

struct sighting {
  uint32_t binding;
  mir_location location;
  uint32_t since;
};

struct tracking {
  struct allocation *allocation;
  struct mir_function *function;
  const struct mir_function *old; /* before the moves */
  index_array *entering;          /* by block: bindings */
  uint32_t *current;              /* by variable: NONE between uses */
  uint32_t *latest;               /* by variable: its last whereabouts so far, or NONE */
  ARRAY(struct sighting) visible;
  struct holding {
    mir_id value;
    uint32_t block, safepoints; /* when it came there */
  } *holdings;                  /* by location */
  uint32_t block, safepoints;
};

static const struct mir_binding *binding_at(const struct tracking *state, uint32_t number) {
  return &state->function->bindings.at[number];
}

static mir_location place_at(const struct tracking *state, mir_id value, uint32_t point) {
  return mir_is_constant(&state->function->values.at[value])
             ? mir_locate(MIR_IN_CONSTANT, value)
             : location_at(state->allocation, value, point);
}

/* Narrows what enters a block to what also comes along an edge. Returns whether that changed it. */
static bool pass_on(struct tracking *state, const index_array *leaving, uint32_t target) {
  index_array *entering = &state->entering[target];
  if (!entering->at) {
    RESERVE(state->function->arena, *entering, 1);
    EACH (number, *leaving)
      if (state->current[binding_at(state, *number)->variable] == *number &&
          place_at(state, binding_at(state, *number)->value,
                   state->old->blocks.at[target].first * POINTS))
        PUSH(state->function->arena, *entering, *number);
    return true;
  }
  uint32_t kept = 0, count = entering->count;
  EACH (number, *entering) {
    if (state->current[binding_at(state, *number)->variable] == *number)
      entering->at[kept++] = *number;
  }
  entering->count = kept;
  return kept != count;
}

static void find_entering(struct tracking *state) {
  const struct graph *graph = &state->allocation->graph;
  struct arena *arena = state->function->arena;
  index_array leaving = {0};
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t i = 0; i < graph->reachable; i++) {
      uint32_t number = graph->order[i];
      const struct mir_block *block = &state->old->blocks.at[number];
      leaving.count = 0;
      EACH (binding, state->entering[number])
        PUSH(arena, leaving, *binding);
      for (uint32_t binding = block->first_binding; binding < block->end_binding; binding++)
        if (!binding_at(state, binding)->is_for_good)
          PUSH(arena, leaving, binding);
      EACH (binding, leaving)
        state->current[binding_at(state, *binding)->variable] = *binding;
      for (uint32_t e = graph->successors.start[number]; e < graph->successors.start[number + 1];
           e++)
        changed |= pass_on(state, &leaving, graph->successors.node[e]) &&
                   graph_descends(graph, number, graph->successors.node[e]);
      EACH (binding, leaving)
        state->current[binding_at(state, *binding)->variable] = NONE;
    }
  }
}

static mir_id held_in(const struct tracking *state, mir_location location) {
  if (mir_place_of(location) == MIR_IN_CONSTANT)
    return mir_index_of(location);
  struct holding holding = state->holdings[location_number(location)];
  return holding.block == state->block ? holding.value : 0;
}

static void hold(struct tracking *state, mir_location location, mir_id value) {
  if (mir_place_of(location) == MIR_IN_REGISTER || mir_place_of(location) == MIR_IN_SLOT)
    state->holdings[location_number(location)] =
        (struct holding){value, state->block, state->safepoints};
}

/* 0 if no location holds the value. */
static mir_location search(const struct tracking *state, mir_id value) {
  const struct lifetime *lifetime = &state->allocation->lifetimes[value];
  struct holding in_slot = {0};
  if (lifetime->segments.count && state->allocation->webs.at[lifetime->web].slot != NONE)
    in_slot = state->holdings[location_number(slot_of(state->allocation, value))];
  if (in_slot.value == value && in_slot.block == state->block &&
      (in_slot.safepoints == state->safepoints ||
       !mir_is_traced(&state->function->values.at[value])))
    return slot_of(state->allocation, value);
  for (unsigned r = 0; r < MIR_BANKS * MIR_BANK_SIZE; r++)
    if (held_in(state, mir_locate(MIR_IN_REGISTER, r)) == value)
      return mir_locate(MIR_IN_REGISTER, r);
  return 0;
}

static void end_sighting(struct tracking *state, struct sighting *sighting, uint32_t moment) {
  struct mir_function *function = state->function;
  uint32_t *latest = &state->latest[binding_at(state, sighting->binding)->variable];
  struct mir_whereabouts *last =
      *latest < function->whereabouts.count ? &function->whereabouts.at[*latest] : NULL;
  if (last && last->to == sighting->since && last->binding == sighting->binding &&
      last->location == sighting->location) {
    last->to = moment;
  } else if (sighting->since < moment) {
    *latest = function->whereabouts.count;
    PUSH(function->arena, function->whereabouts,
         {sighting->binding, sighting->since, moment, sighting->location});
  }
  sighting->since = moment;
}

static void look_again(struct tracking *state, uint32_t moment) {
  uint32_t kept = 0;
  EACH (sighting, state->visible) {
    mir_id value = binding_at(state, sighting->binding)->value;
    if (held_in(state, sighting->location) != value) {
      end_sighting(state, sighting, moment);
      sighting->location = search(state, value);
    }
    if (sighting->location)
      state->visible.at[kept++] = *sighting;
  }
  state->visible.count = kept;
}

static void show(struct tracking *state, uint32_t binding, uint32_t point, uint32_t moment) {
  mir_id value = binding_at(state, binding)->value;
  mir_location location = place_at(state, value, point);
  hold(state, location, value);
  location = location || !value ? location : search(state, value);
  if (location)
    PUSH(state->function->arena, state->visible, {binding, location, moment});
}

static void rebind(struct tracking *state, uint32_t binding, uint32_t point, uint32_t moment) {
  for (uint32_t i = 0; i < state->visible.count; i++)
    if (binding_at(state, state->visible.at[i].binding)->variable ==
        binding_at(state, binding)->variable) {
      end_sighting(state, &state->visible.at[i], moment);
      state->visible.at[i] = POP(state->visible);
    }
  show(state, binding, point, moment);
}

/* Dead references are not updated, so they disappear from every location. */
static void cross_safepoint(struct tracking *state, uint32_t point) {
  struct mir_function *function = state->function;
  state->safepoints++;
  for (unsigned r = 0; r < MIR_BANK_SIZE; r++) {
    mir_location location = mir_locate(MIR_IN_REGISTER, r);
    if (mir_is_traced(&function->values.at[held_in(state, location)]) &&
        place_at(state, held_in(state, location), point) != location)
      hold(state, location, 0);
  }
  EACH (sighting, state->visible) {
    mir_id value = binding_at(state, sighting->binding)->value;
    mir_location root = place_at(state, value, point);
    if (mir_is_traced(&function->values.at[value]) && sighting->location != root)
      hold(state, sighting->location, 0);
    hold(state, root, value);
  }
}

/* `point` is that of the instruction before the moves came, which a move precedes or follows. */
static void step(struct tracking *state, uint32_t index, uint32_t point) {
  const struct mir_instruction *instruction = &state->function->instructions.at[index];
  struct mir_span operands = {mir_operands(state->function, instruction),
                              instruction->operand_count};
  if (instruction->opcode == MIR_MOVE) {
    hold(state, operands.at[0].location, held_in(state, operands.at[1].location));
  } else {
    const uint8_t *scratch = state->function->target->scratch;
    EACH_BIT (r,
              instruction->clobbers | mir_bit(scratch[MIR_GENERAL]) | mir_bit(scratch[MIR_VECTOR]))
      hold(state, mir_locate(MIR_IN_REGISTER, (uint32_t)r), 0);
    if (instruction->opcode == MIR_STATEPOINT)
      cross_safepoint(state, point + CLOBBER_POINT);
    if (mir_is_call(instruction))
      look_again(state, mir_moment(index) + 1);
    EACH (operand, operands)
      if (operand->flags & MIR_DEF)
        hold(state, operand->location, operand->value);
  }
  look_again(state, mir_moment(index + 1));
}

static void follow_block(struct tracking *state, uint32_t number) {
  const struct mir_block *block = &state->old->blocks.at[number];
  const struct range *spans = state->allocation->final_spans;
  uint32_t binding = block->first_binding;
  state->block = number + 1;
  EACH (entering, state->entering[number])
    show(state, *entering, block->first * POINTS, mir_moment(spans[block->first].from));
  for (uint32_t i = block->first; i < block->end; i++) {
    for (; binding < block->end_binding && binding_at(state, binding)->instruction <= i; binding++)
      if (!binding_at(state, binding)->is_for_good)
        rebind(state, binding, i * POINTS, mir_moment(spans[i].from));
    for (uint32_t index = spans[i].from; index < spans[i].to; index++)
      step(state, index, i * POINTS);
  }
  while (state->visible.count)
    end_sighting(state, &POP(state->visible), mir_moment(spans[block->end - 1].to));
}

void find_whereabouts(struct allocation *allocation, const struct mir_function *old) {
  struct mir_function *function = allocation->function;
  struct arena *arena = allocation->arena;
  uint32_t variables = 0;
  EACH (binding, function->bindings)
    variables = MAX(variables, binding->variable + 1);
  struct tracking state = {allocation,
                           function,
                           old,
                           NEW(arena, index_array, old->blocks.count),
                           arena_indices(arena, variables),
                           arena_indices(arena, variables),
                           .holdings = NEW(arena, struct holding, location_count(function))};
  find_entering(&state);
  for (uint32_t number = 0; number < old->blocks.count; number++)
    follow_block(&state, number);
}
