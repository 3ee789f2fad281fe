/* Finds the facts of a safepoint in LLVM's version 3 maps. They say nothing reliable of the frame,
 * so the facts lack SP_FACT_FRAME and SP_FACT_SAVES. */
#ifndef SP_RUNTIME_ROOTS_LLVM_SOURCE_H
#define SP_RUNTIME_ROOTS_LLVM_SOURCE_H

#include "runtime/roots/sites.h"

bool sp_llvm_has_compressed(struct sp_section section);

/* Replaces the index of records with one for these units. */
void sp_llvm_index(const struct sp_units *units);

/* As sp_compact_find, but returns 0 for any call that has no record. */
uintptr_t sp_llvm_find(uintptr_t pc, sp_facts *facts);

#endif
