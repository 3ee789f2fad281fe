#include "src/x64/abi.h"

const uint8_t general_arguments[GENERAL_ARGUMENTS] = {RDI, RSI, RDX, RCX, R8, R9};

void check_convention(struct selector *selector, unsigned convention, bool is_definition) {
  if (convention != LLVMCCallConv && convention != LLVMFastCallConv &&
      convention != LLVMX8664SysVCallConv && convention != TAIL_CONVENTION &&
      (!preserves_more(convention) || (is_definition && convention == LLVMPreserveAllCallConv)))
    unsupported(selector, arena_format(selector->arena, "calling convention %u", convention));
}

uint32_t popped_size(struct selector *selector, unsigned convention,
                     const struct placement *placement) {
  if (convention != TAIL_CONVENTION || placement->is_variadic)
    return 0;
  if (placement->stack_size > INT16_MAX)
    unsupported(selector, "tailcc with more than 32 KB of arguments");
  return (uint32_t)align_up(placement->stack_size + 8, 16) - 8;
}

enum passing passing_of(struct selector *selector, LLVMValueRef holder, unsigned argument,
                        LLVMTypeRef type) {
  static const char *const foreign[] = {"inalloca", "preallocated", "swiftself", "swifterror",
                                        "swiftasync"};
  if (LLVMGetTypeKind(type) != LLVMPointerTypeKind || !has_attributes(holder, argument + 1))
    return AS_ITS_TYPE;
  for (size_t i = 0; i < COUNT_OF(foreign); i++)
    if (find_attribute(holder, argument + 1, foreign[i]))
      unsupported(selector, arena_format(selector->arena, "the attribute %s", foreign[i]));
  if (byval_type(holder, argument))
    return IN_MEMORY;
  return find_attribute(holder, argument + 1, "nest") ? AS_STATIC_CHAIN : AS_ITS_TYPE;
}

void place_as(struct selector *selector, struct placement *placement, LLVMTypeRef type,
              enum passing passing) {
  if (passing == AS_STATIC_CHAIN)
    PUSH(selector->arena, placement->pieces,
         {.part = shape_of(selector, type)->parts[0], .place = R10});
  else
    place_argument(selector, placement, type);
}

const mir_id *passed_parts(struct selector *selector, LLVMValueRef holder, LLVMAttributeIndex index,
                           LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  unsigned bits = is_integer(type) ? LLVMGetIntTypeWidth(type) : 64;
  bool is_narrow = bits < 64 && bits != 32,
       is_signed = is_narrow && find_attribute(holder, index, "signext");
  if (!is_signed && !(is_narrow && find_attribute(holder, index, "zeroext")))
    return parts_of(selector, value);
  return extended_part(selector, value, operation_size(bits), is_signed);
}

/* For a vector that is kept in lanes but travels packed, the size of a lane; else 0. */
static unsigned travelling_lane_size(struct selector *selector, LLVMTypeRef type) {
  if (!is_vector(type))
    return 0;
  unsigned lanes = lane_count(type), bits = bits_of(selector->module, lane_type(type));
  unsigned register_bits = selector->features & HAS_AVX2 ? 8 * WIDE : 128;
  bool has_wider_registers =
      selector->features & (selector->features & HAS_AVX2 ? MAY_HAVE_AVX512 : HAS_AVX);
  if ((lanes > 1 && !packed_lane_size(type) && (bits < 8 || bits > 64 || !is_power_of_two(bits))) ||
      (bits == 1 && lanes > 16) || (lanes * bits > register_bits && has_wider_registers))
    unsupported(selector, "this vector type as an argument or a result");
  return !packed_lane_size(type) && travels_whole(selector->module, type, register_bits) ? bits / 8
                                                                                         : 0;
}

static bool travels_wide(struct selector *selector, LLVMTypeRef vector) {
  return selector->features & HAS_AVX2 && bits_of(selector->module, vector) > 128;
}

