/* Sets up the heap and runs collections, with the program stopped. */
#ifndef SP_RUNTIME_HEAP_COLLECTOR_H
#define SP_RUNTIME_HEAP_COLLECTOR_H

#include "runtime/heap/policy.h"
#include "runtime/roots/target.h"

extern bool sp_compressed_in_use __attribute__((visibility("hidden")));

void sp_collector_init(void);

/* Fatal if the heap was laid out too large for compressed references. */
void sp_collector_allow_compressed(void);

/* Empties the nursery and leaves room for `request` more bytes in the old space, or is fatal. No
 * thread may keep a chunk. */
void sp_collector_run(enum sp_cause cause, size_t request, struct sp_context *caller);

#endif
