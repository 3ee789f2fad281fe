#include "src/x64/convention.h"

/* An odd length is rounded up if that fills a register. Floats of 16 bits fill one at any length.
 */
bool travels_whole(const struct module *module, LLVMTypeRef vector, unsigned register_bits) {
  LLVMTypeKind kind = LLVMGetTypeKind(lane_type(vector));
  bool is_padded = is_vector(vector) && (kind == LLVMHalfTypeKind || kind == LLVMBFloatTypeKind);
  unsigned lanes = lane_count(vector);
  if (is_power_of_two(lanes))
    return lanes > 1 || is_padded;
  uint64_t bits = (uint64_t)rounded_lane_count(vector) * bits_of(module, lane_type(vector));
  return (is_padded || bits >= 128) && bits <= register_bits;
}

static bool is_swift(unsigned convention) {
  return convention == LLVMSwiftCallConv || convention == SWIFT_TAIL_CONVENTION;
}

static unsigned registers_for_floats(unsigned convention) {
  if (is_swift(convention))
    return 4;
  return convention == LLVMFastCallConv || convention == TAIL_CONVENTION ? 3 : 2;
}

/* A float or double that finds its few vector registers taken goes on the x87 stack. Other scalars
 * then have nowhere to go. */
enum result_bank take_result_register(struct result_registers *registers, LLVMTypeRef type) {
  enum result_bank bank = RESULT_VECTOR;
  switch (LLVMGetTypeKind(type)) {
  case LLVMIntegerTypeKind:
  case LLVMPointerTypeKind:
    bank = RESULT_GENERAL;
    break;
  case LLVMX86_FP80TypeKind:
    bank = RESULT_X87;
    break;
  case LLVMFloatTypeKind:
  case LLVMDoubleTypeKind:
    if (registers->taken[RESULT_VECTOR] >= registers_for_floats(registers->convention))
      bank = RESULT_X87;
    break;
  case LLVMHalfTypeKind:
  case LLVMBFloatTypeKind:
    registers->has_run_out |= registers->taken[bank] >= 3;
    break;
  case LLVMFP128TypeKind:
    registers->has_run_out |= registers->taken[bank] >= 2 && !is_swift(registers->convention);
    break;
  default:
    break;
  }
  registers->taken[bank]++;
  return bank;
}

bool are_enough(const struct result_registers *registers) {
  return !registers->has_run_out &&
         registers->taken[RESULT_GENERAL] <= 3U + is_swift(registers->convention) &&
         registers->taken[RESULT_VECTOR] <= 4 && registers->taken[RESULT_X87] <= 2;
}
