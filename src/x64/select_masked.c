/* AVX2's loads, stores and gathers of the lanes that a mask names. */
#include "src/x64/selector.h"

bool is_native_masked(struct module *module, LLVMValueRef call, enum known known) {
  struct masked_access access = masked_access_of(call);
  LLVMTypeRef type = LLVMTypeOf(access.data), address = LLVMTypeOf(access.address);
  if (packed_lane_size(type) < 4 || bits_of(module, lane_type(type)) < 32 ||
      bits_of(module, type) < 128)
    return false;
  if (known == KNOWN_MASKED_GATHER)
    return lane_count(type) == GATHERED_LANES && packed_lane_size(address);
  return known == KNOWN_MASKED_STORE || known == KNOWN_MASKED_LOAD;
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

void select_masked(struct selector *selector, LLVMValueRef call, enum known known, mir_id *parts) {
  struct masked_access access = masked_access_of(call);
  LLVMValueRef given = access.data;
  const struct shape *shape = shape_of(selector, LLVMTypeOf(given));
  const mir_id *mask = emit_mask_for(selector, access.mask, shape),
               *data = parts_of(selector, given);
  if (known == KNOWN_MASKED_GATHER) {
    mir_id addresses = value_of(selector, access.address);
    work_on(selector, shape->parts[0]);
    parts[0] = emit_gather(selector, shape->lane_size, addresses, mask[0], data[0]);
    selector->vector_size = 16;
    return;
  }
  struct address address = address_of(selector, access.address);
  work_on(selector, shape->parts[0]);
  for (uint32_t i = 0; i < shape->count; i++) {
    struct source memory = from_memory(displaced(address, shape->parts[i].offset));
    mir_id lanes = in_a_register(selector, mask[i]);
    if (access.stores)
      emit_effect(selector, X_VMASKMOVPS_TO, shape->parts[i].size, data[i], memory, 0);
    else
      parts[i] = emit_from(selector, X_VMASKMOVPS, 4, memory, 0);
    add_operand(selector, lanes, 0, IN_SECOND);
    if (!access.stores && !LLVMIsUndef(given) && !LLVMIsNull(given))
      parts[i] =
          emit_packed(selector, X_ORPS, parts[i], emit_packed(selector, X_ANDNPS, lanes, data[i]));
  }
  selector->vector_size = 16;
}
