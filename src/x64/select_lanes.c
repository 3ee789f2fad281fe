/* Moving lanes: extractelement, insertelement and shufflevector. */
#include "src/x64/selector.h"

#include <string.h>

/* Where a byte, or a group of them, comes from. Part 0 means that it does not matter. */
struct origin {
  mir_id part;
  unsigned index;
};

static mir_id pair_of_words(struct selector *selector, mir_id low, mir_id high,
                            const unsigned indices[4]) {
  int64_t order = indices[0] | indices[1] << 2 | indices[2] << 4 | indices[3] << 6;
  if (low == high)
    return order == 0xe4 ? low : emit_from(selector, X_PSHUFD, 4, from_value(low), order);
  mir_id result = emit_packed(selector, X_SHUFPS, low, high);
  last_instruction(selector)->immediate = order;
  return result;
}

/* Where both halves mix the same two registers, one shufps gathers all four words. */
static mir_id mix_pairs(struct selector *selector, const struct origin words[4]) {
  mir_id first = words[0].part, second = words[1].part;
  bool is_crossed = words[2].part == second;
  if (!first || !second || first == second || words[2 + is_crossed].part != first ||
      words[3 - is_crossed].part != second)
    return 0;
  mir_id all = pair_of_words(selector, first, second,
                             (unsigned[]){words[0].index, words[2 + is_crossed].index,
                                          words[1].index, words[3 - is_crossed].index});
  return pair_of_words(selector, all, all,
                       (unsigned[]){0, 2, is_crossed ? 3 : 1, is_crossed ? 1 : 3});
}

/* Words of two registers that all keep their places. Without SSE4, only the first can differ. */
static mir_id blend_words(struct selector *selector, const struct origin words[4]) {
  mir_id first = words[0].part, other = 0;
  unsigned from_first = 0;
  for (unsigned i = 0; i < 4; i++) {
    if (!words[i].part)
      continue;
    if (words[i].index != i || (words[i].part != first && other && words[i].part != other))
      return 0;
    other = words[i].part == first ? other : words[i].part;
    from_first |= (unsigned)(words[i].part == first) << i;
  }
  if (!first || !other || (from_first != 1 && !(selector->features & HAS_SSE4)))
    return 0;
  mir_id result =
      emit_packed(selector, selector->features & HAS_SSE4 ? X_BLENDPS : X_MOVSS, other, first);
  last_instruction(selector)->immediate = from_first;
  return result;
}

/* shufps takes its low two words from one register and its high two from another. */
static mir_id shuffle_words(struct selector *selector, struct origin words[4]) {
  mir_id mixed = blend_words(selector, words);
  mixed = mixed ? mixed : mix_pairs(selector, words);
  if (mixed)
    return mixed;
  for (unsigned distance = 1; distance < 4; distance++)
    for (unsigned i = 0; i < 4; i++)
      if (!words[i].part && words[i ^ distance].part)
        words[i] = (struct origin){words[i ^ distance].part, i};
  if (!words[0].part)
    return zero_vector(selector);
  mir_id halves[2];
  unsigned indices[4];
  for (size_t half = 0; half < 2; half++) {
    const struct origin *pair = &words[2 * half];
    bool is_mixed = pair[0].part != pair[1].part;
    halves[half] = is_mixed ? pair_of_words(selector, pair[0].part, pair[1].part,
                                            (unsigned[]){pair[0].index, pair[0].index,
                                                         pair[1].index, pair[1].index})
                            : pair[0].part;
    indices[2 * half] = is_mixed ? 0 : pair[0].index;
    indices[2 * half + 1] = is_mixed ? 2 : pair[1].index;
  }
  return pair_of_words(selector, halves[0], halves[1], indices);
}

