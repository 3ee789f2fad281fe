/* The objects that must stay where they are in the current collection. */
#ifndef SP_RUNTIME_HEAP_PINS_H
#define SP_RUNTIME_HEAP_PINS_H

#include "runtime/roots/walk.h"

/* Gives each such object a pinned header and lists it once, in address order. A young collection
 * moves no old object, so it lists none. */
void sp_pin_roots(sp_words *pinned, const struct sp_roots *roots, bool whole);

void sp_unpin(const sp_words *pinned);

#endif
