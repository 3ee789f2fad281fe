/* The roots that a program registers: handles, pins, ranges of slots, and objects to finalize. */
#ifndef SP_RUNTIME_HEAP_HANDLES_H
#define SP_RUNTIME_HEAP_HANDLES_H

#include "runtime/roots/walk.h"

#include <pthread.h>

extern pthread_mutex_t sp_handles_lock;

/* A young collection looks only at the handles that may lead to young objects. */
void sp_handles_add_roots(struct sp_roots *roots, bool whole);

/* Once all else is traced: makes the finalizers of unreached objects due, and adds those objects to
 * `due`. Adds the slots of all objects that have finalizers to `slots`, for the trace to go on
 * from.
 */
void sp_handles_find_finalizable(bool whole, sp_words *due, sp_words *slots);

/* After a collection. */
void sp_handles_age(void);

/* What the stubs of entries.S call. */
void sp_enter_await_finalizers(struct sp_context *caller);
size_t sp_enter_run_finalizers(struct sp_context *caller);

#endif
