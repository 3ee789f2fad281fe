/* A heap that never moves or frees anything. What a program prints on it is the right answer. */
#include <stdio.h>
#include <stdlib.h>

#include <stillpoint.h>

static size_t allocations;
/* A word before each object leads to the one before it, so none counts as leaked. */
static void *volatile newest;

void SP_GC *sp_alloc(size_t refs, size_t bytes) {
  /* The extra byte gives an empty object an address of its own. */
  void **block = (void **)calloc(1, (1 + refs) * sizeof(void *) + bytes + 1);
  if (!block)
    abort();
  *block = newest;
  newest = (void *)block;
  allocations++;
  return (void SP_GC *)(void *)(block + 1);
}

void sp_collect(void) {}

__attribute__((destructor)) static void report(void) {
  fprintf(stderr, "%zu allocations\n", allocations);
}
