/* Integer intrinsics as plain arithmetic. */
#include "src/lower/lower.h"

#include <string.h>

/* An intrinsic's first operands, and their type. */
struct operation {
  struct module *module;
  LLVMBuilderRef builder;
  LLVMValueRef call, a, b;
  LLVMTypeRef type;
  unsigned bits;
  enum known known;
};

static LLVMValueRef constant(const struct operation *op, int64_t value) {
  return constant_like(op->module, op->type, value);
}

static LLVMValueRef compare(const struct operation *op, LLVMIntPredicate predicate, LLVMValueRef a,
                            LLVMValueRef b) {
  return LLVMBuildICmp(op->builder, predicate, a, b, "");
}

static LLVMValueRef choose(const struct operation *op, LLVMValueRef condition, LLVMValueRef a,
                           LLVMValueRef b) {
  return LLVMBuildSelect(op->builder, condition, a, b, "");
}

static LLVMValueRef binary(const struct operation *op, LLVMOpcode opcode, LLVMValueRef a,
                           LLVMValueRef b) {
  return LLVMBuildBinOp(op->builder, opcode, a, b, "");
}

static LLVMValueRef with_constant(const struct operation *op, LLVMOpcode opcode, LLVMValueRef a,
                                  int64_t b) {
  return binary(op, opcode, a, constant_like(op->module, LLVMTypeOf(a), b));
}

/* The same intrinsic on another width. A count of zeros is then defined for 0. */
static LLVMValueRef again(const struct operation *op, enum known known, LLVMValueRef value) {
  LLVMValueRef arguments[] = {value, LLVMConstNull(op->module->i1)};
  return build_intrinsic(op->module, known, TYPES(LLVMTypeOf(value)), arguments,
                         known == KNOWN_CTLZ || known == KNOWN_CTTZ ? 2 : 1);
}

static LLVMValueRef masked_by_bytes(const struct operation *op, LLVMValueRef value, uint8_t byte) {
  LLVMTypeRef lane = lane_type(LLVMTypeOf(value));
  unsigned count = (LLVMGetIntTypeWidth(lane) + 63) / 64;
  uint64_t *words = memset(NEW(&op->module->scratch, uint64_t, count), byte, count * sizeof *words);
  return binary(
      op, LLVMAnd, value,
      build_splat(op->module, LLVMConstIntOfArbitraryPrecision(lane, count, words), op->type));
}

static LLVMValueRef funnel_shift(const struct operation *op) {
  bool leftwards = op->known == KNOWN_FSHL;
  LLVMValueRef kept = leftwards ? op->a : op->b, entering = leftwards ? op->b : op->a;
  if (op->bits == 1)
    return kept;
  LLVMOpcode onwards = leftwards ? LLVMShl : LLVMLShr, backwards = leftwards ? LLVMLShr : LLVMShl;
  LLVMValueRef amount = with_constant(op, LLVMURem, LLVMGetOperand(op->call, 2), op->bits);
  LLVMValueRef rest = binary(op, LLVMSub, constant(op, op->bits - 1), amount);
  if (splat_constant(amount) && !LLVMIsNull(amount))
    rest = with_constant(op, LLVMAdd, rest, 1);
  else
    entering = with_constant(op, backwards, entering, 1);
  entering = binary(op, backwards, entering, rest);
  return binary(op, LLVMOr, binary(op, onwards, kept, amount), entering);
}

static LLVMValueRef reverse_bits(const struct operation *op) {
  static const uint8_t masks[] = {[1] = 0x55, [2] = 0x33, [4] = 0x0f};
  unsigned width = (unsigned)align_up(op->bits, 16);
  LLVMValueRef value = again(op, KNOWN_BSWAP, resized(op->module, op->a, width, false));
  for (int distance = 4; distance; distance /= 2) {
    LLVMValueRef down =
        masked_by_bytes(op, with_constant(op, LLVMLShr, value, distance), masks[distance]);
    value =
        binary(op, LLVMOr, down,
               with_constant(op, LLVMShl, masked_by_bytes(op, value, masks[distance]), distance));
  }
  return resized(op->module, with_constant(op, LLVMLShr, value, width - op->bits), op->bits, false);
}

