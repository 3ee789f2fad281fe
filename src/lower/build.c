/* Pieces of IR that several lowerings build. */
#include "src/lower/lower.h"

LLVMValueRef sign_bit(struct module *module, LLVMTypeRef integer) {
  return LLVMBuildShl(module->builder, constant_like(module, integer, 1),
                      constant_like(module, integer, LLVMGetIntTypeWidth(lane_type(integer)) - 1),
                      "");
}

LLVMValueRef real_like(struct module *module, LLVMTypeRef type, double value) {
  return build_splat(module, LLVMConstReal(lane_type(type), value), type);
}

LLVMValueRef resized(struct module *module, LLVMValueRef value, unsigned bits, bool is_signed) {
  LLVMTypeRef type = shaped_like(LLVMIntTypeInContext(module->context, bits), LLVMTypeOf(value));
  return LLVMBuildIntCast2(module->builder, value, type, is_signed, "");
}

LLVMValueRef shifted_down(struct module *module, LLVMValueRef value, unsigned amount) {
  return LLVMBuildLShr(module->builder, value, constant_like(module, LLVMTypeOf(value), amount),
                       "");
}

LLVMValueRef shifted_up(struct module *module, LLVMValueRef value, unsigned amount) {
  return LLVMBuildShl(module->builder, value, constant_like(module, LLVMTypeOf(value), amount), "");
}

LLVMValueRef build_is_negative(struct module *module, LLVMValueRef value) {
  return LLVMBuildICmp(module->builder, LLVMIntSLT, value, LLVMConstNull(LLVMTypeOf(value)), "");
}

LLVMValueRef build_negated_if(struct module *module, LLVMValueRef condition, LLVMValueRef value) {
  if (!is_vector(LLVMTypeOf(value)))
    return LLVMBuildSelect(module->builder, condition, LLVMBuildNeg(module->builder, value, ""),
                           value, "");
  LLVMValueRef mask = LLVMBuildSExt(module->builder, condition, LLVMTypeOf(value), "");
  return LLVMBuildSub(module->builder, LLVMBuildXor(module->builder, value, mask, ""), mask, "");
}

LLVMValueRef build_step(struct module *module, struct step step, LLVMValueRef a, LLVMValueRef b) {
  return step.opcode ? LLVMBuildBinOp(module->builder, (LLVMOpcode)step.opcode, a, b, "")
                     : build_intrinsic(module, step.intrinsic, TYPES(LLVMTypeOf(a)), VALUES(a, b));
}

LLVMValueRef build_temporary(struct module *module, LLVMValueRef user, LLVMTypeRef type) {
  build_at_entry(module, function_of(user));
  LLVMValueRef temporary = LLVMBuildAlloca(module->builder, type, "");
  build_before(module, user);
  return temporary;
}

LLVMBasicBlockRef open_loop_before(struct module *module, LLVMValueRef instruction) {
  LLVMBasicBlockRef after = split_block(module, instruction);
  LLVMBasicBlockRef loop = LLVMInsertBasicBlockInContext(module->context, after, "");
  LLVMBuildBr(module->builder, loop);
  LLVMPositionBuilderAtEnd(module->builder, loop);
  return after;
}
