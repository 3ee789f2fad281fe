/* Operations on all the lanes of packed vectors, in SSE2 and, where the CPU has it, SSE4. */
#include "src/lower/lower.h"
#include "src/x64/selector.h"

static enum x64_opcode for_lanes(enum x64_opcode bytes, unsigned lane_size) {
  return bytes + __builtin_ctz(lane_size);
}

mir_id emit_packed(struct selector *selector, enum x64_opcode opcode, mir_id left, mir_id right) {
  mir_id result = emit_binary(selector, opcode, 4, left, from_value(right));
  last_instruction(selector)->flags |= MIR_REMOVABLE;
  return result;
}

static mir_id shift_lanes(struct selector *selector, enum x64_opcode words, unsigned lane_size,
                          mir_id part, unsigned amount) {
  return emit_unary(selector, words + __builtin_ctz(MAX(lane_size, 2)) - 1, 4, part, amount);
}

static mir_id inverted(struct selector *selector, mir_id part) {
  return emit_packed(selector, X_XORPS, part, splat_literal(selector, UINT8_MAX, 1));
}

mir_id emit_mask_of_low_bits(struct selector *selector, mir_id part, unsigned lane_size) {
  mir_id bits = emit_packed(selector, X_ANDPS, part, splat_literal(selector, 1, lane_size));
  return emit_packed(selector, for_lanes(X_PSUBB, lane_size), zero_vector(selector), bits);
}

static uint32_t part_count(unsigned lanes, unsigned lane_size) {
  return (lanes * lane_size + 15) / 16;
}

static mir_id *widen(struct selector *selector, const mir_id *parts, unsigned lanes, unsigned from,
                     bool is_signed, bool is_mask) {
  mir_id *wide = NEW(selector->arena, mir_id, part_count(lanes, 2 * from)), fill = 0;
  for (uint32_t i = 0; i < part_count(lanes, 2 * from); i++) {
    mir_id part = parts[i / 2];
    if (i % 2 == 0 && is_signed)
      fill = is_mask
                 ? part
                 : emit_packed(selector, for_lanes(X_PCMPGTB, from), zero_vector(selector), part);
    wide[i] = emit_packed(selector, for_lanes(i % 2 ? X_PUNPCKHBW : X_PUNPCKLBW, from), part,
                          is_signed ? fill : zero_vector(selector));
  }
  return wide;
}

/* Packing saturates, so the half that is kept is first extended over the other. */
static mir_id *narrow(struct selector *selector, const mir_id *parts, unsigned lanes, unsigned from,
                      bool is_mask) {
  uint32_t count = part_count(lanes, from);
  mir_id *halves = NEW(selector->arena, mir_id, count);
  for (uint32_t i = 0; i < count; i++)
    halves[i] =
        is_mask || from == 8
            ? parts[i]
            : shift_lanes(selector, X_PSRAW, from,
                          shift_lanes(selector, X_PSLLW, from, parts[i], from * 4), from * 4);
  enum x64_opcode pack = from == 4 ? X_PACKSSDW : X_PACKSSWB;
  for (uint32_t i = 0; i < count; i += 2) {
    halves[i / 2] = emit_packed(selector, from == 8 ? X_SHUFPS : pack, halves[i],
                                halves[MIN(i + 1, count - 1)]);
    last_instruction(selector)->immediate = from == 8 ? 0x88 : 0;
  }
  return halves;
}

const mir_id *emit_lane_resize(struct selector *selector, const mir_id *parts, unsigned lanes,
                               unsigned from, unsigned to, bool is_signed, bool is_mask) {
  for (; from < to; from *= 2)
    parts = widen(selector, parts, lanes, from, is_signed, is_mask);
  for (; from > to; from /= 2)
    parts = narrow(selector, parts, lanes, from, is_mask);
  return parts;
}

static mir_id swapped_halves_of_lanes(struct selector *selector, mir_id part) {
  return emit_from(selector, X_PSHUFD, 4, from_value(part), 0xb1);
}

