/* Base pointers: for each derived pointer, a value that points to the start of the same object. */
#ifndef STILLPOINT_PASSES_BASES_H
#define STILLPOINT_PASSES_BASES_H

#include "src/ir/flow.h"

struct bases {
  struct table of_derived; /* has every value of reference type that is not its own base */
  struct table unmoving;   /* values that only ever hold constants and tagged integers */
  value_array added;       /* the new instructions, whether or not anything will need them */
};

/* Requires: `prepare_function`. Where a merge of derived pointers has no base in the function, this
 * adds the same merge of their bases; no other instruction changes. A vector's base is a vector of
 * the same shape. A base dominates what is derived from it. */
struct bases find_bases(struct module *module, const struct flow *flow);

static inline LLVMValueRef base_of(const struct bases *bases, LLVMValueRef value) {
  LLVMValueRef base = table_get(&bases->of_derived, value);
  return base ? base : value;
}

/* Whether a collection can change this value of reference type. */
static inline bool can_move(const struct bases *bases, LLVMValueRef value) {
  LLVMValueRef base = base_of(bases, value);
  return !LLVMIsConstant(base) && !table_get(&bases->unmoving, base);
}

/* Erases the new instructions that nothing needs but one another. */
void erase_unused_bases(struct module *module, const struct bases *bases);

/* Reports derived pointers that leave the function in a form that the collector cannot follow, and
 * notes in the unit's flags those that it can. */
void check_escapes(struct module *module, const struct flow *flow, const struct bases *bases);

/* The same check before the optimizer runs. It reports nothing, but if a whole module passes, it
 * is not refused for what the optimizer makes of it. */
void note_doubtful_escapes(struct module *module, LLVMValueRef function);

#endif
