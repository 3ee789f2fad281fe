/* Says which instructions selection takes as they are. src/lower rewrites all others into these. */
#include "src/lower/lower.h"
#include "src/x64/selector.h"

static bool is_hardware_float(LLVMTypeRef type) {
  return is_sse_float(type) || LLVMGetTypeKind(type) == LLVMX86_FP80TypeKind;
}

static bool is_mask(LLVMTypeRef type) {
  return is_vector(type) && is_integer(lane_type(type)) &&
         LLVMGetIntTypeWidth(lane_type(type)) == 1;
}

static bool is_packed_data(LLVMTypeRef type) {
  return packed_lane_size(type) && !is_mask(type);
}

static bool is_word(LLVMTypeRef type) {
  return is_integer(type) && (LLVMGetIntTypeWidth(type) == 32 || LLVMGetIntTypeWidth(type) == 64);
}

static bool is_native_intrinsic(struct module *module, LLVMValueRef call, unsigned features) {
  enum known known = known_callee(module, call);
  if (known == KNOWN_LIBRARY_LEAF)
    return !is_short_comparison(module, call);
  if (is_external(known) || is_only_a_hint(known) || gives_first_argument(known) ||
      (known >= KNOWN_BARRIER && known <= KNOWN_RUN_LIST))
    return true;
  if (known == KNOWN_OTHER_INTRINSIC)
    return find_target_intrinsic(call);
  LLVMValueRef first = LLVMGetOperand(call, 0);
  LLVMTypeRef type = LLVMTypeOf(first);
  if (known >= KNOWN_MASKED_LOAD && known <= KNOWN_MASKED_COMPRESSING_STORE)
    return features & HAS_AVX2 && is_native_masked(module, call, known);
  if (is_rounding(known) || is_fused(known))
    return features & (is_fused(known) ? HAS_FMA : HAS_SSE4) && is_sse_float(type) &&
           (!is_vector(type) || is_packed_data(type));
  if (is_vector(type))
    return is_packed_data(type) &&
           (known == KNOWN_SQRT || packed_intrinsic(known, packed_lane_size(type), features));
  switch (known) {
  case KNOWN_SQRT:
  case KNOWN_FABS:
    return is_sse_float(type);
  case KNOWN_FSHL:
  case KNOWN_FSHR:
    return is_word(type) && first == LLVMGetOperand(call, 1);
  case KNOWN_CTPOP:
    return is_word(type) && features & HAS_POPCNT;
  case KNOWN_BSWAP:
  case KNOWN_CTLZ:
  case KNOWN_CTTZ:
    return is_word(type);
  default:
    if (known >= KNOWN_SADD_OVERFLOW && known <= KNOWN_UMUL_OVERFLOW)
      return is_word(type);
    return known >= KNOWN_MEMCPY && known <= KNOWN_TYPE_ID && known != KNOWN_LOAD_RELATIVE;
  }
}

static bool has_bytes_for_lanes(const struct module *module, LLVMTypeRef type) {
  return !is_vector(type) || bits_of(module, lane_type(type)) % 8 == 0;
}

static bool is_native_access(const struct module *module, LLVMValueRef access, LLVMTypeRef type) {
  if (!LLVMIsAtomic(access))
    return has_bytes_for_lanes(module, type);
  if (LLVMIsAAtomicRMWInst(access) && LLVMGetAtomicRMWBinOp(access) > LLVMAtomicRMWBinOpSub)
    return false;
  unsigned bits = bits_of(module, type);
  return bits <= (LLVMIsAAtomicCmpXchgInst(access) ? 128 : 64) && !is_vector(type) &&
         LLVMGetAlignment(access) * 8 >= bits;
}

/* A vector kept in lanes has no registers in common with any other type. */
static bool is_native_bitcast(const struct module *module, LLVMTypeRef from, LLVMTypeRef to) {
  if (is_mask(from) && packed_lane_size(from) && is_integer(to))
    return bits_of(module, to) <= 16;
  return from == to ||
         ((!is_vector(from) || is_packed_data(from)) && (!is_vector(to) || is_packed_data(to)));
}

static bool is_native_scalar(const struct module *module, LLVMValueRef instruction,
                             LLVMTypeRef from, LLVMTypeRef to) {
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMUDiv:
  case LLVMSDiv:
  case LLVMURem:
  case LLVMSRem:
  case LLVMSwitch:
    return bits_of(module, from) <= 64;
  case LLVMFNeg:
    return is_sse_float(from);
  case LLVMFAdd:
  case LLVMFSub:
  case LLVMFMul:
  case LLVMFDiv:
  case LLVMFCmp:
    return is_hardware_float(from);
  case LLVMFPExt:
  case LLVMFPTrunc:
    return is_hardware_float(from) && is_hardware_float(to);
  case LLVMSIToFP:
    return is_sse_float(to) ? bits_of(module, from) <= 64
                            : is_hardware_float(to) && bits_of(module, from) == 64;
  case LLVMUIToFP:
    return is_sse_float(to) && bits_of(module, from) < 64;
  case LLVMFPToSI:
  case LLVMFPToUI:
    return is_sse_float(from) &&
           bits_of(module, to) + (LLVMIsAFPToUIInst(instruction) != NULL) <= 64;
  default:
    return !LLVMIsAVAArgInst(instruction) && LLVMGetInstructionOpcode(instruction) != LLVMFRem &&
           !LLVMIsAResumeInst(instruction);
  }
}

