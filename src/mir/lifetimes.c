/* Finds where each value is live, by walking back from its uses to its definition. The work is in
 * proportion to the blocks that the value is live in, and nothing is stored for a block. */
#include "src/mir/allocation.h"

/* A base must last through this point, although no operand names it. That keeps it out of the
 * register in which an allocation builds its result. */
struct reprieve {
  uint32_t point;
  struct reprieve *next;
};

struct liveness {
  struct allocation *allocation;
  struct mir_function *function;
  uint32_t *parameter_number; /* by value; NONE for what an instruction defines */
  uint32_t *first_incoming;   /* by block: a list of the edges that lead to it */
  uint32_t *next_incoming;    /* by edge */
  mir_id *feeds;              /* by operand: the parameter that an edge's argument is for */
  struct reprieve **reprieves;
  index_array work;

  /* The value being walked: the blocks that it touches, and how far into each. */
  uint64_t *touched;
  uint32_t lowest, highest;
  uint32_t *reach;
};

static void add_use(struct liveness *state, uint32_t operand, uint32_t point) {
  struct allocation *allocation = state->allocation;
  struct lifetime *lifetime = &allocation->lifetimes[state->function->operands.at[operand].value];
  allocation->uses[lifetime->end_use++] = (struct use){point, operand};
}

/* Each value gets room for all the operands that name it, even those of removed instructions. */
static void make_room_for_uses(struct allocation *allocation) {
  const struct mir_function function = *allocation->function;
  struct lifetime *lifetimes = allocation->lifetimes;
  for (uint32_t i = 0; i < function.operands.count; i++)
    lifetimes[function.operands.at[i].value].end_use++;
  for (uint32_t value = 0, total = 0; value < function.values.count; value++) {
    lifetimes[value].first_use = total;
    total += lifetimes[value].end_use;
    lifetimes[value].end_use = lifetimes[value].first_use;
  }
  allocation->uses = NEW_UNSET(allocation->arena, struct use, function.operands.count);
}

/* Whatever an instruction names is needed. */
static void index_operands(struct allocation *allocation, uint32_t instruction) {
  const struct mir_function *function = allocation->function;
  const struct mir_operand *operands = function->operands.at;
  struct lifetime *lifetimes = allocation->lifetimes;
  struct use *uses = allocation->uses;
  uint32_t first = function->instructions.at[instruction].first_operand;
  for (uint32_t i = first, end = first + function->instructions.at[instruction].operand_count;
       i < end; i++) {
    struct lifetime *lifetime = &lifetimes[operands[i].value];
    uint32_t point = instruction * POINTS + READ_POINT;
    if (operands[i].flags & MIR_DEF)
      lifetime->defined_at = point = instruction * POINTS + WRITE_POINT;
    uses[lifetime->end_use++] = (struct use){point, i};
    lifetime->needed = true;
  }
}

static void index_uses(struct liveness *state) {
  struct allocation *allocation = state->allocation;
  struct mir_function *function = state->function;
  make_room_for_uses(allocation);
  EACH (block, function->blocks) {
    for (uint32_t i = block->first_parameter; i < block->first_parameter + block->parameter_count;
         i++)
      add_use(state, i,
              allocation->lifetimes[function->operands.at[i].value].defined_at =
                  block->first * POINTS);
    for (uint32_t i = block->first; i < block->end; i++)
      index_operands(allocation, i);
    for (uint32_t e = 0; e < block->edge_count; e++) {
      const struct mir_edge *edge = &mir_edges(function, block)[e];
      for (uint32_t i = 0; i < function->blocks.at[edge->target].parameter_count; i++)
        add_use(state, edge->first_argument + i, block->end * POINTS - 1);
    }
  }
}

static void index_parameters(struct liveness *state) {
  struct mir_function *function = state->function;
  EACH (block, function->blocks) {
    for (uint32_t i = 0; i < block->parameter_count; i++)
      state->parameter_number[function->operands.at[block->first_parameter + i].value] = i;
    for (uint32_t e = block->first_edge; e < block->first_edge + block->edge_count; e++) {
      const struct mir_edge *edge = &function->edges.at[e];
      const struct mir_block *target = &function->blocks.at[edge->target];
      state->next_incoming[e] = state->first_incoming[edge->target];
      state->first_incoming[edge->target] = e;
      for (uint32_t i = 0; i < target->parameter_count; i++)
        state->feeds[edge->first_argument + i] =
            function->operands.at[target->first_parameter + i].value;
    }
  }
}

