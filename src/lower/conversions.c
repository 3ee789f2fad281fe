/* Conversions to and from floating point that the hardware lacks. */
#include "src/lower/lower.h"

/* From 2^63 on, the value is halved with its lowest bit kept for the rounding, and then doubled. */
static LLVMValueRef from_unsigned_word(struct module *module, LLVMValueRef value, LLVMTypeRef to) {
  LLVMBuilderRef builder = module->builder;
  LLVMValueRef one = constant_i64(module, 1), lowest = LLVMBuildAnd(builder, value, one, "");
  LLVMValueRef half = LLVMBuildSIToFP(
      builder, LLVMBuildOr(builder, LLVMBuildLShr(builder, value, one, ""), lowest, ""), to, "");
  LLVMValueRef large = LLVMBuildFAdd(builder, half, half, ""),
               small = LLVMBuildSIToFP(builder, value, to, "");
  return LLVMBuildSelect(builder, build_is_negative(module, value), large, small, "");
}

static LLVMValueRef to_unsigned_word(struct module *module, LLVMValueRef value) {
  LLVMBuilderRef builder = module->builder;
  LLVMValueRef bound = real_like(module, LLVMTypeOf(value), 0x1p63),
               small = LLVMBuildFPToSI(builder, value, module->i64, "");
  LLVMValueRef large = LLVMBuildXor(
      builder, LLVMBuildFPToSI(builder, LLVMBuildFSub(builder, value, bound, ""), module->i64, ""),
      sign_bit(module, module->i64), "");
  return LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealOLT, value, bound, ""), small,
                         large, "");
}

static LLVMValueRef times_power_of_two(struct module *module, LLVMValueRef value,
                                       LLVMValueRef exponent) {
  return build_intrinsic(module, KNOWN_LDEXP, TYPES(LLVMTypeOf(value), module->i32),
                         VALUES(value, exponent));
}

/* The highest 128 bits that matter are converted, with one more for whether any below are set. */
static LLVMValueRef from_wide(struct module *module, LLVMValueRef value, LLVMTypeRef to,
                              bool is_signed) {
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef type = LLVMTypeOf(value);
  LLVMValueRef no = LLVMConstNull(module->i1),
               is_negative = is_signed ? build_is_negative(module, value) : no;
  LLVMValueRef magnitude = build_negated_if(module, is_negative, value);
  LLVMValueRef zeros = build_intrinsic(module, KNOWN_CTLZ, TYPES(type), VALUES(magnitude, no));
  LLVMValueRef excess =
      build_intrinsic(module, KNOWN_USUB_SAT, TYPES(type),
                      VALUES(constant_like(module, type, bits_of(module, type) - 128), zeros));
  LLVMValueRef top = LLVMBuildLShr(builder, magnitude, excess, "");
  LLVMValueRef is_inexact =
      LLVMBuildICmp(builder, LLVMIntNE, LLVMBuildShl(builder, top, excess, ""), magnitude, "");
  top = LLVMBuildOr(builder, top, LLVMBuildZExt(builder, is_inexact, type, ""), "");
  top = LLVMBuildUIToFP(
      builder, LLVMBuildTrunc(builder, top, LLVMInt128TypeInContext(module->context), ""), to, "");
  top = times_power_of_two(module, top, LLVMBuildTrunc(builder, excess, module->i32, ""));
  return LLVMBuildSelect(builder, is_negative, LLVMBuildFNeg(builder, top, ""), top, "");
}

