/* Floating-point operations that the hardware lacks: as operations on bits, or as calls. The
 * routines have the names that GCC's manual gives under "Routines for floating point emulation". */
#include "src/lower/lower.h"

#include <math.h>
#include <string.h>

const struct float_format *float_format_of(LLVMTypeRef type) {
  static const struct float_format formats[] = {
      [LLVMBFloatTypeKind] = {"bf", NULL},  [LLVMHalfTypeKind] = {"hf", NULL},
      [LLVMFloatTypeKind] = {"sf", "f"},    [LLVMDoubleTypeKind] = {"df", ""},
      [LLVMX86_FP80TypeKind] = {"xf", "l"}, [LLVMFP128TypeKind] = {"tf", "f128"}};
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  return kind < COUNT_OF(formats) && formats[kind].mode ? &formats[kind] : NULL;
}

static LLVMValueRef to_bits(struct module *module, LLVMValueRef value) {
  return LLVMBuildBitCast(module->builder, value, bits_type(module, LLVMTypeOf(value)), "");
}

static LLVMValueRef magnitude_bits(struct module *module, LLVMValueRef value) {
  LLVMValueRef bits = to_bits(module, value);
  return LLVMBuildAnd(module->builder, bits, LLVMConstNot(sign_bit(module, LLVMTypeOf(bits))), "");
}

static LLVMValueRef change_sign(struct module *module, LLVMValueRef instruction, enum known known) {
  LLVMBuilderRef builder = module->builder;
  LLVMValueRef value = LLVMGetOperand(instruction, 0),
               sign = sign_bit(module, bits_type(module, LLVMTypeOf(value)));
  LLVMValueRef bits = known ? magnitude_bits(module, value)
                            : LLVMBuildXor(builder, to_bits(module, value), sign, "");
  if (known == KNOWN_COPYSIGN)
    bits = LLVMBuildOr(
        builder, bits,
        LLVMBuildAnd(builder, to_bits(module, LLVMGetOperand(instruction, 1)), sign, ""), "");
  return LLVMBuildBitCast(builder, bits, LLVMTypeOf(value), "");
}

/* minimum and maximum give a NaN, and the others pass over one. All but minnum and maxnum put -0
 * below +0. In intrinsics.def they come in pairs, the minimum first. */
static LLVMValueRef extreme(struct module *module, LLVMValueRef a, LLVMValueRef b,
                            enum known known) {
  LLVMBuilderRef builder = module->builder;
  bool least = (known - KNOWN_MINNUM) % 2 == 0;
  LLVMValueRef result = LLVMBuildSelect(
      builder, LLVMBuildFCmp(builder, least ? LLVMRealOLT : LLVMRealOGT, b, a, ""), b, a, "");
  if (known != KNOWN_MINIMUM && known != KNOWN_MAXIMUM)
    result = LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealUNO, a, a, ""), b, result, "");
  if (known <= KNOWN_MAXNUM)
    return result;
  LLVMValueRef first = to_bits(module, a);
  LLVMValueRef merged = LLVMBuildBitCast(
      builder, LLVMBuildBinOp(builder, least ? LLVMOr : LLVMAnd, first, to_bits(module, b), ""),
      LLVMTypeOf(a), "");
  result =
      LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealOEQ, a, b, ""), merged, result, "");
  if (known >= KNOWN_MINIMUMNUM)
    return result;
  return LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealUNO, a, b, ""),
                         real_like(module, LLVMTypeOf(a), NAN), result, "");
}

/* By magnitude the classes are consecutive: zero, subnormal, normal, infinite, signalling, quiet.
 * The mask has a bit for each of the last two, then the first four from negative to positive. */
static LLVMValueRef classify(struct module *module, LLVMValueRef value, uint64_t mask) {
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef type = LLVMTypeOf(value), integer = bits_type(module, type);
  LLVMValueRef infinity = to_bits(module, real_like(module, type, INFINITY)),
               one = constant_like(module, integer, 1);
  LLVMValueRef bounds[] = {LLVMConstNull(integer),
                           one,
                           LLVMBuildAnd(builder, infinity, LLVMConstNeg(infinity), ""),
                           infinity,
                           LLVMConstAdd(infinity, one),
                           to_bits(module, real_like(module, type, NAN)),
                           sign_bit(module, integer)};
  LLVMValueRef magnitude = magnitude_bits(module, value),
               result = LLVMConstNull(shaped_like(module->i1, type));
  for (unsigned i = 0; i < 6; i++) {
    bool negative = mask >> (i < 4 ? 5 - i : i - 4) & 1,
         positive = mask >> (i < 4 ? 6 + i : i - 4) & 1;
    if (!negative && !positive)
      continue;
    LLVMValueRef start = negative && !positive ? LLVMConstAdd(bounds[i], bounds[6]) : bounds[i];
    LLVMValueRef distance =
        LLVMBuildSub(builder, negative && positive ? magnitude : to_bits(module, value), start, "");
    result = LLVMBuildOr(
        builder, result,
        LLVMBuildICmp(builder, LLVMIntULT, distance, LLVMConstSub(bounds[i + 1], bounds[i]), ""),
        "");
  }
  return result;
}

