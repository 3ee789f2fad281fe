/* Decides what each safepoint relocates, and where relocations meet. */
#include "src/explicit/explicit.h"

/* A derived pointer that is at most this many offsets from its base is computed again. */
enum { LONGEST_CHAIN = 4 };

/* Which definition of a value reaches a point: the original, or one that is named by its block. */
enum { ORIGINAL = 0, FROM_START = 1, FROM_WITHIN = 2, KINDS_OF_DEFINITION = 3 };

struct planning {
  struct rewriting *state;
  uint32_t stamp;
  uint32_t *is_live_in, *has_phi; /* by block: equal to the stamp if so */
  uint64_t *at_start, *at_end;    /* by block: the definition there */
};

static bool is_movable(const struct rewriting *state, LLVMValueRef value) {
  if (LLVMIsConstant(value) || LLVMIsAAllocaInst(value))
    return false;
  return is_compressed(LLVMTypeOf(value)) ||
         (is_reference(LLVMTypeOf(value)) && can_move(&state->bases, value) &&
          !LLVMIsAAllocaInst(base_of(&state->bases, value)));
}

static bool is_cheap(const struct rewriting *state, LLVMValueRef pointer) {
  LLVMValueRef base = base_of(&state->bases, pointer);
  for (unsigned length = 0; length < LONGEST_CHAIN && LLVMIsAGetElementPtrInst(pointer) &&
                            !is_vector(LLVMTypeOf(pointer));
       length++) {
    pointer = LLVMGetOperand(pointer, 0);
    if (pointer == base)
      return true;
  }
  return false;
}

/* Each use that a safepoint may precede gets a copy of its own. */
static void recompute_at_uses(struct rewriting *state, uint32_t position) {
  struct module *module = state->module;
  struct liveness *liveness = &state->liveness;
  LLVMValueRef pointer = liveness->instructions.at[position];
  ARRAY(LLVMUseRef) uses = {0};
  EACH_USE (use, pointer)
    PUSH(&module->scratch, uses, use);
  EACH (use, uses) {
    LLVMValueRef user = LLVMGetUser(*use);
    unsigned operand = operand_number(*use);
    uint32_t at = position_of_use(liveness, user, operand) - (LLVMIsAPHINode(user) != NULL);
    if (LLVMGetUsedValue(*use) != pointer ||
        (liveness->block_at[at] == liveness->block_at[position] &&
         !has_safepoint_between(liveness, position, at)))
      continue;
    build_at_use(module, user, operand);
    LLVMValueRef copy = build_clone(module, pointer);
    name_after(module, copy, pointer, ".again");
    set_operand(user, operand, copy);
    table_set_index(&liveness->positions, copy, at);
    table_set(&state->bases.of_derived, copy, base_of(&state->bases, pointer));
  }
  if (LLVMGetFirstUse(pointer))
    return;
  PUSH(&module->scratch, state->replaced, pointer);
  LLVMSetOperand(pointer, 0, LLVMGetPoison(LLVMTypeOf(pointer)));
}

static uint32_t track(struct rewriting *state, LLVMValueRef value) {
  uint32_t number = table_get_index(&state->numbers, value);
  if (number != NONE)
    return number;
  LLVMValueRef base = base_of(&state->bases, value);
  uint32_t base_number = base == value ? state->tracked.count : track(state, base);
  table_set_index(&state->numbers, value, number = state->tracked.count);
  PUSH(&state->module->scratch, state->tracked,
       {.value = value, .base = base_number, .current = value});
  return number;
}

static void hold_across(struct rewriting *state, LLVMValueRef value, uint32_t position) {
  if (!is_movable(state, value))
    return;
  uint32_t number = track(state, value);
  PUSH(&state->module->scratch, state->tracked.at[number].across, position);
}

