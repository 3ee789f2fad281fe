/* Finds what is reachable, copying young objects to the old space and updating their references. */
#ifndef SP_RUNTIME_HEAP_TRACE_H
#define SP_RUNTIME_HEAP_TRACE_H

#include "runtime/roots/walk.h"

/* The loop is compiled once for each combination, so a program pays only for what it uses. */
enum sp_trace_mode {
  SP_TRACE_WHOLE = 1, /* mark the old space too, and empty the blocks chosen for evacuation */
  SP_TRACE_INTERIOR = 2,
  SP_TRACE_TAGGED = 4,
  SP_TRACE_COMPRESSED = 8,
};

struct sp_trace_result {
  size_t promoted;   /* bytes copied out of the nursery */
  size_t remembered; /* slots taken from the remembered sets */
};

/* The `pinned` objects have pinned headers. Afterwards the remembered sets hold exactly the old
 * slots that lead to those of them that are young. */
struct sp_trace_result sp_trace(unsigned mode, const struct sp_roots *roots,
                                const sp_words *pinned);

#endif
