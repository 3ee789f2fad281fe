/* Removes the shapes of IR that every later pass would otherwise have to allow for. */
#include "src/passes/passes.h"

/* Unreachable code may use a value to define itself, which no analysis expects. */
static void remove_unreachable_blocks(struct module *module, const struct flow *flow) {
  struct table removed = {.arena = &module->scratch};
  value_array instructions = {0};
  for (uint32_t block = 0; block < flow->graph.count; block++)
    if (!graph_reaches(&flow->graph, block)) {
      table_set(&removed, flow->blocks[block], REMOVED_EDGE);
      EACH_INSTRUCTION (instruction, flow->blocks[block])
        PUSH(&module->scratch, instructions, instruction);
    }
  for (uint32_t i = 0; i < flow->graph.reachable; i++) {
    uint32_t block = flow->graph.order[i];
    bool loses_edge = false;
    for (uint32_t k = flow->graph.predecessors.start[block];
         k < flow->graph.predecessors.start[block + 1]; k++)
      loses_edge |= !graph_reaches(&flow->graph, flow->graph.predecessors.node[k]);
    if (loses_edge)
      redirect_phis(module, flow->blocks[block], &removed);
  }
  erase_all(&instructions);
  for (uint32_t block = 0; block < flow->graph.count; block++)
    if (!graph_reaches(&flow->graph, block))
      LLVMDeleteBasicBlock(flow->blocks[block]);
}

static bool adds_nothing(LLVMValueRef gep) {
  if (!is_traced(LLVMTypeOf(gep)) || LLVMTypeOf(gep) != LLVMTypeOf(LLVMGetOperand(gep, 0)))
    return false;
  for (int i = LLVMGetNumOperands(gep); --i > 0;)
    if (!LLVMIsNull(LLVMGetOperand(gep, i)))
      return false;
  return true;
}

static bool is_first_operand(LLVMValueRef instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (opcode == LLVMPHI)
    return LLVMCountIncoming(instruction) == 1 && is_traced(LLVMTypeOf(instruction));
  return opcode == LLVMGetElementPtr && adds_nothing(instruction);
}

static void isolate_result(struct module *module, LLVMValueRef invoke) {
  LLVMBasicBlockRef next = LLVMGetNormalDest(invoke);
  if (!has_one_use(LLVMBasicBlockAsValue(next)) || LLVMIsAPHINode(LLVMGetFirstInstruction(next)))
    split_normal_edge(module, invoke);
}

/* The passes know a copy only as a call, which is all that it is: it never unwinds. */
static void simplify_invoked_copy(struct module *module, LLVMValueRef invoke) {
  enum known known = known_callee(module, invoke);
  if (known != KNOWN_LIBRARY_MEMCPY && known != KNOWN_LIBRARY_MEMMOVE)
    return;
  unsigned count = LLVMGetNumArgOperands(invoke);
  LLVMValueRef *arguments = NEW(&module->scratch, LLVMValueRef, count);
  for (unsigned i = 0; i < count; i++)
    arguments[i] = LLVMGetOperand(invoke, i);
  struct table removed = {.arena = &module->scratch};
  table_set(&removed, LLVMGetInstructionParent(invoke), REMOVED_EDGE);
  redirect_phis(module, LLVMGetUnwindDest(invoke), &removed);
  build_before(module, invoke);
  LLVMValueRef call = LLVMBuildCall2(module->builder, LLVMGetCalledFunctionType(invoke),
                                     LLVMGetCalledValue(invoke), arguments, count, "");
  LLVMBuildBr(module->builder, LLVMGetNormalDest(invoke));
  replace_instruction(invoke, call);
}

void tidy_function(struct module *module, LLVMValueRef function) {
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function);
       block && LLVMHasPersonalityFn(function) && is_managed(function);
       block = LLVMGetNextBasicBlock(block))
    if (LLVMIsAInvokeInst(LLVMGetBasicBlockTerminator(block)))
      simplify_invoked_copy(module, LLVMGetBasicBlockTerminator(block));
  struct flow flow = flow_of(module, function);
  if (flow.graph.reachable < flow.graph.count)
    remove_unreachable_blocks(module, &flow);
  for (uint32_t i = 0; i < flow.graph.reachable && is_managed(function); i++) {
    LLVMBasicBlockRef block = flow.blocks[flow.graph.order[i]];
    EACH_INSTRUCTION (instruction, block)
      if (is_first_operand(instruction))
        replace_instruction(instruction, LLVMGetOperand(instruction, 0));
    if (LLVMIsAInvokeInst(LLVMGetBasicBlockTerminator(block)))
      isolate_result(module, LLVMGetBasicBlockTerminator(block));
  }
}
