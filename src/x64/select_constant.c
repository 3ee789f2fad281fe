/* Constants: numbers, the addresses of globals, and literals in the function's pool. */
#include "src/x64/selector.h"

#include <string.h>

mir_id literal(struct selector *selector, const void *bytes, unsigned size) {
  enum { LONGEST_SEARCH = 512 };
  static const uint8_t zeros[WIDE];
  if (!memcmp(bytes, zeros, size))
    return zero_vector(selector);
  struct bytes *pool = &selector->function->literals;
  put_padding(pool, size);
  uint32_t offset = pool->count - MIN(pool->count, (uint32_t)LONGEST_SEARCH);
  while (offset < pool->count && memcmp(pool->at + offset, bytes, size) != 0)
    offset += size;
  if (offset == pool->count)
    put_bytes(pool, bytes, size);
  return mir_add_value(selector->mir, (struct mir_value){.kind = MIR_CONTENTS,
                                                         .bank = MIR_VECTOR,
                                                         .size = (uint8_t)size,
                                                         .address = {.anchor = MIR_LITERAL,
                                                                     .offset = (int32_t)offset}});
}

mir_id splat_literal(struct selector *selector, uint64_t value, unsigned lane_size) {
  uint8_t bytes[WIDE];
  for (unsigned offset = 0; offset < sizeof bytes; offset += lane_size)
    store_number(bytes + offset, value, lane_size);
  return literal(selector, bytes, selector->vector_size);
}

/* The small code model puts all symbols within 2 GB of the code, less room for an offset like this.
 */
static bool is_modest(int64_t offset) {
  return offset > -(1 << 24) && offset < 1 << 24;
}

static mir_id select_symbol(struct selector *selector, LLVMValueRef global, int64_t offset) {
  if (LLVMValueIsBasicBlock(global) &&
      LLVMGetBasicBlockParent(LLVMValueAsBasicBlock(global)) != selector->function->code.function)
    unsupported(selector, "the address of a block of another function");
  mir_id address;
  if (!LLVMValueIsBasicBlock(global) && is_thread_local(global)) {
    address = emit_thread_local(selector, global);
  } else {
    bool is_near = is_in_same_file(selector->module, global);
    struct mir_value value = {.kind = is_near ? MIR_ADDRESS : MIR_CONTENTS,
                              .size = 8,
                              .address = {.anchor = is_near ? MIR_SYMBOL : MIR_SYMBOL_ENTRY,
                                          .target = symbol_of(selector->function->object, global)}};
    if (is_near && is_modest(offset)) {
      value.address.offset = (int32_t)offset;
      offset = 0;
    }
    address = mir_add_value(selector->mir, value);
  }
  return offset ? emit_arithmetic(selector, X_ADD, 8, address, from_value(number(selector, offset)))
                : address;
}

/* What a linker cannot compute is computed at run time. */
static mir_id select_expression(struct selector *selector, LLVMValueRef expression) {
  LLVMOpcode opcode = opcode_of(expression);
  if (!opcode || is_compressed(LLVMTypeOf(expression)) ||
      is_vector(LLVMTypeOf(LLVMGetOperand(expression, 0))))
    unsupported(selector, "this constant expression");
  if (opcode == LLVMGetElementPtr) {
    struct offset offset = offset_of_gep(selector->module, expression);
    mir_id sum = number(selector, (int64_t)offset.constant);
    EACH (term, offset.terms)
      sum = emit_arithmetic(
          selector, X_ADD, 8,
          emit_scaled(selector, 8, extended(selector, term->index, 8, true), (int64_t)term->scale),
          from_value(sum));
    return emit_arithmetic(selector, X_ADD, 8, value_of(selector, LLVMGetOperand(expression, 0)),
                           from_value(sum));
  }
  mir_id first = extended(selector, LLVMGetOperand(expression, 0), 8, false);
  if (opcode != LLVMAdd && opcode != LLVMSub && opcode != LLVMXor)
    return emit_to_bank(selector, first, MIR_GENERAL, 8);
  enum x64_opcode additive = opcode == LLVMAdd ? X_ADD : X_SUB;
  return emit_arithmetic(selector, opcode == LLVMXor ? X_XOR : additive, 8, first,
                         from_value(value_of(selector, LLVMGetOperand(expression, 1))));
}

static mir_id select_word(struct selector *selector, LLVMValueRef constant) {
  struct link_value value;
  if (!evaluate_constant(selector->module, constant, &value)) {
    value = (struct link_value){0};
    if (!store_bits(selector->module, constant, (uint8_t *)&value.addend))
      return select_expression(selector, constant);
  }
  if (LLVMTypeOf(constant) == selector->module->i1)
    value.addend &= 1;
  mir_id sum = value.target ? select_symbol(selector, value.target, value.addend)
                            : number(selector, value.addend);
  return value.origin ? emit_arithmetic(selector, X_SUB, 8, sum,
                                        from_value(select_symbol(selector, value.origin, 0)))
                      : sum;
}

