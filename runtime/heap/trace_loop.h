/* The loop that copies and marks. */
#ifndef SP_RUNTIME_HEAP_TRACE_LOOP_H
#define SP_RUNTIME_HEAP_TRACE_LOOP_H

#include "runtime/heap/crew.h"
#include "runtime/heap/trace.h"

/* What the first worker has yet to start from: objects, and slots that may be listed twice. */
struct sp_trace_sources {
  struct sp_trace_source {
    const uintptr_t *next;
    size_t left;
  } pinned, full, compressed;
};
extern struct sp_trace_sources sp_trace_sources __attribute__((visibility("hidden")));

/* By sp_trace_mode. */
extern sp_turn *const sp_turns[] __attribute__((visibility("hidden")));

#endif
