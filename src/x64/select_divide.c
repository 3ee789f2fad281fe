/* Division and remainder. A constant divisor becomes a multiplication by its reciprocal, by the
 * method of Granlund and Montgomery, "Division by invariant integers using multiplication". */
#include "src/x64/selector.h"

__extension__ typedef unsigned __int128 double_word;

static mir_id shifted(struct selector *selector, enum x64_opcode opcode, unsigned size,
                      mir_id value, unsigned amount) {
  return emit_shift(selector, opcode, size, value, number(selector, amount));
}

static mir_id combined(struct selector *selector, enum x64_opcode opcode, unsigned size,
                       mir_id left, mir_id right) {
  return emit_arithmetic(selector, opcode, size, left, from_value(right));
}

static mir_id high_product(struct selector *selector, bool is_signed, mir_id value,
                           uint64_t factor) {
  mir_id product[2];
  emit_wide_product(selector, is_signed, value, number(selector, (int64_t)factor), product);
  return product[1];
}

/* The least shift s for which 2^s / divisor, rounded up, divides every `bits`-bit number exactly.
 */
static unsigned find_reciprocal(uint64_t divisor, unsigned bits, unsigned least_shift,
                                double_word *factor) {
  for (unsigned shift = MAX(bits, least_shift);; shift++) {
    double_word below = shift >= 128 ? ~(double_word)0 : ((double_word)1 << shift) - 1;
    *factor = below / divisor + 1;
    if (divisor - 1 - below % divisor <= (double_word)1 << (shift - bits))
      return shift;
  }
}

/* The value is zero-extended to 64 bits. */
static mir_id divide_unsigned(struct selector *selector, mir_id value, uint64_t divisor,
                              unsigned bits) {
  if (is_power_of_two(divisor))
    return shifted(selector, X_SHR, 8, value, (unsigned)__builtin_ctzll(divisor));
  double_word factor;
  unsigned shift = find_reciprocal(divisor, bits, 0, &factor);
  if (bits < 64 && !(factor >> (64 - bits)) && shift < 64)
    return shifted(selector, X_SHR, 8, emit_scaled(selector, 8, value, (int64_t)factor), shift);
  shift = find_reciprocal(divisor, bits, 64, &factor) - 64;
  mir_id high = high_product(selector, false, value, (uint64_t)factor);
  if (!(factor >> 64))
    return shifted(selector, X_SHR, 8, high, shift);
  /* The factor's 65th bit adds the value itself, which is halved so that it cannot overflow. */
  mir_id half = shifted(selector, X_SHR, 8, combined(selector, X_SUB, 8, value, high), 1);
  return shifted(selector, X_SHR, 8, combined(selector, X_ADD, 8, half, high), shift - 1);
}

/* The value is sign-extended to 64 bits, and the divisor is positive. */
static mir_id divide_signed(struct selector *selector, mir_id value, uint64_t divisor,
                            unsigned bits) {
  if (divisor == 1)
    return value;
  mir_id sign = shifted(selector, X_SAR, 8, value, 63), floor;
  if (is_power_of_two(divisor)) {
    unsigned power = (unsigned)__builtin_ctzll(divisor);
    return shifted(
        selector, X_SAR, 8,
        combined(selector, X_ADD, 8, value, shifted(selector, X_SHR, 8, sign, 64 - power)), power);
  }
  double_word factor;
  unsigned shift = find_reciprocal(divisor, bits - 1, bits <= 32 ? 0 : 64, &factor);
  if (bits <= 32) {
    floor = shifted(selector, X_SAR, 8, emit_scaled(selector, 8, value, (int64_t)factor), shift);
  } else {
    floor = high_product(selector, true, value, (uint64_t)factor);
    if (factor >> 63)
      floor = combined(selector, X_ADD, 8, floor, value);
    floor = shifted(selector, X_SAR, 8, floor, shift - 64);
  }
  return combined(selector, X_SUB, 8, floor, sign);
}

static mir_id divide_by_constant(struct selector *selector, LLVMValueRef instruction,
                                 int64_t divisor, bool is_signed, bool wants_remainder) {
  unsigned bits = LLVMGetIntTypeWidth(LLVMTypeOf(instruction)), size = operation_size(bits);
  if (!is_signed && wants_remainder && is_power_of_two((uint64_t)divisor))
    return combined(selector, X_AND, size, value_of(selector, LLVMGetOperand(instruction, 0)),
                    number(selector, (int64_t)((uint64_t)divisor - 1)));
  mir_id value =
      in_a_register(selector, extended(selector, LLVMGetOperand(instruction, 0), 8, is_signed));
  bool negates = is_signed && divisor < 0;
  uint64_t magnitude = negates ? -(uint64_t)divisor : (uint64_t)divisor;
  mir_id quotient;
  if (!wants_remainder && is_signed && is_power_of_two(magnitude) && LLVMGetExact(instruction))
    quotient = shifted(selector, X_SAR, 8, value, (unsigned)__builtin_ctzll(magnitude));
  else
    quotient = (is_signed ? divide_signed : divide_unsigned)(selector, value, magnitude, bits);
  if (wants_remainder)
    return combined(selector, X_SUB, size, value,
                    emit_scaled(selector, size, quotient, (int64_t)magnitude));
  return negates ? emit_unary(selector, X_NEG, size, quotient, 0) : quotient;
}

/* Whether the block's last division has the other result of this one. */
static bool shares_last_division(const struct selector *selector, LLVMValueRef instruction,
                                 bool is_signed) {
  LLVMValueRef last = selector->last_division.instruction;
  return last && LLVMGetInstructionParent(last) == LLVMGetInstructionParent(instruction) &&
         LLVMGetOperand(last, 0) == LLVMGetOperand(instruction, 0) &&
         LLVMGetOperand(last, 1) == LLVMGetOperand(instruction, 1) &&
         (opcode_of(last) == LLVMSDiv || opcode_of(last) == LLVMSRem) == is_signed;
}

mir_id select_division(struct selector *selector, LLVMValueRef instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  bool is_signed = opcode == LLVMSDiv || opcode == LLVMSRem,
       wants_remainder = opcode == LLVMURem || opcode == LLVMSRem;
  mir_id *results = selector->last_division.results;
  if (shares_last_division(selector, instruction, is_signed))
    return results[wants_remainder];
  unsigned size = operation_size(LLVMGetIntTypeWidth(LLVMTypeOf(instruction)));
  mir_id divisor = extended(selector, LLVMGetOperand(instruction, 1), size, is_signed);
  int64_t constant;
  if (is_number(selector, divisor, &constant) && constant)
    return divide_by_constant(selector, instruction, constant, is_signed, wants_remainder);
  mir_id dividend = extended(selector, LLVMGetOperand(instruction, 0), size, is_signed);
  divisor = in_a_register(selector, divisor);
  selector->last_division.instruction = instruction;
  emit(selector, X_DIVIDE, size)->immediate = is_signed;
  for (unsigned i = 0; i < 2; i++) {
    add_fixed(selector, results[i] = new_value(selector, MIR_GENERAL, 8), MIR_DEF, i ? RDX : RAX);
    selector->mir->values.at[results[i]].bits = size == 4 ? 32 : 0;
  }
  add_fixed(selector, dividend, 0, RAX);
  add_operand(selector, divisor, MIR_ANY | MIR_LATE, IN_RM);
  return results[wants_remainder];
}