static mir_id multiply(struct selector *selector, unsigned lane_size, mir_id left, mir_id right) {
  if (lane_size == 2 || (lane_size == 4 && selector->features & HAS_SSE4))
    return emit_packed(selector, lane_size == 2 ? X_PMULLW : X_PMULLD, left, right);
  if (lane_size == 1) {
    mir_id even = emit_packed(selector, X_ANDPS, emit_packed(selector, X_PMULLW, left, right),
                              splat_literal(selector, UINT8_MAX, 2));
    mir_id high = shift_lanes(selector, X_PSRLW, 2, left, 8);
    mir_id odd =
        emit_packed(selector, X_PMULLW, high,
                    emit_packed(selector, X_ANDPS, right, splat_literal(selector, 0xff00, 2)));
    return emit_packed(selector, X_ORPS, even, odd);
  }
  mir_id low = emit_packed(selector, X_PMULUDQ, left, right);
  mir_id left_high = swapped_halves_of_lanes(selector, left),
         right_high = swapped_halves_of_lanes(selector, right);
  if (lane_size == 4) {
    mir_id both = emit_packed(selector, X_SHUFPS, low,
                              emit_packed(selector, X_PMULUDQ, left_high, right_high));
    last_instruction(selector)->immediate = 0x88;
    return emit_from(selector, X_PSHUFD, 4, from_value(both), 0xd8);
  }
  mir_id cross = emit_packed(selector, X_PMULUDQ, left_high, right);
  cross = emit_packed(selector, X_PADDQ, cross, emit_packed(selector, X_PMULUDQ, right_high, left));
  return emit_packed(selector, X_PADDQ, low, shift_lanes(selector, X_PSLLW, 8, cross, 32));
}

/* There are no shifts of bytes, and no arithmetic one of 64 bits. */
static mir_id shift(struct selector *selector, LLVMOpcode opcode, unsigned lane_size, mir_id part,
                    unsigned amount) {
  if (opcode == LLVMAShr && (lane_size == 2 || lane_size == 4))
    return shift_lanes(selector, X_PSRAW, lane_size, part, amount);
  part = shift_lanes(selector, opcode == LLVMShl ? X_PSLLW : X_PSRLW, lane_size, part, amount);
  if (lane_size == 1)
    part = emit_packed(
        selector, X_ANDPS, part,
        splat_literal(selector, opcode == LLVMShl ? 0xffU << amount : 0xffU >> amount, 1));
  if (opcode != LLVMAShr)
    return part;
  mir_id sign = splat_literal(selector, UINT64_C(1) << (lane_size * 8 - 1 - amount), lane_size);
  return emit_packed(selector, for_lanes(X_PSUBB, lane_size),
                     emit_packed(selector, X_XORPS, part, sign), sign);
}

mir_id emit_integer_mask(struct selector *selector, LLVMIntPredicate predicate, unsigned lane_size,
                         mir_id left, mir_id right) {
  bool inverts = predicate == LLVMIntNE || predicate == LLVMIntUGE || predicate == LLVMIntULE ||
                 predicate == LLVMIntSGE || predicate == LLVMIntSLE;
  bool swaps = predicate == LLVMIntULT || predicate == LLVMIntUGE || predicate == LLVMIntSLT ||
               predicate == LLVMIntSGE;
  bool by_halves = lane_size == 8 && !(selector->features & HAS_SSE4);
  mir_id mask;
  if (predicate <= LLVMIntNE) {
    mask = emit_packed(selector, for_lanes(X_PCMPEQB, by_halves ? 4 : lane_size), left, right);
    mask = by_halves ? emit_packed(selector, X_ANDPS, mask, swapped_halves_of_lanes(selector, mask))
                     : mask;
    return inverts ? inverted(selector, mask) : mask;
  }
  /* The comparisons are signed, so whatever counts as unsigned has its top bit flipped. */
  uint64_t bias = (predicate < LLVMIntSGT ? UINT64_C(1) << (lane_size * 8 - 1) : 0) |
                  (by_halves ? UINT64_C(1) << 31 : 0);
  mir_id greater = swaps ? right : left, lesser = swaps ? left : right;
  if (bias) {
    greater = emit_packed(selector, X_XORPS, greater, splat_literal(selector, bias, lane_size));
    lesser = emit_packed(selector, X_XORPS, lesser, splat_literal(selector, bias, lane_size));
  }
  mask = emit_packed(selector, for_lanes(X_PCMPGTB, by_halves ? 4 : lane_size), greater, lesser);
  if (by_halves) {
    mir_id low = swapped_halves_of_lanes(selector, mask);
    mir_id tie =
        emit_packed(selector, X_ANDPS, emit_packed(selector, X_PCMPEQD, greater, lesser), low);
    mask = emit_from(selector, X_PSHUFD, 4, from_value(emit_packed(selector, X_ORPS, mask, tie)),
                     0xf5);
  }
  return inverts ? inverted(selector, mask) : mask;
}