static bool is_native_vector(LLVMValueRef instruction, LLVMTypeRef from, LLVMTypeRef to,
                             unsigned features) {
  if (!packed_lane_size(from) || !packed_lane_size(to))
    return false;
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMAnd:
  case LLVMOr:
  case LLVMXor:
  case LLVMSelect:
  case LLVMTrunc:
  case LLVMZExt:
  case LLVMSExt:
  case LLVMPtrToInt:
  case LLVMIntToPtr:
  case LLVMFPExt:
  case LLVMFPTrunc:
    return true;
  case LLVMAdd:
  case LLVMSub:
  case LLVMMul:
  case LLVMICmp:
  case LLVMFNeg:
  case LLVMFAdd:
  case LLVMFSub:
  case LLVMFMul:
  case LLVMFDiv:
  case LLVMFCmp:
    return !is_mask(from);
  case LLVMShl:
  case LLVMLShr:
  case LLVMAShr:
    if (!is_mask(from) &&
        shifts_each_lane(LLVMGetInstructionOpcode(instruction), packed_lane_size(from), features))
      return true;
    if (splat_source(LLVMGetOperand(instruction, 1)))
      return !is_mask(from) && packed_lane_size(from) > 1 &&
             (packed_lane_size(from) < 8 || LLVMGetInstructionOpcode(instruction) != LLVMAShr);
    return !is_mask(from) && LLVMIsAConstantInt(splat_constant(LLVMGetOperand(instruction, 1)));
  case LLVMSIToFP:
    return is_packed_data(from) && packed_lane_size(from) == 4;
  case LLVMFPToSI:
    return is_packed_data(to) && packed_lane_size(to) == 4;
  default:
    return false;
  }
}

/* Code for a product grows with the limbs of one factor times those of the other. */
static bool is_short_product(LLVMValueRef product) {
  enum { WIDEST_UNROLLED = 1024 };
  LLVMValueRef factor = LLVMGetOperand(product, 1);
  return LLVMGetIntTypeWidth(LLVMTypeOf(product)) <= WIDEST_UNROLLED ||
         (LLVMIsAZExtInst(factor) &&
          LLVMGetIntTypeWidth(LLVMTypeOf(LLVMGetOperand(factor, 0))) <= 64);
}

bool x64_is_native(struct module *module, LLVMValueRef instruction, unsigned features) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (opcode == LLVMCall)
    return is_native_intrinsic(module, instruction, features);
  bool is_plain = opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMMul ||
                  (opcode >= LLVMShl && opcode <= LLVMXor) ||
                  (opcode >= LLVMGetElementPtr && opcode <= LLVMSExt) || opcode == LLVMICmp;
  if (is_plain && !is_vector(LLVMTypeOf(instruction)))
    return opcode != LLVMMul || is_short_product(instruction);
  if (opcode == LLVMLoad || opcode == LLVMStore)
    return is_native_access(
        module, instruction,
        LLVMTypeOf(opcode == LLVMLoad ? instruction : LLVMGetOperand(instruction, 0)));
  if (opcode == LLVMPHI || opcode == LLVMInvoke || opcode == LLVMRet || opcode == LLVMFreeze ||
      opcode == LLVMExtractValue || opcode == LLVMInsertValue || opcode == LLVMAlloca ||
      opcode == LLVMBr || !LLVMGetNumOperands(instruction))
    return true;
  LLVMTypeRef from = LLVMTypeOf(LLVMGetOperand(instruction, 0)), to = LLVMTypeOf(instruction);
  int64_t lane;
  if (opcode == LLVMAtomicRMW || opcode == LLVMAtomicCmpXchg)
    return is_native_access(module, instruction, LLVMTypeOf(stored_value(instruction)));
  if (opcode == LLVMBitCast)
    return is_native_bitcast(module, from, to);
  if (opcode == LLVMExtractElement || opcode == LLVMInsertElement)
    return is_small_constant(LLVMGetOperand(instruction, opcode == LLVMExtractElement ? 1 : 2),
                             &lane);
  if (opcode == LLVMShuffleVector)
    return packed_lane_size(from) == packed_lane_size(to);
  if (opcode == LLVMFCmp && LLVMGetFCmpPredicate(instruction) % LLVMRealPredicateTrue == 0)
    return false;
  if (opcode == LLVMSelect && !is_vector(from))
    return true;
  return is_vector(to) ? is_native_vector(instruction, from, to, features)
                       : is_native_scalar(module, instruction, from, to);
}
