/* Questions about types: which are references, and where in a type its references lie. */
#ifndef STILLPOINT_IR_TYPES_H
#define STILLPOINT_IR_TYPES_H

#include "src/ir/module.h"

enum {
  REFERENCE_SPACE = 1,
  COMPRESSED_SPACE = 2,
  COMPRESSED_SPACE_OF_C = 271, /* clang's only 4-byte unsigned pointers: __ptr32 __uptr */
};

static inline bool is_vector(LLVMTypeRef type) {
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

static inline bool is_aggregate(LLVMTypeRef type) {
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  return kind == LLVMStructTypeKind || kind == LLVMArrayTypeKind;
}

static inline bool is_integer(LLVMTypeRef type) {
  return LLVMGetTypeKind(type) == LLVMIntegerTypeKind;
}

/* A vector's element type, or the type itself. */
static inline LLVMTypeRef lane_type(LLVMTypeRef type) {
  return is_vector(type) ? LLVMGetElementType(type) : type;
}

static inline unsigned lane_count(LLVMTypeRef type) {
  return is_vector(type) ? LLVMGetVectorSize(type) : 1;
}

/* `lane`, or a vector of it if `shape` is a vector. */
static inline LLVMTypeRef shaped_like(LLVMTypeRef lane, LLVMTypeRef shape) {
  return is_vector(shape) ? LLVMVectorType(lane, LLVMGetVectorSize(shape)) : lane;
}

/* The address space of a pointer or a vector of them; NONE for any other type. */
static inline unsigned space_of(LLVMTypeRef type) {
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  if (kind == LLVMVectorTypeKind || kind == LLVMScalableVectorTypeKind)
    kind = LLVMGetTypeKind(type = LLVMGetElementType(type));
  return kind == LLVMPointerTypeKind ? LLVMGetPointerAddressSpace(type) : NONE;
}

static inline bool is_compressed_space(unsigned space) {
  return space == COMPRESSED_SPACE || space == COMPRESSED_SPACE_OF_C;
}

/* These three are also true of vectors. A "reference" may be a derived pointer. */
static inline bool is_reference(LLVMTypeRef type) {
  return space_of(type) == REFERENCE_SPACE;
}

static inline bool is_compressed(LLVMTypeRef type) {
  return is_compressed_space(space_of(type));
}

static inline bool is_traced(LLVMTypeRef type) {
  unsigned space = space_of(type);
  return space == REFERENCE_SPACE || is_compressed_space(space);
}

/* Whether the type is traced, or has a traced member at any depth. */
bool holds_references(struct module *module, LLVMTypeRef type);

static inline uint64_t size_of(const struct module *module, LLVMTypeRef type) {
  return LLVMABISizeOfType(module->layout, type);
}

static inline unsigned bits_of(const struct module *module, LLVMTypeRef type) {
  return (unsigned)LLVMSizeOfTypeInBits(module->layout, type);
}

/* The members of a struct or array, alike. */
uint64_t member_count(LLVMTypeRef aggregate);
LLVMTypeRef member_type(LLVMTypeRef aggregate, uint64_t index);
uint64_t member_offset(const struct module *module, LLVMTypeRef aggregate, uint64_t index);

/* A member, at any depth, that is not itself an aggregate. */
struct leaf {
  LLVMTypeRef type;
  uint64_t offset;
};
typedef ARRAY(struct leaf) leaf_array;

/* The leaves that overlap the bytes from `start` to `end`, in order of offset. */
leaf_array leaves_between(struct module *module, LLVMTypeRef type, uint64_t start, uint64_t end);

static inline leaf_array leaves_of(struct module *module, LLVMTypeRef type) {
  return leaves_between(module, type, 0, UINT64_MAX);
}

/* The member that an `extractvalue` or `insertvalue` names: its offset in the aggregate. */
uint64_t indexed_offset(const struct module *module, LLVMValueRef instruction);

/* References at offset + i * stride, for each i below count. */
struct run {
  uint64_t offset, count, stride;
  bool compressed;
};
typedef ARRAY(struct run) run_array;

/* Where `count` consecutive values of the type hold references. */
run_array runs_of(struct module *module, LLVMTypeRef type, uint64_t count);

#endif
