/* Folds pointer arithmetic into the base, index and displacement of an address. */
#include "src/x64/selector.h"

/* Offsets stay far from the limit of a displacement, so that a part's or a frame's can be added. */
enum { LARGEST_OFFSET = 1 << 28 };

struct address address_of(struct selector *selector, LLVMValueRef pointer) {
  const struct selected *known = table_get(&selector->values, pointer);
  if (known && known->address)
    return *known->address;
  if (shape_of(selector, LLVMTypeOf(pointer))->parts[0].size != 8)
    unsupported(selector, "access through a pointer of fewer than 64 bits");
  mir_id id = value_of(selector, pointer);
  if (selector->mir->values.at[id].kind == MIR_ADDRESS)
    return (struct address){.at = selector->mir->values.at[id].address};
  return (struct address){.base = in_a_register(selector, id)};
}

mir_id emit_address(struct selector *selector, struct address address) {
  if (!address.base && !address.index)
    return mir_add_value(selector->mir,
                         (struct mir_value){.kind = MIR_ADDRESS, .size = 8, .address = address.at});
  if (address.index || address.at.anchor)
    return emit_from(selector, X_LEA, 8, from_memory(address), 0);
  return address.at.offset ? emit_unary(selector, X_ADD_I, 8, address.base, address.at.offset)
                           : address.base;
}

/* An index cannot be added to rip, so a table's address takes a register. Lookups that follow
 * closely share that. */
static mir_id table_register(struct selector *selector, struct mir_address symbol) {
  enum { FARTHEST_LOOKUP = 24 };
  uint32_t now = selector->mir->instructions.count;
  struct recent_table *oldest = selector->tables;
  for (struct recent_table *table = oldest; table < selector->tables + RECENT_TABLES; table++) {
    if (table->used_at > selector->last_boundary && now - table->used_at < FARTHEST_LOOKUP &&
        table->symbol == symbol.target && table->offset == symbol.offset) {
      table->used_at = now;
      return table->address;
    }
    oldest = table->used_at < oldest->used_at ? table : oldest;
  }
  mir_id address = emit_copy(selector, emit_address(selector, (struct address){.at = symbol}));
  *oldest = (struct recent_table){symbol.target, symbol.offset, address, now + 1};
  return address;
}

/* A partial sum may be live across a safepoint, so it is derived just as the whole is. */
static struct address summed(struct selector *selector, struct address address, LLVMValueRef gep) {
  mir_id fresh = selector->mir->values.count;
  mir_id sum = in_a_register(selector, emit_address(selector, address));
  if (sum >= fresh && selector->is_managed && is_reference(LLVMTypeOf(gep)))
    trace_as(selector, sum, gep, 0);
  return (struct address){.base = sum};
}

static struct address indexed(struct selector *selector, struct address address, mir_id index,
                              uint64_t scale, LLVMValueRef gep) {
  if (scale > 8 || !is_power_of_two(scale)) {
    uint64_t power = MIN(scale & -scale, 8);
    index = emit_scaled(selector, 8, index, (int64_t)scale / (int64_t)power);
    scale = power;
  }
  if (address.at.anchor == MIR_SYMBOL)
    address = (struct address){.base = table_register(selector, address.at)};
  else if (address.index)
    address = summed(selector, address, gep);
  address.index = in_a_register(selector, index);
  address.at.scale = (uint8_t)scale;
  return address;
}

void select_offset(struct selector *selector, LLVMValueRef gep, struct selected *result) {
  struct offset offset = offset_of_gep(selector->module, gep);
  struct address address = address_of(selector, LLVMGetOperand(gep, 0));
  EACH (term, offset.terms) {
    unsigned opcode = deferred_opcode(selector, term->index);
    if (is_addition(term->index, opcode) || opcode == LLVMShl) {
      uint64_t constant = LLVMConstIntGetZExtValue(LLVMGetOperand(term->index, 1));
      offset.constant += opcode == LLVMShl ? 0 : constant * term->scale;
      term->scale <<= opcode == LLVMShl ? constant % 64 : 0;
      term->index = LLVMGetOperand(term->index, 0);
    }
    if (term->scale)
      address =
          indexed(selector, address, extended(selector, term->index, 8, true), term->scale, gep);
  }
  int64_t total = (int64_t)(offset.constant + (uint64_t)(int64_t)address.at.offset);
  bool fits = total > -LARGEST_OFFSET && total < LARGEST_OFFSET;
  address.at.offset = fits ? (int32_t)total : 0;
  if (!fits)
    address = indexed(selector, address, number(selector, total), 1, gep);
  if (is_only_dereferenced(selector, gep, address.index)) {
    result->address = NEW(selector->arena, struct address, 1);
    *result->address = address;
  } else {
    result->parts[0] = emit_address(selector, address);
  }
}
