/* Integers of more than 64 bits, as limbs with the lowest first, and casts between widths. */
#include "src/x64/selector.h"

static uint32_t limb_count(unsigned bits) {
  return (bits + 63) / 64;
}

/* `count` limbs, with the bits past the value's width filled in. */
static mir_id *extended_limbs(struct selector *selector, LLVMValueRef value, uint32_t count,
                              bool is_signed) {
  unsigned bits = bits_of(selector->module, LLVMTypeOf(value));
  uint32_t own = limb_count(bits);
  mir_id *limbs = NEW(selector->arena, mir_id, MAX(count, own));
  const mir_id *parts = parts_of(selector, value);
  for (uint32_t i = 0; i + 1 < own; i++)
    limbs[i] = parts[i];
  limbs[own - 1] =
      emit_extension(selector, from_value(parts[own - 1]), bits - 64 * (own - 1), 8, is_signed);
  if (count > own)
    limbs[own] =
        is_signed ? emit_unary(selector, X_SAR_I, 8, limbs[own - 1], 63) : number(selector, 0);
  for (uint32_t i = own + 1; i < count; i++)
    limbs[i] = limbs[own];
  return limbs;
}

void select_resize(struct selector *selector, LLVMValueRef cast, mir_id *parts) {
  LLVMValueRef operand = LLVMGetOperand(cast, 0);
  unsigned from = bits_of(selector->module, LLVMTypeOf(operand)),
           to = bits_of(selector->module, LLVMTypeOf(cast));
  bool is_signed = LLVMGetInstructionOpcode(cast) == LLVMSExt;
  const mir_id *limbs = parts;
  if (to <= from)
    limbs = parts_of(selector, operand);
  else if (to <= 64)
    parts[0] = extended(selector, operand, is_signed ? operation_size(to) : 8, is_signed);
  else
    limbs = extended_limbs(selector, operand, limb_count(to), is_signed);
  for (uint32_t i = 0; i < limb_count(to); i++)
    parts[i] = limbs[i];
  /* An address and its reference part ways at the next safepoint. */
  if ((is_traced(LLVMTypeOf(operand)) || is_traced(LLVMTypeOf(cast))) &&
      !mir_is_constant(&selector->mir->values.at[parts[0]]))
    parts[0] = emit_copy(selector, parts[0]);
}

/* Adds to or subtracts from `sum`, whose limbs past the other's only take the carry. */
static void carry_through(struct selector *selector, bool adds, mir_id *sum, uint32_t count,
                          const mir_id *other, uint32_t other_count) {
  for (uint32_t i = 0; i < count; i++) {
    enum x64_opcode first = adds ? X_ADD : X_SUB, later = adds ? X_ADC : X_SBB;
    sum[i] = emit_arithmetic(selector, i ? later : first, 8, sum[i],
                             from_value(i < other_count ? other[i] : number(selector, 0)));
    last_instruction(selector)->flags &= (uint8_t)~MIR_THREE_ADDRESS;
  }
}

static bool is_zero(const struct selector *selector, mir_id id) {
  int64_t value;
  return is_number(selector, id, &value) && !value;
}

/* A pair of limbs has room for a product of two limbs and two more limbs. */
static void add_to_product(struct selector *selector, mir_id product[2], bool has_high,
                           mir_id limb) {
  if (is_zero(selector, limb))
    return;
  if (is_zero(selector, product[0]))
    product[0] = limb;
  else
    carry_through(selector, true, product, 1 + has_high, &limb, 1);
}

/* One row for each limb of `right`. The high half of each product is carried into the next. */
static void multiply(struct selector *selector, const mir_id *left, const mir_id *right,
                     uint32_t count, mir_id *sum) {
  mir_id zero = number(selector, 0);
  for (uint32_t i = 0; i < count; i++)
    sum[i] = zero;
  for (uint32_t row = 0; row < count; row++) {
    mir_id carry = zero;
    for (uint32_t i = row; i < count && !is_zero(selector, right[row]); i++) {
      mir_id product[2] = {zero, zero};
      bool has_high = i + 1 < count;
      if (!is_zero(selector, left[i - row])) {
        if (has_high)
          emit_wide_product(selector, false, left[i - row], right[row], product);
        else
          product[0] = emit_binary(selector, X_IMUL, 8, left[i - row], from_value(right[row]));
      }
      add_to_product(selector, product, has_high, sum[i]);
      add_to_product(selector, product, has_high, carry);
      sum[i] = product[0];
      carry = product[1];
    }
  }
}

/* Shifts `value` by less than a limb, taking in bits from its neighbour. */
static mir_id shift_pair(struct selector *selector, bool leftwards, mir_id value, mir_id neighbour,
                         mir_id amount) {
  int64_t constant;
  if (is_number(selector, amount, &constant) && !(constant % 64))
    return value;
  neighbour = in_a_register(selector, neighbour);
  mir_id result = emit_shift(selector, leftwards ? X_SHLD : X_SHRD, 8, value, amount);
  add_operand(selector, neighbour, MIR_LATE, IN_REG);
  return result;
}

