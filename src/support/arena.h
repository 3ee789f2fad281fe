/* Memory that is freed all at once, and growable arrays that live in it. */
#ifndef STILLPOINT_SUPPORT_ARENA_H
#define STILLPOINT_SUPPORT_ARENA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Stands for "no index". */
#define NONE UINT32_MAX

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Loops over the numbers of the bits that are set in a 64-bit mask, lowest first. */
#define EACH_BIT(bit, mask)                                                                        \
  for (uint64_t bit##_rest = (mask), bit;                                                          \
       bit##_rest && ((bit) = (uint64_t)__builtin_ctzll(bit##_rest), true);                        \
       bit##_rest &= bit##_rest - 1)

static inline uint64_t align_up(uint64_t size, uint64_t alignment) {
  return (size + alignment - 1) & ~(alignment - 1);
}

static inline bool is_power_of_two(uint64_t value) {
  return value && !(value & (value - 1));
}

struct arena {
  struct arena_block *newest;
  char *next, *end;
  jmp_buf *when_exhausted; /* allocation never returns null: it jumps here */
};

enum { ARENA_ALIGNMENT = 16 };

/* AddressSanitizer must learn which bytes of a block are in use, and needs a gap between them. */
#ifdef STILLPOINT_SANITIZED
#include <sanitizer/asan_interface.h>
enum { ARENA_GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { ARENA_GAP = 0 };
#endif

void arena_add_block(struct arena *arena, size_t needed);

/* Neither zeroed nor null. */
static inline void *arena_take(struct arena *arena, size_t size) {
  size_t room = align_up(size + ARENA_GAP, ARENA_ALIGNMENT);
  if (room >= (uintptr_t)arena->end - (uintptr_t)arena->next)
    arena_add_block(arena, room);
  void *memory = arena->next;
  arena->next += room;
  ASAN_UNPOISON_MEMORY_REGION(memory, size);
  return memory;
}

static inline void *arena_allocate(struct arena *arena, size_t size) {
  return __builtin_memset(arena_take(arena, size), 0, size);
}
#define NEW_UNSET(arena, type, count) ((type *)arena_take(arena, sizeof(type) * (size_t)(count)))
#define NEW(arena, type, count) ((type *)arena_allocate(arena, sizeof(type) * (size_t)(count)))

/* `count` indices, all NONE. */
uint32_t *arena_indices(struct arena *arena, size_t count);

char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
char *arena_format_list(struct arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Forgets every allocation, and keeps some memory for the next ones. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

/* All zero is an empty array. Growth moves the elements. */
#define ARRAY(type)                                                                                \
  struct {                                                                                         \
    type *at;                                                                                      \
    uint32_t count, capacity;                                                                      \
  }

void *array_grow(struct arena *arena, const void *elements, uint32_t *capacity, size_t needed,
                 size_t element_size) __attribute__((returns_nonnull));

#define RESERVE(arena, array, extra)                                                               \
  ((size_t)(array).count + (extra) > (array).capacity                                              \
       ? (void)((array).at = array_grow(arena, (array).at, &(array).capacity,                      \
                                        (size_t)(array).count + (extra), sizeof *(array).at))      \
       : (void)0)

#define PUSH(arena, array, ...)                                                                    \
  do {                                                                                             \
    __typeof__(*(array).at) pushed_ = __VA_ARGS__;                                                 \
    RESERVE(arena, array, 1);                                                                      \
    (array).at[(array).count++] = pushed_;                                                         \
  } while (0)

#define POP(array) ((array).at[--(array).count])
#define LAST(array) ((array).at[(array).count - 1])

/* Loops with a pointer to each element. The array must not grow meanwhile. */
#define EACH(element, array)                                                                       \
  for (__typeof__(*(array).at) *(element) = (array).at;                                            \
       (element) && (element) < (array).at + (array).count; (element)++)

typedef ARRAY(uint32_t) index_array;

#endif
