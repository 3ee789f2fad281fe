/* Infers base pointers from the way that references flow through a function.
 *
 * Each value of reference type is a node, with an arc from each pointer that it is made from. What
 * comes from memory, a call or an argument is a *source*, and its own base; so is a merge of values
 * that are their own bases. Every other value has the same base as its topmost dominator in this
 * graph, since all that flows into it has passed through there. Only a derived merge that nothing
 * dominates needs a new instruction, and that is as few as there can be. */
#include "src/passes/bases.h"

#include "src/passes/passes.h"

/* Bounds the searches for a lane's origin and for an equal base. Giving up costs an instruction. */
enum { LONGEST_SEARCH = 64, MOST_CANDIDATES = 8 };

enum role {
  SOURCE,
  OFFSET,  /* adds something to its one input */
  MERGE,   /* is one of its inputs: a phi, a select, a freeze or a cast */
  RESHAPE, /* takes lanes from its inputs, so no input's base has its shape */
};

struct node {
  LLVMValueRef value, base;
  enum role role;
  bool derived, can_move;
};

struct inference {
  struct module *module;
  const struct flow *flow;
  struct dominators blocks; /* found when first needed */
  ARRAY(struct node) nodes; /* node 0 is the root */
  struct table numbers;
  arc_array arcs;
  struct bases result;
};

static uint32_t node_for(struct inference *state, LLVMValueRef value) {
  uintptr_t *cell = table_cell(&state->numbers, (uintptr_t)value);
  if (!*cell) {
    *cell = state->nodes.count;
    PUSH(&state->module->scratch, state->nodes, {.value = value});
  }
  return (uint32_t)*cell;
}

/* The scalar from which a vector's lane comes, unchanged or with `offset` set; null if unknown. */
static LLVMValueRef scalar_in_lane(LLVMValueRef vector, int64_t lane, bool *offset) {
  for (unsigned step = 0; step < LONGEST_SEARCH && lane >= 0; step++) {
    int64_t index;
    if (!is_vector(LLVMTypeOf(vector)))
      return vector;
    int64_t width = lane_count(LLVMTypeOf(vector));
    if (lane >= width)
      return NULL;
    if (LLVMIsAGetElementPtrInst(vector)) {
      *offset = true;
      vector = LLVMGetOperand(vector, 0);
    } else if (LLVMIsAInsertElementInst(vector) &&
               is_small_constant(LLVMGetOperand(vector, 2), &index)) {
      vector = LLVMGetOperand(vector, index == lane);
    } else if (LLVMIsAShuffleVectorInst(vector)) {
      lane = LLVMGetMaskValue(vector, (unsigned)lane);
      width = lane_count(LLVMTypeOf(LLVMGetOperand(vector, 0)));
      vector = LLVMGetOperand(vector, lane >= width);
      lane -= lane >= width ? width : 0;
    } else {
      return NULL;
    }
  }
  return NULL;
}

static void add_input(struct inference *state, uint32_t node, LLVMValueRef input) {
  PUSH(&state->module->scratch, state->arcs, {node_for(state, input), node});
}

static enum role add_extraction(struct inference *state, uint32_t node, LLVMValueRef extraction) {
  int64_t lane;
  bool offset = false;
  LLVMValueRef vector = LLVMGetOperand(extraction, 0);
  LLVMValueRef scalar = is_small_constant(LLVMGetOperand(extraction, 1), &lane)
                            ? scalar_in_lane(vector, lane, &offset)
                            : NULL;
  if (scalar && writes_explicit_ir(state->module) &&
      LLVMIsConstant(target_of(state->module, scalar).object))
    scalar = NULL;
  add_input(state, node, scalar ? scalar : vector);
  if (!scalar)
    return RESHAPE;
  return offset ? OFFSET : MERGE;
}

