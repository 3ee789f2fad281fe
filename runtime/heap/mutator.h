/* The program's side of the heap: allocation, and what the stubs of entries.S call. */
#ifndef SP_RUNTIME_HEAP_MUTATOR_H
#define SP_RUNTIME_HEAP_MUTATOR_H

#include "runtime/roots/threads.h"

/* With the world stopped: takes every thread's span away, and leaves it parsable. */
void sp_retire_chunks(void);

uintptr_t sp_enter_alloc(size_t refs, size_t bytes, struct sp_context *caller);
uintptr_t sp_enter_alloc_compressed(size_t refs, size_t bytes, struct sp_context *caller);
uintptr_t sp_enter_alloc_layout(uint32_t id, size_t elements, struct sp_context *caller);
uintptr_t sp_enter_ephemeron_new(uintptr_t key, uintptr_t value, struct sp_context *caller);
uintptr_t sp_enter_weak_new(uintptr_t key, struct sp_context *caller);
void sp_enter_collect(struct sp_context *caller);
void sp_enter_poll(struct sp_context *caller);

uintptr_t sp_enter_slow_alloc(uintptr_t header, struct sp_context *caller);
uintptr_t sp_enter_slow_alloc_sized(uintptr_t unused, struct sp_context *caller);
uintptr_t sp_enter_slow_alloc_compressed(uintptr_t unused, struct sp_context *caller);
uintptr_t sp_enter_slow_poll(uintptr_t scratch, struct sp_context *caller);

#endif
