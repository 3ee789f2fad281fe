/* Steps over frames that have no stack map, with the system's unwinder. */
#ifndef SP_RUNTIME_ROOTS_FOREIGN_H
#define SP_RUNTIME_ROOTS_FOREIGN_H

#include "runtime/roots/target.h"

#include <stdbool.h>
#include <stddef.h>

/* Moves `context` from a foreign frame to the nearest managed caller, or returns false if there is
 * none. Adds the frames passed to `count`. A frame without an unwind table is fatal. */
bool sp_skip_foreign_frames(struct sp_context *context, size_t *count);

#endif