mir_id emit_float_mask(struct selector *selector, LLVMRealPredicate predicate, unsigned lane_size,
                       mir_id left, mir_id right) {
  enum { SWAPS = 8 };
  static const uint8_t forms[] = {
      [LLVMRealOEQ] = 0,         [LLVMRealOLT] = 1,         [LLVMRealOLE] = 2,
      [LLVMRealUNO] = 3,         [LLVMRealUNE] = 4,         [LLVMRealUGE] = 5,
      [LLVMRealUGT] = 6,         [LLVMRealORD] = 7,         [LLVMRealOGT] = 1 | SWAPS,
      [LLVMRealOGE] = 2 | SWAPS, [LLVMRealULE] = 5 | SWAPS, [LLVMRealULT] = 6 | SWAPS};
  if (predicate == LLVMRealONE || predicate == LLVMRealUEQ) {
    bool is_ordered = predicate == LLVMRealONE;
    mir_id first =
        emit_float_mask(selector, is_ordered ? LLVMRealOLT : LLVMRealUNO, lane_size, left, right);
    return emit_packed(
        selector, X_ORPS, first,
        emit_float_mask(selector, is_ordered ? LLVMRealOGT : LLVMRealOEQ, lane_size, left, right));
  }
  bool swaps = forms[predicate] & SWAPS;
  mir_id mask = emit_binary(selector, X_FCOMPARE_LANES, lane_size, swaps ? right : left,
                            from_value(swaps ? left : right));
  last_instruction(selector)->immediate = forms[predicate] & ~SWAPS;
  return mask;
}

enum x64_opcode packed_intrinsic(enum known known, unsigned lane_size, unsigned features) {
  static const struct {
    enum known known;
    enum x64_opcode by_size[3];
  } rows[] = {
      {KNOWN_SMIN, {X_PMINSB, X_PMINSW, X_PMINSD}}, {KNOWN_SMAX, {X_PMAXSB, X_PMAXSW, X_PMAXSD}},
      {KNOWN_UMIN, {X_PMINUB, X_PMINUW, X_PMINUD}}, {KNOWN_UMAX, {X_PMAXUB, X_PMAXUW, X_PMAXUD}},
      {KNOWN_SADD_SAT, {X_PADDSB, X_PADDSW}},       {KNOWN_UADD_SAT, {X_PADDUSB, X_PADDUSW}},
      {KNOWN_SSUB_SAT, {X_PSUBSB, X_PSUBSW}},       {KNOWN_USUB_SAT, {X_PSUBUSB, X_PSUBUSW}}};
  for (size_t i = 0; i < COUNT_OF(rows) && lane_size < 8; i++) {
    enum x64_opcode opcode = rows[i].by_size[__builtin_ctz(lane_size)];
    /* The opcodes of three bytes came with SSE4. */
    if (rows[i].known == known &&
        (features & HAS_SSE4 || x64_encodings[opcode].bytes <= UINT16_MAX))
      return opcode;
  }
  return X_NOTHING;
}

LLVMValueRef splat_source(LLVMValueRef vector) {
  if (!is_splat(vector))
    return NULL;
  LLVMValueRef insertion = LLVMIsAInsertElementInst(LLVMGetOperand(vector, 0));
  return insertion && LLVMIsNull(LLVMGetOperand(insertion, 2)) ? LLVMGetOperand(insertion, 1)
                                                               : NULL;
}

static mir_id select_shift(struct selector *selector, LLVMValueRef instruction, unsigned lane_size,
                           mir_id part, mir_id amounts) {
  static const enum x64_opcode opcodes[] = {
      [LLVMShl] = X_PSLLW_BY, [LLVMLShr] = X_PSRLW_BY, [LLVMAShr] = X_PSRAW_BY};
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  LLVMValueRef constant = splat_constant(LLVMGetOperand(instruction, 1));
  if (constant)
    return shift(selector, opcode, lane_size, part,
                 (unsigned)LLVMConstIntGetZExtValue(constant) % (lane_size * 8));
  if (shifts_each_lane(opcode, lane_size, selector->features))
    return emit_binary(selector, X_VPSLLV + (opcode - LLVMShl), lane_size, part,
                       from_value(amounts));
  mir_id amount = emit_packed(selector, X_ANDPS, amounts, splat_literal(selector, UINT8_MAX, 8));
  return emit_packed(selector, for_lanes(opcodes[opcode], lane_size / 2), part, amount);
}

/* Whether each lane is known to be below 2^32. */
static bool has_narrow_lanes(LLVMValueRef vector) {
  int64_t number;
  LLVMValueRef constant = splat_constant(vector);
  if (constant)
    return is_small_constant(constant, &number) && number == (uint32_t)number;
  return LLVMIsAZExtInst(vector) &&
         LLVMGetIntTypeWidth(lane_type(LLVMTypeOf(LLVMGetOperand(vector, 0)))) <= 32;
}

