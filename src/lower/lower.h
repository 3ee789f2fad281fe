/* Rewrites what a native back end does not select into simpler IR, or into calls of the C library
 * and the compiler's support library. One rewriting serves every width, and often vectors too. */
#ifndef STILLPOINT_LOWER_LOWER_H
#define STILLPOINT_LOWER_LOWER_H

#include "src/ir/constants.h"
#include "src/ir/edit.h"
#include "src/ir/pointers.h"
#include "src/ir/types.h"

typedef bool native_test(struct module *module, LLVMValueRef instruction, unsigned features);

/* Ensures: `is_native` holds for every instruction, or the module is refused. Adds no safepoint. */
void lower_function(struct module *module, LLVMValueRef function, native_test *is_native,
                    unsigned features);

/* Requires: `prepare_function`. Ensures: a vector of references that is live at no safepoint, and
 * whose lanes are not taken out, is one of integers. */
void pack_references(struct module *module, LLVMValueRef function);

/* Whether this call of a library function is one that `lower_comparison` replaces. */
bool is_short_comparison(struct module *module, LLVMValueRef call);

/* Each of these builds something simpler before the instruction, and returns what replaces it; or
 * null if the instruction is not of its kind. The result may need lowering in turn. */
LLVMValueRef lower_integer(struct module *module, LLVMValueRef instruction);
LLVMValueRef lower_product(struct module *module, LLVMValueRef product);
LLVMValueRef lower_division(struct module *module, LLVMValueRef division);
LLVMValueRef lower_float(struct module *module, LLVMValueRef instruction);
LLVMValueRef lower_conversion(struct module *module, LLVMValueRef cast);
LLVMValueRef lower_atomic(struct module *module, LLVMValueRef access);
LLVMValueRef lower_vector(struct module *module, LLVMValueRef instruction);
LLVMValueRef lower_memory(struct module *module, LLVMValueRef instruction);
LLVMValueRef lower_comparison(struct module *module, LLVMValueRef call);

LLVMValueRef with_lane(struct module *module, LLVMValueRef vector, unsigned lane,
                       LLVMValueRef scalar);
/* What a getelementptr of vectors gives, as integers, when its pointer is this integer. */
LLVMValueRef build_addresses(struct module *module, LLVMValueRef gep, LLVMValueRef base);
/* Whether the value is a shuffle that repeats the first lane. */
bool is_splat(LLVMValueRef value);
LLVMValueRef half_of(struct module *module, LLVMValueRef vector, unsigned which);

/* The integer type, or vector of them, with the bits of the given one. */
static inline LLVMTypeRef bits_type(struct module *module, LLVMTypeRef type) {
  return shaped_like(LLVMIntTypeInContext(module->context, bits_of(module, lane_type(type))), type);
}

/* The constant with only the highest bit of each lane set. */
LLVMValueRef sign_bit(struct module *module, LLVMTypeRef integer);
LLVMValueRef real_like(struct module *module, LLVMTypeRef type, double value);
/* An integer, or each lane of a vector, cut or extended to so many bits. */
LLVMValueRef resized(struct module *module, LLVMValueRef value, unsigned bits, bool is_signed);
LLVMValueRef shifted_down(struct module *module, LLVMValueRef value, unsigned amount);
LLVMValueRef shifted_up(struct module *module, LLVMValueRef value, unsigned amount);
LLVMValueRef build_is_negative(struct module *module, LLVMValueRef value);
LLVMValueRef build_negated_if(struct module *module, LLVMValueRef condition, LLVMValueRef value);

/* A binary operator, or else an intrinsic on two values of one type. */
struct step {
  uint8_t opcode;
  enum known intrinsic;
};
LLVMValueRef build_step(struct module *module, struct step step, LLVMValueRef a, LLVMValueRef b);

/* An alloca in the entry block. Leaves the builder before `user`. */
LLVMValueRef build_temporary(struct module *module, LLVMValueRef user, LLVMTypeRef type);

/* Leaves the builder in a new, empty block that runs just before the instruction. Returns the block
 * that now starts with the instruction. */
LLVMBasicBlockRef open_loop_before(struct module *module, LLVMValueRef instruction);

/* How the libraries name a floating-point type; null for one that they lack. */
struct float_format {
  const char *mode;   /* in the support library */
  const char *suffix; /* in the C library; null if it has no such functions */
};
const struct float_format *float_format_of(LLVMTypeRef type);

#define NAME(...) arena_format(&module->scratch, __VA_ARGS__)

#endif