mir_id emit_extract(struct selector *selector, const mir_id *parts, unsigned lane_size,
                    unsigned lane, unsigned bank) {
  mir_id part = parts[lane * lane_size / 16];
  unsigned offset = lane * lane_size % 16;
  if (lane_size < 4) {
    mir_id pair = emit_from(selector, X_PEXTRW, 4, from_value(part), offset / 2);
    return emit_to_bank(selector, offset % 2 ? emit_unary(selector, X_SHR_I, 4, pair, 8) : pair,
                        bank, 4);
  }
  if (offset)
    part =
        emit_from(selector, X_PSHUFD, 4, from_value(part), offset / 4 | (offset / 4 + 1) % 4 << 2);
  return emit_to_bank(selector, part, bank, lane_size);
}

void emit_insert(struct selector *selector, mir_id *parts, unsigned lane_size, unsigned lane,
                 mir_id scalar) {
  mir_id *part = &parts[lane * lane_size / 16];
  unsigned offset = lane * lane_size % 16;
  scalar = emit_to_bank(selector, scalar, lane_size < 4 ? MIR_GENERAL : MIR_VECTOR, lane_size);
  if (lane_size >= 4) {
    struct origin words[4];
    for (unsigned i = 0; i < 4; i++)
      words[i] = i * 4 - offset < lane_size ? (struct origin){scalar, i - offset / 4}
                                            : (struct origin){*part, i};
    *part = shuffle_words(selector, words);
    return;
  }
  if (lane_size == 1) {
    mir_id pair = emit_from(selector, X_PEXTRW, 4, from_value(*part), offset / 2);
    mir_id kept = emit_unary(selector, X_AND_I, 4, pair, offset % 2 ? 0xff : 0xff00);
    scalar = offset % 2 ? emit_unary(selector, X_SHL_I, 4, scalar, 8)
                        : emit_extension(selector, from_value(scalar), 8, 4, false);
    scalar = emit_arithmetic(selector, X_OR, 4, kept, from_value(scalar));
  }
  *part = emit_packed(selector, X_PINSRW, *part, scalar);
  last_instruction(selector)->immediate = offset / 2;
}

/* Whether each byte that matters is the one that `expected` names. Those from
 * 16 on are in a second register. The registers are found on the way. */
static bool matches(const struct origin bytes[16], const uint8_t expected[16], mir_id parts[2]) {
  parts[0] = parts[1] = 0;
  for (unsigned i = 0; i < 16; i++) {
    mir_id *part = &parts[expected[i] / 16 % 2];
    if (bytes[i].part && (expected[i] >= 32 || bytes[i].index != expected[i] % 16 ||
                          (*part && *part != bytes[i].part)))
      return false;
    *part = bytes[i].part ? bytes[i].part : *part;
  }
  parts[0] = parts[0] ? parts[0] : parts[1];
  parts[1] = parts[1] ? parts[1] : parts[0];
  return parts[0];
}

static mir_id try_words(struct selector *selector, const struct origin bytes[16]) {
  struct origin words[4] = {{0}};
  for (unsigned i = 0; i < 16; i++) {
    struct origin word = {bytes[i].part, bytes[i].index / 4};
    if (!word.part)
      continue;
    if (bytes[i].index % 4 != i % 4 ||
        (words[i / 4].part && (words[i / 4].part != word.part || words[i / 4].index != word.index)))
      return 0;
    words[i / 4] = word;
  }
  return shuffle_words(selector, words);
}

static mir_id try_interleaving(struct selector *selector, const struct origin bytes[16],
                               unsigned lane_size) {
  uint8_t expected[16];
  mir_id parts[2];
  for (unsigned high = 0; high < 2; high++) {
    for (unsigned i = 0; i < 16; i++)
      expected[i] = (uint8_t)(i / lane_size % 2 * 16 + high * 8 + i / (2 * lane_size) * lane_size +
                              i % lane_size);
    if (matches(bytes, expected, parts))
      return emit_packed(selector, (high ? X_PUNPCKHBW : X_PUNPCKLBW) + __builtin_ctz(lane_size),
                         parts[0], parts[1]);
  }
  return 0;
}

