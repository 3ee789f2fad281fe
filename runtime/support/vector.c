#include "runtime/support/vector.h"

#include "runtime/support/fatal.h"

#include <stdlib.h>

static void *granted(void *memory) {
  if (!memory)
    sp_fatal("out of memory: the system has no room for the collector's own records");
  return memory;
}

void *sp_grow(void *items, size_t *capacity, size_t needed, size_t item_size) {
  *capacity = 2 * needed + 16;
  return granted(reallocarray(items, *capacity, item_size));
}

void *sp_zeroed(size_t count, size_t item_size) {
  return granted(calloc(count, item_size));
}

static int compare_words(const void *left, const void *right) {
  uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
  return (a > b) - (a < b);
}

void sp_sort_words(sp_words *words) {
  if (words->count > 1)
    qsort(words->items, words->count, sizeof *words->items, compare_words);
}

bool sp_sorted_words_have(const sp_words *words, uintptr_t word) {
  return words->count && bsearch(&word, words->items, words->count, sizeof word, compare_words);
}

void sp_empty_words(sp_words *words) {
  enum { KEPT = 1 << 17 };
  words->count = 0;
  if (words->capacity > KEPT) {
    free(words->items);
    *words = (sp_words){0};
  }
}