static void select_bytes(struct selector *selector, const struct shape *shape, const uint8_t *bytes,
                         mir_id *parts) {
  for (size_t i = 0; i < shape->count; i++) {
    int64_t word;
    memcpy(&word, bytes + 8 * i, sizeof word);
    parts[i] = shape->parts[i].bank == MIR_GENERAL
                   ? number(selector, word)
                   : literal(selector, bytes + 16 * i,
                             shape->lane_size || shape->parts[i].size > 8 ? 16 : 8);
  }
}

static void select_packed_constant(struct selector *selector, LLVMValueRef constant,
                                   const struct shape *shape, mir_id *parts) {
  uint8_t *bytes = NEW(selector->arena, uint8_t, (size_t)16 * shape->count);
  size_t lanes = lane_count(LLVMTypeOf(constant));
  bool is_mask = !shape->parts[0].size,
       is_plain = is_mask || store_bits(selector->module, constant, bytes);
  if (LLVMIsAConstantExpr(constant) && (is_mask || !is_plain))
    unsupported(selector, "this constant expression");
  for (size_t lane = 0; is_mask && lane < lanes; lane++) {
    int64_t bit = 0;
    is_small_constant(LLVMGetAggregateElement(constant, (unsigned)lane), &bit);
    memset(bytes + lane * shape->lane_size, bit ? 0xff : 0, shape->lane_size);
  }
  select_bytes(selector, shape, bytes, parts);
  for (unsigned lane = 0; !is_plain && lane < lanes; lane++)
    emit_insert(selector, parts, shape->lane_size, lane,
                value_of(selector, LLVMGetAggregateElement(constant, lane)));
}

static void select_constant_into(struct selector *selector, LLVMValueRef constant,
                                 struct selected *result) {
  select_constant(selector, constant, result->parts);
}

static void select_wide_constant(struct selector *selector, LLVMValueRef constant,
                                 const struct shape *shape, mir_id *parts) {
  uint8_t *bytes = NEW(selector->arena, uint8_t, (size_t)WIDE * shape->count);
  if (!store_bits(selector->module, constant, bytes)) {
    struct selected *result = new_selected(selector, LLVMTypeOf(constant));
    select_in_halves(selector, constant, result, select_constant_into);
    memcpy(parts, result->parts, shape->count * sizeof *parts);
    return;
  }
  selector->vector_size = WIDE;
  for (size_t i = 0; i < shape->count; i++)
    parts[i] = literal(selector, bytes + WIDE * i, WIDE);
  selector->vector_size = 16;
}

void select_constant(struct selector *selector, LLVMValueRef constant, mir_id *parts) {
  LLVMTypeRef type = LLVMTypeOf(constant);
  int64_t small;
  if (type != selector->module->i1 && is_small_constant(constant, &small)) {
    parts[0] = number(selector, small);
    return;
  }
  const struct shape *shape = shape_of(selector, type);
  if (LLVMIsUndef(constant) || LLVMIsNull(constant)) {
    for (uint32_t i = 0; i < shape->count; i++) {
      work_on(selector, shape->parts[i]);
      parts[i] = shape->parts[i].bank == MIR_VECTOR ? zero_vector(selector) : number(selector, 0);
    }
    selector->vector_size = 16;
  } else if (is_wide(selector, type)) {
    select_wide_constant(selector, constant, shape, parts);
  } else if (shape->lane_size) {
    select_packed_constant(selector, constant, shape, parts);
  } else if (is_aggregate(type) || is_vector(type)) {
    for (unsigned i = 0, count = is_vector(type) ? lane_count(type) : (unsigned)member_count(type);
         i < count; i++) {
      LLVMValueRef member =
          LLVMIsAConstantExpr(constant)
              ? LLVMConstExtractElement(constant, LLVMConstInt(selector->module->i32, i, false))
              : LLVMGetAggregateElement(constant, i);
      select_constant(selector, member, parts);
      parts += shape_of(selector, LLVMTypeOf(member))->count;
    }
  } else if (shape->count == 1 && shape->parts[0].bank == MIR_GENERAL) {
    parts[0] = select_word(selector, constant);
  } else {
    uint8_t *bytes = NEW(selector->arena, uint8_t, (size_t)16 * shape->count);
    if (!store_bits(selector->module, constant, bytes))
      unsupported(selector, "this constant expression");
    select_bytes(selector, shape, bytes, parts);
  }
}
