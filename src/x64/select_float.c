/* Scalar floating point. An x86_fp80 rests in two general registers, and visits the x87 stack by
 * way of memory for each operation. */
#include "src/x64/selector.h"

static unsigned float_size(LLVMTypeRef type) {
  return LLVMGetTypeKind(type) == LLVMFloatTypeKind ? 4 : 8;
}

static bool is_x87(LLVMTypeRef type) {
  return LLVMGetTypeKind(type) == LLVMX86_FP80TypeKind;
}

static unsigned x87_form(LLVMTypeRef type) {
  return is_x87(type) ? 2 : float_size(type) / 8;
}

void push_x87(struct selector *selector, LLVMTypeRef type, const mir_id *parts) {
  const struct shape *shape = shape_of(selector, type);
  for (uint32_t i = 0; i < shape->count; i++)
    emit_store(selector, shape->parts[i], temporary(selector), parts[i]);
  emit_effect(selector, is_integer(type) ? X_X87_LOAD_INTEGER : X_X87_LOAD32 + x87_form(type), 0, 0,
              from_memory(temporary(selector)), 0);
}

void pop_x87(struct selector *selector, LLVMTypeRef type, mir_id *parts) {
  const struct shape *shape = shape_of(selector, type);
  emit_effect(selector, X_X87_STORE32 + x87_form(type), 0, 0, from_memory(temporary(selector)), 0);
  for (uint32_t i = 0; i < shape->count; i++)
    parts[i] = emit_load(selector, shape->parts[i], temporary(selector));
}

static void push_operand(struct selector *selector, LLVMValueRef instruction, unsigned index) {
  LLVMValueRef operand = LLVMGetOperand(instruction, index);
  push_x87(selector, LLVMTypeOf(operand), parts_of(selector, operand));
}

static void select_x87(struct selector *selector, LLVMValueRef instruction, mir_id *parts) {
  static const enum x64_opcode opcodes[] = {[LLVMFAdd] = X_X87_ADD,
                                            [LLVMFSub] = X_X87_SUBTRACT,
                                            [LLVMFMul] = X_X87_MULTIPLY,
                                            [LLVMFDiv] = X_X87_DIVIDE};
  push_operand(selector, instruction, 0);
  if (LLVMIsABinaryOperator(instruction)) {
    push_operand(selector, instruction, 1);
    emit(selector, opcodes[LLVMGetInstructionOpcode(instruction)], 0);
  }
  pop_x87(selector, LLVMTypeOf(instruction), parts);
}

void select_float(struct selector *selector, LLVMValueRef instruction, mir_id *parts) {
  static const enum x64_opcode opcodes[] = {
      [LLVMFAdd] = X_FADD, [LLVMFSub] = X_FSUB, [LLVMFMul] = X_FMUL, [LLVMFDiv] = X_FDIV};
  LLVMValueRef operand = LLVMGetOperand(instruction, 0);
  LLVMTypeRef from = LLVMTypeOf(operand), to = LLVMTypeOf(instruction);
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  unsigned size = float_size(is_integer(from) ? to : from);
  if (is_x87(from) || is_x87(to)) {
    select_x87(selector, instruction, parts);
  } else if (is_integer(from)) {
    unsigned width = opcode == LLVMUIToFP ? 8 : operation_size(LLVMGetIntTypeWidth(from));
    mir_id value = extended(selector, operand, width, opcode == LLVMSIToFP);
    parts[0] =
        emit_from(selector, size == 4 ? X_CVTSI2SS : X_CVTSI2SD, width, from_value(value), 0);
  } else if (is_integer(to)) {
    parts[0] = emit_from(selector, size == 4 ? X_CVTTSS2SI : X_CVTTSD2SI, 8,
                         from_value(value_of(selector, operand)), 0);
  } else if (opcode == LLVMFNeg) {
    parts[0] = emit_packed(selector, X_XORPS, value_of(selector, operand),
                           splat_literal(selector, UINT64_C(1) << (size * 8 - 1), size));
  } else if (from != to) {
    mir_id value = in_a_register(selector, value_of(selector, operand));
    parts[0] = emit_binary(selector, X_FCONVERT, size, value, from_value(value));
  } else {
    bool swaps = (opcode == LLVMFAdd || opcode == LLVMFMul) &&
                 (LLVMIsConstant(operand) || deferred_opcode(selector, operand));
    mir_id left = value_of(selector, LLVMGetOperand(instruction, swaps));
    parts[0] = emit_binary(selector, opcodes[opcode], size, left,
                           source_of(selector, LLVMGetOperand(instruction, !swaps), size));
  }
}