/* What is beyond 2^KEPT has only zeros in its lower bits, so it is scaled down and shifted back. */
static LLVMValueRef to_wide(struct module *module, LLVMValueRef value, LLVMTypeRef to) {
  enum { KEPT = 120 };
  LLVMBuilderRef builder = module->builder;
  if (bits_of(module, LLVMTypeOf(value)) < 32)
    value = LLVMBuildFPExt(builder, value, LLVMFloatTypeInContext(module->context), "");
  LLVMValueRef exponent = LLVMBuildExtractValue(
      builder,
      build_intrinsic(module, KNOWN_FREXP, TYPES(LLVMTypeOf(value), module->i32), VALUES(value)), 1,
      "");
  LLVMValueRef excess =
      LLVMBuildSub(builder, exponent, constant_like(module, module->i32, KEPT), "");
  excess = build_intrinsic(module, KNOWN_SMAX, TYPES(module->i32),
                           VALUES(excess, LLVMConstNull(module->i32)));
  value = times_power_of_two(module, value, LLVMBuildNeg(builder, excess, ""));
  value = LLVMBuildSExt(
      builder, LLVMBuildFPToSI(builder, value, LLVMInt128TypeInContext(module->context), ""), to,
      "");
  return LLVMBuildShl(builder, value, LLVMBuildZExt(builder, excess, to, ""), "");
}

/* The bits of a float that is the value itself, or else the odd one of its two neighbours. A second
 * rounding then gives what a single one would. */
static LLVMValueRef rounded_to_odd(struct module *module, LLVMValueRef value) {
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef type = LLVMTypeOf(value), single = LLVMFloatTypeInContext(module->context);
  LLVMValueRef near = LLVMBuildFPCast(builder, value, single, ""),
               bits = LLVMBuildBitCast(builder, near, module->i32, "");
  if (type == single)
    return bits;
  near = build_intrinsic(module, KNOWN_FABS, TYPES(type),
                         VALUES(LLVMBuildFPExt(builder, near, type, "")));
  value = build_intrinsic(module, KNOWN_FABS, TYPES(type), VALUES(value));
  LLVMValueRef went_up = LLVMBuildFCmp(builder, LLVMRealOGT, near, value, "");
  bits = LLVMBuildSub(builder, bits, LLVMBuildZExt(builder, went_up, module->i32, ""), "");
  LLVMValueRef is_inexact = LLVMBuildFCmp(builder, LLVMRealONE, near, value, "");
  return LLVMBuildOr(builder, bits, LLVMBuildZExt(builder, is_inexact, module->i32, ""), "");
}

/* A bfloat is the upper half of a float. */
static LLVMValueRef convert_bfloat(struct module *module, LLVMOpcode opcode, LLVMValueRef value,
                                   LLVMTypeRef to) {
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef word = module->i32, i16 = LLVMInt16TypeInContext(module->context);
  LLVMValueRef sixteen = constant_like(module, word, 16);
  if (LLVMGetTypeKind(to) != LLVMBFloatTypeKind) {
    value = LLVMBuildZExt(builder, LLVMBuildBitCast(builder, value, i16, ""), word, "");
    value = LLVMBuildBitCast(builder, LLVMBuildShl(builder, value, sixteen, ""),
                             LLVMFloatTypeInContext(module->context), "");
    return LLVMBuildCast(builder, opcode, value, to, "");
  }
  if (opcode != LLVMFPTrunc)
    value = LLVMBuildCast(builder, opcode, value, LLVMFP128TypeInContext(module->context), "");
  LLVMValueRef bits = rounded_to_odd(module, value);
  LLVMValueRef is_odd = LLVMBuildAnd(builder, LLVMBuildLShr(builder, bits, sixteen, ""),
                                     constant_like(module, word, 1), "");
  LLVMValueRef rounded = LLVMBuildAdd(builder, LLVMBuildAdd(builder, bits, is_odd, ""),
                                      constant_like(module, word, 0x7fff), "");
  LLVMValueRef quiet = LLVMBuildOr(builder, bits, constant_like(module, word, 1 << 22), "");
  bits = LLVMBuildSelect(builder, LLVMBuildFCmp(builder, LLVMRealUNO, value, value, ""), quiet,
                         rounded, "");
  return LLVMBuildBitCast(
      builder, LLVMBuildTrunc(builder, LLVMBuildLShr(builder, bits, sixteen, ""), i16, ""), to, "");
}