static enum role add_inputs(struct inference *state, uint32_t node, LLVMValueRef value) {
  enum role role = MERGE;
  switch (LLVMGetInstructionOpcode(value)) {
  case LLVMExtractElement:
    return add_extraction(state, node, value);
  case LLVMGetElementPtr:
    role = LLVMTypeOf(LLVMGetOperand(value, 0)) == LLVMTypeOf(value) ? OFFSET : RESHAPE;
    state->nodes.at[node].derived = true;
    break;
  case LLVMBitCast:
    role = LLVMTypeOf(LLVMGetOperand(value, 0)) == LLVMTypeOf(value) ? MERGE : RESHAPE;
    break;
  case LLVMInsertElement:
  case LLVMShuffleVector:
    role = RESHAPE;
    break;
  case LLVMPHI:
  case LLVMSelect:
  case LLVMFreeze:
    break;
  default: {
    enum known known = known_callee(state->module, value);
    bool offsets = known == KNOWN_PTRMASK || known == KNOWN_DERIVED;
    if (!offsets && !gives_first_argument(known))
      return SOURCE;
    add_input(state, node, LLVMGetOperand(value, 0));
    return offsets ? OFFSET : MERGE;
  }
  }
  for (int i = 0, count = LLVMGetNumOperands(value); i < count; i++) {
    LLVMValueRef input = LLVMGetOperand(value, i);
    if (is_reference(LLVMTypeOf(input)))
      add_input(state, node, input);
  }
  return role;
}

/* Returns whether there is anything to infer. */
static bool build_nodes(struct inference *state) {
  PUSH(&state->module->scratch, state->nodes, {0});
  const struct flow *flow = state->flow;
  for (uint32_t i = 0; i < flow->graph.reachable; i++)
    EACH_INSTRUCTION (instruction, flow->blocks[flow->graph.order[i]])
      if (is_reference(LLVMTypeOf(instruction))) {
        uint32_t node = node_for(state, instruction);
        enum role role = add_inputs(state, node, instruction);
        state->nodes.at[node].role = role;
        state->nodes.at[node].derived |= role == OFFSET;
        /* LLVM's verifier of explicit IR does not see constants through these. */
        state->nodes.at[node].can_move = writes_explicit_ir(state->module) && role == RESHAPE &&
                                         !LLVMIsAGetElementPtrInst(instruction);
      }
  return state->nodes.count > 1;
}

/* Sets a flag in every node that can be reached from one that has it. */
static void spread(struct inference *state, const struct graph *graph, size_t flag) {
  index_array work = {0};
  for (uint32_t node = 1; node < graph->count; node++)
    if (*((bool *)&state->nodes.at[node] + flag))
      PUSH(&state->module->scratch, work, node);
  while (work.count) {
    uint32_t node = POP(work);
    for (uint32_t i = graph->successors.start[node]; i < graph->successors.start[node + 1]; i++) {
      bool *next = (bool *)&state->nodes.at[graph->successors.node[i]] + flag;
      if (!*next)
        PUSH(&state->module->scratch, work, graph->successors.node[i]);
      *next = true;
    }
  }
}

/* The graph in which dominators are bases: the root leads to each value that is its own base or
 * needs one of its own shape, and no other arc leads to those. */
static struct graph build_derivations(struct inference *state) {
  struct arena *arena = &state->module->scratch;
  struct graph inputs = graph_build(arena, state->nodes.count, &state->arcs);
  EACH (node, state->nodes)
    if (node->value && node->role == SOURCE) {
      node->can_move = !is_evident_immediate(state->module, node->value);
      /* Another collector expects a base to be null or an object. */
      node->derived = !uses_builtin_collector(state->module) && LLVMIsConstant(node->value) &&
                      !LLVMIsNull(node->value) && !LLVMIsUndef(node->value);
    }
  spread(state, &inputs, offsetof(struct node, derived));
  spread(state, &inputs, offsetof(struct node, can_move));
  arc_array arcs = {0};
  for (uint32_t node = 1; node < state->nodes.count; node++)
    if (!state->nodes.at[node].derived || state->nodes.at[node].role == RESHAPE ||
        state->nodes.at[node].role == SOURCE)
      PUSH(arena, arcs, {0, node});
  EACH (arc, state->arcs)
    if (state->nodes.at[arc->to].derived && state->nodes.at[arc->to].role != RESHAPE)
      PUSH(arena, arcs, *arc);
  return graph_build(arena, state->nodes.count, &arcs);
}

static LLVMValueRef current_base(struct inference *state, LLVMValueRef value) {
  return state->nodes.at[node_for(state, value)].base;
}

