/* Places polls, so that no thread runs for long without a safepoint at which it can be stopped.
 *
 * A module's own poll goes at each entry, so any call counts as one. The built-in collector spares
 * the entries: there an allocation counts, and only a call that may recurse needs a poll. */
#include "src/passes/passes.h"

/* The most turns that a loop may take without a poll. */
#define TURNS_WITH_OWN_POLL (UINT64_C(1) << 32)
#define TURNS_WITH_BUILTIN_POLL ((uint64_t)STRIP_TURNS)

enum { LONGEST_STRIDE = 256 };

struct counted_loop {
  LLVMValueRef branch;
  unsigned back;
  int64_t step;
};

struct polling {
  struct module *module;
  LLVMValueRef own_poll; /* null for the built-in collector's */
  struct flow flow;
  struct dominators dominators;
  uint32_t *last_poll; /* by block: the nearest one that dominates it and polls, or NONE */
};

static void add_poll(struct polling *state) {
  struct module *module = state->module;
  if (state->own_poll)
    build_hook(module, state->own_poll, NULL, 0);
  else
    build_marker(module, KNOWN_POLL, module->nothing, NULL, 0);
}

static bool allocates(struct module *module, LLVMValueRef function) {
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      if (is_allocation(module, instruction))
        return true;
  return false;
}

/* A call that is said to be a leaf has no record, so nothing that it reaches may poll or block. A
 * function that allocates is taken to be on a path that such a call never takes. */
static void spare_leaves(struct module *module, const struct graph *graph,
                         const value_array *functions, index_array reached) {
  bool *is_seen = NEW(&module->scratch, bool, graph->count);
  while (reached.count) {
    uint32_t node = POP(reached);
    LLVMValueRef function = functions->at[node - 1];
    bool is_new = !is_seen[node];
    is_seen[node] = true;
    if (!is_new || allocates(module, function))
      continue;
    table_add(&module->functions_without_polls, function);
    for (uint32_t i = graph->successors.start[node]; i < graph->successors.start[node + 1]; i++)
      PUSH(&module->scratch, reached, graph->successors.node[i]);
  }
}

/* A call that closes a cycle in a search of the call graph stands for all cycles through it. */
void study_call_graph(struct module *module) {
  struct arena *arena = &module->scratch;
  struct table numbers = {.arena = arena};
  value_array functions = {0}, calls = {0};
  index_array leaves = {0};
  arc_array arcs = {0};
  EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function)) {
      PUSH(arena, functions, function);
      table_set_index(&numbers, function, functions.count);
    }
  EACH (callee, functions) {
    uint32_t number = table_get_index(&numbers, *callee);
    PUSH(arena, arcs, {0, number});
    PUSH(arena, calls, NULL);
    if (string_attribute(module, *callee, "gc-leaf-function"))
      PUSH(arena, leaves, number);
    EACH_USE (use, *callee) {
      LLVMValueRef call = LLVMGetUser(use);
      if (!is_call(call) || LLVMGetCalledValue(call) != *callee)
        continue;
      PUSH(arena, arcs, {table_get_index(&numbers, function_of(call)), number});
      PUSH(arena, calls, call);
      if (LLVMGetCallSiteAttributeCount(call, ON_FUNCTION) && !is_safepoint(module, call) &&
          !is_guaranteed_tail_call(call))
        PUSH(arena, leaves, number);
    }
  }
  struct graph graph = graph_build(arena, numbers.count + 1, &arcs);
  for (uint32_t i = 0; i < arcs.count; i++)
    if (graph_descends(&graph, arcs.at[i].from, arcs.at[i].to))
      table_add(&module->recursive_calls, calls.at[i]);
  spare_leaves(module, &graph, &functions, leaves);
  arena_reset(arena);
}

static bool may_recurse(struct module *module, LLVMValueRef call) {
  return !LLVMIsAFunction(LLVMGetCalledValue(call)) || table_get(&module->recursive_calls, call);
}

static bool visit_block(struct polling *state, LLVMBasicBlockRef block, bool has_polled) {
  struct module *module = state->module;
  EACH_INSTRUCTION (instruction, block) {
    if (!is_safepoint(module, instruction))
      continue;
    if (state->own_poll || is_allocation(module, instruction))
      return true;
    if (!has_polled && may_recurse(module, instruction)) {
      build_before(module, instruction);
      add_poll(state);
      return true;
    }
  }
  return false;
}

static bool is_defined_outside(const struct polling *state, LLVMValueRef value, uint32_t header) {
  return !LLVMIsAInstruction(value) ||
         !dominates(&state->dominators, header, block_number_of(&state->flow, value));
}

