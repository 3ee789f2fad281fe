/* Under tailcc and swifttailcc, a callee removes its own arguments from the stack. Its tail call
 * may change their size, and so the stack pointer that it seems to return to. */
#include "src/explicit/explicit.h"

#define RELAY "stillpoint-relay"

static bool has_wide_argument(struct module *module, LLVMValueRef call) {
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
    if (byval_type(call, i) && byval_alignment(module, call, i) > 16)
      return true;
    leaf_array leaves = leaves_of(module, LLVMTypeOf(LLVMGetOperand(call, i)));
    EACH (leaf, leaves)
      if (is_vector(leaf->type) && size_of(module, leaf->type) > 16)
        return true;
  }
  return false;
}

static void copy_parameter_attributes(struct module *module, LLVMValueRef function,
                                      LLVMValueRef call) {
  for (unsigned index = 0; index <= LLVMGetNumArgOperands(call); index++) {
    unsigned count = LLVMGetCallSiteAttributeCount(call, index);
    LLVMAttributeRef *attributes = NEW(&module->scratch, LLVMAttributeRef, count);
    LLVMGetCallSiteAttributes(call, index, attributes);
    for (unsigned i = 0; i < count; i++)
      LLVMAddAttributeAtIndex(function, index, attributes[i]);
  }
}

/* Beside a dynamic alloca, LLVM aligns such a call's arguments only to 16 bytes. So it moves to a
 * function of its own, in which nothing is live. The callee goes there as a last argument. */
static void relay(struct module *module, LLVMValueRef call) {
  struct call_parts parts = parts_of_call(module, call);
  LLVMTypeRef signature = parts.type, result = LLVMTypeOf(call);
  unsigned count = parts.arguments.count;
  PUSH(&module->scratch, parts.arguments, parts.callee);
  parts.type = signature_of(module, result, parts.arguments.at, count + 1);
  LLVMValueRef function = parts.callee =
      LLVMAddFunction(module->ir, "stillpoint.relay", parts.type);
  LLVMSetLinkage(function, LLVMInternalLinkage);
  LLVMSetGC(function, LLVMGetGC(function_of(call)));
  add_attribute(module, function, ON_FUNCTION, "noinline", 0);
  add_string_attribute(module, function, RELAY, "");
  add_string_attribute(module, function, "frame-pointer", "all");
  copy_cpu(module, function, function_of(call));
  table_add(&module->functions_without_polls, function);

  LLVMValueRef *parameters = NEW(&module->scratch, LLVMValueRef, count + 1);
  LLVMGetParams(function, parameters);
  LLVMPositionBuilderAtEnd(module->builder,
                           LLVMAppendBasicBlockInContext(module->context, function, ""));
  LLVMSetCurrentDebugLocation2(module->builder, NULL);
  LLVMValueRef inner =
      LLVMBuildCall2(module->builder, signature, parameters[count], parameters, count, "");
  LLVMSetInstructionCallConv(inner, LLVMGetInstructionCallConv(call));
  LLVMBuildRet(module->builder, result == module->nothing ? NULL : inner);

  LLVMValueRef outer = build_call_like(module, call, &parts);
  LLVMSetInstructionCallConv(outer, LLVMCCallConv);
  copy_function_attributes(module, outer, call);
  for (unsigned index = 0; index <= count; index++) {
    copy_value_attributes(inner, index, call, index);
    copy_value_attributes(outer, index, call, index);
  }
  copy_parameter_attributes(module, function, inner);
  if (!is_safepoint(module, call))
    add_string_attribute(module, outer, "gc-leaf-function", "");
  replace_instruction(call, outer);
}

/* With an alloca of unknown size, LLVM reaches the frame through another register. */
void anchor_frame(struct module *module, LLVMValueRef function) {
  value_array calls = {0};
  bool any_safepoint = false;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (call, block)
      if (is_call(call) && promises_tail_calls(LLVMGetInstructionCallConv(call)) &&
          !LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call)) && keeps_frame(module, call)) {
        PUSH(&module->scratch, calls, call);
        any_safepoint |= is_safepoint(module, call);
      }
  if (!any_safepoint || string_attribute(module, function, RELAY))
    return;
  EACH (call, calls)
    if (targets(module, "x86_64") && has_wide_argument(module, *call) &&
        keep_frame_at(module, *call))
      relay(module, *call);
  build_at_entry(module, function);
  LLVMValueRef zero = build_assembly(module, module->i64, "", "=r,0", constant_i64(module, 0));
  build_assembly(module, module->nothing, "", "r",
                 LLVMBuildArrayAlloca(module->builder, module->i8, zero, ""));
}

/* For x86-64, LLVM stores no arguments on the stack for a musttail call. A `tail` call is as
 * certain there, and right. */
void repair_tail_calls(struct module *module, LLVMValueRef function) {
  static const char forbidden[] = "disable-tail-calls";
  if (!targets(module, "x86_64") || !promises_tail_calls(LLVMGetFunctionCallConv(function)))
    return;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (call, block)
      if (is_call(call) && is_guaranteed_tail_call(call)) {
        LLVMSetTailCallKind(call, LLVMTailCallKindTail);
        LLVMRemoveStringAttributeAtIndex(function, ON_FUNCTION, forbidden, sizeof forbidden - 1);
      }
}