static LLVMValueRef convert_saturating(struct module *module, LLVMValueRef value, LLVMTypeRef to,
                                       bool is_signed) {
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef from = LLVMTypeOf(value);
  double limit = ldexp(1, (int)LLVMGetIntTypeWidth(lane_type(to)) - is_signed);
  LLVMValueRef least = is_signed ? sign_bit(module, to) : LLVMConstNull(to);
  LLVMValueRef result = LLVMBuildCast(builder, is_signed ? LLVMFPToSI : LLVMFPToUI, value, to, "");
  result = LLVMBuildSelect(builder,
                           LLVMBuildFCmp(builder, LLVMRealOLE, value,
                                         real_like(module, from, is_signed ? -limit : 0), ""),
                           least, result, "");
  result = LLVMBuildSelect(
      builder, LLVMBuildFCmp(builder, LLVMRealOGE, value, real_like(module, from, limit), ""),
      LLVMConstNot(least), result, "");
  return LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealUNO, value, value, ""),
                         LLVMConstNull(to), result, "");
}

/* What works on any format, and on vectors. */
static LLVMValueRef lower_generically(struct module *module, LLVMValueRef instruction,
                                      enum known known) {
  LLVMValueRef first = LLVMGetOperand(instruction, 0);
  switch (known) {
  case KNOWN_FABS:
  case KNOWN_COPYSIGN:
    return change_sign(module, instruction, known);
  case KNOWN_FMULADD:
    return LLVMBuildFAdd(module->builder,
                         LLVMBuildFMul(module->builder, first, LLVMGetOperand(instruction, 1), ""),
                         LLVMGetOperand(instruction, 2), "");
  case KNOWN_CANONICALIZE:
    return LLVMBuildFMul(module->builder, first, real_like(module, LLVMTypeOf(first), 1), "");
  case KNOWN_MINNUM:
  case KNOWN_MAXNUM:
  case KNOWN_MINIMUM:
  case KNOWN_MAXIMUM:
  case KNOWN_MINIMUMNUM:
  case KNOWN_MAXIMUMNUM:
    return extreme(module, first, LLVMGetOperand(instruction, 1), known);
  case KNOWN_IS_FPCLASS:
    return classify(module, first, LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, 1)));
  case KNOWN_FPTOSI_SAT:
  case KNOWN_FPTOUI_SAT:
    return convert_saturating(module, first, LLVMTypeOf(instruction), known == KNOWN_FPTOSI_SAT);
  default:
    if (LLVMIsAFCmpInst(instruction) &&
        LLVMGetFCmpPredicate(instruction) % LLVMRealPredicateTrue == 0)
      return constant_like(module, LLVMTypeOf(instruction),
                           LLVMGetFCmpPredicate(instruction) != LLVMRealPredicateFalse);
    return LLVMGetInstructionOpcode(instruction) == LLVMFNeg
               ? change_sign(module, instruction, KNOWN_NOTHING)
               : NULL;
  }
}

/* Each routine's result compares with 0 as its operands do, and fails that test for a NaN. */
static LLVMValueRef compare_in_software(struct module *module, LLVMRealPredicate predicate,
                                        LLVMValueRef a, LLVMValueRef b) {
  /* In the order of the predicates, from the first on. */
  static const struct {
    const char *routine;
    LLVMIntPredicate test;
  } forms[] = {{"__eqtf2", LLVMIntEQ},   {"__gttf2", LLVMIntSGT}, {"__getf2", LLVMIntSGE},
               {"__lttf2", LLVMIntSLT},  {"__letf2", LLVMIntSLE}, {NULL, LLVMIntNE},
               {"__unordtf2", LLVMIntEQ}};
  if (predicate % LLVMRealPredicateTrue == 0)
    return LLVMConstInt(module->i1, predicate == LLVMRealPredicateTrue, false);
  if (predicate >= LLVMRealUNO)
    return LLVMBuildNot(module->builder,
                        compare_in_software(module, LLVMRealPredicateTrue - predicate, a, b), "");
  if (predicate == LLVMRealONE) {
    LLVMValueRef less = compare_in_software(module, LLVMRealOLT, a, b);
    return LLVMBuildOr(module->builder, less, compare_in_software(module, LLVMRealOGT, a, b), "");
  }
  return LLVMBuildICmp(
      module->builder, forms[predicate - LLVMRealOEQ].test,
      build_leaf_call(module, forms[predicate - LLVMRealOEQ].routine, module->i32, VALUES(a, b)),
      LLVMConstNull(module->i32), "");
}