/* Lanes are converted by way of signed ones of 32 bits. */
static LLVMValueRef convert_lanes(struct module *module, LLVMOpcode opcode, LLVMValueRef value,
                                  LLVMTypeRef to) {
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef words = shaped_like(module->i32, to);
  unsigned from_bits = bits_of(module, lane_type(LLVMTypeOf(value))),
           to_bits = bits_of(module, lane_type(to));
  if (opcode == LLVMFPToSI || opcode == LLVMFPToUI)
    return to_bits < 32
               ? LLVMBuildTrunc(builder, LLVMBuildFPToSI(builder, value, words, ""), to, "")
               : NULL;
  if (opcode != LLVMSIToFP && opcode != LLVMUIToFP)
    return NULL;
  if (from_bits < 32)
    return LLVMBuildSIToFP(
        builder, LLVMBuildIntCast2(builder, value, words, opcode == LLVMSIToFP, ""), to, "");
  if (from_bits > 32 || opcode == LLVMSIToFP || to_bits < 32)
    return NULL;
  LLVMValueRef high = LLVMBuildSIToFP(
      builder, LLVMBuildLShr(builder, value, constant_like(module, words, 16), ""), to, "");
  high = LLVMBuildFMul(builder, high, real_like(module, to, 0x1p16), "");
  LLVMValueRef low = LLVMBuildAnd(builder, value, constant_like(module, words, UINT16_MAX), "");
  return LLVMBuildFAdd(builder, high, LLVMBuildSIToFP(builder, low, to, ""), "");
}

static LLVMValueRef convert_integer(struct module *module, LLVMValueRef value, LLVMTypeRef to,
                                    bool is_signed) {
  bool from_integer = is_integer(LLVMTypeOf(value));
  LLVMTypeRef integer = from_integer ? LLVMTypeOf(value) : to,
              real = from_integer ? to : LLVMTypeOf(value);
  LLVMTypeRef wide = LLVMInt128TypeInContext(module->context);
  const struct float_format *format = float_format_of(real);
  if (!format)
    return NULL;
  if (bits_of(module, integer) > 128)
    return from_integer ? from_wide(module, value, to, is_signed) : to_wide(module, value, to);
  if (integer == module->i64 && (bits_of(module, real) == 32 || bits_of(module, real) == 64))
    return from_integer ? from_unsigned_word(module, value, to) : to_unsigned_word(module, value);
  if (from_integer)
    return build_leaf_call(module, NAME("__float%sti%s", is_signed ? "" : "un", format->mode), to,
                           VALUES(LLVMBuildIntCast2(module->builder, value, wide, is_signed, "")));
  value = build_leaf_call(module, NAME("__fix%s%sti", is_signed ? "" : "uns", format->mode), wide,
                          VALUES(value));
  return LLVMBuildTrunc(module->builder, value, to, "");
}

LLVMValueRef lower_conversion(struct module *module, LLVMValueRef cast) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(cast);
  if (opcode < LLVMFPToUI || opcode > LLVMFPExt)
    return NULL;
  LLVMValueRef value = LLVMGetOperand(cast, 0);
  LLVMTypeRef from = LLVMTypeOf(value), to = LLVMTypeOf(cast);
  if (is_vector(to))
    return convert_lanes(module, opcode, value, to);
  if (LLVMGetTypeKind(from) == LLVMBFloatTypeKind || LLVMGetTypeKind(to) == LLVMBFloatTypeKind)
    return convert_bfloat(module, opcode, value, to);
  if (is_integer(from) || is_integer(to))
    return convert_integer(module, value, to, opcode == LLVMFPToSI || opcode == LLVMSIToFP);
  const struct float_format *source = float_format_of(from), *target = float_format_of(to);
  if (!source || !target)
    return NULL;
  return build_leaf_call(
      module,
      NAME("__%s%s%s2", opcode == LLVMFPExt ? "extend" : "trunc", source->mode, target->mode), to,
      VALUES(value));
}
