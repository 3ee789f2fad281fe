/* Between functions of tailcc, `tail` before a return is a promise. The passes and the optimizer
 * keep only a musttail call in that position, so such a call becomes one. */
#include "src/ir/liveness.h"
#include "src/passes/passes.h"

#define WAS_ONLY_TAIL "stillpoint-tail"

static bool suits_musttail(LLVMValueRef holder, LLVMTypeRef signature) {
  static const char *const forbidden[] = {"inalloca", "inreg", "swifterror", "preallocated",
                                          "byref"};
  for (unsigned i = 1; i <= LLVMCountParamTypes(signature); i++)
    for (size_t k = 0; k < COUNT_OF(forbidden) && has_attributes(holder, i); k++)
      if (find_attribute(holder, i, forbidden[k]))
        return false;
  return !LLVMIsFunctionVarArg(signature);
}

static bool is_promised(LLVMValueRef call, LLVMValueRef function) {
  return LLVMIsACallInst(call) && LLVMGetTailCallKind(call) == LLVMTailCallKindTail &&
         LLVMGetInstructionCallConv(call) == LLVMGetFunctionCallConv(function) &&
         LLVMTypeOf(call) == LLVMGetReturnType(LLVMGlobalGetValueType(function)) &&
         !LLVMGetNumOperandBundles(call) && suits_musttail(call, LLVMGetCalledFunctionType(call));
}

static bool is_returned_by(LLVMValueRef exit, LLVMValueRef value) {
  return LLVMIsAReturnInst(exit) && (!LLVMGetNumOperands(exit) || LLVMGetOperand(exit, 0) == value);
}

/* Whether the jump leads to a block that does nothing but return the call's result. */
static bool leads_to_return_of(LLVMValueRef jump, LLVMValueRef call) {
  if (!LLVMIsABranchInst(jump) || LLVMIsConditional(jump))
    return false;
  LLVMValueRef first = LLVMGetFirstInstruction(LLVMGetSuccessor(jump, 0));
  if (!LLVMIsAPHINode(first))
    return is_returned_by(first, call);
  return only_user(call) == first && is_returned_by(LLVMGetNextInstruction(first), first) &&
         LLVMGetIncomingBlock(first, operand_number(LLVMGetFirstUse(call))) ==
             LLVMGetInstructionParent(call);
}

void keep_promised_tail_calls(struct module *module, LLVMValueRef function) {
  if (!promises_tail_calls(LLVMGetFunctionCallConv(function)) ||
      !suits_musttail(function, LLVMGlobalGetValueType(function)))
    return;
  struct table removed = {.arena = &module->scratch}, seen = {.arena = &module->scratch};
  ARRAY(LLVMBasicBlockRef) exits = {0};
  EACH_BLOCK (block, function) {
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block), call = LLVMGetPreviousInstruction(last);
    if (!call || !is_promised(call, function))
      continue;
    if (leads_to_return_of(last, call)) {
      table_set(&removed, block, REMOVED_EDGE);
      if (table_add(&seen, LLVMGetSuccessor(last, 0)))
        PUSH(&module->scratch, exits, LLVMGetSuccessor(last, 0));
      build_before(module, last);
      LLVMBuildRet(module->builder, LLVMTypeOf(call) == module->nothing ? NULL : call);
      LLVMInstructionEraseFromParent(last);
    } else if (!is_returned_by(last, call)) {
      continue;
    }
    LLVMSetTailCallKind(call, LLVMTailCallKindMustTail);
    add_string_attribute(module, call, WAS_ONLY_TAIL, "");
  }
  EACH (exit, exits)
    redirect_phis(module, *exit, &removed);
}

bool keep_frame_at(struct module *module, LLVMValueRef call) {
  if (is_guaranteed_tail_call(call) && !string_attribute(module, call, WAS_ONLY_TAIL))
    return false;
  if (LLVMIsACallInst(call))
    LLVMSetTailCall(call, false);
  return true;
}
