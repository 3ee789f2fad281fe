/* The objects that must stay where they are.
 *
 * A young one becomes a *survivor* of the nursery, and keeps its pinned header until the next
 * whole-heap collection. Young collections take it for old, so a slot, frame or handle that leads
 * to it needs no further look. But the barrier does not record stores into it, so each of them
 * starts from all the survivors that have references. */
#ifndef SP_RUNTIME_HEAP_PINS_H
#define SP_RUNTIME_HEAP_PINS_H

#include "runtime/roots/walk.h"

/* Gives each such object a pinned header. Lists those that had none in `pinned`, in address order;
 * a young collection moves no old object, so it lists none. Returns the objects to trace from. */
const sp_words *sp_pin_roots(sp_words *pinned, const struct sp_roots *roots, bool whole);

/* Gives the old ones their headers back. */
void sp_unpin(const sp_words *pinned);

/* The size of the survivors that have references. */
size_t sp_pinned_bytes_to_scan(void);

#endif
