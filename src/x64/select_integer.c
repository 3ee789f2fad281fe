/* Arithmetic on integers of at most 64 bits. Narrow ones are computed in 32. */
#include "src/x64/selector.h"

mir_id extended(struct selector *selector, LLVMValueRef value, unsigned size, bool is_signed) {
  unsigned bits = bits_of(selector->module, LLVMTypeOf(value));
  bool is_whole = is_power_of_two(bits) && bits >= 8 && bits < size * 8;
  struct source source =
      is_whole ? source_of(selector, value, bits / 8) : from_value(value_of(selector, value));
  return emit_extension(selector, source, MIN(bits, 64), size, is_signed);
}

const mir_id *extended_part(struct selector *selector, LLVMValueRef value, unsigned size,
                            bool is_signed) {
  mir_id *part = NEW(selector->arena, mir_id, 1);
  *part = extended(selector, value, size, is_signed);
  return part;
}

mir_id emit_shift(struct selector *selector, enum x64_opcode opcode, unsigned size, mir_id value,
                  mir_id amount) {
  int64_t constant;
  if (is_number(selector, amount, &constant))
    return constant & (size * 8 - 1)
               ? emit_unary(selector, opcode + 1, size, value, constant & (size * 8 - 1))
               : value;
  mir_id result = emit_unary(selector, opcode, size, value, 0);
  add_fixed(selector, amount, 0, RCX);
  return result;
}

mir_id emit_scaled(struct selector *selector, unsigned size, mir_id value, int64_t factor) {
  int64_t constant;
  if (is_number(selector, value, &constant))
    return number(selector, (int64_t)((uint64_t)constant * (uint64_t)factor));
  if (is_power_of_two((uint64_t)factor) && (size == 8 || factor <= UINT32_MAX))
    return emit_shift(selector, X_SHL, size, value,
                      number(selector, __builtin_ctzll((uint64_t)factor)));
  if (factor == 3 || factor == 5 || factor == 9) {
    value = in_a_register(selector, value);
    return emit_from(selector, X_LEA, size,
                     from_memory((struct address){value, value, {.scale = (uint8_t)(factor - 1)}}),
                     0);
  }
  if (factor == (int32_t)factor || size == 4)
    return emit_from(selector, X_IMUL_I, size, from_value(value), (int32_t)factor);
  return emit_binary(selector, X_IMUL, size, number(selector, factor), from_value(value));
}

static void emit_double_product(struct selector *selector, enum x64_opcode opcode, unsigned size,
                                mir_id left, mir_id right, mir_id product[2]) {
  int64_t constant;
  bool swaps = is_number(selector, right, &constant);
  mir_id factor = in_a_register(selector, swaps ? left : right);
  emit(selector, opcode, size);
  add_fixed(selector, product[0] = new_value(selector, MIR_GENERAL, 8), MIR_DEF, RAX);
  add_fixed(selector, product[1] = new_value(selector, MIR_GENERAL, 8), MIR_DEF, RDX);
  add_fixed(selector, swaps ? right : left, 0, RAX);
  add_operand(selector, factor, MIR_ANY | MIR_LATE, IN_RM);
}

void emit_wide_product(struct selector *selector, bool is_signed, mir_id left, mir_id right,
                       mir_id product[2]) {
  emit_double_product(selector, is_signed ? X_IMUL_WIDE : X_MUL_WIDE, 8, left, right, product);
}

static mir_id select_scaled_sum(struct selector *selector, unsigned size, LLVMValueRef plain,
                                LLVMValueRef shift) {
  struct address sum = {.base = in_a_register(selector, value_of(selector, plain)),
                        .at.scale =
                            (uint8_t)(1 << LLVMConstIntGetZExtValue(LLVMGetOperand(shift, 1)))};
  sum.index = in_a_register(selector, value_of(selector, LLVMGetOperand(shift, 0)));
  return emit_from(selector, X_LEA, size, from_memory(sum), 0);
}

static mir_id select_shift(struct selector *selector, LLVMValueRef shift, unsigned bits) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(shift);
  LLVMValueRef operand = LLVMGetOperand(shift, 0), count = LLVMGetOperand(shift, 1);
  unsigned size = operation_size(bits);
  mir_id value = opcode == LLVMShl ? value_of(selector, operand)
                                   : extended(selector, operand, size, opcode == LLVMAShr);
  mir_id amount = bits < 8 ? extended(selector, count, 4, false) : value_of(selector, count);
  if (opcode == LLVMShl)
    return emit_shift(selector, X_SHL, size, value, amount);
  return emit_shift(selector, opcode == LLVMAShr ? X_SAR : X_SHR, size, value, amount);
}

/* Returns 0 if the constant calls for nothing special. */
static mir_id select_with_constant(struct selector *selector, LLVMOpcode opcode, unsigned size,
                                   LLVMValueRef left, int64_t constant) {
  if (opcode == LLVMMul)
    return emit_scaled(selector, size, value_of(selector, left), constant);
  if (opcode == LLVMXor && constant == -1)
    return emit_unary(selector, X_NOT, size, value_of(selector, left), 0);
  if (opcode == LLVMAnd &&
      (constant == UINT8_MAX || constant == UINT16_MAX || constant == UINT32_MAX))
    return emit_extension(selector, from_value(value_of(selector, left)),
                          (unsigned)__builtin_popcountll((uint64_t)constant), 8, false);
  if (opcode == LLVMSub)
    return emit_arithmetic(selector, X_ADD, size, value_of(selector, left),
                           from_value(number(selector, (int64_t)-(uint64_t)constant)));
  return 0;
}

