/* Masked accesses to references, which LLVM's vectorizer makes of conditional loads and stores. */
#include "src/passes/passes.h"

/* What is loaded counts as its own base, so lanes that are passed through must come another way. */
static void separate_default(struct module *module, LLVMValueRef load) {
  struct masked_access access = masked_access_of(load);
  LLVMValueRef fallback = access.data, null = LLVMConstNull(LLVMTypeOf(load));
  LLVMSetOperand(load, access.data_operand, null);
  if (LLVMIsUndef(fallback) || fallback == null)
    return;
  build_before(module, load);
  replace_instruction(
      load, LLVMBuildSelect(module->builder, access.mask, build_clone(module, load), fallback, ""));
}

static void store_by_branches(struct module *module, LLVMValueRef store, enum known known) {
  LLVMBuilderRef builder = module->builder;
  struct masked_access access = masked_access_of(store);
  LLVMValueRef data = access.data, where = access.address, index = constant_i64(module, 0);
  for (unsigned lane = 0; lane < lane_count(LLVMTypeOf(data)); lane++) {
    LLVMBasicBlockRef after = split_block(module, store),
                      taken = LLVMInsertBasicBlockInContext(module->context, after, "");
    LLVMValueRef is_on = lane_of(module, access.mask, lane),
                 address = known == KNOWN_MASKED_SCATTER
                               ? lane_of(module, where, lane)
                               : LLVMBuildGEP2(builder, lane_type(LLVMTypeOf(data)), where, &index,
                                               1, "");
    index = known == KNOWN_MASKED_COMPRESSING_STORE
                ? LLVMBuildAdd(builder, index, LLVMBuildZExt(builder, is_on, module->i64, ""), "")
                : constant_i64(module, lane + 1);
    LLVMBuildCondBr(builder, is_on, taken, after);
    LLVMPositionBuilderAtEnd(builder, taken);
    LLVMSetAlignment(LLVMBuildStore(builder, lane_of(module, data, lane), address), 1);
    LLVMBuildBr(builder, after);
  }
  LLVMInstructionEraseFromParent(store);
}

void simplify_masked_accesses(struct module *module) {
  EACH_FUNCTION (function, module) {
    enum known known = LLVMGetIntrinsicID(function) ? known_function(module, function) : 0;
    if (!is_masked_access(known) || (known == KNOWN_MASKED_STORE && uses_builtin_collector(module)))
      continue;
    value_array calls = {0};
    EACH_USE (use, function) {
      LLVMValueRef call = LLVMGetUser(use);
      LLVMTypeRef type = LLVMTypeOf(masked_access_of(call).data);
      if (is_vector(type) && is_traced(type) && is_managed(function_of(call)))
        PUSH(&module->scratch, calls, call);
    }
    EACH (call, calls)
      if (masked_access_of(*call).stores)
        store_by_branches(module, *call, known);
      else
        separate_default(module, *call);
  }
  arena_reset(&module->scratch);
}
