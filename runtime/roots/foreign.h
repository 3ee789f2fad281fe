/* What the walk takes from the system's unwinder: steps over frames that have no stack map, and the
 * shape of frames whose map does not give it. */
#ifndef SP_RUNTIME_ROOTS_FOREIGN_H
#define SP_RUNTIME_ROOTS_FOREIGN_H

#include "runtime/roots/sites.h"

/* Moves `context` from a foreign frame to the nearest caller that is managed or a bridge, or
 * returns false if there is none. Adds the frames passed to `count`. A frame without an unwind
 * table is fatal. */
bool sp_skip_foreign_frames(struct sp_context *context, size_t *count);

/* Sets the site's frame rule and saved registers, given one frame that is stopped there. */
void sp_learn_frame(struct sp_site *site, const struct sp_context *frame);

#endif
