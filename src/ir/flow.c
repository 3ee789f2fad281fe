#include "src/ir/flow.h"

struct flow flow_of(struct module *module, LLVMValueRef function) {
  struct arena *arena = &module->scratch;
  uint32_t count = LLVMCountBasicBlocks(function);
  struct flow flow = {.blocks = NEW(arena, LLVMBasicBlockRef, count), .numbers.arena = arena};
  LLVMGetBasicBlocks(function, flow.blocks);
  table_reserve(&flow.numbers, count + 1);
  for (uint32_t block = 0; block < count; block++)
    table_set_index(&flow.numbers, flow.blocks[block], block);
  arc_array arcs = {0};
  for (uint32_t block = 0; block < count; block++) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(flow.blocks[block]);
    for (unsigned i = LLVMGetNumSuccessors(terminator); i-- > 0;)
      PUSH(arena, arcs, {block, block_number(&flow, LLVMGetSuccessor(terminator, i))});
  }
  flow.graph = graph_build(arena, count, &arcs);
  return flow;
}

value_array instructions_in_order(struct module *module, const struct flow *flow) {
  value_array instructions = {0};
  for (uint32_t i = 0; i < flow->graph.reachable; i++)
    EACH_INSTRUCTION (instruction, flow->blocks[flow->graph.order[i]])
      PUSH(&module->scratch, instructions, instruction);
  return instructions;
}
