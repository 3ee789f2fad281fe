/* A priority queue of 64-bit keys, least first. Callers pack an index into the low half. */
#ifndef STILLPOINT_SUPPORT_HEAP_H
#define STILLPOINT_SUPPORT_HEAP_H

#include "src/support/arena.h"

typedef ARRAY(uint64_t) key_heap;

static inline uint64_t heap_key(uint32_t priority, uint32_t index) {
  return (uint64_t)priority << 32 | index;
}

static inline void heap_push(struct arena *arena, key_heap *heap, uint64_t key) {
  RESERVE(arena, *heap, 1);
  uint32_t hole = heap->count++;
  for (; hole && heap->at[(hole - 1) / 2] > key; hole = (hole - 1) / 2)
    heap->at[hole] = heap->at[(hole - 1) / 2];
  heap->at[hole] = key;
}

/* Removes the least key and returns its index. */
static inline uint32_t heap_pop(key_heap *heap) {
  uint64_t least = heap->at[0];
  uint64_t last = POP(*heap);
  uint32_t hole = 0;
  for (uint32_t child; (child = hole * 2 + 1) < heap->count; hole = child) {
    child += child + 1 < heap->count && heap->at[child + 1] < heap->at[child];
    if (last <= heap->at[child])
      break;
    heap->at[hole] = heap->at[child];
  }
  heap->at[hole] = last;
  return (uint32_t)least;
}

#endif