/* The result overwrites the addend if nothing else needs that, as in a running sum. */
void select_fused(struct selector *selector, LLVMValueRef call, mir_id *parts) {
  const struct shape *shape = shape_of(selector, LLVMTypeOf(call));
  unsigned size = float_size(lane_type(LLVMTypeOf(call))), negated = 0;
  LLVMValueRef operands[3];
  const mir_id *values[3];
  for (unsigned i = 0; i < 3; i++) {
    operands[i] = LLVMGetOperand(call, i);
    if (deferred_opcode(selector, operands[i]) == LLVMFNeg) {
      operands[i] = LLVMGetOperand(operands[i], 0);
      negated ^= i == 2 ? 1 : 2;
    }
    values[i] = parts_of(selector, operands[i]);
  }
  bool accumulates = !LLVMIsConstant(operands[2]) && has_one_use(operands[2]);
  unsigned spent = LLVMIsConstant(operands[0]) || !has_one_use(operands[0]);
  enum x64_opcode opcode = X_VFMADD213S + 4 * negated + 2 * accumulates + (shape->lane_size != 0);
  work_on(selector, shape->parts[0]);
  for (uint32_t i = 0; i < shape->count; i++)
    parts[i] = accumulates ? emit_ternary(selector, opcode, size, values[2][i], values[0][i],
                                          from_value(values[1][i]))
                           : emit_ternary(selector, opcode, size, values[spent][i],
                                          values[!spent][i], from_value(values[2][i]));
  selector->vector_size = 16;
}

/* An unordered result sets the zero, parity and carry flags, so "less" swaps the operands. */
unsigned compare_floats(struct selector *selector, LLVMValueRef comparison) {
  static const struct {
    uint8_t condition;
    bool swaps;
  } forms[] = {[LLVMRealOEQ] = {IF_ORDERED_EQUAL}, [LLVMRealUNE] = {IF_UNORDERED_OR_UNEQUAL},
               [LLVMRealOGT] = {IF_ABOVE},         [LLVMRealOLT] = {IF_ABOVE, true},
               [LLVMRealOGE] = {IF_NOT_BELOW},     [LLVMRealOLE] = {IF_NOT_BELOW, true},
               [LLVMRealULT] = {IF_BELOW},         [LLVMRealUGT] = {IF_BELOW, true},
               [LLVMRealULE] = {IF_NOT_ABOVE},     [LLVMRealUGE] = {IF_NOT_ABOVE, true},
               [LLVMRealONE] = {IF_NOT_EQUAL},     [LLVMRealUEQ] = {IF_EQUAL},
               [LLVMRealORD] = {IF_NO_PARITY},     [LLVMRealUNO] = {IF_PARITY}};
  LLVMRealPredicate predicate = LLVMGetFCmpPredicate(comparison);
  bool swaps = forms[predicate].swaps;
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(comparison, 0));
  if (is_x87(type)) {
    push_operand(selector, comparison, !swaps);
    push_operand(selector, comparison, swaps);
    emit(selector, X_X87_COMPARE, 0);
  } else {
    mir_id left = value_of(selector, LLVMGetOperand(comparison, swaps));
    emit_effect(selector, X_UCOMI, float_size(type), left,
                source_of(selector, LLVMGetOperand(comparison, !swaps), float_size(type)), 0);
  }
  return forms[predicate].condition;
}