/* If the value is a phi of the header that steps by a constant, or that phi's next value, gives the
 * step, and the start if all other edges agree on it. */
static bool is_counter(const struct polling *state, LLVMValueRef value, struct arc back,
                       int64_t *step, LLVMValueRef *start) {
  LLVMValueRef phi = LLVMGetInstructionOpcode(value) == LLVMAdd ? LLVMGetOperand(value, 0) : value;
  if (!LLVMIsAPHINode(phi) || block_number_of(&state->flow, phi) != back.to ||
      LLVMCountIncoming(phi) != 2)
    return false;
  unsigned side = LLVMGetIncomingBlock(phi, 1) == state->flow.blocks[back.from];
  LLVMValueRef next = LLVMGetIncomingValue(phi, side);
  *start = LLVMGetIncomingValue(phi, !side);
  return (value == phi || value == next) && LLVMGetInstructionOpcode(next) == LLVMAdd &&
         LLVMGetOperand(next, 0) == phi && is_small_constant(LLVMGetOperand(next, 1), step) &&
         *step;
}

/* A bound on the turns of a loop that goes on while the comparison has the given outcome. */
static uint64_t most_turns(const struct polling *state, LLVMValueRef comparison, bool goes_on_if,
                           struct arc back) {
  int64_t step, first, last;
  LLVMValueRef start, counter = LLVMGetOperand(comparison, 0),
                      bound = LLVMGetOperand(comparison, 1);
  if (!is_counter(state, counter, back, &step, &start) ||
      !is_defined_outside(state, bound, back.to))
    return UINT64_MAX;
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(comparison);
  bool is_strict = predicate == LLVMIntULT || predicate == LLVMIntSLT || predicate == LLVMIntUGT ||
                   predicate == LLVMIntSGT;
  bool is_less = predicate == LLVMIntULT || predicate == LLVMIntSLT || predicate == LLVMIntULE ||
                 predicate == LLVMIntSLE;
  bool until_equal = predicate == (goes_on_if ? LLVMIntNE : LLVMIntEQ);
  if (!until_equal && (predicate <= LLVMIntNE || (is_less == goes_on_if) != (step > 0)))
    return UINT64_MAX;
  unsigned bits = LLVMGetIntTypeWidth(LLVMTypeOf(counter));
  bool has_ends = is_small_constant(start, &first) && is_small_constant(bound, &last) && bits > 8 &&
                  first >= 0 && last >= 0 && MAX(first, last) < INT64_C(1) << (bits - 2) &&
                  step > -256 && step < 256;
  if (has_ends && (last - first) / step > 0 && (last >= -step || until_equal) &&
      (!until_equal || (last - first) % step == 0))
    return (uint64_t)((last - first) / step) + 2;
  bool must_meet = (step == 1 || step == -1) && (until_equal || is_strict == goes_on_if);
  return must_meet && bits < 64 ? UINT64_C(1) << bits : UINT64_MAX;
}

static bool is_short(const struct polling *state, const struct loops *loops, struct arc back) {
  const uint32_t tests[] = {back.from, back.to};
  for (size_t i = 0; i < COUNT_OF(tests); i++) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(state->flow.blocks[tests[i]]);
    if (!LLVMIsABranchInst(branch) || !LLVMIsConditional(branch) ||
        !LLVMIsAICmpInst(LLVMGetCondition(branch)))
      continue;
    bool stays[2];
    for (unsigned k = 0; k < 2; k++) {
      uint32_t next = block_number(&state->flow, LLVMGetSuccessor(branch, k)),
               loop = loops->innermost[next];
      while (loop != NONE && loop != back.to)
        loop = loops->outer[loop];
      stays[k] = loop != NONE;
    }
    if (stays[0] != stays[1] &&
        most_turns(state, LLVMGetCondition(branch), stays[0], back) <=
            (state->own_poll ? TURNS_WITH_OWN_POLL : TURNS_WITH_BUILTIN_POLL))
      return true;
  }
  return false;
}

/* A masked bound is that of the few turns that unrolling leaves over, and strips would slow them.
 */
