/* Divides types into the parts that registers hold. */
#include "src/x64/selector.h"

/* A value with more parts than this belongs in memory. */
enum { MOST_PARTS = 1 << 16 };

typedef ARRAY(struct part) part_array;

unsigned packed_lane_size(LLVMTypeRef type) {
  unsigned lanes = lane_count(type);
  if (lanes < 2 || !is_power_of_two(lanes))
    return 0;
  LLVMTypeRef lane = LLVMGetElementType(type);
  switch (LLVMGetTypeKind(lane)) {
  case LLVMFloatTypeKind:
    return 4;
  case LLVMDoubleTypeKind:
    return 8;
  case LLVMPointerTypeKind:
    return space_of(lane) == 0 ? 8 : 0;
  case LLVMIntegerTypeKind: {
    unsigned bits = LLVMGetIntTypeWidth(lane);
    if (bits == 1)
      return MAX(16 / lanes, 1);
    return is_power_of_two(bits) && bits >= 8 && bits <= 64 ? bits / 8 : 0;
  }
  default:
    return 0;
  }
}

static void add_pieces(struct selector *selector, part_array *parts, struct part first,
                       unsigned size, unsigned step) {
  if (parts->count + size / step > MOST_PARTS)
    unsupported(selector, "a value this large, other than through memory");
  for (unsigned done = 0; done < size; done += step)
    PUSH(selector->arena, *parts,
         {first.bank, first.kind, (uint8_t)MIN(step, size - done), first.offset + done});
}

static void add_scalar(struct selector *selector, part_array *parts, LLVMTypeRef type,
                       uint32_t offset) {
  struct part part = {.offset = offset};
  switch (LLVMGetTypeKind(type)) {
  case LLVMHalfTypeKind:
  case LLVMBFloatTypeKind:
  case LLVMFloatTypeKind:
  case LLVMDoubleTypeKind:
  case LLVMFP128TypeKind:
    part.bank = MIR_VECTOR;
    break;
  case LLVMPointerTypeKind:
    if (space_of(type) >= 256 && space_of(type) <= 258)
      unsupported(selector, "segment address spaces");
    if (selector->is_managed && is_traced(type))
      part.kind = is_reference(type) ? MIR_REFERENCE : MIR_COMPRESSED;
    break;
  case LLVMIntegerTypeKind:
  case LLVMX86_FP80TypeKind:
    break;
  default:
    unsupported(selector,
                arena_format(selector->arena, "the type %s",
                             adopt_message(selector->module, LLVMPrintTypeToString(type))));
  }
  add_pieces(selector, parts, part, (unsigned)LLVMStoreSizeOfType(selector->module->layout, type),
             part.bank ? 16 : 8);
}

static void add_leaf(struct selector *selector, part_array *parts, struct leaf leaf) {
  uint32_t first = parts->count;
  unsigned lane_size = packed_lane_size(leaf.type), lanes = lane_count(leaf.type);
  unsigned lane_bits = is_vector(leaf.type) ? bits_of(selector->module, lane_type(leaf.type)) : 0;
  bool is_wide = selector->features & HAS_AVX2 && !selector->sees_halves && lane_bits > 1 &&
                 lanes * lane_size >= WIDE;
  selector->function->uses_wide_registers |= is_wide;
  if (lane_size)
    add_pieces(selector, parts, (struct part){.bank = MIR_VECTOR, .offset = (uint32_t)leaf.offset},
               lanes * lane_size, is_wide ? WIDE : 16);
  for (unsigned lane = 0; !lane_size && lane < lanes; lane++)
    add_scalar(selector, parts, lane_type(leaf.type), (uint32_t)leaf.offset + lane * lane_bits / 8);
  for (uint32_t i = first; lane_bits % 8 && i < parts->count; i++)
    parts->at[i].size = 0;
}

static uint32_t *find_field_starts(struct selector *selector, LLVMTypeRef type) {
  uint32_t *starts = NEW(selector->arena, uint32_t, member_count(type) + 1);
  for (uint64_t i = 1; i < member_count(type); i++)
    starts[i] = starts[i - 1] + shape_of(selector, member_type(type, i - 1))->count;
  return starts;
}

static const struct shape *new_shape(struct selector *selector, LLVMTypeRef type) {
  part_array parts = {0};
  if (is_aggregate(type)) {
    if (size_of(selector->module, type) > MOST_PARTS)
      unsupported(selector, "a value this large, other than through memory");
    leaf_array leaves = leaves_of(selector->module, type);
    EACH (leaf, leaves)
      add_leaf(selector, &parts, *leaf);
  } else if (type != selector->module->nothing && LLVMGetTypeKind(type) != LLVMTokenTypeKind) {
    add_leaf(selector, &parts, (struct leaf){type, 0});
  }
  struct shape *shape = NEW(selector->arena, struct shape, 1);
  *shape = (struct shape){type, parts.count, parts.at, (uint8_t)packed_lane_size(type)};
  if (LLVMGetTypeKind(type) == LLVMStructTypeKind)
    shape->field_starts = find_field_starts(selector, type);
  EACH (part, parts)
    shape->is_traced |= part->kind != MIR_PLAIN;
  table_set(&selector->shapes[selector->sees_halves], type, shape);
  return shape;
}

const struct shape *find_shape(struct selector *selector, LLVMTypeRef type) {
  const struct shape *shape = table_get(&selector->shapes[selector->sees_halves], type);
  shape = shape ? shape : new_shape(selector, type);
  if (!selector->sees_halves)
    selector->recent_shapes[recent_index(type)] = shape;
  return shape;
}