static mir_id select_part(struct selector *selector, LLVMValueRef instruction, unsigned lane_size,
                          mir_id left, mir_id right) {
  static const enum x64_opcode opcodes[] = {[LLVMFAdd] = X_FADD_LANES, [LLVMFSub] = X_FSUB_LANES,
                                            [LLVMFMul] = X_FMUL_LANES, [LLVMFDiv] = X_FDIV_LANES,
                                            [LLVMAnd] = X_ANDPS,       [LLVMOr] = X_ORPS,
                                            [LLVMXor] = X_XORPS};
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  enum known known = known_callee(selector->module, instruction);
  switch (opcode) {
  case LLVMAdd:
  case LLVMSub:
    return emit_packed(selector, for_lanes(opcode == LLVMAdd ? X_PADDB : X_PSUBB, lane_size), left,
                       right);
  case LLVMMul:
    if (lane_size == 8 && has_narrow_lanes(LLVMGetOperand(instruction, 0)) &&
        has_narrow_lanes(LLVMGetOperand(instruction, 1)))
      return emit_packed(selector, X_PMULUDQ, left, right);
    return multiply(selector, lane_size, left, right);
  case LLVMShl:
  case LLVMLShr:
  case LLVMAShr:
    return select_shift(selector, instruction, lane_size, left, right);
  case LLVMFNeg:
    return emit_packed(selector, X_XORPS, left,
                       splat_literal(selector, UINT64_C(1) << (lane_size * 8 - 1), lane_size));
  case LLVMTrunc:
    return emit_mask_of_low_bits(selector, left, lane_size);
  case LLVMICmp:
    return emit_integer_mask(selector, LLVMGetICmpPredicate(instruction), lane_size, left, right);
  case LLVMFCmp:
    return emit_float_mask(selector, LLVMGetFCmpPredicate(instruction), lane_size, left, right);
  case LLVMCall:
    if (known == KNOWN_SQRT)
      return emit_from(selector, X_FSQRT_LANES, lane_size, from_value(left), 0);
    return emit_packed(selector, packed_intrinsic(known, lane_size, selector->features), left,
                       right);
  default:
    return emit_binary(selector, opcodes[opcode], opcode >= LLVMAnd ? 4 : lane_size, left,
                       from_value(right));
  }
}

/* Between lanes of 32 and 64 bits, a conversion takes or gives half a register. */
static void convert(struct selector *selector, LLVMValueRef cast, const mir_id *source,
                    unsigned from, mir_id *parts) {
  const struct shape *shape = shape_of(selector, LLVMTypeOf(cast));
  LLVMOpcode opcode = LLVMGetInstructionOpcode(cast);
  enum x64_opcode machine = X_FCONVERT_LANES;
  if (opcode == LLVMSIToFP)
    machine = shape->lane_size == 4 ? X_CVTDQ2PS : X_CVTDQ2PD;
  else if (opcode == LLVMFPToSI)
    machine = from == 4 ? X_CVTTPS2DQ : X_CVTTPD2DQ;
  for (size_t i = 0; i < shape->count; i++) {
    mir_id part = source[i * from / shape->lane_size];
    if (from < shape->lane_size && i % 2)
      part = emit_from(selector, X_PSHUFD, 4, from_value(part), 0xee);
    parts[i] = emit_from(selector, machine, from, from_value(part), 0);
    if (from > shape->lane_size && lane_count(LLVMTypeOf(cast)) > 2)
      parts[i] = emit_packed(selector, X_PUNPCKLQDQ, parts[i],
                             emit_from(selector, machine, from, from_value(source[2 * i + 1]), 0));
  }
}