/* A run of consecutive bytes, or one lane everywhere. */
static mir_id try_from_first(struct selector *selector, const struct origin bytes[16],
                             unsigned lane_size) {
  uint8_t run[16], splat[16];
  mir_id parts[2];
  for (unsigned i = 0; i < 16; i++) {
    run[i] = (uint8_t)(bytes[0].index + i < 16 ? bytes[0].index + i : 32);
    splat[i] = (uint8_t)(bytes[0].index + i % lane_size);
  }
  bool is_run = matches(bytes, run, parts);
  if (!is_run && !matches(bytes, splat, parts))
    return 0;
  mir_id part =
      bytes[0].index ? emit_unary(selector, X_PSRLDQ, 4, parts[0], bytes[0].index) : parts[0];
  for (; !is_run && lane_size < 4; lane_size *= 2)
    part = emit_packed(selector, lane_size == 1 ? X_PUNPCKLBW : X_PUNPCKLWD, part, part);
  return is_run ? part : emit_from(selector, X_PSHUFD, 4, from_value(part), 0);
}

/* Takes the bytes of one source register at a time; pshufb clears those whose index is negative. */
static mir_id shuffle_bytes(struct selector *selector, struct origin bytes[16]) {
  mir_id result = 0;
  for (unsigned first = 0; first < 16; first++) {
    mir_id part = bytes[first].part;
    uint8_t indices[16];
    for (unsigned i = 0; part && i < 16; i++) {
      indices[i] = bytes[i].part == part ? (uint8_t)bytes[i].index : 0x80;
      bytes[i].part = bytes[i].part == part ? 0 : bytes[i].part;
    }
    if (part) {
      part = emit_packed(selector, X_PSHUFB, part, literal(selector, indices, sizeof indices));
      result = result ? emit_packed(selector, X_ORPS, result, part) : part;
    }
  }
  return result;
}

static mir_id shuffle_part(struct selector *selector, struct origin bytes[16], unsigned lane_size) {
  mir_id result = lane_size == 4 ? try_interleaving(selector, bytes, lane_size) : 0;
  result = result ? result : try_words(selector, bytes);
  result = result ? result : try_interleaving(selector, bytes, lane_size);
  result = result ? result : try_from_first(selector, bytes, lane_size);
  if (result || selector->features & HAS_SSE4)
    return result ? result : shuffle_bytes(selector, bytes);
  result = zero_vector(selector);
  for (unsigned i = 0; i < 16; i += lane_size)
    if (bytes[i].part)
      emit_insert(selector, &result, lane_size, i / lane_size,
                  emit_extract(selector, &bytes[i].part, lane_size, bytes[i].index / lane_size,
                               MIR_GENERAL));
  return result;
}

static void select_packed_shuffle(struct selector *selector, LLVMValueRef shuffle, mir_id *parts) {
  const struct shape *shape = shape_of(selector, LLVMTypeOf(shuffle));
  unsigned lane_size = shape->lane_size, width = lane_count(LLVMTypeOf(LLVMGetOperand(shuffle, 0)));
  const mir_id *sources[2];
  for (unsigned i = 0; i < 2; i++)
    sources[i] = parts_of(selector, LLVMGetOperand(shuffle, i));
  for (unsigned part = 0; part < shape->count; part++) {
    struct origin bytes[16] = {{0}};
    for (unsigned i = 0; i < 16 && (part * 16 + i) / lane_size < LLVMGetNumMaskElements(shuffle);
         i++) {
      int lane = LLVMGetMaskValue(shuffle, (part * 16 + i) / lane_size);
      unsigned offset = (unsigned)lane % width * lane_size + i % lane_size;
      if (lane >= 0 &&
          (!shape->parts[0].size || !LLVMIsPoison(LLVMGetOperand(shuffle, (unsigned)lane / width))))
        bytes[i] = (struct origin){sources[(unsigned)lane / width][offset / 16], offset % 16};
    }
    parts[part] = shuffle_part(selector, bytes, lane_size);
  }
}

