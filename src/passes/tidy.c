/* Removes the shapes of IR that every later pass would otherwise have to allow for. */
#include "src/passes/passes.h"

/* Unreachable code may use a value to define itself, which no analysis expects. The terminator
 * stays, so that the phis in reachable blocks stay valid. */
static void empty_block(struct module *module, LLVMBasicBlockRef block) {
  value_array dead = {0};
  EACH_INSTRUCTION (instruction, block)
    if (!LLVMIsATerminatorInst(instruction) && !LLVMIsALandingPadInst(instruction) &&
        LLVMGetTypeKind(LLVMTypeOf(instruction)) != LLVMTokenTypeKind)
      PUSH(&module->scratch, dead, instruction);
  erase_all(&dead);
  LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
  if (LLVMGetFirstUse(terminator) && LLVMGetTypeKind(LLVMTypeOf(terminator)) != LLVMTokenTypeKind)
    LLVMReplaceAllUsesWith(terminator, LLVMGetPoison(LLVMTypeOf(terminator)));
}

static bool adds_nothing(LLVMValueRef gep) {
  if (!is_traced(LLVMTypeOf(gep)) || LLVMTypeOf(gep) != LLVMTypeOf(LLVMGetOperand(gep, 0)))
    return false;
  for (int i = LLVMGetNumOperands(gep); --i > 0;)
    if (!LLVMIsNull(LLVMGetOperand(gep, i)))
      return false;
  return true;
}

static void isolate_result(struct module *module, LLVMValueRef invoke) {
  LLVMBasicBlockRef next = LLVMGetNormalDest(invoke);
  if (!has_one_use(LLVMBasicBlockAsValue(next)) || LLVMIsAPHINode(LLVMGetFirstInstruction(next)))
    split_edge(module, invoke, 0);
}

void tidy_function(struct module *module, LLVMValueRef function) {
  struct flow flow = flow_of(module, function);
  for (uint32_t block = 0; block < flow.graph.count; block++)
    if (!graph_reaches(&flow.graph, block))
      empty_block(module, flow.blocks[block]);
  for (uint32_t i = 0; i < flow.graph.reachable; i++) {
    LLVMBasicBlockRef block = flow.blocks[flow.graph.order[i]];
    EACH_INSTRUCTION (instruction, block)
      if (LLVMGetInstructionOpcode(instruction) == LLVMGetElementPtr && adds_nothing(instruction))
        replace_instruction(instruction, LLVMGetOperand(instruction, 0));
    if (LLVMIsAInvokeInst(LLVMGetBasicBlockTerminator(block)))
      isolate_result(module, LLVMGetBasicBlockTerminator(block));
  }
}
