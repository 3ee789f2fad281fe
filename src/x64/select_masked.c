/* AVX2's loads, stores and gathers of the lanes that a mask names. */
#include "src/x64/selector.h"

bool is_native_masked(struct module *module, LLVMValueRef call, enum known known) {
  bool stores = known == KNOWN_MASKED_STORE;
  LLVMTypeRef type = LLVMTypeOf(stores ? LLVMGetOperand(call, 0) : call),
              address = LLVMTypeOf(LLVMGetOperand(call, stores));
  if (packed_lane_size(type) < 4 || bits_of(module, lane_type(type)) < 32 ||
      bits_of(module, type) < 128)
    return false;
  if (known == KNOWN_MASKED_GATHER)
    return lane_count(type) == GATHERED_LANES && packed_lane_size(address);
  return stores || known == KNOWN_MASKED_LOAD;
}

/* The result, the addresses and the mask must be in three registers. */
static mir_id emit_gather(struct selector *selector, unsigned lane_size, mir_id addresses,
                          mir_id mask, mir_id fallback) {
  mir_id result = emit_ternary(selector, X_GATHER, lane_size, fallback, mask,
                               from_value(in_a_register(selector, addresses)));
  struct mir_operand *operands = mir_operands(selector->mir, last_instruction(selector));
  operands[2].flags |= MIR_LATE;
  operands[3].flags |= MIR_LATE;
  return result;
}

/* The mask is the last operand of a store, and the one before the last of a load. */
void select_masked(struct selector *selector, LLVMValueRef call, enum known known, mir_id *parts) {
  bool stores = known == KNOWN_MASKED_STORE;
  unsigned last = LLVMGetNumArgOperands(call) - 1;
  LLVMValueRef given = LLVMGetOperand(call, stores ? 0 : last),
               where = LLVMGetOperand(call, stores);
  const struct shape *shape = shape_of(selector, LLVMTypeOf(given));
  const mir_id *mask = emit_mask_for(selector, LLVMGetOperand(call, last - !stores), shape),
               *data = parts_of(selector, given);
  if (known == KNOWN_MASKED_GATHER) {
    mir_id addresses = value_of(selector, where);
    work_on(selector, shape->parts[0]);
    parts[0] = emit_gather(selector, shape->lane_size, addresses, mask[0], data[0]);
    selector->vector_size = 16;
    return;
  }
  struct address address = address_of(selector, where);
  work_on(selector, shape->parts[0]);
  for (uint32_t i = 0; i < shape->count; i++) {
    struct source memory = from_memory(displaced(address, shape->parts[i].offset));
    mir_id lanes = in_a_register(selector, mask[i]);
    if (stores)
      emit_effect(selector, X_VMASKMOVPS_TO, shape->parts[i].size, data[i], memory, 0);
    else
      parts[i] = emit_from(selector, X_VMASKMOVPS, 4, memory, 0);
    add_operand(selector, lanes, 0, IN_SECOND);
    if (!stores && !LLVMIsUndef(given) && !LLVMIsNull(given))
      parts[i] =
          emit_packed(selector, X_ORPS, parts[i], emit_packed(selector, X_ANDNPS, lanes, data[i]));
  }
  selector->vector_size = 16;
}
