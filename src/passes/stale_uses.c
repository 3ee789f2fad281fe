/* Finds uses of unrelocated values in a function with explicit statepoints.
 *
 * An offset from such a value, or a merge of it, is no fault until it is used. Nor is a comparison
 * that would have had the same result before the safepoint: with null, or of two unrelocated
 * values. */
#include "src/ir/liveness.h"
#include "src/passes/passes.h"

/* What a pointer may be at a use, on the paths that lead there. */
enum {
  NULL_OFFSET = 1 << 0,
  OTHER_CONSTANT = 1 << 1,
  CURRENT = 1 << 2,
  STALE = 1 << 3,
};

struct checking {
  struct module *module;
  struct liveness liveness;
  struct table
      crossing; /* the uses that some path reaches from the definition through a statepoint */
  struct table states; /* of offsets and merges, where they are defined */
  struct table originals, first_relocate, next_relocate;
  uint32_t *stale_on_entry, *live, stamp; /* by block */
};

static void spread_staleness(struct checking *state, const live_range_array *ranges) {
  const struct adjacency *successors = &state->liveness.flow->graph.successors;
  index_array work = {0};
  state->stamp++;
  EACH (range, *ranges) {
    if (range != ranges->at)
      state->live[range->block] = state->stamp;
    if (has_safepoint_between(&state->liveness, range->from, state->liveness.end[range->block]))
      PUSH(&state->module->scratch, work, range->block);
  }
  while (work.count) {
    uint32_t block = POP(work);
    for (uint32_t i = successors->start[block]; i < successors->start[block + 1]; i++) {
      uint32_t next = successors->node[i];
      if (state->live[next] == state->stamp && state->stale_on_entry[next] != state->stamp)
        PUSH(&state->module->scratch, work, next);
      if (state->live[next] == state->stamp)
        state->stale_on_entry[next] = state->stamp;
    }
  }
}

static void find_crossing_uses(struct checking *state, LLVMValueRef value) {
  struct liveness *liveness = &state->liveness;
  const live_range_array *ranges = live_ranges_of(liveness, value, NULL);
  if (ranges->count == 1 && !has_safepoint_between(liveness, ranges->at->from, ranges->at->to))
    return;
  spread_staleness(state, ranges);
  EACH_USE (use, value) {
    LLVMValueRef user = LLVMGetUser(use);
    uint32_t position = position_of_use(liveness, user, operand_number(use));
    if (position == NONE)
      continue;
    uint32_t block = liveness->block_at[position - (LLVMIsAPHINode(user) != NULL)];
    if (state->stale_on_entry[block] == state->stamp ||
        has_safepoint_between(
            liveness, block == ranges->at->block ? ranges->at->from : liveness->start[block],
            position))
      table_add(&state->crossing, use);
  }
}

static bool passes_pointer_on(LLVMValueRef value) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  return (opcode == LLVMGetElementPtr || opcode == LLVMBitCast || opcode == LLVMFreeze ||
          opcode == LLVMPHI || opcode == LLVMSelect) &&
         is_traced(LLVMTypeOf(value));
}

/* Whether its state follows from that of other values. */
static bool is_tracked(const struct checking *state, LLVMValueRef value) {
  return passes_pointer_on(value) || table_get(&state->originals, value);
}

static unsigned state_at_use(const struct checking *state, LLVMValueRef user, unsigned operand) {
  LLVMValueRef value = LLVMGetOperand(user, operand);
  if (!holds_references(state->module, LLVMTypeOf(value)) ||
      position_of_use(&state->liveness, user, operand) == NONE)
    return 0;
  if (LLVMIsConstant(value) || LLVMIsAAllocaInst(value))
    return LLVMIsNull(value) ? NULL_OFFSET : OTHER_CONSTANT;
  unsigned defined =
      is_tracked(state, value) ? (unsigned)(uintptr_t)table_get(&state->states, value) : CURRENT;
  bool crosses = defined & CURRENT && table_get(&state->crossing, LLVMGetOperandUse(user, operand));
  return crosses ? (defined & ~(unsigned)CURRENT) | STALE : defined;
}

/* A relocated constant is still that constant. */
static unsigned state_of_relocate(const struct checking *state, LLVMValueRef relocate) {
  unsigned before =
      (unsigned)(uintptr_t)table_get(&state->states, table_get(&state->originals, relocate));
  return before & STALE ? (before & ~(unsigned)STALE) | CURRENT : before;
}