/* Marks a value, and the arguments of each parameter that this brings to life. */
static void mark_needed(struct liveness *state, mir_id first) {
  struct allocation *allocation = state->allocation;
  struct mir_function *function = state->function;
  allocation->lifetimes[first].needed = true;
  PUSH(allocation->arena, state->work, first);
  while (state->work.count) {
    mir_id value = POP(state->work);
    if (state->parameter_number[value] == NONE)
      continue;
    uint32_t block = allocation->block_of[instruction_at(allocation->lifetimes[value].defined_at)];
    for (uint32_t e = state->first_incoming[block]; e != NONE; e = state->next_incoming[e]) {
      uint32_t operand = function->edges.at[e].first_argument + state->parameter_number[value];
      mir_id argument = function->operands.at[operand].value;
      if (!allocation->lifetimes[argument].needed)
        PUSH(allocation->arena, state->work, argument);
      allocation->lifetimes[argument].needed = true;
    }
  }
}

static void touch(struct liveness *state, uint32_t block, uint32_t reach) {
  uint64_t bit = UINT64_C(1) << block % 64;
  if (state->touched[block / 64] & bit) {
    state->reach[block] = MAX(state->reach[block], reach);
    return;
  }
  state->touched[block / 64] |= bit;
  state->reach[block] = reach;
  state->lowest = MIN(state->lowest, block);
  state->highest = MAX(state->highest, block);
  PUSH(state->allocation->arena, state->work, block);
}

static void touch_point(struct liveness *state, uint32_t point) {
  touch(state, state->allocation->block_of[instruction_at(point)], point + 1);
}

static bool is_dead(const struct liveness *state, uint32_t operand) {
  mir_id parameter = state->feeds[operand];
  return parameter && !state->allocation->lifetimes[parameter].needed;
}

static void add_range(struct liveness *state, mir_id value, uint32_t from, uint32_t to) {
  segment_array *segments = &state->allocation->lifetimes[value].segments;
  if (segments->count && LAST(*segments).to == from) {
    LAST(*segments).to = to;
    return;
  }
  if (!segments->capacity)
    *segments = (segment_array){NEW(state->allocation->arena, struct segment, 1), 0, 1};
  PUSH(state->allocation->arena, *segments, {.value = value, .from = from, .to = to});
}

static uint32_t last_point_of(const struct liveness *state, struct use use) {
  return use.point + (state->function->operands.at[use.operand].flags & MIR_LATE ? WRITE_POINT : 0);
}

/* Most values die in the block that defines them, and are no argument of an edge. */
static bool settle_locally(struct liveness *state, mir_id value) {
  struct allocation *allocation = state->allocation;
  struct lifetime *lifetime = &allocation->lifetimes[value];
  const struct use *uses = allocation->uses;
  uint32_t first = lifetime->first_use, end = lifetime->end_use;
  if (state->reprieves[value] || uses[first].point != lifetime->defined_at ||
      uses[end - 1].point >= block_at(allocation, lifetime->defined_at)->end * POINTS - 1)
    return false;
  uint32_t last = lifetime->defined_at;
  for (uint32_t i = end - 1; i > first && uses[i].point == uses[end - 1].point; i--)
    last = MAX(last, last_point_of(state, uses[i]));
  lifetime->segments = (segment_array){NEW_UNSET(allocation->arena, struct segment, 1), 1, 1};
  *lifetime->segments.at = (struct segment){value, lifetime->defined_at, last + 1, first, end};
  return true;
}

static void walk(struct liveness *state, mir_id value) {
  struct allocation *allocation = state->allocation;
  const struct mir_block *blocks = state->function->blocks.at;
  struct lifetime *lifetime = &allocation->lifetimes[value];
  uint32_t home = allocation->block_of[instruction_at(lifetime->defined_at)];
  state->lowest = state->highest = home;
  touch_point(state, lifetime->defined_at);
  for (uint32_t i = lifetime->first_use; i < lifetime->end_use; i++)
    if (!is_dead(state, allocation->uses[i].operand))
      touch_point(state, last_point_of(state, allocation->uses[i]));
  for (struct reprieve *reprieve = state->reprieves[value]; reprieve; reprieve = reprieve->next)
    touch_point(state, reprieve->point);
  const struct adjacency *predecessors = &allocation->graph.predecessors;
  while (state->work.count) {
    uint32_t block = POP(state->work);
    for (uint32_t i = predecessors->start[block];
         block != home && i < predecessors->start[block + 1]; i++)
      touch(state, predecessors->node[i], blocks[predecessors->node[i]].end * POINTS);
  }
  for (uint32_t word = state->lowest / 64; word <= state->highest / 64; word++) {
    EACH_BIT (bit, state->touched[word]) {
      uint32_t block = word * 64 + (uint32_t)bit;
      add_range(state, value, block == home ? lifetime->defined_at : blocks[block].first * POINTS,
                state->reach[block]);
    }
    state->touched[word] = 0;
  }
}

