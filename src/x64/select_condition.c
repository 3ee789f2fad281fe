/* Comparisons, and the selects that depend on them. */
#include "src/x64/selector.h"

static bool compare_with_test(struct selector *selector, LLVMValueRef masked, unsigned bits) {
  if (deferred_opcode(selector, masked) != LLVMAnd || !is_power_of_two(bits) || bits < 8)
    return false;
  unsigned size = bits / 8;
  mir_id mask = value_of(selector, LLVMGetOperand(masked, 1));
  struct source value = source_of(selector, LLVMGetOperand(masked, 0), size);
  int64_t immediate;
  if (is_immediate(selector, mask, size, &immediate))
    emit_effect(selector, X_TEST_I, (uint64_t)immediate < 128 && value.value ? 1 : size, 0, value,
                immediate);
  else
    emit_effect(selector, X_TEST, size, mask, value, 0);
  return true;
}

static unsigned compare_integers(struct selector *selector, LLVMValueRef comparison) {
  static const uint8_t conditions[][2] = {
      [LLVMIntEQ] = {IF_EQUAL, IF_EQUAL},   [LLVMIntNE] = {IF_NOT_EQUAL, IF_NOT_EQUAL},
      [LLVMIntUGT] = {IF_ABOVE, IF_BELOW},  [LLVMIntUGE] = {IF_NOT_BELOW, IF_NOT_ABOVE},
      [LLVMIntULT] = {IF_BELOW, IF_ABOVE},  [LLVMIntULE] = {IF_NOT_ABOVE, IF_NOT_BELOW},
      [LLVMIntSGT] = {IF_GREATER, IF_LESS}, [LLVMIntSGE] = {IF_NOT_LESS, IF_NOT_GREATER},
      [LLVMIntSLT] = {IF_LESS, IF_GREATER}, [LLVMIntSLE] = {IF_NOT_GREATER, IF_NOT_LESS}};
  LLVMValueRef left = LLVMGetOperand(comparison, 0), right = LLVMGetOperand(comparison, 1);
  unsigned bits = bits_of(selector->module, LLVMTypeOf(left));
  if (bits > 64)
    return compare_wide(selector, comparison);
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(comparison);
  if (LLVMIsNull(right) && compare_with_test(selector, left, bits))
    return conditions[predicate][0];
  bool swaps = LLVMIsConstant(left) || deferred_opcode(selector, right) == LLVMLoad;
  left = LLVMGetOperand(comparison, swaps);
  right = LLVMGetOperand(comparison, !swaps);
  if (is_power_of_two(bits) && bits >= 8) {
    mir_id second = value_of(selector, right);
    emit_compare(selector, bits / 8, source_of(selector, left, bits / 8), second);
  } else {
    unsigned size = operation_size(bits);
    mir_id second = extended(selector, right, size, predicate >= LLVMIntSGT);
    emit_compare(selector, size,
                 from_value(extended(selector, left, size, predicate >= LLVMIntSGT)), second);
  }
  return conditions[predicate][swaps];
}

static unsigned compare(struct selector *selector, LLVMValueRef comparison, bool for_branch) {
  if (LLVMIsAICmpInst(comparison))
    return compare_integers(selector, comparison);
  unsigned condition = compare_floats(selector, comparison);
  if (condition < IF_ORDERED_EQUAL || for_branch)
    return condition;
  mir_id equal = emit_set(selector, IF_EQUAL);
  emit_effect(selector, X_TEST, 1, emit_set(selector, IF_NO_PARITY), from_value(equal), 0);
  return condition == IF_ORDERED_EQUAL ? IF_NOT_EQUAL : IF_EQUAL;
}

unsigned emit_condition(struct selector *selector, LLVMValueRef value, bool for_branch) {
  unsigned opcode = deferred_opcode(selector, value);
  if (opcode == LLVMICmp || opcode == LLVMFCmp)
    return compare(selector, value, for_branch);
  mir_id bit = value_of(selector, value);
  /* If the bit has only just been taken from the flags, as an overflow's is, they still hold it. */
  const struct mir_instruction *last = last_instruction(selector);
  if (selector->mir->instructions.count > selector->mir->blocks.at[selector->block].first &&
      last->opcode == X_SET && mir_operands(selector->mir, last)->value == bit)
    return last->condition;
  emit_effect(selector, X_TEST_I, 1, 0, from_value(bit), 1);
  return IF_NOT_EQUAL;
}

mir_id select_comparison(struct selector *selector, LLVMValueRef comparison) {
  return emit_set(selector, compare(selector, comparison, false));
}

