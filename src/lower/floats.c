/* Floating-point operations that the hardware lacks: as operations on bits, or as calls. The
 * routines have the names that GCC's manual gives under "Routines for floating point emulation". */
#include "src/lower/lower.h"

#include <math.h>
#include <string.h>

struct format {
  const char *mode;   /* in the support library's names */
  const char *suffix; /* in the C library's; null if it has no such functions */
};

static const struct format *format_of(LLVMTypeRef type) {
  static const struct format formats[] = {[LLVMHalfTypeKind] = {"hf", NULL},
                                          [LLVMFloatTypeKind] = {"sf", "f"},
                                          [LLVMDoubleTypeKind] = {"df", ""},
                                          [LLVMX86_FP80TypeKind] = {"xf", "l"},
                                          [LLVMFP128TypeKind] = {"tf", "f128"}};
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  return kind < COUNT_OF(formats) && formats[kind].mode ? &formats[kind] : NULL;
}

static LLVMValueRef real(struct module *module, LLVMTypeRef type, double value) {
  return build_splat(module, LLVMConstReal(lane_type(type), value), type);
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

/* minnum and maxnum pass over a NaN. minimum and maximum give one, and put -0 below +0. */
static LLVMValueRef extreme(struct module *module, LLVMValueRef a, LLVMValueRef b,
                            enum known known) {
  LLVMBuilderRef builder = module->builder;
  bool least = known == KNOWN_MINNUM || known == KNOWN_MINIMUM;
  LLVMValueRef result = LLVMBuildSelect(
      builder, LLVMBuildFCmp(builder, least ? LLVMRealOLT : LLVMRealOGT, b, a, ""), b, a, "");
  if (known == KNOWN_MINNUM || known == KNOWN_MAXNUM)
    return LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealUNO, a, a, ""), b, result, "");
  LLVMValueRef first = to_bits(module, a);
  LLVMValueRef merged = LLVMBuildBitCast(
      builder, LLVMBuildBinOp(builder, least ? LLVMOr : LLVMAnd, first, to_bits(module, b), ""),
      LLVMTypeOf(a), "");
  result =
      LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealOEQ, a, b, ""), merged, result, "");
  return LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealUNO, a, b, ""),
                         real(module, LLVMTypeOf(a), NAN), result, "");
}

/* By magnitude the classes are consecutive: zero, subnormal, normal, infinite, signalling, quiet.
 * The mask has a bit for each of the last two, then the first four from negative to positive. */
