/* Sets up the heap and runs collections, with the program stopped. */
#ifndef SP_RUNTIME_HEAP_COLLECTOR_H
#define SP_RUNTIME_HEAP_COLLECTOR_H

#include "runtime/heap/policy.h"
#include "runtime/roots/target.h"

#include <stdatomic.h>

extern atomic_bool sp_compressed_in_use __attribute__((visibility("hidden")));

void sp_collector_init(void);

/* Fatal if the heap was laid out too large for compressed references. */
void sp_collector_allow_compressed(void);

/* In the child of a fork: a thread has vanished, perhaps between a store and its barrier. */
void sp_collector_distrust_barriers(void);

/* As sp_stop_world, and starts the clock of a pause. */
bool sp_collector_stop(struct sp_context *caller);

/* With the world stopped: empties the nursery, and returns whether the heap has room to go on after
 * `request` more bytes in the old space. */
bool sp_collector_run(enum sp_cause cause, size_t request);

_Noreturn void sp_collector_out_of_memory(size_t used, size_t request);

#endif
