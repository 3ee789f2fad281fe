/* Growable arrays for the runtime's own records. All zero is an empty one. */
#ifndef SP_RUNTIME_SUPPORT_VECTOR_H
#define SP_RUNTIME_SUPPORT_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SP_VECTOR(type)                                                                            \
  struct {                                                                                         \
    __typeof__(type) *items;                                                                       \
    size_t count, capacity;                                                                        \
  }

/* Makes room for `extra` more items. */
#define SP_RESERVE(vector, extra)                                                                  \
  do {                                                                                             \
    if (__builtin_expect((vector).capacity - (vector).count < (extra), 0))                         \
      (vector).items = sp_grow((vector).items, &(vector).capacity, (vector).count + (extra),       \
                               sizeof(__typeof__(*(vector).items)));                               \
  } while (0)

#define SP_PUSH(vector, ...)                                                                       \
  do {                                                                                             \
    SP_RESERVE(vector, 1);                                                                         \
    (vector).items[(vector).count++] = __VA_ARGS__;                                                \
  } while (0)

typedef SP_VECTOR(uintptr_t) sp_words;

void sp_sort_words(sp_words *words);
bool sp_sorted_words_have(const sp_words *words, uintptr_t word);

/* Also frees the vector's memory, unless that is little. */
void sp_empty_words(sp_words *words);

/* Both are fatal when the system has no memory left. */
void *sp_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
    __attribute__((cold, returns_nonnull));
void *sp_zeroed(size_t count, size_t item_size) __attribute__((returns_nonnull));

#endif