mir_id select_integer(struct selector *selector, LLVMValueRef instruction) {
  static const enum x64_opcode opcodes[] = {[LLVMAdd] = X_ADD,  [LLVMSub] = X_SUB,
                                            [LLVMMul] = X_IMUL, [LLVMAnd] = X_AND,
                                            [LLVMOr] = X_OR,    [LLVMXor] = X_XOR};
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  unsigned bits = LLVMGetIntTypeWidth(LLVMTypeOf(instruction)), size = operation_size(bits);
  if (opcode == LLVMShl || opcode == LLVMLShr || opcode == LLVMAShr)
    return select_shift(selector, instruction, bits);
  /* The bits above a narrow type's own are arbitrary, so a sum serves there too. */
  opcode = is_addition(instruction, opcode) ? LLVMAdd : opcode;
  if (!opcodes[opcode])
    return select_division(selector, instruction);
  LLVMValueRef left = LLVMGetOperand(instruction, 0), right = LLVMGetOperand(instruction, 1);
  if (opcode != LLVMSub &&
      (LLVMIsConstant(left) || (deferred_opcode(selector, left) && !LLVMIsConstant(right)))) {
    right = left;
    left = LLVMGetOperand(instruction, 1);
  }
  int64_t constant;
  mir_id special = is_small_constant(right, &constant)
                       ? select_with_constant(selector, opcode, size, left, constant)
                       : 0;
  if (special)
    return special;
  if (opcode == LLVMSub && LLVMIsNull(left))
    return emit_unary(selector, X_NEG, size, value_of(selector, right), 0);
  if (opcode == LLVMAdd && deferred_opcode(selector, right) == LLVMShl)
    return select_scaled_sum(selector, size, left, right);
  mir_id first = value_of(selector, left);
  return (opcode == LLVMMul ? emit_binary : emit_arithmetic)(selector, opcodes[opcode], size, first,
                                                             source_of(selector, right, size));
}

/* The flags of the operation itself give the second result. */
static void select_overflow(struct selector *selector, LLVMValueRef call, enum known known,
                            unsigned size, mir_id *parts) {
  mir_id left = value_of(selector, LLVMGetOperand(call, 0)),
         right = value_of(selector, LLVMGetOperand(call, 1));
  bool adds = known == KNOWN_SADD_OVERFLOW || known == KNOWN_UADD_OVERFLOW;
  if (known == KNOWN_UMUL_OVERFLOW) {
    emit_double_product(selector, X_MUL_WIDE, size, left, right, parts);
  } else if (known == KNOWN_SMUL_OVERFLOW) {
    parts[0] = emit_binary(selector, X_IMUL, size, left, from_value(right));
  } else {
    parts[0] = emit_arithmetic(selector, adds ? X_ADD : X_SUB, size, left, from_value(right));
    last_instruction(selector)->flags &= (uint8_t)~MIR_THREE_ADDRESS;
  }
  parts[1] = emit_set(selector, known == KNOWN_UADD_OVERFLOW || known == KNOWN_USUB_OVERFLOW
                                    ? IF_BELOW
                                    : IF_OVERFLOW);
}

static mir_id select_zero_count(struct selector *selector, LLVMValueRef call, bool leading,
                                unsigned size) {
  struct source value = from_value(value_of(selector, LLVMGetOperand(call, 0)));
  if (selector->features & (leading ? HAS_LZCNT : HAS_BMI))
    return emit_from(selector, leading ? X_LZCNT : X_TZCNT, size, value, 0);
  int64_t bits = (int64_t)size * 8;
  mir_id position = emit_from(selector, leading ? X_BSR : X_BSF, size, value, 0);
  selector->mir->values.at[position].bits = 0;
  if (LLVMIsNull(LLVMGetOperand(call, 1)))
    position =
        emit_choice(selector, IF_EQUAL, number(selector, leading ? 2 * bits - 1 : bits), position);
  return leading ? emit_unary(selector, X_XOR_I, 4, position, bits - 1) : position;
}

bool select_integer_intrinsic(struct selector *selector, LLVMValueRef call, enum known known,
                              mir_id *parts) {
  if (known < KNOWN_FSHL || known > KNOWN_UMUL_OVERFLOW)
    return false;
  LLVMValueRef operand = LLVMGetOperand(call, 0);
  unsigned size = LLVMGetIntTypeWidth(LLVMTypeOf(operand)) / 8;
  if (known >= KNOWN_SADD_OVERFLOW) {
    select_overflow(selector, call, known, size, parts);
  } else if (known == KNOWN_CTLZ || known == KNOWN_CTTZ) {
    parts[0] = select_zero_count(selector, call, known == KNOWN_CTLZ, size);
  } else if (known == KNOWN_CTPOP) {
    parts[0] = emit_from(selector, X_POPCNT, size, from_value(value_of(selector, operand)), 0);
  } else if (known == KNOWN_BSWAP) {
    parts[0] = emit_unary(selector, X_BSWAP, size, value_of(selector, operand), 0);
  } else {
    mir_id value = value_of(selector, operand);
    parts[0] = emit_shift(selector, known == KNOWN_FSHL ? X_ROL : X_ROR, size, value,
                          value_of(selector, LLVMGetOperand(call, 2)));
  }
  return true;
}
