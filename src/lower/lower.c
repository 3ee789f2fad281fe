#include "src/lower/lower.h"

/* Each case of a switch on a wide integer gets a small number, on which a new switch acts. */
static LLVMValueRef lower_switch(struct module *module, LLVMValueRef wide) {
  LLVMBuilderRef builder = module->builder;
  unsigned count = LLVMGetNumSuccessors(wide);
  LLVMValueRef number = constant_i64(module, 0);
  for (unsigned i = 1; i < count; i++) {
    LLVMValueRef matches = LLVMBuildICmp(builder, LLVMIntEQ, LLVMGetOperand(wide, 0),
                                         LLVMGetSwitchCaseValue(wide, i), "");
    number = LLVMBuildSelect(builder, matches, constant_i64(module, i), number, "");
  }
  LLVMValueRef narrow = LLVMBuildSwitch(builder, number, LLVMGetSwitchDefaultDest(wide), count - 1);
  for (unsigned i = 1; i < count; i++)
    LLVMAddCase(narrow, constant_i64(module, i), LLVMGetSuccessor(wide, i));
  return narrow;
}

static LLVMValueRef lower_resume(struct module *module, LLVMValueRef resume) {
  LLVMValueRef exception = LLVMGetOperand(resume, 0);
  if (is_aggregate(LLVMTypeOf(exception)) && member_count(LLVMTypeOf(exception)))
    exception = LLVMBuildExtractValue(module->builder, exception, 0, "");
  if (LLVMTypeOf(exception) != module->pointer)
    refuse(module, resume,
           "resume needs the exception's pointer; give the landing pad the type { ptr, i32 }");
  build_leaf_call(module, "_Unwind_Resume", module->nothing, VALUES(exception));
  return LLVMBuildUnreachable(module->builder);
}

static LLVMValueRef lower(struct module *module, LLVMValueRef instruction) {
  static LLVMValueRef (*const kinds[])(struct module *, LLVMValueRef) = {
      lower_memory, lower_integer, lower_float, lower_vector};
  if (LLVMIsASwitchInst(instruction))
    return lower_switch(module, instruction);
  if (LLVMIsAResumeInst(instruction))
    return lower_resume(module, instruction);
  for (size_t i = 0; i < COUNT_OF(kinds); i++) {
    LLVMValueRef replacement = kinds[i](module, instruction);
    if (replacement)
      return replacement;
  }
  refuse_natively(module, instruction,
                  is_call(instruction) ? "this intrinsic" : "this instruction on this type");
}

void lower_function(struct module *module, LLVMValueRef function, native_test *is_native,
                    unsigned features) {
  EACH_BLOCK (block, function)
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;) {
      if (is_native(module, instruction, features)) {
        instruction = LLVMGetNextInstruction(instruction);
        continue;
      }
      LLVMValueRef before = LLVMGetPreviousInstruction(instruction);
      build_before(module, instruction);
      LLVMValueRef replacement = lower(module, instruction);
      if (LLVMGetFirstUse(instruction))
        LLVMReplaceAllUsesWith(instruction, replacement);
      LLVMInstructionEraseFromParent(instruction);
      instruction = before ? LLVMGetNextInstruction(before) : LLVMGetFirstInstruction(block);
    }
}