/* Notes the relocates of offsets and merges, and chains those of one value together. */
static void link_relocates(struct checking *state, LLVMValueRef statepoint) {
  value_array live = {0};
  if (!find_bundle(state->module, statepoint, "gc-live", &live))
    return;
  EACH_USE (use, statepoint) {
    LLVMValueRef relocate = LLVMGetUser(use);
    if (known_callee(state->module, relocate) != KNOWN_RELOCATE)
      continue;
    LLVMValueRef original = live.at[LLVMConstIntGetZExtValue(LLVMGetOperand(relocate, 2))];
    if (!is_tracked(state, original))
      continue;
    *table_cell(&state->originals, (uintptr_t)relocate) = (uintptr_t)original;
    uintptr_t next = (uintptr_t)table_get(&state->first_relocate, original);
    *table_cell(&state->next_relocate, (uintptr_t)relocate) = next;
    *table_cell(&state->first_relocate, (uintptr_t)original) = (uintptr_t)relocate;
  }
}

static void find_states(struct checking *state) {
  value_array queue = {0};
  EACH (instruction, state->liveness.instructions)
    if (passes_pointer_on(*instruction))
      PUSH(&state->module->scratch, queue, *instruction);
    else if (is_statepoint(state->module, *instruction))
      link_relocates(state, *instruction);
  for (uint32_t next = 0; next < queue.count; next++) {
    LLVMValueRef value = queue.at[next];
    uintptr_t merged = passes_pointer_on(value) ? 0 : state_of_relocate(state, value);
    for (int i = 0; passes_pointer_on(value) && i < LLVMGetNumOperands(value); i++)
      merged |= state_at_use(state, value, i);
    uintptr_t *known = table_cell(&state->states, (uintptr_t)value);
    if (merged == *known)
      continue;
    *known = merged;
    EACH_USE (use, value)
      if (passes_pointer_on(LLVMGetUser(use)))
        PUSH(&state->module->scratch, queue, LLVMGetUser(use));
    for (LLVMValueRef relocate = table_get(&state->first_relocate, value); relocate;
         relocate = table_get(&state->next_relocate, relocate))
      PUSH(&state->module->scratch, queue, relocate);
  }
}

static bool is_harmless_comparison(unsigned left, unsigned right) {
  bool both_old = left & right & STALE && !((left | right) & CURRENT);
  return left == NULL_OFFSET || right == NULL_OFFSET || both_old;
}

static void check_user(struct checking *state, LLVMValueRef user) {
  if (passes_pointer_on(user) ||
      (LLVMIsAICmpInst(user) &&
       is_harmless_comparison(state_at_use(state, user, 0), state_at_use(state, user, 1))))
    return;
  for (int i = 0, count = LLVMGetNumOperands(user); i < count; i++)
    if (state_at_use(state, user, i) & STALE) {
      report(state->module, user,
             "%s is used after a statepoint that may have moved its object, and is unrelocated; "
             "list it in "
             "that statepoint's gc-live bundle, and use the result of its gc.relocate",
             spelling_of(state->module, LLVMGetOperand(user, i)));
      return;
    }
}

void check_stale_uses(struct module *module, LLVMValueRef function) {
  struct arena *arena = &module->scratch;
  struct flow flow = flow_of(module, function);
  struct checking state = {module,
                           liveness_of(module, &flow, is_statepoint),
                           {.arena = arena},
                           {.arena = arena},
                           {.arena = arena},
                           {.arena = arena},
                           {.arena = arena},
                           NEW(arena, uint32_t, flow.graph.count),
                           NEW(arena, uint32_t, flow.graph.count)};
  for (LLVMValueRef argument = LLVMGetFirstParam(function); argument;
       argument = LLVMGetNextParam(argument))
    if (holds_references(module, LLVMTypeOf(argument)))
      find_crossing_uses(&state, argument);
  EACH (instruction, state.liveness.instructions)
    if (holds_references(module, LLVMTypeOf(*instruction)))
      find_crossing_uses(&state, *instruction);
  if (!state.crossing.count)
    return;
  find_states(&state);
  EACH (instruction, state.liveness.instructions)
    check_user(&state, *instruction);
}
