/* Decides which ephemerons keep their values. An ephemeron cannot be changed, so it is no older
 * than its key and value, and a young collection need not look for old ones. */
#ifndef SP_RUNTIME_HEAP_EPHEMERONS_H
#define SP_RUNTIME_HEAP_EPHEMERONS_H

#include "runtime/support/vector.h"

/* Once all else is traced: traces the values whose keys are reached, until there are no more, and
 * clears the other ephemerons. The objects in `due` count as dead keys even if the trace has since
 * reached them; this may reorder them. */
void sp_trace_ephemerons(sp_words *due);

/* The trace has come to a key with an SP_HEADER_AWAITED header. This puts its own header back, and
 * adds the ephemerons that waited for it to `ephemerons`. */
void sp_key_reached(uintptr_t key, sp_words *ephemerons);

#endif