static unsigned chosen_lane(LLVMValueRef instruction, unsigned operand) {
  return (unsigned)(LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, operand)) %
                    lane_count(LLVMTypeOf(LLVMGetOperand(instruction, 0))));
}

void select_extraction(struct selector *selector, LLVMValueRef extraction, mir_id *parts) {
  LLVMValueRef vector = LLVMGetOperand(extraction, 0);
  const struct shape *scalar = shape_of(selector, LLVMTypeOf(extraction));
  unsigned lane_size = packed_lane_size(LLVMTypeOf(vector)), lane = chosen_lane(extraction, 1);
  if (!lane_size) {
    memcpy(parts, parts_of(selector, vector) + (size_t)lane * scalar->count,
           scalar->count * sizeof *parts);
    return;
  }
  mir_id half = half_at(selector, vector, lane * lane_size);
  parts[0] =
      emit_extract(selector, &half, lane_size, lane % (16 / lane_size), scalar->parts[0].bank);
}

/* Whether a vector that is being built in order has nothing yet in the lanes after this one. */
static bool is_undefined_after(LLVMValueRef vector, unsigned lane) {
  enum { LONGEST_LOOK = 64 };
  int64_t index;
  if (lane > LONGEST_LOOK)
    return false;
  for (; lane && LLVMIsAInsertElementInst(vector); lane--, vector = LLVMGetOperand(vector, 0))
    if (!is_small_constant(LLVMGetOperand(vector, 2), &index) || index != lane - 1)
      return false;
  return LLVMIsUndef(vector);
}

void select_insertion(struct selector *selector, LLVMValueRef insertion, mir_id *parts) {
  unsigned lane = chosen_lane(insertion, 2);
  const struct shape *shape = shape_of(selector, LLVMTypeOf(insertion));
  LLVMValueRef vector = LLVMGetOperand(insertion, 0), scalar = LLVMGetOperand(insertion, 1);
  uint32_t count = shape_of(selector, LLVMTypeOf(scalar))->count;
  if (!shape->lane_size) {
    memcpy(parts + (size_t)lane * count, parts_of(selector, scalar), count * sizeof *parts);
    return;
  }
  mir_id value =
      shape->parts[0].size ? value_of(selector, scalar) : extended(selector, scalar, 8, true);
  /* The lanes of a mask are all ones or all zeros even where they are undefined. */
  unsigned offset = lane * shape->lane_size % 16;
  bool is_last = shape->parts[0].size &&
                 (lane + 1 == lane_count(LLVMTypeOf(vector)) || is_undefined_after(vector, lane));
  mir_id *part = &parts[lane * shape->lane_size / 16];
  if (!is_last || (offset && (shape->lane_size < 4 || offset == 12))) {
    emit_insert(selector, parts, shape->lane_size, lane, value);
    return;
  }
  value = emit_to_bank(selector, value, MIR_VECTOR, shape->lane_size);
  *part = offset ? emit_packed(selector, offset == 4 ? X_PUNPCKLDQ : X_PUNPCKLQDQ, *part, value)
                 : value;
}

void select_shuffle(struct selector *selector, LLVMValueRef shuffle, mir_id *parts) {
  const struct shape *shape = shape_of(selector, LLVMTypeOf(shuffle));
  if (shape->lane_size) {
    select_packed_shuffle(selector, shuffle, parts);
    return;
  }
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(shuffle, 0));
  size_t width = lane_count(type), lanes = LLVMGetNumMaskElements(shuffle),
         count = shape->count / lanes;
  const mir_id *sources[2] = {0};
  for (size_t i = 0; i < lanes; i++) {
    int lane = LLVMGetMaskValue(shuffle, (unsigned)i);
    if (lane < 0) {
      select_constant(selector, LLVMConstNull(lane_type(type)), parts + i * count);
      continue;
    }
    bool which = (size_t)lane >= width;
    if (!sources[which])
      sources[which] = parts_of(selector, LLVMGetOperand(shuffle, which));
    memcpy(parts + i * count, sources[which] + (size_t)lane % width * count, count * sizeof *parts);
  }
}