/* The same operation, whose operands become bases once every node has one. */
static LLVMValueRef add_base(struct inference *state, LLVMValueRef value) {
  struct module *module = state->module;
  build_before(module, value);
  LLVMValueRef base;
  if (LLVMIsAGetElementPtrInst(value)) {
    /* A scalar with a vector of offsets. The freeze keeps the builder from folding the splat. */
    LLVMValueRef scalar = LLVMBuildFreeze(module->builder, LLVMGetOperand(value, 0), "");
    base = build_splat(module, scalar, LLVMTypeOf(value));
    replace_instruction(scalar, LLVMGetOperand(value, 0));
    PUSH(&module->scratch, state->result.added, LLVMGetOperand(base, 0));
  } else {
    base = build_clone(module, value);
  }
  name_after(module, base, value, ".base");
  PUSH(&module->scratch, state->result.added, base);
  return base;
}

static void assign_bases(struct inference *state, const struct graph *graph) {
  struct dominators tree = graph_dominators(&state->module->scratch, graph);
  for (uint32_t i = 1; i < graph->reachable; i++) {
    struct node *node = &state->nodes.at[graph->order[i]];
    uint32_t above = tree.parent[graph->order[i]];
    if (above)
      node->base = state->nodes.at[above].base;
    else if (node->derived && !node->can_move)
      node->base = LLVMConstNull(LLVMTypeOf(node->value));
    else
      node->base = node->derived ? add_base(state, node->value) : node->value;
  }
  EACH (base, state->result.added)
    for (int i = 0, count = LLVMGetNumOperands(*base); i < count; i++) {
      uint32_t input = (uint32_t)(uintptr_t)table_get(&state->numbers, LLVMGetOperand(*base, i));
      if (input && state->nodes.at[input].base)
        LLVMSetOperand(*base, i, state->nodes.at[input].base);
    }
}

static bool is_same_operation(LLVMValueRef a, LLVMValueRef b) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(a);
  if (opcode != LLVMGetInstructionOpcode(b) || LLVMTypeOf(a) != LLVMTypeOf(b))
    return false;
  if (opcode == LLVMPHI) {
    bool same = LLVMGetInstructionParent(a) == LLVMGetInstructionParent(b);
    for (unsigned i = 0; same && i < LLVMCountIncoming(a); i++)
      same = LLVMGetIncomingBlock(a, i) == LLVMGetIncomingBlock(b, i);
    return same;
  }
  for (unsigned i = 0; opcode == LLVMShuffleVector && i < LLVMGetNumMaskElements(a); i++)
    if (LLVMGetMaskValue(a, i) != LLVMGetMaskValue(b, i))
      return false;
  return opcode == LLVMSelect || opcode == LLVMShuffleVector || opcode == LLVMInsertElement ||
         opcode == LLVMExtractElement;
}

/* Assumes that they are equal, and looks for a contradiction; so this holds through loops too. */
static bool are_equal(LLVMValueRef a, LLVMValueRef b) {
  LLVMValueRef assumed[LONGEST_SEARCH][2] = {{a, b}};
  for (unsigned done = 0, count = 1; done < count; done++) {
    if (!is_same_operation(assumed[done][0], assumed[done][1]))
      return false;
    for (int i = 0; i < LLVMGetNumOperands(assumed[done][0]); i++) {
      LLVMValueRef left = LLVMGetOperand(assumed[done][0], i),
                   right = LLVMGetOperand(assumed[done][1], i);
      bool known = left == right;
      for (unsigned k = 0; k < count && !known; k++)
        known = assumed[k][0] == left && assumed[k][1] == right;
      if (known)
        continue;
      if (count == LONGEST_SEARCH)
        return false;
      assumed[count][0] = left;
      assumed[count++][1] = right;
    }
  }
  return true;
}

/* Hashes what equal merges must share: operands that are not themselves merges. */
static uintptr_t hash_of(LLVMValueRef merge) {
  uint64_t hash = LLVMIsAPHINode(merge) ? (uintptr_t)LLVMGetInstructionParent(merge) : 0;
  for (int i = 0; i < LLVMGetNumOperands(merge); i++) {
    LLVMValueRef operand = LLVMGetOperand(merge, i);
    hash = hash_mix(hash, is_same_operation(operand, operand) ? 0 : (uintptr_t)operand);
  }
  return hash | 1;
}

static bool is_available(struct inference *state, LLVMValueRef earlier, LLVMValueRef later) {
  if (LLVMGetInstructionParent(earlier) == LLVMGetInstructionParent(later))
    return true;
  if (!state->blocks.parent)
    state->blocks = graph_dominators(&state->module->scratch, &state->flow->graph);
  return dominates(&state->blocks, block_number_of(state->flow, earlier),
                   block_number_of(state->flow, later));
}

