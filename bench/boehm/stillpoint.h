/* Stands in for <stillpoint.h>, so that a benchmark program builds on Boehm's collector. */
#ifndef STILLPOINT_H
#define STILLPOINT_H

#include <gc.h>
#include <stddef.h>
#include <string.h>

#define SP_GC

static inline void *sp_alloc(size_t refs, size_t bytes) {
  if (refs)
    return GC_MALLOC(refs * sizeof(void *) + bytes);
  return memset(GC_MALLOC_ATOMIC(bytes), 0, bytes);
}

static inline void sp_collect(void) {
  GC_gcollect();
}

/* With interior pointers on, Boehm pads each object by a byte, which doubles a 16-byte one. The
 * programs store only pointers to an object's start, and those on the stack count either way. */
__attribute__((constructor)) static void start_collector(void) {
  GC_set_all_interior_pointers(0);
  GC_INIT();
}

#endif
