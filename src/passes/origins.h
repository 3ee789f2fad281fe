/* What each integer of a function has to do with the address of an object. */
#ifndef STILLPOINT_PASSES_ORIGINS_H
#define STILLPOINT_PASSES_ORIGINS_H

#include "src/passes/passes.h"

enum origin {
  UNRELATED,
  /* One reference's address, plus something that a move does not change; or, in 32 bits, a tagged
   * compressed reference as it is. A merge may also give a number that is no address. */
  ADDRESS,
  SCRAMBLED, /* depends on addresses in some other way */
};

struct origins {
  struct module *module;
  struct table of_integers; /* enum origin */
  struct table immediates;  /* references that are never anything but constants and integers */
  struct table parities;    /* with tagging: what a pointer or an ADDRESS may add to its base */
};

struct origins find_origins(struct module *module, const value_array *instructions);

static inline enum origin origin_of(const struct origins *origins, LLVMValueRef value) {
  return (enum origin)(uintptr_t)table_get(&origins->of_integers, value);
}

static inline bool is_pointer_cast(struct module *module, LLVMValueRef value) {
  return LLVMIsAIntToPtrInst(value) || known_callee(module, value) == KNOWN_GC_INTTOPTR;
}

#endif
