/* Finds the facts of a safepoint in the compact maps of the loaded units. */
#ifndef SP_RUNTIME_ROOTS_COMPACT_SOURCE_H
#define SP_RUNTIME_ROOTS_COMPACT_SOURCE_H

#include "runtime/roots/sites.h"

/* Replaces the index of functions with one for these units. */
void sp_compact_index(const struct sp_units *units);

/* Returns the start of the function that `pc` returns into, and puts the facts that hold there in
 * `facts`; or returns 0 if the function has no map. A map without that record is fatal. */
uintptr_t sp_compact_find(uintptr_t pc, sp_facts *facts);

#endif
