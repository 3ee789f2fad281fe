#include "src/support/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { FIRST_BLOCK = 1 << 16, LARGEST_STEP = 1 << 24, HUGE_PAGE = 1 << 21 };

struct arena_block {
  struct arena_block *older;
  size_t size;
  _Alignas(ARENA_ALIGNMENT) char bytes[];
};

void arena_add_block(struct arena *arena, size_t needed) {
  size_t step = arena->newest ? MIN(arena->newest->size * 2, (size_t)LARGEST_STEP) : FIRST_BLOCK;
  size_t size = MAX(needed, step);
  struct arena_block *block = size > PTRDIFF_MAX ? NULL : malloc(sizeof *block + size);
  if (!block)
    longjmp(*arena->when_exhausted, 1);
  /* A large block is filled at once, and then page faults cost more than the work. */
  uintptr_t first_page = align_up((uintptr_t)block, HUGE_PAGE);
  if (size >= (size_t)4 * HUGE_PAGE)
    madvise((void *)first_page, ((uintptr_t)block + size - first_page) / HUGE_PAGE * HUGE_PAGE,
            MADV_HUGEPAGE);
  block->older = arena->newest;
  block->size = size;
  arena->newest = block;
  arena->next = block->bytes;
  arena->end = block->bytes + size;
  ASAN_POISON_MEMORY_REGION(block->bytes, size);
}

uint32_t *arena_indices(struct arena *arena, size_t count) {
  return memset(arena_take(arena, count * sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

char *arena_format_list(struct arena *arena, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
  va_end(again);
  char *text = arena_take(arena, size);
  vsnprintf(text, size, format, arguments);
  return text;
}

char *arena_format(struct arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = arena_format_list(arena, format, arguments);
  va_end(arguments);
  return text;
}

static void free_blocks(struct arena_block *block) {
  while (block) {
    struct arena_block *older = block->older;
    free(block);
    block = older;
  }
}

void arena_reset(struct arena *arena) {
  if (!arena->newest)
    return;
  free_blocks(arena->newest->older);
  arena->newest->older = NULL;
  ASAN_POISON_MEMORY_REGION(arena->newest->bytes, arena->next - arena->newest->bytes);
  arena->next = arena->newest->bytes;
}

void arena_free(struct arena *arena) {
  free_blocks(arena->newest);
  *arena = (struct arena){.when_exhausted = arena->when_exhausted};
}

void *array_grow(struct arena *arena, const void *elements, uint32_t *capacity, size_t needed,
                 size_t element_size) {
  size_t grown = MAX(needed, (size_t)*capacity * 2 + 4);
  if (grown >= NONE)
    longjmp(*arena->when_exhausted, 1);
  void *moved = arena_take(arena, grown * element_size);
  if (elements)
    memcpy(moved, elements, *capacity * element_size);
  *capacity = (uint32_t)grown;
  return moved;
}
