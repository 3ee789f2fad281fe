/* The values of constants: as bits, or as something that a linker can compute. */
#ifndef STILLPOINT_IR_CONSTANTS_H
#define STILLPOINT_IR_CONSTANTS_H

#include "src/ir/module.h"

/* target - origin + addend. Each of the first two is a global, a basic block or null. */
struct link_value {
  LLVMValueRef target, origin;
  int64_t addend;
};

/* Takes an integer or pointer of at most 64 bits. An undefined one is 0. */
bool evaluate_constant(struct module *module, LLVMValueRef constant, struct link_value *value);

/* Writes a number, or a vector of numbers, as it lies in memory. `to` is zeroed and has the type's
 * size. Fails if there is an address in it. */
bool store_bits(struct module *module, LLVMValueRef constant, uint8_t *to);

/* The value in every lane of a constant vector, or a scalar constant itself; else null. */
LLVMValueRef splat_constant(LLVMValueRef value);

/* Whether an instruction or a constant is a cast to or from a compressed reference. */
bool is_conversion(LLVMValueRef value);

#endif
