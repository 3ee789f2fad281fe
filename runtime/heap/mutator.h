/* The program's side of the heap: each thread's state, and what the stubs of entries.S call. */
#ifndef SP_RUNTIME_HEAP_MUTATOR_H
#define SP_RUNTIME_HEAP_MUTATOR_H

#include "abi/fast_path.h"
#include "runtime/roots/target.h"

#include <pthread.h>
#include <stddef.h>

extern _Thread_local struct sp_mutator sp_mutator
    __attribute__((visibility("default"), tls_model("initial-exec")));

uintptr_t sp_enter_alloc(size_t refs, size_t bytes, struct sp_context *caller);
uintptr_t sp_enter_alloc_compressed(size_t refs, size_t bytes, struct sp_context *caller);
void sp_enter_collect(size_t unused, size_t unused_too, struct sp_context *caller);
void sp_enter_poll(size_t unused, size_t unused_too, struct sp_context *caller);

__attribute__((visibility("default"))) void *sp_blocking(void *(*function)(void *), void *argument);
__attribute__((visibility("default"))) int sp_pthread_create(pthread_t *thread,
                                                             const pthread_attr_t *attributes,
                                                             void *(*start)(void *),
                                                             void *argument);

uintptr_t sp_enter_slow_alloc(uintptr_t header, struct sp_context *caller);
uintptr_t sp_enter_slow_alloc_sized(uintptr_t unused, struct sp_context *caller);
uintptr_t sp_enter_slow_alloc_compressed(uintptr_t unused, struct sp_context *caller);
uintptr_t sp_enter_slow_poll(uintptr_t scratch, struct sp_context *caller);

#endif
