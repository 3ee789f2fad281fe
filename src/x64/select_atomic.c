/* Fences, and the atomic operations that both read and write. */
#include "src/x64/selector.h"

mir_id emit_exchange(struct selector *selector, enum x64_opcode opcode, unsigned size, mir_id value,
                     struct address address) {
  mir_id old = emit_binary(selector, opcode, size, value, from_memory(address));
  selector->mir->values.at[old].bits = 0;
  return old;
}

static void select_wide_exchange(struct selector *selector, LLVMValueRef exchange, mir_id *parts) {
  const mir_id *expected = parts_of(selector, LLVMGetOperand(exchange, 1));
  const mir_id *desired = parts_of(selector, LLVMGetOperand(exchange, 2));
  struct address address = address_of(selector, LLVMGetOperand(exchange, 0));
  emit(selector, X_LOCK_CMPXCHG16B, 8);
  for (unsigned i = 0; i < 2; i++)
    add_fixed(selector, parts[i] = new_value(selector, MIR_GENERAL, 8), MIR_DEF, i ? RDX : RAX);
  for (unsigned i = 0; i < 2; i++) {
    add_fixed(selector, expected[i], 0, i ? RDX : RAX);
    add_fixed(selector, desired[i], 0, i ? RCX : RBX);
  }
  add_address(selector, address, MIR_LATE);
  parts[2] = emit_set(selector, IF_EQUAL);
}

void select_atomic(struct selector *selector, LLVMValueRef instruction, mir_id *parts) {
  if (LLVMIsAFenceInst(instruction)) {
    if (LLVMGetOrdering(instruction) == LLVMAtomicOrderingSequentiallyConsistent &&
        !LLVMIsAtomicSingleThread(instruction))
      emit(selector, X_MFENCE, 0);
    return;
  }
  const struct shape *shape = shape_of(selector, LLVMTypeOf(stored_value(instruction)));
  if (shape->count > 1) {
    select_wide_exchange(selector, instruction, parts);
    return;
  }
  struct part part = shape->parts[0];
  mir_id value =
      emit_to_bank(selector, value_of(selector, stored_value(instruction)), MIR_GENERAL, 8);
  struct address address = address_of(selector, LLVMGetOperand(instruction, 0));
  if (LLVMIsAAtomicRMWInst(instruction)) {
    LLVMAtomicRMWBinOp operation = LLVMGetAtomicRMWBinOp(instruction);
    if (operation == LLVMAtomicRMWBinOpSub)
      value = emit_unary(selector, X_NEG, 8, value, 0);
    value = emit_exchange(selector, operation == LLVMAtomicRMWBinOpXchg ? X_XCHG : X_LOCK_XADD,
                          part.size, value, address);
    parts[0] = emit_to_bank(selector, value, part.bank, 8);
    return;
  }
  mir_id expected = value_of(selector, LLVMGetOperand(instruction, 1));
  value = in_a_register(selector, value);
  emit(selector, X_LOCK_CMPXCHG, part.size);
  add_fixed(selector, parts[0] = new_part(selector, part), MIR_DEF, RAX);
  add_fixed(selector, expected, 0, RAX);
  add_operand(selector, value, MIR_LATE, IN_REG);
  add_address(selector, address, MIR_LATE);
  parts[1] = emit_set(selector, IF_EQUAL);
}
