/* Finds what is reachable, copying young objects to the old space and updating their references. */
#ifndef SP_RUNTIME_HEAP_TRACE_H
#define SP_RUNTIME_HEAP_TRACE_H

#include "runtime/roots/walk.h"

/* The loop is compiled once for each combination, so a program pays only for what it uses. */
enum sp_trace_mode {
  SP_TRACE_WHOLE = 1, /* mark the old space too, and empty the blocks chosen for evacuation */
  SP_TRACE_TAGGED = 2,
  SP_TRACE_COMPRESSED = 4,
  SP_TRACE_INTERIOR = 8,
  SP_TRACE_PARALLEL = 16, /* the trace's own choice, and never with interior pointers */
};

struct sp_trace_result {
  size_t promoted;   /* bytes copied out of the nursery */
  size_t remembered; /* slots taken from the remembered sets */
};

/* Starts a trace, and takes it as far as strong references lead. The `pinned` objects have pinned
 * headers. */
void sp_trace_roots(unsigned mode, const struct sp_roots *roots, const sp_words *pinned);

/* Goes on from these full-width slots, on the calling thread alone. */
void sp_trace_slots(const sp_words *slots);

/* The object that a value leads to, if the trace is to decide its fate; else 0. */
uintptr_t sp_traced_object(uintptr_t value);

/* The same, but also 0 if the trace has reached it. */
uintptr_t sp_unreached_object(uintptr_t value);

/* The ephemerons reached so far. sp_trace_slots adds to them, and the caller removes those that
 * it has dealt with. */
sp_words *sp_trace_found_ephemerons(void);

/* Afterwards the remembered sets are empty. */
struct sp_trace_result sp_trace_end(void);

#endif