static void select_cast(struct selector *selector, LLVMValueRef cast, mir_id *parts) {
  LLVMValueRef operand = LLVMGetOperand(cast, 0);
  const struct shape *from = shape_of(selector, LLVMTypeOf(operand)),
                     *to = shape_of(selector, LLVMTypeOf(cast));
  LLVMOpcode opcode = LLVMGetInstructionOpcode(cast);
  const mir_id *source = parts_of(selector, operand);
  if (opcode >= LLVMFPToUI && opcode <= LLVMFPExt) {
    work_on(selector, to->parts[0]);
    convert(selector, cast, source, from->lane_size, parts);
    return;
  }
  if (!from->parts[0].size) {
    source = emit_mask_for(selector, operand, to);
    work_on(selector, to->parts[0]);
    for (uint32_t i = 0; i < to->count; i++)
      parts[i] = opcode == LLVMSExt ? source[i]
                                    : emit_packed(selector, X_ANDPS, source[i],
                                                  splat_literal(selector, 1, to->lane_size));
    return;
  }
  if (to->parts[0].size == WIDE && from->lane_size < to->lane_size) {
    source = from->parts[0].size == WIDE ? emit_halves(selector, source, from->count) : source;
    emit_wide_extension(selector, source, from->lane_size, to, opcode == LLVMSExt, parts);
    return;
  }
  source = emit_lane_resize(selector, source, lane_count(LLVMTypeOf(cast)), from->lane_size,
                            to->lane_size, opcode == LLVMSExt, false);
  for (uint32_t i = 0; i < to->count; i++)
    parts[i] = source[i];
}

mir_id emit_blend(struct selector *selector, mir_id mask, mir_id if_true, mir_id if_false) {
  int64_t zero;
  if (is_number(selector, if_true, &zero))
    return emit_packed(selector, X_ANDNPS, mask, if_false);
  mir_id chosen = emit_packed(selector, X_ANDPS, if_true, mask);
  if (is_number(selector, if_false, &zero))
    return chosen;
  return emit_packed(selector, X_ORPS, chosen, emit_packed(selector, X_ANDNPS, mask, if_false));
}

const mir_id *emit_mask_for(struct selector *selector, LLVMValueRef condition,
                            const struct shape *shape) {
  const mir_id *mask = parts_of(selector, condition);
  unsigned mask_size = packed_lane_size(LLVMTypeOf(condition));
  const mir_id *compared = table_get(&selector->compared, condition);
  if (compared && packed_lane_size(LLVMTypeOf(LLVMGetOperand(condition, 0))) == shape->lane_size &&
      shape->parts[0].size)
    return compared;
  if (shape->parts[0].size != WIDE)
    return emit_lane_resize(selector, mask, lane_count(LLVMTypeOf(condition)), mask_size,
                            shape->lane_size, true, true);
  mir_id *wide = NEW(selector->arena, mir_id, shape->count);
  emit_wide_mask(selector, mask, mask_size, shape, wide);
  return wide;
}

static void select_blend(struct selector *selector, LLVMValueRef select, mir_id *parts) {
  const struct shape *shape = shape_of(selector, LLVMTypeOf(select));
  const mir_id *mask = emit_mask_for(selector, LLVMGetOperand(select, 0), shape);
  const mir_id *if_true = parts_of(selector, LLVMGetOperand(select, 1));
  const mir_id *if_false = parts_of(selector, LLVMGetOperand(select, 2));
  work_on(selector, shape->parts[0]);
  for (uint32_t i = 0; i < shape->count; i++)
    parts[i] = emit_blend(selector, mask[i], if_true[i], if_false[i]);
}

void select_packed(struct selector *selector, LLVMValueRef instruction, mir_id *parts) {
  if ((LLVMIsACastInst(instruction) && !makes_mask(instruction)) ||
      LLVMIsASelectInst(instruction)) {
    (LLVMIsACastInst(instruction) ? select_cast : select_blend)(selector, instruction, parts);
    selector->vector_size = 16;
    return;
  }
  LLVMValueRef first = LLVMGetOperand(instruction, 0),
               second = LLVMGetOperand(instruction, LLVMGetNumOperands(instruction) > 1);
  const struct shape *operands = shape_of(selector, LLVMTypeOf(first)),
                     *result = shape_of(selector, LLVMTypeOf(instruction));
  const mir_id *left = parts_of(selector, first);
  const mir_id *right = LLVMTypeOf(second) == LLVMTypeOf(first) ? parts_of(selector, second) : left;
  mir_id *computed = NEW(selector->arena, mir_id, operands->count);
  work_on(selector, operands->parts[0]);
  for (uint32_t i = 0; i < operands->count; i++)
    computed[i] = select_part(selector, instruction, operands->lane_size, left[i], right[i]);
  selector->vector_size = 16;
  if (makes_mask(instruction))
    table_set(&selector->compared, instruction, computed);
  bool becomes_mask = operands->parts[0].size == WIDE && !result->parts[0].size;
  const mir_id *resized = emit_lane_resize(
      selector, becomes_mask ? emit_halves(selector, computed, operands->count) : computed,
      lane_count(LLVMTypeOf(first)), operands->lane_size, result->lane_size, true, true);
  for (uint32_t i = 0; i < result->count; i++)
    parts[i] = resized[i];
}
