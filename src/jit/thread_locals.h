/* Thread-local variables of added code, in the ABI's general dynamic model. The C library has no
 * way to add a block of them, so the code calls ours in place of its `__tls_get_addr`. */
#ifndef STILLPOINT_JIT_THREAD_LOCALS_H
#define STILLPOINT_JIT_THREAD_LOCALS_H

#include "abi/jit.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A thread gets its copy when it first asks. */
struct thread_block {
  uintptr_t image; /* the initial values */
  size_t size, alignment;
  size_t slot;         /* in each thread's list of copies */
  uint64_t generation; /* tells it from earlier blocks in that slot; 0 until it is open */
};

/* The argument of `__tls_get_addr`. `block` is one of ours, or the C library's number for a file.
 */
struct thread_index {
  uintptr_t block, offset;
};

bool thread_block_open(struct thread_block *block, const struct sp_jit_runtime *runtime);

/* A thread's copy is freed when the slot is next used there, or the thread ends. */
void thread_block_close(struct thread_block *block);

void *find_thread_local(const struct thread_index *index);

/* The index of a thread-local of the program or a library, from the calling thread's copy. */
bool index_of_foreign(uintptr_t address, struct thread_index *index);

#endif
