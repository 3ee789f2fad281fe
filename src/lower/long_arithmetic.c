/* Products and quotients of wide integers, and division of vectors by a constant. */
#include "src/lower/lower.h"

/* A loop of one block that runs a fixed number of times, just before an instruction. */
struct counted_loop {
  LLVMValueRef instruction, turns_left;
  LLVMBasicBlockRef before, body, after;
};

/* Leaves the builder in the body. */
static struct counted_loop open_loop(struct module *module, LLVMValueRef instruction,
                                     unsigned turns) {
  struct counted_loop loop = {instruction, .before = LLVMGetInstructionParent(instruction)};
  loop.after = open_loop_before(module, instruction);
  loop.body = LLVMGetInsertBlock(module->builder);
  loop.turns_left = LLVMBuildPhi(module->builder, module->i64, "");
  LLVMAddIncoming(loop.turns_left, (LLVMValueRef[]){constant_i64(module, turns)}, &loop.before, 1);
  return loop;
}

static LLVMValueRef add_variable(struct module *module, struct counted_loop *loop,
                                 LLVMValueRef start) {
  LLVMValueRef phi = LLVMBuildPhi(module->builder, LLVMTypeOf(start), "");
  LLVMAddIncoming(phi, &start, &loop->before, 1);
  return phi;
}

static LLVMValueRef set_next(struct counted_loop *loop, LLVMValueRef variable, LLVMValueRef next) {
  LLVMAddIncoming(variable, &next, &loop->body, 1);
  return next;
}

/* Leaves the builder before the instruction again. */
static void close_loop(struct module *module, struct counted_loop *loop) {
  LLVMBuilderRef builder = module->builder;
  LLVMValueRef fewer = set_next(
      loop, loop->turns_left, LLVMBuildSub(builder, loop->turns_left, constant_i64(module, 1), ""));
  LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, fewer, ""), loop->after, loop->body);
  build_before(module, loop->instruction);
}

/* One word of the second factor a turn, from the highest, by Horner's rule. */
LLVMValueRef lower_product(struct module *module, LLVMValueRef product) {
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef type = LLVMTypeOf(product);
  if (LLVMGetInstructionOpcode(product) != LLVMMul || is_vector(type))
    return NULL;
  unsigned bits = bits_of(module, type), whole = (unsigned)align_up(bits, 64);
  LLVMValueRef words = build_temporary(module, product, LLVMArrayType2(module->i64, whole / 64));
  LLVMValueRef factor = resized(module, LLVMGetOperand(product, 1), whole, false);
  LLVMSetAlignment(LLVMBuildStore(builder, factor, words), sizeof(uint64_t));
  struct counted_loop loop = open_loop(module, product, whole / 64);
  LLVMValueRef sum = add_variable(module, &loop, LLVMConstNull(type));
  LLVMValueRef index = LLVMBuildSub(builder, loop.turns_left, constant_i64(module, 1), "");
  LLVMValueRef word = LLVMBuildLoad2(builder, module->i64,
                                     LLVMBuildGEP2(builder, module->i64, words, &index, 1, ""), "");
  LLVMValueRef row =
      LLVMBuildMul(builder, LLVMGetOperand(product, 0), resized(module, word, bits, false), "");
  LLVMValueRef result =
      set_next(&loop, sum, LLVMBuildAdd(builder, shifted_up(module, sum, 64), row, ""));
  close_loop(module, &loop);
  return result;
}

/* One bit a turn. The dividend leaves the lower half of a pair as the quotient enters it, and the
 * remainder is in the upper half. */
static LLVMValueRef divide_in_a_loop(struct module *module, LLVMValueRef division,
                                     LLVMValueRef dividend, LLVMValueRef divisor) {
  LLVMBuilderRef builder = module->builder;
  unsigned bits = bits_of(module, LLVMTypeOf(dividend));
  LLVMValueRef start = resized(module, dividend, 2 * bits, false);
  LLVMValueRef step = shifted_up(module, resized(module, divisor, 2 * bits, false), bits);
  struct counted_loop loop = open_loop(module, division, bits);
  LLVMValueRef pair = add_variable(module, &loop, start), doubled = shifted_up(module, pair, 1);
  LLVMValueRef reduced = LLVMBuildOr(builder, LLVMBuildSub(builder, doubled, step, ""),
                                     constant_like(module, LLVMTypeOf(pair), 1), "");
  LLVMValueRef next = LLVMBuildSelect(
      builder, LLVMBuildICmp(builder, LLVMIntULT, doubled, step, ""), doubled, reduced, "");
  set_next(&loop, pair, next);
  close_loop(module, &loop);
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