static LLVMValueRef classify(struct module *module, LLVMValueRef value, uint64_t mask) {
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef type = LLVMTypeOf(value), integer = bits_type(module, type);
  LLVMValueRef infinity = to_bits(module, real(module, type, INFINITY)),
               one = constant_like(module, integer, 1);
  LLVMValueRef bounds[] = {LLVMConstNull(integer),
                           one,
                           LLVMBuildAnd(builder, infinity, LLVMConstNeg(infinity), ""),
                           infinity,
                           LLVMConstAdd(infinity, one),
                           to_bits(module, real(module, type, NAN)),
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
  result = LLVMBuildSelect(
      builder,
      LLVMBuildFCmp(builder, LLVMRealOLE, value, real(module, from, is_signed ? -limit : 0), ""),
      least, result, "");
  result = LLVMBuildSelect(
      builder, LLVMBuildFCmp(builder, LLVMRealOGE, value, real(module, from, limit), ""),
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
    return LLVMBuildFMul(module->builder, first, real(module, LLVMTypeOf(first), 1), "");
  case KNOWN_MINNUM:
  case KNOWN_MAXNUM:
  case KNOWN_MINIMUM:
  case KNOWN_MAXIMUM:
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

#define NAME(...) arena_format(&module->scratch, __VA_ARGS__)

/* From 2^63 on, the value is halved with its lowest bit kept for the rounding, and then doubled. */
static LLVMValueRef from_unsigned_word(struct module *module, LLVMValueRef value, LLVMTypeRef to) {
  LLVMBuilderRef builder = module->builder;
  LLVMValueRef one = constant_i64(module, 1), lowest = LLVMBuildAnd(builder, value, one, "");
  LLVMValueRef half = LLVMBuildSIToFP(
      builder, LLVMBuildOr(builder, LLVMBuildLShr(builder, value, one, ""), lowest, ""), to, "");
  LLVMValueRef large = LLVMBuildFAdd(builder, half, half, ""),
               small = LLVMBuildSIToFP(builder, value, to, "");
  return LLVMBuildSelect(builder,
                         LLVMBuildICmp(builder, LLVMIntSLT, value, constant_i64(module, 0), ""),
                         large, small, "");
}

static LLVMValueRef to_unsigned_word(struct module *module, LLVMValueRef value) {
  LLVMBuilderRef builder = module->builder;
  LLVMValueRef bound = real(module, LLVMTypeOf(value), 0x1p63),
               small = LLVMBuildFPToSI(builder, value, module->i64, "");
  LLVMValueRef large = LLVMBuildXor(
      builder, LLVMBuildFPToSI(builder, LLVMBuildFSub(builder, value, bound, ""), module->i64, ""),
      sign_bit(module, module->i64), "");
  return LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealOLT, value, bound, ""), small,
                         large, "");
}

static LLVMValueRef lower_conversion(struct module *module, LLVMValueRef cast) {
  LLVMValueRef value = LLVMGetOperand(cast, 0);
  LLVMTypeRef from = LLVMTypeOf(value), to = LLVMTypeOf(cast),
              wide = LLVMInt128TypeInContext(module->context);
  LLVMOpcode opcode = LLVMGetInstructionOpcode(cast);
  const struct format *source = format_of(from), *target = format_of(to);
  if (source && target)
    return build_leaf_call(
        module,
        NAME("__%s%s%s2", opcode == LLVMFPExt ? "extend" : "trunc", source->mode, target->mode), to,
        VALUES(value));
  LLVMTypeRef integer = source ? to : from, number = source ? from : to;
  if (!format_of(number) || !is_integer(integer) || bits_of(module, integer) > 128)
    return NULL;
  bool is_signed = opcode == LLVMFPToSI || opcode == LLVMSIToFP;
  if (integer == module->i64 && (bits_of(module, number) == 32 || bits_of(module, number) == 64))
    return source ? to_unsigned_word(module, value) : from_unsigned_word(module, value, to);
  if (target)
    return build_leaf_call(module, NAME("__float%sti%s", is_signed ? "" : "un", target->mode), to,
                           VALUES(LLVMBuildIntCast2(module->builder, value, wide, is_signed, "")));
  return LLVMBuildTrunc(module->builder,
                        build_leaf_call(module,
                                        NAME("__fix%s%sti", is_signed ? "" : "uns", source->mode),
                                        wide, VALUES(value)),
                        to, "");
}

/* Each routine's result compares with 0 as its operands do, and fails that test for a NaN. */
static LLVMValueRef compare_in_software(struct module *module, LLVMRealPredicate predicate,
                                        LLVMValueRef a, LLVMValueRef b) {
  static const struct {
    const char *routine;
    LLVMIntPredicate test;
  } forms[] = {[LLVMRealOEQ] = {"__eqtf2", LLVMIntEQ},  [LLVMRealOGT] = {"__gttf2", LLVMIntSGT},
               [LLVMRealOGE] = {"__getf2", LLVMIntSGE}, [LLVMRealOLT] = {"__lttf2", LLVMIntSLT},
               [LLVMRealOLE] = {"__letf2", LLVMIntSLE}, [LLVMRealORD] = {"__unordtf2", LLVMIntEQ}};
  if (predicate >= LLVMRealUNO)
    return LLVMBuildNot(module->builder,
                        compare_in_software(module, LLVMRealPredicateTrue - predicate, a, b), "");
  if (predicate == LLVMRealONE) {
    LLVMValueRef less = compare_in_software(module, LLVMRealOLT, a, b);
    return LLVMBuildOr(module->builder, less, compare_in_software(module, LLVMRealOGT, a, b), "");
  }
  return LLVMBuildICmp(module->builder, forms[predicate].test,
                       build_leaf_call(module, forms[predicate].routine, module->i32, VALUES(a, b)),
                       LLVMConstNull(module->i32), "");
}

/* frexp and modf give their second result through a pointer. */
static LLVMValueRef call_with_two_results(struct module *module, LLVMValueRef call,
                                          const char *name) {
  LLVMTypeRef pair = LLVMTypeOf(call);
  build_at_entry(module, function_of(call));
  LLVMValueRef second = LLVMBuildAlloca(module->builder, member_type(pair, 1), "");
  build_before(module, call);
  LLVMValueRef first =
      build_leaf_call(module, name, member_type(pair, 0), VALUES(LLVMGetOperand(call, 0), second));
  LLVMValueRef result = LLVMBuildInsertValue(module->builder, LLVMGetPoison(pair), first, 0, "");
  return LLVMBuildInsertValue(module->builder, result,
                              LLVMBuildLoad2(module->builder, member_type(pair, 1), second, ""), 1,
                              "");
}

/* `operands` may be wider than the instruction's own. */
static LLVMValueRef compute(struct module *module, LLVMValueRef instruction, LLVMValueRef *operands,
                            unsigned count, LLVMTypeRef result) {
  static const char *const routines[] = {[LLVMFAdd] = "__addtf3",
                                         [LLVMFSub] = "__subtf3",
                                         [LLVMFMul] = "__multf3",
                                         [LLVMFDiv] = "__divtf3"};
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  const struct format *format = format_of(LLVMTypeOf(operands[0]));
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
  if (generic || (opcode >= LLVMFPToUI && opcode <= LLVMFPExt))
    return generic ? generic : lower_conversion(module, instruction);
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0)), result = LLVMTypeOf(instruction);
  unsigned count = opcode == LLVMCall ? LLVMGetNumArgOperands(instruction) : 2;
  if (!format_of(type) || count > MOST_OPERANDS ||
      (opcode != LLVMCall && opcode != LLVMFCmp && !LLVMIsABinaryOperator(instruction)))
    return NULL;
  /* A half is computed as a float. */
  LLVMTypeRef working = format_of(type)->suffix ? type : LLVMFloatTypeInContext(module->context);
  if (working != type && is_aggregate(result))
    return NULL;
  LLVMValueRef operands[MOST_OPERANDS] = {0};
  for (unsigned i = 0; i < count; i++) {
    operands[i] = LLVMGetOperand(instruction, i);
    if (LLVMTypeOf(operands[i]) == type)
      operands[i] = LLVMBuildFPCast(module->builder, operands[i], working, "");
  }
  LLVMValueRef value =
      compute(module, instruction, operands, count, result == type ? working : result);
  return value && result == type ? LLVMBuildFPCast(module->builder, value, type, "") : value;
}
