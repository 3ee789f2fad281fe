/* A function's control flow, as a graph over the numbers of its blocks. */
#ifndef STILLPOINT_IR_FLOW_H
#define STILLPOINT_IR_FLOW_H

#include "src/ir/module.h"
#include "src/support/graph.h"

/* It stays valid while instructions change, until a block or an edge does. */
struct flow {
  LLVMBasicBlockRef *blocks;
  struct table numbers;
  struct graph graph;
};

struct flow flow_of(struct module *module, LLVMValueRef function);

static inline uint32_t block_number(const struct flow *flow, LLVMBasicBlockRef block) {
  return table_get_index(&flow->numbers, block);
}

static inline uint32_t block_number_of(const struct flow *flow, LLVMValueRef instruction) {
  return block_number(flow, LLVMGetInstructionParent(instruction));
}

/* The reachable instructions, in an order that has each after its operands, except in phis. */
value_array instructions_in_order(struct module *module, const struct flow *flow);

#endif