/* Works on limbs in the order in which the bits leave, so both directions look alike. */
static void shift(struct selector *selector, LLVMValueRef instruction, uint32_t count,
                  mir_id *parts) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  bool leftwards = opcode == LLVMShl;
  const mir_id *limbs = leftwards ? parts_of(selector, LLVMGetOperand(instruction, 0))
                                  : extended_limbs(selector, LLVMGetOperand(instruction, 0), count,
                                                   opcode == LLVMAShr);
  mir_id amount = value_of(selector, LLVMGetOperand(instruction, 1));
  int64_t constant = 0;
  bool is_constant = is_number(selector, amount, &constant);
  uint32_t skipped = (uint32_t)MIN((uint64_t)constant / 64, count);
  mir_id fill = opcode == LLVMAShr && (skipped || !is_constant)
                    ? emit_unary(selector, X_SAR_I, 8, limbs[count - 1], 63)
                    : number(selector, 0);
  mir_id *moved = NEW(selector->arena, mir_id, count);
  enum x64_opcode last = opcode == LLVMAShr ? X_SAR : X_SHR;
  for (uint32_t i = 0, from = skipped; i < count; i++, from++) {
    uint32_t limb = leftwards ? count - 1 - from : from;
    if (from + 1 < count)
      moved[i] = shift_pair(selector, leftwards, limbs[limb],
                            limbs[leftwards ? limb - 1 : limb + 1], amount);
    else
      moved[i] = from < count
                     ? emit_shift(selector, leftwards ? X_SHL : last, 8, limbs[limb], amount)
                     : fill;
  }
  for (uint32_t step = 1; !is_constant && step < count; step *= 2) {
    emit_effect(selector, X_TEST_I, 4, 0, from_value(amount), (int64_t)step * 64);
    for (uint32_t i = 0; i < count; i++)
      moved[i] =
          emit_choice(selector, IF_NOT_EQUAL, i + step < count ? moved[i + step] : fill, moved[i]);
  }
  for (uint32_t i = 0; i < count; i++)
    parts[i] = moved[leftwards ? count - 1 - i : i];
}

void select_wide(struct selector *selector, LLVMValueRef instruction, mir_id *parts) {
  static const enum x64_opcode bitwise[] = {[LLVMAnd] = X_AND, [LLVMOr] = X_OR, [LLVMXor] = X_XOR};
  uint32_t count = limb_count(LLVMGetIntTypeWidth(LLVMTypeOf(instruction)));
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (opcode == LLVMShl || opcode == LLVMLShr || opcode == LLVMAShr) {
    shift(selector, instruction, count, parts);
    return;
  }
  const mir_id *left = parts_of(selector, LLVMGetOperand(instruction, 0));
  const mir_id *right = parts_of(selector, LLVMGetOperand(instruction, 1));
  if (opcode == LLVMMul) {
    multiply(selector, left, right, count, parts);
    return;
  }
  for (uint32_t i = 0; i < count; i++)
    parts[i] = bitwise[opcode]
                   ? emit_arithmetic(selector, bitwise[opcode], 8, left[i], from_value(right[i]))
                   : left[i];
  if (!bitwise[opcode])
    carry_through(selector, opcode == LLVMAdd, parts, count, right, count);
}

/* A subtraction leaves the zero flag of its last limb only, so "greater" swaps the operands. */
unsigned compare_wide(struct selector *selector, LLVMValueRef comparison) {
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(comparison);
  bool is_signed = predicate >= LLVMIntSGT;
  bool swaps = predicate == LLVMIntUGT || predicate == LLVMIntULE || predicate == LLVMIntSGT ||
               predicate == LLVMIntSLE;
  uint32_t count = limb_count(LLVMGetIntTypeWidth(LLVMTypeOf(LLVMGetOperand(comparison, 0))));
  mir_id *left = extended_limbs(selector, LLVMGetOperand(comparison, swaps), count, is_signed);
  const mir_id *right =
      extended_limbs(selector, LLVMGetOperand(comparison, !swaps), count, is_signed);
  if (predicate == LLVMIntEQ || predicate == LLVMIntNE) {
    mir_id differences = 0;
    for (uint32_t i = 0; i < count; i++) {
      mir_id difference = emit_arithmetic(selector, X_XOR, 8, left[i], from_value(right[i]));
      differences =
          i ? emit_binary(selector, X_OR, 8, differences, from_value(difference)) : difference;
    }
    return predicate == LLVMIntEQ ? IF_EQUAL : IF_NOT_EQUAL;
  }
  carry_through(selector, false, left, count, right, count);
  bool or_equal = predicate == LLVMIntUGE || predicate == LLVMIntULE || predicate == LLVMIntSGE ||
                  predicate == LLVMIntSLE;
  return (is_signed ? IF_LESS : IF_BELOW) ^ or_equal;
}