static LLVMValueRef count_ones(const struct operation *op) {
  LLVMValueRef sums =
      binary(op, LLVMSub, op->a, masked_by_bytes(op, with_constant(op, LLVMLShr, op->a, 1), 0x55));
  LLVMValueRef upper = masked_by_bytes(op, with_constant(op, LLVMLShr, sums, 2), 0x33);
  sums = binary(op, LLVMAdd, masked_by_bytes(op, sums, 0x33), upper);
  sums = masked_by_bytes(op, binary(op, LLVMAdd, sums, with_constant(op, LLVMLShr, sums, 4)), 0x0f);
  return with_constant(op, LLVMLShr,
                       binary(op, LLVMMul, sums, masked_by_bytes(op, constant(op, -1), 1)),
                       op->bits - 8);
}

static LLVMValueRef by_halves(const struct operation *op) {
  unsigned low_bits = (op->bits + 127) / 128 * 64, high_bits = op->bits - low_bits;
  LLVMValueRef halves[] = {resized(op->module, op->a, low_bits, false), NULL}, results[2];
  halves[1] = resized(op->module, with_constant(op, LLVMLShr, op->a, low_bits), high_bits, false);
  for (unsigned i = 0; i < 2; i++)
    results[i] = resized(op->module, again(op, op->known, halves[i]), op->bits, false);
  if (op->known == KNOWN_BSWAP)
    return binary(op, LLVMOr, with_constant(op, LLVMShl, results[0], high_bits), results[1]);
  LLVMValueRef sum = binary(op, LLVMAdd, results[0], results[1]);
  if (op->known == KNOWN_CTPOP)
    return sum;
  unsigned first = op->known == KNOWN_CTLZ;
  return choose(op, LLVMBuildIsNull(op->builder, halves[first], ""), sum, results[first]);
}

/* A byte swap or a count of bits goes to the nearest of 32 and 64 bits. */
static LLVMValueRef by_words(const struct operation *op) {
  if (op->bits > 64)
    return by_halves(op);
  unsigned width = op->bits > 32 ? 64 : 32, extra = width - op->bits;
  if (!extra)
    return op->known == KNOWN_CTPOP ? count_ones(op) : NULL;
  LLVMValueRef value = resized(op->module, op->a, width, false);
  if (op->known == KNOWN_CTTZ)
    value = with_constant(op, LLVMOr, value, (int64_t)(UINT64_C(1) << op->bits));
  value = again(op, op->known, value);
  if (op->known == KNOWN_CTLZ || op->known == KNOWN_BSWAP)
    value = with_constant(op, op->known == KNOWN_CTLZ ? LLVMSub : LLVMLShr, value, extra);
  return resized(op->module, value, op->bits, false);
}

/* Zeros are counted as the ones of a mask that covers them. */
static LLVMValueRef in_all_lanes(const struct operation *op) {
  if (op->known == KNOWN_BSWAP || op->bits < 8 || op->bits > 32 || !is_power_of_two(op->bits))
    return NULL;
  if (op->known == KNOWN_CTPOP)
    return count_ones(op);
  LLVMValueRef others = op->known == KNOWN_CTTZ
                            ? binary(op, LLVMOr, op->a, LLVMBuildNeg(op->builder, op->a, ""))
                            : op->a;
  for (unsigned distance = 1; op->known == KNOWN_CTLZ && distance < op->bits; distance *= 2)
    others = binary(op, LLVMOr, others, with_constant(op, LLVMLShr, others, distance));
  return again(op, KNOWN_CTPOP, LLVMBuildNot(op->builder, others, ""));
}

static LLVMValueRef checked(const struct operation *op, LLVMOpcode opcode, bool is_signed,
                            LLVMValueRef *overflows) {
  LLVMValueRef result = binary(op, opcode, op->a, op->b);
  if (opcode == LLVMMul) {
    LLVMValueRef wide_a = resized(op->module, op->a, 2 * op->bits, is_signed);
    LLVMValueRef exact =
        binary(op, LLVMMul, wide_a, resized(op->module, op->b, 2 * op->bits, is_signed));
    *overflows =
        compare(op, LLVMIntNE, exact, resized(op->module, result, 2 * op->bits, is_signed));
  } else if (opcode == LLVMShl) {
    *overflows =
        compare(op, LLVMIntNE, binary(op, is_signed ? LLVMAShr : LLVMLShr, result, op->b), op->a);
  } else if (is_signed) {
    LLVMValueRef changed = binary(op, LLVMXor, result, op->a);
    *overflows = build_is_negative(
        op->module, binary(op, LLVMAnd, changed,
                           binary(op, LLVMXor, opcode == LLVMAdd ? result : op->a, op->b)));
  } else {
    *overflows = compare(op, opcode == LLVMAdd ? LLVMIntULT : LLVMIntUGT, result, op->a);
  }
  return result;
}

