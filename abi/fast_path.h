/* What compiled code assumes of the built-in collector: the thread's state, the header of a small
 * object, and the entry points of the slow paths. Objects that users have stored depend on all of
 * it, so fields and names may be added here but never changed. */
#ifndef SP_ABI_FAST_PATH_H
#define SP_ABI_FAST_PATH_H

#include <stdbool.h>
#include <stdint.h>

/* The thread-local variable `sp_mutator` (initial-exec model). All zero is a valid state, in which
 * allocation takes the slow path and the barrier records nothing.
 *
 * Allocation runs downwards through memory that the runtime has zeroed:
 *
 *   object = cursor - size;  if (object < limit) slow path;     (a signed comparison)
 *   cursor = object;         object[-1] = header;
 *
 * The barrier follows a store of `value` to `slot`:
 *
 *   if (slot < young_start && value >= young_start) remember slot;     (unsigned comparisons)
 *
 * So the young generation lies above the old one. Either operand may be outside the heap, and the
 * value may be a tagged integer: the slow path sorts those out. */
struct sp_mutator {
  intptr_t cursor;
  intptr_t limit;
  uintptr_t young_start;
  uintptr_t heap_base;             /* a compressed reference is (address - heap_base) >> shift */
  uint32_t young_start_compressed; /* the barrier's bound for a compressed value */
  uint32_t poll;                   /* not zero: the thread must stop at its next poll */
  uint64_t request_refs;           /* the arguments of the two "sized" slow paths */
  uint64_t request_bytes;
  intptr_t chunk_limit;           /* what `limit` is while the thread is not being stopped */
  uintptr_t span_start, span_end; /* young memory that is the thread's, but not zeroed yet */
  uint64_t span_total;            /* how much it has taken since the last collection */
  uintptr_t old_chunk_end;        /* 0 unless the current chunk is in the old space */
};
#define SP_MUTATOR "sp_mutator"

/* The header is the 8 bytes below an object's address. For an object that compiled code allocates
 * it is  SP_HEADER_MARK | size | refs << SP_HEADER_REFS_SHIFT, with SP_HEADER_COMPRESSED if the
 * references take 4 bytes each. The size is a multiple of 8 and counts the header. */
enum {
  SP_HEADER_SIZE = 8,
  SP_HEADER_MARK = 1,
  SP_HEADER_COMPRESSED = 2,
  SP_HEADER_REFS_SHIFT = 16,
  /* Compiled code allocates inline only if both `refs` and `bytes` are below this. Even when the
   * slow path makes such an object, either it is young or no object is until the next safepoint. So
   * stores that initialize it need no barrier. */
  SP_INLINE_LIMIT = 512,
  SP_COMPRESSED_SHIFT = 3, /* without tagging; with it, the shift is 0 */
};

static inline uint64_t sp_small_header(uint64_t refs, uint64_t bytes, bool compressed) {
  uint64_t size = SP_HEADER_SIZE + (compressed ? (refs + 1) / 2 : refs) * 8 + (bytes + 7) / 8 * 8;
  return SP_HEADER_MARK | (compressed ? SP_HEADER_COMPRESSED : 0) | size |
         refs << SP_HEADER_REFS_SHIFT;
}

/* The slow paths take their argument, and return their result, in the scratch register (r11 on
 * x86-64). They preserve every other register except the flags, and accept a stack pointer that is
 * only 8-aligned. Results are untagged. The two barrier paths are not safepoints. */
#define SP_SLOW_ALLOC "sp_slow_alloc"                       /* header -> object */
#define SP_SLOW_ALLOC_SIZED "sp_slow_alloc_sized"           /* request fields -> object */
#define SP_SLOW_ALLOC_COMPRESSED "sp_slow_alloc_compressed" /* request fields -> object */
#define SP_SLOW_POLL "sp_slow_poll"
#define SP_SLOW_REMEMBER "sp_slow_remember"                       /* address of an 8-byte slot */
#define SP_SLOW_REMEMBER_COMPRESSED "sp_slow_remember_compressed" /* address of a 4-byte slot */

/* The same slow paths as C functions, for code that LLVM generates. It allocates slowly through
 * sp_alloc and sp_alloc_compressed. Only the poll is a safepoint.
 *
 *   void sp_remember(void *slot)
 *   void sp_remember_compressed(void *slot)
 *   void sp_poll(void) */
#define SP_REMEMBER "sp_remember"
#define SP_REMEMBER_COMPRESSED "sp_remember_compressed"
#define SP_POLL "sp_poll"

/* A safepoint during which other threads may collect, and pthread_create for managed threads.
 *
 *   void *sp_blocking(void *(*function)(void *), void *argument) */
#define SP_BLOCKING "sp_blocking"
#define SP_PTHREAD_CREATE "sp_pthread_create"

/* These have the signature of sp_blocking. The first is for a function that starts no thread and
 * follows no reference in memory. It blocks only if there are others. The other two are for dlopen
 * and dlclose. */
#define SP_LIBRARY_CALL "sp_library_call"
#define SP_LOADING "sp_loading"
#define SP_UNLOADING "sp_unloading"

/* void sp_end_library_call(void): starts a managed function that SP_LIBRARY_CALL may have called.
 */
#define SP_END_LIBRARY_CALL "sp_end_library_call"

/* Stand-ins for functions of the C library whose callbacks have to be on a running thread. Those
 * for C11's are weak. */
#define SP_THRD_CREATE "sp_thrd_create"
#define SP_PTHREAD_KEY_CREATE "sp_pthread_key_create"
#define SP_TSS_CREATE "sp_tss_create"
#define SP_KEY_DELETE "sp_key_delete"
#define SP_TSS_DELETE "sp_tss_delete"
#define SP_ONCE "sp_once"
#define SP_CALL_ONCE "sp_call_once"
#define SP_FOPENCOOKIE "sp_fopencookie"

/* Stand-ins for those whose callbacks must not stop for a collection. */
#define SP_SIGACTION "sp_sigaction"
#define SP_SIGNAL "sp_signal"
#define SP_SYSV_SIGNAL "sp_sysv_signal"
#define SP_LONGJMP "sp_longjmp" /* all its forms, which are one function in glibc */
#define SP_DL_ITERATE_PHDR "sp_dl_iterate_phdr"

/* Barriers for stores of unknown type. They are C functions and not safepoints, and they ignore
 * addresses outside the heap.
 *
 *   void sp_remember_range(void *start, size_t size)   after a copy into these bytes
 *   void sp_remember_object(void *inside)              before and after foreign code has its bytes
 */
#define SP_REMEMBER_RANGE "sp_remember_range"
#define SP_REMEMBER_OBJECT "sp_remember_object"

#endif
