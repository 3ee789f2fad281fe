/* Loads and stores. */
#include "src/x64/selector.h"

struct source source_of(struct selector *selector, LLVMValueRef value, unsigned size) {
  if (deferred_opcode(selector, value) == LLVMLoad &&
      bits_of(selector->module, LLVMTypeOf(value)) == size * 8)
    return from_memory(address_of(selector, LLVMGetOperand(value, 0)));
  return from_value(value_of(selector, value));
}

mir_id emit_load(struct selector *selector, struct part part, struct address address) {
  struct source source = from_memory(displaced(address, part.offset));
  if (!part.size)
    unsupported(selector, "vectors with lanes of part of a byte inside a struct in memory");
  if (part.bank == MIR_VECTOR && part.size >= 4) {
    work_on(selector, part);
    mir_id vector = emit_from(selector, part.size > 8 ? X_MOVUPS : X_FLOAD, part.size, source, 0);
    selector->vector_size = 16;
    return vector;
  }
  uint8_t piece = first_piece(part.size);
  mir_id value = emit_extension(selector, source, piece * 8, MAX(piece, 4), false);
  if (piece != part.size) {
    mir_id rest = emit_load(
        selector, (struct part){.size = part.size - piece, .offset = part.offset + piece}, address);
    value = emit_binary(selector, X_OR, 8, value,
                        from_value(emit_unary(selector, X_SHL_I, 8, rest, (int64_t)piece * 8)));
  }
  return emit_to_bank(selector, value, part.bank, 4);
}

void emit_store(struct selector *selector, struct part part, struct address address, mir_id value) {
  struct source target = from_memory(displaced(address, part.offset));
  int64_t immediate;
  if (!part.size)
    unsupported(selector, "vectors with lanes of part of a byte inside a struct in memory");
  uint8_t piece = first_piece(part.size);
  if (piece <= 8 && is_immediate(selector, value, piece, &immediate))
    emit_effect(selector, X_MOV_I, piece, 0, target, immediate);
  else if (part.bank == MIR_VECTOR && piece >= 4)
    emit_effect(selector, piece > 8 ? X_MOVUPS_TO : X_FLOAD_TO, piece, value, target, 0);
  else
    emit_effect(selector, X_MOV_TO, piece, emit_to_bank(selector, value, MIR_GENERAL, 4), target,
                0);
  if (piece != part.size)
    emit_store(selector, (struct part){.size = part.size - piece, .offset = part.offset + piece},
               address, emit_unary(selector, X_SHR_I, 8, value, (int64_t)piece * 8));
}

void select_load(struct selector *selector, LLVMValueRef load, mir_id *parts) {
  const struct shape *shape = shape_of(selector, LLVMTypeOf(load));
  struct address address = address_of(selector, LLVMGetOperand(load, 0));
  for (uint32_t i = 0; i < shape->count; i++)
    parts[i] = emit_load(selector, shape->parts[i], address);
}

static bool select_update(struct selector *selector, LLVMValueRef store, unsigned size) {
  static const enum x64_opcode opcodes[] = {
      [LLVMAdd] = X_ADD, [LLVMSub] = X_SUB, [LLVMAnd] = X_AND, [LLVMOr] = X_OR, [LLVMXor] = X_XOR};
  LLVMValueRef operation = LLVMGetOperand(store, 0);
  unsigned opcode = deferred_opcode(selector, operation);
  if (!opcode || deferred_opcode(selector, LLVMGetOperand(operation, 0)) != LLVMLoad ||
      !is_power_of_two(size) || LLVMGetIntTypeWidth(LLVMTypeOf(operation)) != size * 8)
    return false;
  mir_id amount = value_of(selector, LLVMGetOperand(operation, 1));
  struct source target = from_memory(address_of(selector, LLVMGetOperand(store, 1)));
  int64_t immediate = 0;
  bool is_constant = is_immediate(selector, amount, size, &immediate);
  emit_effect(selector, opcodes[opcode] + (is_constant ? 1 : 2), size, is_constant ? 0 : amount,
              target, is_constant ? immediate : 0);
  return true;
}

void select_store(struct selector *selector, LLVMValueRef store) {
  LLVMValueRef value = LLVMGetOperand(store, 0);
  LLVMTypeRef type = LLVMTypeOf(value);
  const struct shape *shape = shape_of(selector, type);
  if (shape->count == 1 && select_update(selector, store, shape->parts[0].size))
    return;
  const mir_id *parts = is_integer(type) && LLVMGetIntTypeWidth(type) < 8
                            ? extended_part(selector, value, 4, false)
                            : parts_of(selector, value);
  struct address address = address_of(selector, LLVMGetOperand(store, 1));
  if (LLVMGetOrdering(store) == LLVMAtomicOrderingSequentiallyConsistent) {
    emit_exchange(selector, X_XCHG, shape->parts[0].size,
                  emit_to_bank(selector, parts[0], MIR_GENERAL, 8), address);
    return;
  }
  for (uint32_t i = 0; i < shape->count; i++)
    emit_store(selector, shape->parts[i], address, parts[i]);
}