/* What a callee has pinned, and what the call lists, stays a root for as long as the call lasts. */
static void hold_operands(struct rewriting *state, uint32_t safepoint) {
  struct module *module = state->module;
  uint32_t position = state->liveness.safepoints.at[safepoint];
  LLVMValueRef call = state->liveness.instructions.at[position];
  unsigned arguments = LLVMGetNumArgOperands(call);
  for (unsigned i = 0; i < arguments && uses_builtin_collector(module); i++) {
    LLVMValueRef pinned = pinned_by_argument(module, call, i);
    if (!pinned || !is_movable(state, pinned))
      continue;
    hold_across(state, base_of(&state->bases, pinned), position);
    PUSH(&module->scratch, state->safepoints[safepoint].pinned,
         track(state, base_of(&state->bases, pinned)));
  }
  if (!LLVMGetNumOperandBundles(call))
    return;
  struct call_parts parts = parts_of_call(module, call);
  for (unsigned bundle = 0; bundle < BUNDLES; bundle++)
    EACH (value, parts.bundles[bundle])
      if (bundle != BUNDLE_TRANSITION)
        hold_across(state, *value, position);
}

static uint64_t definition(uint32_t block, unsigned kind) {
  return (uint64_t)block * KINDS_OF_DEFINITION + kind;
}

static bool ends_in_safepoint(const struct liveness *liveness, uint32_t block) {
  return has_safepoint_between(liveness, liveness->end[block] - 1, liveness->end[block]);
}

/* One pass in reverse postorder that hopes each back edge brings what the loop began with. */
static void propagate(struct planning *plan, const live_range_array *ranges) {
  const struct liveness *liveness = &plan->state->liveness;
  const struct adjacency *predecessors = &plan->state->flow.graph.predecessors;
  EACH (range, *ranges) {
    uint32_t block = range->block;
    uint64_t reaching = range == ranges->at ? ORIGINAL : UINT64_MAX;
    for (uint32_t i = predecessors->start[block];
         range != ranges->at && i < predecessors->start[block + 1]; i++) {
      uint32_t from = predecessors->node[i];
      if (liveness->rank[from] >= liveness->rank[block])
        continue;
      bool is_own_result = from == ranges->at->block && ranges->at->from == liveness->end[from];
      uint64_t incoming = ends_in_safepoint(liveness, from) && !is_own_result
                              ? definition(block, FROM_START)
                              : plan->at_end[from];
      if (reaching != UINT64_MAX && reaching != incoming)
        plan->has_phi[block] = plan->stamp;
      reaching = incoming;
    }
    plan->at_start[block] =
        plan->has_phi[block] == plan->stamp ? definition(block, FROM_START) : reaching;
    plan->at_end[block] = has_safepoint_between(liveness, range->from, range->to)
                              ? definition(block, FROM_WITHIN)
                              : plan->at_start[block];
  }
}

static bool check_back_edges(struct planning *plan, const live_range_array *ranges) {
  const struct adjacency *predecessors = &plan->state->flow.graph.predecessors;
  const uint32_t *rank = plan->state->liveness.rank;
  bool holds = true;
  for (uint32_t k = 1; k < ranges->count; k++) {
    uint32_t block = ranges->at[k].block;
    for (uint32_t i = predecessors->start[block];
         plan->has_phi[block] != plan->stamp && i < predecessors->start[block + 1]; i++)
      if (rank[predecessors->node[i]] >= rank[block] &&
          plan->at_end[predecessors->node[i]] != plan->at_start[block]) {
        plan->has_phi[block] = plan->stamp;
        holds = false;
      }
  }
  return holds;
}

static void place_phis(struct planning *plan, uint32_t number, const live_range_array *ranges) {
  struct rewriting *state = plan->state;
  struct module *module = state->module;
  do
    propagate(plan, ranges);
  while (!check_back_edges(plan, ranges));
  EACH (range, *ranges)
    if (plan->has_phi[range->block] == plan->stamp)
      PUSH(&module->scratch, state->at_start[range->block], {.tracked = number, .is_phi = true});
}