struct candidate {
  LLVMValueRef value;
  struct candidate *next;
};

struct sharing {
  struct table is_added, candidates, replacements;
};

static void share_or_offer(struct inference *state, struct sharing *sharing, LLVMValueRef merge) {
  uintptr_t *list = table_cell(&sharing->candidates, hash_of(merge));
  struct candidate *candidate = table_get(&sharing->is_added, merge) ? (void *)*list : NULL;
  for (unsigned tried = 0; candidate && tried < MOST_CANDIDATES;
       tried++, candidate = candidate->next)
    if (is_available(state, candidate->value, merge) && are_equal(candidate->value, merge)) {
      table_set(&sharing->replacements, merge, candidate->value);
      LLVMReplaceAllUsesWith(merge, candidate->value);
      return;
    }
  candidate = NEW(&state->module->scratch, struct candidate, 1);
  *candidate = (struct candidate){merge, (void *)*list};
  *list = (uintptr_t)candidate;
}

/* Replaces a new base by an equal one that comes before it, be that new or the function's own. */
static void share_bases(struct inference *state) {
  struct arena *arena = &state->module->scratch;
  struct sharing sharing = {{.arena = arena}, {.arena = arena}, {.arena = arena}};
  EACH (base, state->result.added)
    table_add(&sharing.is_added, *base);
  const struct flow *flow = state->flow;
  for (uint32_t i = 0; i < flow->graph.reachable; i++) {
    /* Phis have no order, so the function's own go first. */
    EACH_PHI (phi, flow->blocks[flow->graph.order[i]])
      if (is_reference(LLVMTypeOf(phi)) && !table_get(&sharing.is_added, phi) &&
          current_base(state, phi) == phi)
        share_or_offer(state, &sharing, phi);
    EACH_INSTRUCTION (merge, flow->blocks[flow->graph.order[i]])
      if (table_get(&sharing.is_added, merge) ||
          (is_reference(LLVMTypeOf(merge)) && !LLVMIsAPHINode(merge) &&
           is_same_operation(merge, merge) && current_base(state, merge) == merge))
        share_or_offer(state, &sharing, merge);
  }
  EACH (node, state->nodes)
    if (node->base && table_get(&sharing.replacements, node->base))
      node->base = table_get(&sharing.replacements, node->base);
  uint32_t kept = 0;
  EACH (base, state->result.added) {
    if (table_get(&sharing.replacements, *base))
      LLVMInstructionEraseFromParent(*base);
    else
      state->result.added.at[kept++] = *base;
  }
  state->result.added.count = kept;
}

struct bases find_bases(struct module *module, const struct flow *flow) {
  struct arena *arena = &module->scratch;
  struct inference state = {.module = module,
                            .flow = flow,
                            .numbers.arena = arena,
                            .result = {.of_derived.arena = arena, .unmoving.arena = arena}};
  if (!build_nodes(&state))
    return state.result;
  struct graph derivations = build_derivations(&state);
  assign_bases(&state, &derivations);
  if (state.result.added.count)
    share_bases(&state);
  EACH (node, state.nodes) {
    if (node->base && node->base != node->value)
      table_set(&state.result.of_derived, node->value, node->base);
    else if (node->value && !node->can_move)
      table_add(&state.result.unmoving, node->value);
  }
  return state.result;
}

void erase_unused_bases(struct module *module, const struct bases *bases) {
  struct table is_unused = {.arena = &module->scratch};
  value_array needed = {0}, unused = {0};
  EACH (base, bases->added)
    table_add(&is_unused, *base);
  EACH (base, bases->added)
    EACH_USE (use, *base)
      if (!table_get(&is_unused, LLVMGetUser(use))) {
        PUSH(&module->scratch, needed, *base);
        break;
      }
  while (needed.count) {
    LLVMValueRef base = POP(needed);
    if (!table_get(&is_unused, base))
      continue;
    table_set(&is_unused, base, NULL);
    for (int i = 0; i < LLVMGetNumOperands(base); i++)
      PUSH(&module->scratch, needed, LLVMGetOperand(base, i));
  }
  EACH (base, bases->added)
    if (table_get(&is_unused, *base))
      PUSH(&module->scratch, unused, *base);
  erase_all(&unused);
}