/* The base is needed only as far as the last safepoint that the value crosses in each block. */
static void keep_base_alive(struct liveness *state, mir_id derived) {
  struct allocation *allocation = state->allocation;
  mir_id base = state->function->values.at[derived].base;
  EACH (segment, allocation->lifetimes[derived].segments) {
    struct range safepoints = safepoints_in(allocation, segment);
    for (uint32_t end = safepoints.to; end > safepoints.from;) {
      uint32_t safepoint = allocation->safepoints.at[end - 1];
      struct reprieve *reprieve = NEW(allocation->arena, struct reprieve, 1);
      *reprieve = (struct reprieve){safepoint * POINTS + WRITE_POINT, state->reprieves[base]};
      state->reprieves[base] = reprieve;
      end = allocation->safepoints_before[block_at(allocation, safepoint * POINTS)->first];
    }
  }
  if (state->reprieves[base] && !allocation->lifetimes[base].needed)
    mark_needed(state, base);
}

/* Takes the dead parameters and their arguments out of the uses, and shares those among segments.
 */
static void attach_uses(struct liveness *state, mir_id value) {
  struct use *uses = state->allocation->uses;
  struct lifetime *lifetime = &state->allocation->lifetimes[value];
  uint32_t kept = lifetime->first_use;
  for (uint32_t i = lifetime->first_use; i < lifetime->end_use; i++) {
    if (!lifetime->needed || is_dead(state, uses[i].operand))
      state->function->operands.at[uses[i].operand].value = 0;
    else
      uses[kept++] = uses[i];
  }
  lifetime->end_use = kept;
  uint32_t next = lifetime->first_use;
  EACH (segment, lifetime->segments) {
    segment->first_use = next;
    while (next < kept && uses[next].point < segment->to)
      next++;
    segment->end_use = next;
  }
}

static void find_anchored(struct allocation *allocation) {
  struct mir_function *function = allocation->function;
  uint32_t *before = NULL;
  EACH (call, allocation->calls)
    if (function->instructions.at[*call].flags & MIR_RETURNS_TWICE) {
      before = before ? before : NEW(allocation->arena, uint32_t, function->instructions.count + 1);
      before[*call + 1] = 1;
    }
  if (!before)
    return;
  for (uint32_t i = 0; i < function->instructions.count; i++)
    before[i + 1] += before[i];
  for (mir_id value = 1; value < function->values.count; value++)
    EACH (segment, allocation->lifetimes[value].segments) {
      struct range instructions = crossed(segment->from, segment->to);
      if (before[instructions.from] == before[instructions.to])
        continue;
      allocation->lifetimes[value].anchored = true;
      if (function->values.at[value].kind == MIR_DERIVED)
        allocation->lifetimes[function->values.at[value].base].anchored = true;
    }
}

void find_lifetimes(struct allocation *allocation) {
  struct mir_function *function = allocation->function;
  struct arena *arena = allocation->arena;
  uint32_t count = function->values.count;
  allocation->lifetimes = NEW(arena, struct lifetime, count);
  struct liveness state = {
      .allocation = allocation,
      .function = function,
      .parameter_number = arena_indices(arena, count),
      .first_incoming = arena_indices(arena, function->blocks.count),
      .next_incoming = arena_indices(arena, function->edges.count),
      .feeds = NEW(arena, mir_id, function->operands.count),
      .reprieves = NEW(arena, struct reprieve *, count),
      .touched = NEW(arena, uint64_t, function->blocks.count / 64 + 1),
      .reach = NEW(arena, uint32_t, function->blocks.count),
  };
  index_parameters(&state);
  index_uses(&state);
  EACH (block, function->blocks)
    for (uint32_t i = 0; i < block->parameter_count; i++) {
      mir_id parameter = function->operands.at[block->first_parameter + i].value;
      if (allocation->lifetimes[parameter].needed)
        mark_needed(&state, parameter);
    }
  /* Derived values go first, since they decide how long their bases live. */
  for (mir_id value = 1; value < count; value++)
    if (function->values.at[value].kind == MIR_DERIVED && allocation->lifetimes[value].needed) {
      if (!settle_locally(&state, value))
        walk(&state, value);
      keep_base_alive(&state, value);
    }
  for (mir_id value = 1; value < count; value++) {
    if (function->values.at[value].kind < MIR_DERIVED && allocation->lifetimes[value].needed) {
      if (settle_locally(&state, value))
        continue;
      walk(&state, value);
    }
    attach_uses(&state, value);
  }
  find_anchored(allocation);
}
