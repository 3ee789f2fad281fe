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

/* Each of these builds something simpler before the instruction, and returns what replaces it; or
 * null if the instruction is not of its kind. The result may need lowering in turn. */
LLVMValueRef lower_integer(struct module *module, LLVMValueRef instruction);
LLVMValueRef lower_float(struct module *module, LLVMValueRef instruction);
LLVMValueRef lower_vector(struct module *module, LLVMValueRef instruction);
LLVMValueRef lower_memory(struct module *module, LLVMValueRef instruction);

/* The integer type, or vector of them, with the bits of the given one. */
static inline LLVMTypeRef bits_type(struct module *module, LLVMTypeRef type) {
  return shaped_like(LLVMIntTypeInContext(module->context, bits_of(module, lane_type(type))), type);
}

/* The constant with only the highest bit of each lane set. */
LLVMValueRef sign_bit(struct module *module, LLVMTypeRef integer);

#endif