static bool suits_strips(const struct polling *state, struct arc back, struct counted_loop *loop) {
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(state->flow.blocks[back.from]), start;
  if (state->own_poll || !state->module->options->optimization || !LLVMIsABranchInst(branch) ||
      !LLVMIsConditional(branch) || !LLVMIsAICmpInst(LLVMGetCondition(branch)))
    return false;
  LLVMValueRef test = LLVMGetCondition(branch), next = LLVMGetOperand(test, 0),
               bound = LLVMGetOperand(test, 1);
  *loop = (struct counted_loop){branch, LLVMGetSuccessor(branch, 1) == state->flow.blocks[back.to]};
  if (!has_one_use(test) || LLVMGetICmpPredicate(test) != (loop->back ? LLVMIntEQ : LLVMIntNE) ||
      LLVMIsAPHINode(next) || !is_counter(state, next, back, &loop->step, &start) ||
      !is_defined_outside(state, bound, back.to))
    return false;
  LLVMValueRef counter = LLVMGetOperand(next, 0);
  LLVMBasicBlockRef entry = LLVMGetIncomingBlock(counter, LLVMGetIncomingBlock(counter, 0) ==
                                                              state->flow.blocks[back.from]);
  uint64_t stride = loop->step > 0 ? (uint64_t)loop->step : -(uint64_t)loop->step;
  int64_t mask;
  return stride <= LONGEST_STRIDE && !(stride & (stride - 1)) &&
         LLVMGetIntTypeWidth(LLVMTypeOf(next)) >= 32 &&
         LLVMIsABranchInst(LLVMGetBasicBlockTerminator(entry)) &&
         !(LLVMGetInstructionOpcode(bound) == LLVMAnd &&
           is_small_constant(LLVMGetOperand(bound, 1), &mask) && (uint64_t)mask < LONGEST_STRIDE);
}

static bool has_call(struct module *module, LLVMBasicBlockRef block) {
  EACH_INSTRUCTION (instruction, block)
    if (is_safepoint(module, instruction) && !is_allocation(module, instruction) &&
        known_callee(module, instruction) != KNOWN_POLL)
      return true;
  return false;
}

/* Short loops within one another, or within a callee, would multiply their turns. So the built-in
 * poll skips only the innermost, and only if they make no call. */
static void poll_loops(struct polling *state) {
  const struct graph *graph = &state->flow.graph;
  struct loops loops = graph_loops(&state->module->scratch, graph);
  ARRAY(struct counted_loop) counted = {0};
  bool *has_inner = NEW(&state->module->scratch, bool, graph->count);
  for (uint32_t block = 0; block < graph->count && !state->own_poll; block++) {
    if (loops.outer[block] != NONE)
      has_inner[loops.outer[block]] = true;
    if (loops.innermost[block] != NONE && has_call(state->module, state->flow.blocks[block]))
      has_inner[loops.innermost[block]] = true;
  }
  for (uint32_t block = 0; block < graph->count; block++)
    for (uint32_t i = graph->successors.start[block]; i < graph->successors.start[block + 1]; i++) {
      struct arc back = {block, graph->successors.node[i]};
      if (!graph_descends(graph, block, back.to))
        continue;
      bool is_natural = dominates(&state->dominators, back.to, block);
      bool always_polls = state->last_poll[block] == block ||
                          (is_natural && state->last_poll[block] != NONE &&
                           dominates(&state->dominators, back.to, state->last_poll[block]));
      if (always_polls || (is_natural && !has_inner[back.to] && is_short(state, &loops, back)))
        continue;
      struct counted_loop loop;
      if (is_natural && !has_inner[back.to] && suits_strips(state, back, &loop)) {
        PUSH(&state->module->scratch, counted, loop);
        continue;
      }
      build_before(state->module, LLVMGetBasicBlockTerminator(state->flow.blocks[block]));
      add_poll(state);
      break;
    }
  EACH (loop, counted)
    cut_into_strips(state->module, loop->branch, loop->back, loop->step);
}

/* As late as can be: after the allocas, and the intrinsics that must come first. */
static void poll_entry(struct polling *state) {
  LLVMValueRef instruction = LLVMGetFirstInstruction(state->flow.blocks[0]);
  while (!LLVMIsATerminatorInst(instruction) &&
         !(is_call(instruction) && is_external(known_callee(state->module, instruction))))
    instruction = LLVMGetNextInstruction(instruction);
  build_before(state->module, instruction);
  add_poll(state);
}

void place_polls(struct module *module, LLVMValueRef function, LLVMValueRef own_poll) {
  if (string_attribute(module, function, "gc-leaf-function") ||
      table_get(&module->functions_without_polls, function))
    return;
  struct polling state = {module, own_poll, flow_of(module, function)};
  const struct graph *graph = &state.flow.graph;
  state.dominators = graph_dominators(&module->scratch, graph);
  state.last_poll = arena_indices(&module->scratch, graph->count);
  for (uint32_t i = 0; i < graph->reachable; i++) {
    uint32_t block = graph->order[i],
             above = i ? state.last_poll[state.dominators.parent[block]] : NONE;
    state.last_poll[block] =
        visit_block(&state, state.flow.blocks[block], above != NONE) ? block : above;
  }
  poll_loops(&state);
  if (own_poll)
    poll_entry(&state);
}
