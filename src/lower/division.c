/* Division of wide integers, and of vectors by a constant. */
#include "src/lower/lower.h"

static LLVMValueRef shifted_down(struct module *module, LLVMValueRef value, unsigned amount) {
  return LLVMBuildLShr(module->builder, value, constant_like(module, LLVMTypeOf(value), amount),
                       "");
}

/* One bit a turn. The dividend leaves the lower half of a pair as the quotient enters it, and the
 * remainder is in the upper half. Leaves the builder before the division again. */
static LLVMValueRef divide_in_a_loop(struct module *module, LLVMValueRef division,
                                     LLVMValueRef dividend, LLVMValueRef divisor) {
  LLVMBuilderRef builder = module->builder;
  unsigned bits = bits_of(module, LLVMTypeOf(dividend));
  LLVMValueRef start = resized(module, dividend, 2 * bits, false),
               turns = constant_i64(module, bits);
  LLVMTypeRef type = LLVMTypeOf(start);
  LLVMValueRef one = constant_like(module, type, 1);
  LLVMValueRef step = LLVMBuildShl(builder, resized(module, divisor, 2 * bits, false),
                                   constant_like(module, type, bits), "");
  LLVMBasicBlockRef blocks[2] = {LLVMGetInstructionParent(division)},
                    after = open_loop_before(module, division);
  blocks[1] = LLVMGetInsertBlock(builder);
  LLVMValueRef pair = LLVMBuildPhi(builder, type, ""),
               left = LLVMBuildPhi(builder, module->i64, "");
  LLVMValueRef doubled = LLVMBuildShl(builder, pair, one, "");
  LLVMValueRef reduced = LLVMBuildOr(builder, LLVMBuildSub(builder, doubled, step, ""), one, "");
  LLVMValueRef next = LLVMBuildSelect(
      builder, LLVMBuildICmp(builder, LLVMIntULT, doubled, step, ""), doubled, reduced, "");
  LLVMValueRef fewer = LLVMBuildSub(builder, left, constant_i64(module, 1), "");
  LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, fewer, ""), after, blocks[1]);
  LLVMAddIncoming(pair, (LLVMValueRef[]){start, next}, blocks, 2);
  LLVMAddIncoming(left, (LLVMValueRef[]){turns, fewer}, blocks, 2);
  build_before(module, division);
  return resized(module, next, bits, false);
}

/* Multiplies by a reciprocal that has one bit more than a lane, as select_divide.c explains. */
static LLVMValueRef divide_lanes(struct module *module, LLVMValueRef dividend, uint64_t divisor) {
  LLVMBuilderRef builder = module->builder;
  unsigned bits = bits_of(module, lane_type(LLVMTypeOf(dividend)));
  if (is_power_of_two(divisor))
    return shifted_down(module, dividend, (unsigned)__builtin_ctzll(divisor));
  unsigned power = 64 - (unsigned)__builtin_clzll(divisor);
  uint64_t factor = (((UINT64_C(1) << power) - divisor) << bits) / divisor + 1;
  LLVMValueRef high = resized(module, dividend, 2 * bits, false);
  high = LLVMBuildMul(builder, high, constant_like(module, LLVMTypeOf(high), (int64_t)factor), "");
  high = resized(module, shifted_down(module, high, bits), bits, false);
  LLVMValueRef half = shifted_down(module, LLVMBuildSub(builder, dividend, high, ""), 1);
  return shifted_down(module, LLVMBuildAdd(builder, half, high, ""), power - 1);
}

static bool divides_lanes(struct module *module, LLVMValueRef divisor) {
  int64_t number;
  LLVMValueRef lane = splat_constant(divisor);
  return lane && is_small_constant(lane, &number) && number > 0 &&
         (is_power_of_two((uint64_t)number) || bits_of(module, LLVMTypeOf(lane)) <= 32);
}

LLVMValueRef lower_division(struct module *module, LLVMValueRef division) {
  static const char *const routines[2][2] = {{"__udivti3", "__umodti3"}, {"__divti3", "__modti3"}};
  LLVMBuilderRef builder = module->builder;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(division);
  bool is_signed = opcode == LLVMSDiv || opcode == LLVMSRem,
       wants_remainder = opcode == LLVMURem || opcode == LLVMSRem;
  if (!is_signed && !wants_remainder && opcode != LLVMUDiv)
    return NULL;
  LLVMValueRef a = LLVMGetOperand(division, 0), b = LLVMGetOperand(division, 1);
  LLVMTypeRef type = LLVMTypeOf(a);
  unsigned bits = LLVMGetIntTypeWidth(lane_type(type));
  if (opcode == LLVMURem && b == constant_like(module, type, bits) && is_power_of_two(bits))
    return LLVMBuildAnd(builder, a, constant_like(module, type, bits - 1), "");
  if (!is_vector(type) && bits <= 128) {
    a = resized(module, a, 128, is_signed);
    b = resized(module, b, 128, is_signed);
    return resized(
        module,
        build_leaf_call(module, routines[is_signed][wants_remainder], LLVMTypeOf(a), VALUES(a, b)),
        bits, false);
  }
  if (is_vector(type) && !divides_lanes(module, b))
    return NULL;
  LLVMValueRef dividend = a, divisor = b, differ = NULL;
  if (is_signed) {
    differ = build_is_negative(module, LLVMBuildXor(builder, a, b, ""));
    dividend = build_negated_if(module, build_is_negative(module, a), a);
    divisor = build_negated_if(module, build_is_negative(module, b), b);
  }
  LLVMValueRef quotient =
      is_vector(type) ? divide_lanes(module, dividend, LLVMConstIntGetZExtValue(splat_constant(b)))
                      : divide_in_a_loop(module, division, dividend, divisor);
  if (is_signed)
    quotient = build_negated_if(module, differ, quotient);
  return wants_remainder ? LLVMBuildSub(builder, a, LLVMBuildMul(builder, quotient, b, ""), "")
                         : quotient;
}