/* In intrinsics.def these come in pairs, the signed one first. */
static LLVMValueRef overflow_or_saturate(const struct operation *op) {
  static const LLVMOpcode opcodes[] = {LLVMAdd, LLVMSub, LLVMMul, LLVMAdd, LLVMSub, LLVMShl};
  unsigned position = op->known - KNOWN_SADD_OVERFLOW;
  bool is_signed = position % 2 == 0;
  LLVMValueRef overflows, result = checked(op, opcodes[position / 2], is_signed, &overflows);
  if (op->known <= KNOWN_UMUL_OVERFLOW) {
    LLVMValueRef pair =
        LLVMBuildInsertValue(op->builder, LLVMGetPoison(LLVMTypeOf(op->call)), result, 0, "");
    return LLVMBuildInsertValue(op->builder, pair, overflows, 1, "");
  }
  LLVMValueRef limit = constant(op, op->known == KNOWN_USUB_SAT ? 0 : -1);
  if (is_signed)
    limit = binary(op, LLVMXor, with_constant(op, LLVMAShr, op->a, op->bits - 1),
                   LLVMConstNot(sign_bit(op->module, op->type)));
  return choose(op, overflows, limit, result);
}

static LLVMValueRef three_way(const struct operation *op) {
  bool is_signed = op->known == KNOWN_SCMP;
  unsigned bits = LLVMGetIntTypeWidth(lane_type(LLVMTypeOf(op->call)));
  LLVMValueRef greater = resized(
      op->module, compare(op, is_signed ? LLVMIntSGT : LLVMIntUGT, op->a, op->b), bits, false);
  return binary(op, LLVMSub, greater,
                resized(op->module, compare(op, is_signed ? LLVMIntSLT : LLVMIntULT, op->a, op->b),
                        bits, false));
}

static LLVMValueRef lower_intrinsic(const struct operation *op) {
  static const LLVMIntPredicate orders[] = {LLVMIntSLT, LLVMIntSGT, LLVMIntULT, LLVMIntUGT};
  switch (op->known) {
  case KNOWN_ABS:
    return build_negated_if(op->module, build_is_negative(op->module, op->a), op->a);
  case KNOWN_SMIN:
  case KNOWN_SMAX:
  case KNOWN_UMIN:
  case KNOWN_UMAX:
    return choose(op, compare(op, orders[op->known - KNOWN_SMIN], op->a, op->b), op->a, op->b);
  case KNOWN_SCMP:
  case KNOWN_UCMP:
    return three_way(op);
  case KNOWN_FSHL:
  case KNOWN_FSHR:
    return funnel_shift(op);
  case KNOWN_BITREVERSE:
    return reverse_bits(op);
  case KNOWN_BSWAP:
  case KNOWN_CTPOP:
  case KNOWN_CTLZ:
  case KNOWN_CTTZ:
    return is_vector(op->type) ? in_all_lanes(op) : by_words(op);
  default:
    return overflow_or_saturate(op);
  }
}

LLVMValueRef lower_integer(struct module *module, LLVMValueRef instruction) {
  enum known known = known_callee(module, instruction);
  if (known < KNOWN_ABS || known > KNOWN_USHL_SAT)
    return NULL;
  LLVMValueRef first = LLVMGetOperand(instruction, 0);
  struct operation op = {module,
                         module->builder,
                         instruction,
                         first,
                         LLVMGetOperand(instruction, 1),
                         LLVMTypeOf(first),
                         LLVMGetIntTypeWidth(lane_type(LLVMTypeOf(first))),
                         known};
  return lower_intrinsic(&op);
}