static void list_at_safepoints(struct planning *plan, uint32_t number,
                               const live_range_array *ranges) {
  struct rewriting *state = plan->state;
  struct module *module = state->module;
  const struct liveness *liveness = &state->liveness;
  for (uint32_t k = 1; k < ranges->count; k++)
    plan->is_live_in[ranges->at[k].block] = plan->stamp;
  struct tracked *base = &state->tracked.at[state->tracked.at[number].base];
  EACH (range, *ranges) {
    if (!has_safepoint_between(liveness, range->from, range->to))
      continue;
    uint32_t end = liveness->safepoints_before[range->to];
    for (uint32_t i = liveness->safepoints_before[range->from]; i < end; i++) {
      LLVMValueRef invoke =
          i + 1 == end ? LLVMIsAInvokeInst(liveness->instructions.at[liveness->safepoints.at[i]])
                       : NULL;
      bool unwinds =
          invoke &&
          plan->is_live_in[block_number(&state->flow, LLVMGetUnwindDest(invoke))] == plan->stamp;
      PUSH(&module->scratch, state->safepoints[i].live, {number, unwinds});
    }
    if (base != &state->tracked.at[number])
      PUSH(&module->scratch, base->across, liveness->safepoints.at[end - 1]);
  }
}

static void plan_value(struct planning *plan, LLVMValueRef value, bool derived) {
  struct rewriting *state = plan->state;
  if (!is_movable(state, value) || (base_of(&state->bases, value) != value) != derived)
    return;
  uint32_t number = table_get_index(&state->numbers, value);
  const live_range_array *ranges = live_ranges_of(
      &state->liveness, value, number == NONE ? NULL : &state->tracked.at[number].across);
  if (!crosses_safepoint(&state->liveness, ranges))
    return;
  number = track(state, value);
  plan->stamp++;
  list_at_safepoints(plan, number, ranges);
  place_phis(plan, number, ranges);
}

/* A pointer in a bundle must itself be a root, so it cannot be a copy that has no position of its
 * own. */
static bool is_in_bundle(LLVMValueRef pointer) {
  EACH_USE (use, pointer)
    if (is_call(LLVMGetUser(use)) && operand_number(use) >= LLVMGetNumArgOperands(LLVMGetUser(use)))
      return true;
  return false;
}

void plan_relocations(struct rewriting *state) {
  struct arena *arena = &state->module->scratch;
  struct liveness *liveness = &state->liveness;
  uint32_t blocks = state->flow.graph.count;
  state->safepoints = NEW(arena, struct safepoint, liveness->safepoints.count);
  state->at_start = NEW(arena, redefinition_array, blocks);
  if (!liveness->safepoints.count)
    return;
  for (uint32_t position = liveness->instructions.count; position-- > 0;) {
    LLVMValueRef value = liveness->instructions.at[position];
    if (LLVMIsAGetElementPtrInst(value) && is_movable(state, value) && is_cheap(state, value) &&
        !is_in_bundle(value) && crosses_safepoint(liveness, live_ranges_of(liveness, value, NULL)))
      recompute_at_uses(state, position);
  }
  for (uint32_t i = 0; i < liveness->safepoints.count; i++)
    hold_operands(state, i);
  struct planning plan = {state,
                          0,
                          NEW(arena, uint32_t, blocks),
                          NEW(arena, uint32_t, blocks),
                          NEW(arena, uint64_t, blocks),
                          NEW(arena, uint64_t, blocks)};
  /* Derived pointers go first, since they decide how long their bases live. */
  for (int derived = 1; derived >= 0; derived--) {
    for (LLVMValueRef argument = LLVMGetFirstParam(state->function); argument;
         argument = LLVMGetNextParam(argument))
      plan_value(&plan, argument, derived);
    EACH (instruction, liveness->instructions)
      plan_value(&plan, *instruction, derived);
  }
}