/* The leaves of a type. `single` holds the only one of a type that is no aggregate. */
static leaf_array leaves_for(struct selector *selector, LLVMTypeRef type, struct leaf *single) {
  *single = (struct leaf){type, 0};
  return is_aggregate(type) ? leaves_of(selector->module, type)
                            : (leaf_array){single, type != selector->module->nothing, 1};
}

static void add_pieces(struct selector *selector, struct placement *placement, LLVMTypeRef type) {
  const struct shape *shape = shape_of(selector, type);
  unsigned lane_size = travelling_lane_size(selector, type);
  bool is_whole = lane_size || shape->lane_size;
  uint8_t size = is_whole && travels_wide(selector, type) ? WIDE : 16;
  uint32_t count = lane_size ? (lane_count(type) * lane_size + size - 1) / size : shape->count;
  selector->function->uses_wide_registers |= size == WIDE;
  type = is_whole ? type : lane_type(type);
  for (uint32_t i = 0; i < count; i++) {
    struct part part = is_whole ? (struct part){.bank = MIR_VECTOR, .size = size} : shape->parts[i];
    if (part.size < 8)
      part.size = part.bank == MIR_GENERAL && part.size > 4 ? 8 : 4;
    PUSH(selector->arena, placement->pieces, {.part = part, .place = ON_STACK, .type = type});
  }
}

static uint32_t take_stack(struct placement *placement, uint64_t size, uint64_t alignment) {
  uint32_t offset = (uint32_t)align_up(placement->stack_size, MAX(alignment, 8));
  placement->stack_size = offset + (uint32_t)align_up(size, 8);
  placement->stack_alignment = MAX(placement->stack_alignment, (uint32_t)alignment);
  return offset;
}

void place_argument(struct selector *selector, struct placement *placement, LLVMTypeRef type) {
  struct leaf single;
  leaf_array leaves = leaves_for(selector, type, &single);
  EACH (leaf, leaves) {
    uint32_t first = placement->pieces.count;
    add_pieces(selector, placement, leaf->type);
    /* These two are never divided between registers and the stack; an i128 in an aggregate is. */
    bool is_pair_in_memory = LLVMGetTypeKind(leaf->type) == LLVMX86_FP80TypeKind ||
                             (is_integer(type) && LLVMGetIntTypeWidth(type) == 128 &&
                              placement->general + 2 > GENERAL_ARGUMENTS);
    for (uint32_t i = first; i < placement->pieces.count; i++) {
      struct piece *piece = &placement->pieces.at[i];
      if (piece->part.bank == MIR_VECTOR && placement->vector < VECTOR_ARGUMENTS &&
          (piece->part.size < WIDE || !placement->is_variadic))
        piece->place = (uint8_t)(XMM0 + placement->vector++);
      else if (piece->part.bank == MIR_GENERAL && placement->general < GENERAL_ARGUMENTS &&
               !is_pair_in_memory)
        piece->place = general_arguments[placement->general++];
      else
        piece->part.offset = take_stack(placement, piece->part.size,
                                        is_pair_in_memory && i == first ? 16 : piece->part.size);
    }
  }
}

uint32_t place_memory(struct selector *selector, struct placement *placement, LLVMValueRef holder,
                      unsigned argument) {
  LLVMTypeRef type = byval_type(holder, argument);
  uint64_t alignment = byval_alignment(selector->module, holder, argument);
  if (alignment > 1 << 12 || size_of(selector->module, type) > 1 << 24)
    unsupported(selector,
                "a byval argument that is larger than 16 MB, or aligned to more than 4 KB");
  return take_stack(placement, size_of(selector->module, type), alignment);
}

