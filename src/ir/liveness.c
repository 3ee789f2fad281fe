#include "src/ir/liveness.h"

#include "src/ir/calls.h"

bool may_move_objects(struct module *module, LLVMValueRef instruction) {
  return is_safepoint(module, instruction) ||
         (is_call(instruction) && find_attribute(instruction, ON_FUNCTION, "returns_twice"));
}

struct liveness liveness_of(struct module *module, const struct flow *flow,
                            bool (*counts_as_safepoint)(struct module *, LLVMValueRef)) {
  struct arena *arena = &module->scratch;
  uint32_t blocks = flow->graph.count;
  struct liveness liveness = {.module = module,
                              .flow = flow,
                              .instructions = instructions_in_order(module, flow),
                              .positions.arena = arena,
                              .start = NEW(arena, uint32_t, blocks),
                              .end = NEW(arena, uint32_t, blocks),
                              .rank = NEW(arena, uint32_t, blocks),
                              .touched = NEW(arena, uint64_t, blocks / 64 + 1),
                              .reach = NEW(arena, uint32_t, blocks)};
  uint32_t count = liveness.instructions.count, rank = 0;
  liveness.block_at = NEW(arena, uint32_t, count);
  liveness.safepoints_before = NEW(arena, uint32_t, count + 1);
  table_reserve(&liveness.positions, count + count / 4);
  for (uint32_t position = 0; position < count; position++) {
    LLVMValueRef instruction = liveness.instructions.at[position];
    if (LLVMGetInstructionParent(instruction) != flow->blocks[flow->graph.order[rank]])
      liveness.start[flow->graph.order[++rank]] = position;
    uint32_t block = liveness.block_at[position] = flow->graph.order[rank];
    liveness.rank[block] = rank;
    liveness.end[block] = position + 1;
    table_set_index(&liveness.positions, instruction, position);
    if (counts_as_safepoint(module, instruction))
      PUSH(arena, liveness.safepoints, position);
    liveness.safepoints_before[position + 1] = liveness.safepoints.count;
  }
  return liveness;
}

/* Uses lie side by side in their user. */
unsigned operand_number(LLVMUseRef use) {
  LLVMValueRef user = LLVMGetUser(use);
  const char *first = (const char *)LLVMGetOperandUse(user, 0);
  if ((const char *)use == first)
    return 0;
  return (unsigned)(((const char *)use - first) /
                    ((const char *)LLVMGetOperandUse(user, 1) - first));
}

uint32_t position_of_use(const struct liveness *liveness, LLVMValueRef user, unsigned operand) {
  if (!LLVMIsAPHINode(user))
    return table_get_index(&liveness->positions, user);
  uint32_t block = block_number(liveness->flow, LLVMGetIncomingBlock(user, operand));
  return graph_reaches(&liveness->flow->graph, block) ? liveness->end[block] : NONE;
}

struct extent {
  uint32_t lowest, highest; /* ranks */
};

static void touch(struct liveness *liveness, struct extent *extent, uint32_t block,
                  uint32_t reach) {
  uint32_t rank = liveness->rank[block];
  uint64_t bit = UINT64_C(1) << rank % 64;
  bool is_new = !(liveness->touched[rank / 64] & bit);
  liveness->reach[block] = is_new ? reach : MAX(liveness->reach[block], reach);
  if (!is_new)
    return;
  liveness->touched[rank / 64] |= bit;
  *extent = (struct extent){MIN(extent->lowest, rank), MAX(extent->highest, rank)};
  PUSH(&liveness->module->scratch, liveness->work, block);
}

const live_range_array *live_ranges_of(struct liveness *liveness, LLVMValueRef value,
                                       const index_array *across) {
  const struct graph *graph = &liveness->flow->graph;
  uint32_t from = LLVMIsAArgument(value) ? 0 : table_get_index(&liveness->positions, value) + 1;
  uint32_t home = from ? liveness->block_at[from - 1] : 0;
  struct extent extent = {NONE, 0};
  touch(liveness, &extent, home, from);
  EACH_USE (use, value) {
    LLVMValueRef user = LLVMGetUser(use);
    bool is_phi = LLVMIsAPHINode(user);
    uint32_t position = position_of_use(liveness, user, is_phi ? operand_number(use) : 0);
    if (position != NONE)
      touch(liveness, &extent, liveness->block_at[position - is_phi], position);
  }
  for (uint32_t i = 0; across && i < across->count; i++)
    touch(liveness, &extent, liveness->block_at[across->at[i]], across->at[i] + 1);
  while (liveness->work.count) {
    uint32_t block = POP(liveness->work);
    for (uint32_t i = graph->predecessors.start[block];
         block != home && i < graph->predecessors.start[block + 1]; i++)
      if (graph_reaches(graph, graph->predecessors.node[i]))
        touch(liveness, &extent, graph->predecessors.node[i],
              liveness->end[graph->predecessors.node[i]]);
  }
  liveness->ranges.count = 0;
  for (uint32_t word = extent.lowest / 64; word <= extent.highest / 64; word++) {
    EACH_BIT (bit, liveness->touched[word]) {
      uint32_t block = graph->order[(uint64_t)word * 64 + bit];
      PUSH(&liveness->module->scratch, liveness->ranges,
           {block, block == home ? from : liveness->start[block], liveness->reach[block]});
    }
    liveness->touched[word] = 0;
  }
  return &liveness->ranges;
}

bool crosses_safepoint(const struct liveness *liveness, const live_range_array *ranges) {
  EACH (range, *ranges)
    if (has_safepoint_between(liveness, range->from, range->to))
      return true;
  return false;
}