/* minsd and maxsd give their second operand unless the first is less, or greater. */
static enum x64_opcode extreme_for(LLVMValueRef select) {
  LLVMValueRef comparison = LLVMGetOperand(select, 0), if_true = LLVMGetOperand(select, 1);
  LLVMTypeRef type = LLVMTypeOf(select);
  if (!LLVMIsAFCmpInst(comparison) || !is_sse_float(type) ||
      (is_vector(type) && !packed_lane_size(type)))
    return X_NOTHING;
  LLVMRealPredicate predicate = LLVMGetFCmpPredicate(comparison);
  bool is_swapped = LLVMGetOperand(comparison, 0) != if_true;
  if ((predicate != LLVMRealOLT && predicate != LLVMRealOGT) ||
      LLVMGetOperand(comparison, is_swapped) != if_true ||
      LLVMGetOperand(comparison, !is_swapped) != LLVMGetOperand(select, 2))
    return X_NOTHING;
  if ((predicate == LLVMRealOLT) != is_swapped)
    return is_vector(type) ? X_FMIN_LANES : X_FMIN;
  return is_vector(type) ? X_FMAX_LANES : X_FMAX;
}

/* Floats that depend on a comparison of their own type are chosen without a branch. */
static bool select_among_floats(struct selector *selector, LLVMValueRef select, mir_id *parts) {
  LLVMValueRef comparison = LLVMGetOperand(select, 0);
  LLVMTypeRef type = LLVMTypeOf(select);
  enum x64_opcode extreme = extreme_for(select);
  if (!extreme && (is_vector(type) || !is_sse_float(type) ||
                   deferred_opcode(selector, comparison) != LLVMFCmp ||
                   LLVMTypeOf(LLVMGetOperand(comparison, 0)) != type))
    return false;
  unsigned size = bits_of(selector->module, lane_type(type)) / 8;
  const mir_id *if_true = parts_of(selector, LLVMGetOperand(select, 1));
  const mir_id *if_false = parts_of(selector, LLVMGetOperand(select, 2));
  work_on(selector, shape_of(selector, type)->parts[0]);
  for (uint32_t i = 0; extreme && i < shape_of(selector, type)->count; i++)
    parts[i] = emit_binary(selector, extreme, size, if_true[i], from_value(if_false[i]));
  selector->vector_size = 16;
  if (extreme)
    return true;
  mir_id left = value_of(selector, LLVMGetOperand(comparison, 0));
  mir_id mask = emit_float_mask(selector, LLVMGetFCmpPredicate(comparison), size, left,
                                value_of(selector, LLVMGetOperand(comparison, 1)));
  parts[0] = emit_blend(selector, mask, *if_true, *if_false);
  return true;
}

/* Two constant floats are chosen between as integers, for which there is a conditional move. */
static bool select_between_literals(struct selector *selector, LLVMValueRef select, mir_id *parts) {
  int64_t bits[2] = {0};
  for (unsigned i = 0; i < 2; i++) {
    LLVMValueRef choice = LLVMIsAConstantFP(LLVMGetOperand(select, 1 + i));
    if (!choice || is_vector(LLVMTypeOf(select)) || !is_sse_float(LLVMTypeOf(select)) ||
        !store_bits(selector->module, choice, (uint8_t *)&bits[i]))
      return false;
  }
  unsigned condition = emit_condition(selector, LLVMGetOperand(select, 0), false);
  mir_id if_true = number(selector, bits[0]);
  parts[0] =
      emit_to_bank(selector, emit_choice(selector, condition, if_true, number(selector, bits[1])),
                   MIR_VECTOR, 8);
  return true;
}

void select_choice(struct selector *selector, LLVMValueRef select, mir_id *parts) {
  if (select_among_floats(selector, select, parts) ||
      select_between_literals(selector, select, parts))
    return;
  if (is_vector(LLVMTypeOf(LLVMGetOperand(select, 0)))) {
    select_packed(selector, select, parts);
    return;
  }
  const mir_id *if_true = parts_of(selector, LLVMGetOperand(select, 1));
  const mir_id *if_false = parts_of(selector, LLVMGetOperand(select, 2));
  unsigned condition = emit_condition(selector, LLVMGetOperand(select, 0), false);
  const struct shape *shape = shape_of(selector, LLVMTypeOf(select));
  for (uint32_t i = 0; i < shape->count; i++) {
    work_on(selector, shape->parts[i]);
    parts[i] = emit_choice(selector, condition, if_true[i], if_false[i]);
  }
  selector->vector_size = 16;
}