bool place_result(struct selector *selector, struct placement *placement, LLVMTypeRef type,
                  unsigned convention) {
  static const uint8_t general_results[] = {RAX, RDX, RCX};
  struct result_registers registers = {convention};
  struct leaf single;
  leaf_array leaves = leaves_for(selector, type, &single);
  EACH (leaf, leaves)
    add_pieces(selector, placement, leaf->type);
  for (uint32_t i = 0; i < placement->pieces.count; i++) {
    struct piece *piece = &placement->pieces.at[i];
    enum result_bank bank = take_result_register(&registers, piece->type);
    if (!are_enough(&registers))
      return false;
    unsigned index = registers.taken[bank] - 1;
    if (bank != RESULT_X87) {
      piece->place = bank == RESULT_GENERAL ? general_results[index] : (uint8_t)(XMM0 + index);
      continue;
    }
    i += shape_of(selector, piece->type)->count - 1;
    piece->place = placement->pieces.at[i].place = ON_X87;
    placement->uses_x87 = true;
  }
  return true;
}

static struct piece *pack_lanes(struct selector *selector, LLVMTypeRef vector, unsigned lane_size,
                                const mir_id *lanes, struct piece *pieces) {
  uint32_t count = (lane_count(vector) * lane_size + 15) / 16;
  mir_id *packed = NEW(selector->arena, mir_id, count);
  for (uint32_t i = 0; i < count; i++)
    packed[i] = zero_vector(selector);
  for (unsigned lane = 0; lane < lane_count(vector); lane++)
    emit_insert(selector, packed, lane_size, lane, lanes[lane]);
  if (travels_wide(selector, vector))
    join_halves(selector, packed, count /= 2, packed);
  for (uint32_t i = 0; i < count; i++)
    pieces++->value = packed[i];
  return pieces;
}

struct piece *parts_to_pieces(struct selector *selector, LLVMTypeRef type, const mir_id *parts,
                              struct piece *pieces) {
  struct leaf single;
  leaf_array leaves = leaves_for(selector, type, &single);
  EACH (leaf, leaves) {
    unsigned lane_size = travelling_lane_size(selector, leaf->type);
    uint32_t count = shape_of(selector, leaf->type)->count;
    if (lane_size)
      pieces = pack_lanes(selector, leaf->type, lane_size, parts, pieces);
    for (uint32_t i = 0; !lane_size && i < count; i++)
      pieces++->value = parts[i];
    parts += count;
  }
  return pieces;
}

static const struct piece *unpack_lanes(struct selector *selector, LLVMTypeRef vector,
                                        unsigned lane_size, const struct piece *pieces,
                                        mir_id *lanes) {
  const struct shape *shape = shape_of(selector, vector);
  unsigned size = travels_wide(selector, vector) ? WIDE : 16;
  const mir_id *halves = NULL;
  for (uint32_t i = 0; i < shape->count; i++) {
    if (i * lane_size % size == 0)
      halves = size == WIDE ? emit_halves(selector, &pieces++->value, 1) : &pieces++->value;
    lanes[i] =
        emit_extract(selector, halves, lane_size, i % (size / lane_size), shape->parts[i].bank);
  }
  return pieces;
}

const struct piece *pieces_to_parts(struct selector *selector, LLVMTypeRef type,
                                    const struct piece *pieces, mir_id *parts) {
  struct leaf single;
  leaf_array leaves = leaves_for(selector, type, &single);
  EACH (leaf, leaves) {
    const struct shape *shape = shape_of(selector, leaf->type);
    unsigned lane_size = travelling_lane_size(selector, leaf->type);
    if (lane_size)
      pieces = unpack_lanes(selector, leaf->type, lane_size, pieces, parts);
    for (uint32_t i = 0; !lane_size && i < shape->count; i++) {
      parts[i] = pieces++->value;
      /* A mask travels as its lanes' lowest bits. */
      if (shape->lane_size && !shape->parts[i].size)
        parts[i] = emit_mask_of_low_bits(selector, parts[i], shape->lane_size);
    }
    parts += shape->count;
  }
  return pieces;
}
