/* Vectors in the 32-byte registers of AVX2. What works on each lane alone takes a whole register at
 * a time. Everything else is selected as for SSE, on the halves, which are then joined again. */
#include "src/lower/lower.h"
#include "src/x64/selector.h"

bool is_wide(struct selector *selector, LLVMTypeRef type) {
  return selector->features & HAS_AVX2 && is_vector(type) &&
         shape_of(selector, type)->parts[0].size == WIDE;
}

const mir_id *emit_halves(struct selector *selector, const mir_id *parts, uint32_t count) {
  mir_id *halves = NEW(selector->arena, mir_id, 2 * (size_t)count);
  for (size_t i = 0; i < count; i++) {
    halves[2 * i] = in_a_register(selector, parts[i]);
    halves[2 * i + 1] = new_value(selector, MIR_VECTOR, 16);
    emit(selector, X_VEXTRACTF128, 4)->immediate = 1;
    last_instruction(selector)->flags = MIR_REMOVABLE;
    add_operand(selector, halves[2 * i + 1], MIR_DEF, IN_RM);
    add_operand(selector, halves[2 * i], 0, IN_REG);
  }
  return halves;
}

mir_id half_at(struct selector *selector, LLVMValueRef vector, unsigned offset) {
  const struct selected *known = table_get(&selector->values, vector);
  if (known && !known->deferred && !known->halves && known->shape->parts[0].size == WIDE)
    return emit_halves(selector, &known->parts[offset / WIDE], 1)[offset / 16 % 2];
  return parts_of(selector, vector)[offset / 16];
}

void join_halves(struct selector *selector, const mir_id *halves, uint32_t count, mir_id *parts) {
  for (size_t i = 0; i < count; i++) {
    mir_id high = in_a_register(selector, halves[2 * i + 1]);
    selector->vector_size = WIDE;
    parts[i] = emit_packed(selector, X_VINSERTF128, halves[2 * i], high);
    last_instruction(selector)->immediate = 1;
    selector->vector_size = 16;
  }
}

/* Whether the instruction has a wide vector, and moves data between lanes or changes their size. */
bool needs_halves(struct selector *selector, LLVMValueRef instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  bool moves_lanes =
      opcode == LLVMExtractElement || opcode == LLVMInsertElement || opcode == LLVMShuffleVector;
  if (selector->sees_halves ||
      (!moves_lanes && (!LLVMIsACastInst(instruction) || makes_mask(instruction))))
    return false;
  LLVMTypeRef from = LLVMTypeOf(LLVMGetOperand(instruction, 0)), to = LLVMTypeOf(instruction);
  if (!moves_lanes && is_wide(selector, to)) {
    bool is_one_to_one = is_wide(selector, from) &&
                         (opcode == LLVMBitCast || packed_lane_size(from) == packed_lane_size(to));
    return !is_one_to_one && opcode != LLVMZExt && opcode != LLVMSExt;
  }
  return is_wide(selector, from) || is_wide(selector, to);
}

void select_in_halves(struct selector *selector, LLVMValueRef value, struct selected *result,
                      void (*select)(struct selector *, LLVMValueRef, struct selected *)) {
  LLVMTypeRef type = LLVMTypeOf(value);
  bool joins = is_wide(selector, type);
  selector->sees_halves = true;
  struct selected *halves = joins ? new_selected(selector, type) : result;
  select(selector, value, halves);
  selector->sees_halves = false;
  if (!joins)
    return;
  result->halves = halves->parts;
  join_halves(selector, halves->parts, shape_of(selector, type)->count, result->parts);
}

void emit_wide_extension(struct selector *selector, const mir_id *halves, unsigned from,
                         const struct shape *to, bool is_signed, mir_id *parts) {
  static const uint8_t rows[][9] = {
      [1] = {[2] = 0, [4] = 1, [8] = 2}, [2] = {[4] = 3, [8] = 4}, [4] = {[8] = 5}};
  for (uint32_t i = 0; i < to->count; i++) {
    unsigned offset = i * WIDE / to->lane_size * from;
    mir_id source = in_a_register(selector, halves[offset / 16]);
    if (offset % 16)
      source = emit_unary(selector, X_PSRLDQ, 4, source, offset % 16);
    selector->vector_size = WIDE;
    parts[i] =
        emit_from(selector, (is_signed ? X_PMOVSXBW : X_PMOVZXBW) + rows[from][to->lane_size], 4,
                  from_value(source), 0);
    selector->vector_size = 16;
  }
}

void emit_wide_mask(struct selector *selector, const mir_id *mask, unsigned lane_size,
                    const struct shape *to, mir_id *parts) {
  if (lane_size == to->lane_size)
    join_halves(selector, mask, to->count, parts);
  else
    emit_wide_extension(selector, mask, lane_size, to, true, parts);
}

bool select_permutation(struct selector *selector, LLVMValueRef shuffle, mir_id *parts) {
  LLVMValueRef source = LLVMGetOperand(shuffle, 0);
  const struct selected *known = table_get(&selector->values, source);
  const struct shape *shape = shape_of(selector, LLVMTypeOf(shuffle));
  if (!known || known->deferred || shape->lane_size < 4 || !is_wide(selector, LLVMTypeOf(source)) ||
      !is_wide(selector, LLVMTypeOf(shuffle)))
    return false;
  if (is_splat(shuffle)) {
    mir_id low = in_a_register(selector, known->halves ? known->halves[0] : known->parts[0]);
    selector->vector_size = WIDE;
    parts[0] = emit_from(selector, X_VPBROADCASTD + shape->lane_size / 8, 4, from_value(low), 0);
    selector->vector_size = 16;
    for (uint32_t i = 1; i < shape->count; i++)
      parts[i] = parts[0];
    return true;
  }
  if (known->halves)
    return false;
  unsigned words = shape->lane_size / 4, count = shape_of(selector, LLVMTypeOf(source))->count;
  uint32_t *order = NEW(selector->arena, uint32_t, (size_t)8 * shape->count);
  for (unsigned i = 0; i < 8 * shape->count; i++) {
    order[i] = (unsigned)MAX(LLVMGetMaskValue(shuffle, i / words), 0) * words + i % words;
    if (order[i] / 8 != order[i & ~7U] / 8 || order[i] / 8 >= count)
      return false;
  }
  selector->vector_size = WIDE;
  for (size_t i = 0; i < shape->count; i++) {
    bool is_in_order = true;
    for (unsigned k = 0; k < 8; k++)
      is_in_order &= order[8 * i + k] % 8 == k;
    parts[i] = is_in_order
                   ? known->parts[order[8 * i] / 8]
                   : emit_packed(selector, X_VPERMD,
                                 in_a_register(selector, literal(selector, &order[8 * i], WIDE)),
                                 known->parts[order[8 * i] / 8]);
  }
  selector->vector_size = 16;
  return true;
}
