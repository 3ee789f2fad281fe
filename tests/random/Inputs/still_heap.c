/* A heap that never moves or frees anything. What a program prints on it is the right answer. */
#include <stdio.h>
#include <stdlib.h>

#include <stillpoint.h>

static size_t allocations;

void SP_GC *sp_alloc(size_t refs, size_t bytes) {
  /* The extra byte gives an empty object an address of its own. */
  void *object = calloc(1, refs * sizeof(void *) + bytes + 1);
  if (!object)
    abort();
  allocations++;
  return (void SP_GC *)object;
}

void sp_collect(void) {}

__attribute__((destructor)) static void report(void) {
  fprintf(stderr, "%zu allocations\n", allocations);
}
