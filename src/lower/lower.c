#include "src/lower/lower.h"

#include "src/ir/limits.h"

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
      lower_comparison, lower_atomic,     lower_memory, lower_integer, lower_product,
      lower_division,   lower_conversion, lower_float,  lower_vector};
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

/* A block has one address, so no moves could be put on one of several edges that lead there. Small
 * numbers therefore take the place of the addresses, and each jump becomes a switch. */
static void lower_computed_gotos(struct module *module, LLVMValueRef function,
                                 const value_array *jumps) {
  struct table numbers = {.arena = &module->scratch};
  EACH (jump, *jumps) {
    unsigned count = LLVMGetNumSuccessors(*jump);
    build_before(module, *jump);
    LLVMValueRef chosen =
        LLVMBuildPtrToInt(module->builder, LLVMGetOperand(*jump, 0), module->i64, "");
    LLVMValueRef choice =
        LLVMBuildSwitch(module->builder, chosen, LLVMGetSuccessor(*jump, 0), count - 1);
    struct table seen = {.arena = &module->scratch};
    for (unsigned i = 0; i < count; i++) {
      LLVMBasicBlockRef target = LLVMGetSuccessor(*jump, i);
      if (table_get_index(&numbers, target) == NONE) {
        LLVMValueRef address = LLVMBlockAddress(function, target);
        table_set_index(&numbers, target, numbers.count + 1);
        LLVMReplaceAllUsesWith(
            address, LLVMConstIntToPtr(constant_i64(module, numbers.count), LLVMTypeOf(address)));
      }
      /* A repeated edge stays, for the phis' sake, under a number that is no block's. */
      uint64_t number = table_add(&seen, target) ? table_get_index(&numbers, target) : -(uint64_t)i;
      if (i)
        LLVMAddCase(choice, constant_i64(module, number), target);
    }
    LLVMInstructionEraseFromParent(*jump);
  }
}

void lower_function(struct module *module, LLVMValueRef function, native_test *is_native,
                    unsigned features) {
  value_array jumps = {0};
  EACH_BLOCK (block, function) {
    LLVMValueRef last = LLVMGetLastInstruction(block);
    if (LLVMIsAIndirectBrInst(last) && LLVMGetNumSuccessors(last))
      PUSH(&module->scratch, jumps, last);
  }
  if (jumps.count > 1)
    lower_computed_gotos(module, function, &jumps);
  /* The limits bind the program, and not the wider values that a lowering builds before this. */
  LLVMValueRef next_own = NULL;
  EACH_BLOCK (block, function)
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;) {
      next_own = instruction == next_own ? NULL : next_own;
      if (is_native(module, instruction, features)) {
        instruction = LLVMGetNextInstruction(instruction);
        continue;
      }
      if (!next_own) {
        check_value_sizes(module, instruction);
        next_own = LLVMGetNextInstruction(instruction);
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