/* frexp and modf give their second result through a pointer. */
static LLVMValueRef call_with_two_results(struct module *module, LLVMValueRef call,
                                          const char *name) {
  LLVMTypeRef pair = LLVMTypeOf(call);
  LLVMValueRef second = build_temporary(module, call, member_type(pair, 1));
  LLVMValueRef first =
      build_leaf_call(module, name, member_type(pair, 0), VALUES(LLVMGetOperand(call, 0), second));
  LLVMValueRef result = LLVMBuildInsertValue(module->builder, LLVMGetPoison(pair), first, 0, "");
  return LLVMBuildInsertValue(module->builder, result,
                              LLVMBuildLoad2(module->builder, member_type(pair, 1), second, ""), 1,
                              "");
}

static LLVMValueRef sine_and_cosine(struct module *module, LLVMValueRef call, const char *suffix) {
  LLVMValueRef angle = LLVMGetOperand(call, 0), pair = LLVMGetPoison(LLVMTypeOf(call));
  for (unsigned i = 0; i < 2; i++) {
    const char *name = NAME("%s%s", i ? "cos" : "sin", suffix);
    pair = LLVMBuildInsertValue(module->builder, pair,
                                build_leaf_call(module, name, LLVMTypeOf(angle), VALUES(angle)), i,
                                "");
  }
  return pair;
}

/* `operands` may be wider than the instruction's own. */
static LLVMValueRef compute(struct module *module, LLVMValueRef instruction, LLVMValueRef *operands,
                            unsigned count, LLVMTypeRef result) {
  static const char *const routines[] = {[LLVMFAdd] = "__addtf3",
                                         [LLVMFSub] = "__subtf3",
                                         [LLVMFMul] = "__multf3",
                                         [LLVMFDiv] = "__divtf3"};
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  const struct float_format *format = float_format_of(LLVMTypeOf(operands[0]));
  bool is_soft = bits_of(module, LLVMTypeOf(operands[0])) == 128;
  if (opcode == LLVMFCmp)
    return is_soft ? compare_in_software(module, LLVMGetFCmpPredicate(instruction), operands[0],
                                         operands[1])
                   : LLVMBuildFCmp(module->builder, LLVMGetFCmpPredicate(instruction), operands[0],
                                   operands[1], "");
  if (opcode == LLVMFRem)
    return build_leaf_call(module, NAME("fmod%s", format->suffix), result, operands, count);
  if (opcode != LLVMCall)
    return is_soft ? build_leaf_call(module, routines[opcode], result, operands, count)
                   : LLVMBuildBinOp(module->builder, opcode, operands[0], operands[1], "");
  if (known_callee(module, instruction) == KNOWN_POWI)
    return build_leaf_call(module, NAME("__powi%s2", format->mode), result, operands, count);
  if (known_callee(module, instruction) == KNOWN_SINCOS)
    return sine_and_cosine(module, instruction, format->suffix);
  const char *name = name_of(LLVMGetCalledValue(instruction)) + strlen("llvm.");
  size_t length = strcspn(name, ".");
  if (!is_mathematical(name, length))
    return NULL;
  name = NAME("%.*s%s", (int)length, name, format->suffix);
  return is_aggregate(result) ? call_with_two_results(module, instruction, name)
                              : build_leaf_call(module, name, result, operands, count);
}

LLVMValueRef lower_float(struct module *module, LLVMValueRef instruction) {
  enum { MOST_OPERANDS = 3 };
  LLVMValueRef generic = lower_generically(module, instruction, known_callee(module, instruction));
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (generic)
    return generic;
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0)), result = LLVMTypeOf(instruction);
  unsigned count = opcode == LLVMCall ? LLVMGetNumArgOperands(instruction) : 2;
  if (!float_format_of(type) || count > MOST_OPERANDS ||
      (opcode != LLVMCall && opcode != LLVMFCmp && !LLVMIsABinaryOperator(instruction)))
    return NULL;
  /* The formats of 16 bits are computed in one so wide that rounding twice does no harm. */
  LLVMTypeRef working = type;
  if (!float_format_of(type)->suffix)
    working =
        (known_callee(module, instruction) == KNOWN_FMA ? LLVMFP128TypeInContext
                                                        : LLVMFloatTypeInContext)(module->context);
  if (working != type && is_aggregate(result))
    return NULL;
  LLVMValueRef operands[MOST_OPERANDS] = {0};
  for (unsigned i = 0; i < count; i++) {
    operands[i] = LLVMGetOperand(instruction, i);
    if (LLVMTypeOf(operands[i]) == type)
      operands[i] = LLVMBuildFPCast(module->builder, operands[i], working, "");
  }
  /* The C library takes an exponent as an int. */
  if (count == 2 && is_integer(LLVMTypeOf(operands[1]))) {
    if (bits_of(module, LLVMTypeOf(operands[1])) > 32)
      return NULL;
    operands[1] = LLVMBuildSExt(module->builder, operands[1], module->i32, "");
  }
  LLVMValueRef value =
      compute(module, instruction, operands, count, result == type ? working : result);
  return value && result == type ? LLVMBuildFPCast(module->builder, value, type, "") : value;
}
