#include "src/ir/types.h"

uint64_t member_count(LLVMTypeRef aggregate) {
  return LLVMGetTypeKind(aggregate) == LLVMStructTypeKind ? LLVMCountStructElementTypes(aggregate)
                                                          : LLVMGetArrayLength2(aggregate);
}

LLVMTypeRef member_type(LLVMTypeRef aggregate, uint64_t index) {
  return LLVMGetTypeKind(aggregate) == LLVMStructTypeKind
             ? LLVMStructGetTypeAtIndex(aggregate, (unsigned)index)
             : LLVMGetElementType(aggregate);
}

uint64_t member_offset(const struct module *module, LLVMTypeRef aggregate, uint64_t index) {
  return LLVMGetTypeKind(aggregate) == LLVMStructTypeKind
             ? LLVMOffsetOfElement(module->layout, aggregate, (unsigned)index)
             : index * size_of(module, LLVMGetElementType(aggregate));
}

/* The functions below recurse on the nesting of a type, as LLVM's own reader has done before. */

bool holds_references(struct module *module, LLVMTypeRef type) {
  if (!is_aggregate(type))
    return is_traced(type);
  uint32_t known = table_get_index(&module->aggregates_with_references, type);
  if (known != NONE)
    return known;
  uint64_t distinct = LLVMGetTypeKind(type) == LLVMStructTypeKind ? member_count(type) : 1;
  bool holds = false;
  for (uint64_t i = 0; i < distinct && !holds; i++)
    holds = holds_references(module, member_type(type, i));
  table_set_index(&module->aggregates_with_references, type, holds);
  return holds;
}

static void add_leaves(struct module *module, leaf_array *leaves, struct leaf at, uint64_t start,
                       uint64_t end) {
  uint64_t size = size_of(module, at.type);
  if (!size || at.offset + size <= start)
    return;
  if (!is_aggregate(at.type)) {
    PUSH(&module->scratch, *leaves, at);
    return;
  }
  uint64_t index = 0;
  if (start > at.offset && LLVMGetTypeKind(at.type) == LLVMArrayTypeKind)
    index = (start - at.offset) / size_of(module, LLVMGetElementType(at.type));
  else if (start > at.offset)
    index = LLVMElementAtOffset(module->layout, at.type, start - at.offset);
  for (uint64_t count = member_count(at.type); index < count; index++) {
    uint64_t offset = at.offset + member_offset(module, at.type, index);
    if (offset >= end)
      break;
    add_leaves(module, leaves, (struct leaf){member_type(at.type, index), offset}, start, end);
  }
}

leaf_array leaves_between(struct module *module, LLVMTypeRef type, uint64_t start, uint64_t end) {
  leaf_array leaves = {0};
  add_leaves(module, &leaves, (struct leaf){type, 0}, start, end);
  return leaves;
}

uint64_t indexed_offset(const struct module *module, LLVMValueRef instruction) {
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
  const unsigned *indices = LLVMGetIndices(instruction);
  uint64_t offset = 0;
  for (unsigned i = 0; i < LLVMGetNumIndices(instruction); i++) {
    offset += member_offset(module, type, indices[i]);
    type = member_type(type, indices[i]);
  }
  return offset;
}

static void add_run(struct module *module, run_array *runs, struct run run) {
  struct run *last = runs->count ? &LAST(*runs) : NULL;
  if (last && last->compressed == run.compressed && last->stride == run.stride &&
      last->offset + last->count * last->stride == run.offset)
    last->count += run.count;
  else if (run.count)
    PUSH(&module->scratch, *runs, run);
}

static run_array runs_of_one(struct module *module, LLVMTypeRef type) {
  run_array runs = {0};
  if (LLVMGetTypeKind(type) == LLVMArrayTypeKind)
    return runs_of(module, LLVMGetElementType(type), member_count(type));
  if (!is_aggregate(type)) {
    add_run(
        module, &runs,
        (struct run){0, lane_count(type), size_of(module, lane_type(type)), is_compressed(type)});
    return runs;
  }
  for (uint64_t i = 0; i < member_count(type); i++) {
    run_array inner = runs_of(module, member_type(type, i), 1);
    EACH (run, inner) {
      run->offset += member_offset(module, type, i);
      add_run(module, &runs, *run);
    }
  }
  return runs;
}

run_array runs_of(struct module *module, LLVMTypeRef type, uint64_t count) {
  run_array runs = {0};
  if (!holds_references(module, type))
    return runs;
  uint64_t size = size_of(module, type);
  run_array inner = runs_of_one(module, type);
  /* A repeated run is a grid, which is cut along its longer side. */
  EACH (run, inner) {
    if (run->count * run->stride == size)
      add_run(module, &runs,
              (struct run){run->offset, run->count * count, run->stride, run->compressed});
    else if (run->count >= count)
      for (uint64_t i = 0; i < count; i++)
        add_run(module, &runs,
                (struct run){run->offset + i * size, run->count, run->stride, run->compressed});
    else
      for (uint64_t i = 0; i < run->count; i++)
        add_run(module, &runs,
                (struct run){run->offset + i * run->stride, count, size, run->compressed});
  }
  return runs;
}
