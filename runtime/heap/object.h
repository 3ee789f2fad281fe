/* The header of an object. Inside the collector an object goes by the address of its header.
 *
 *   bits 0-2   xx1  an object at rest, as in abi/fast_path.h
 *              1x0  the same, pinned for the current collection
 *              000  a moved object: the word is the address of its new header
 *   bits 3-15  the size; 0 for a large object, whose size is in the word before the header
 *   bits 16-63 the number of references */
#ifndef SP_RUNTIME_HEAP_OBJECT_H
#define SP_RUNTIME_HEAP_OBJECT_H

#include "abi/fast_path.h"

#include <stdbool.h>
#include <stddef.h>

#define SP_INLINE static inline __attribute__((always_inline))
#define SP_RARELY(condition) __builtin_expect(!!(condition), 0)

enum {
  SP_HEADER_PINNED = 4,
  SP_HEADER_SIZE_MASK = 0xFFF8,
  SP_LARGEST_SMALL = SP_HEADER_SIZE_MASK, /* anything larger is born old and never moves */
};

SP_INLINE uintptr_t *sp_word(uintptr_t address) {
  return (uintptr_t *)address;
}

SP_INLINE bool sp_is_forwarding(uintptr_t header) {
  return !(header & (SP_HEADER_MARK | SP_HEADER_PINNED));
}

/* With the header. The object may have moved. */
SP_INLINE size_t sp_object_size(uintptr_t object) {
  uintptr_t header = *sp_word(object);
  if (sp_is_forwarding(header))
    header = *sp_word(header);
  size_t size = header & SP_HEADER_SIZE_MASK;
  return size ? size : sp_word(object)[-1];
}

SP_INLINE size_t sp_reference_count(uintptr_t header) {
  return header >> SP_HEADER_REFS_SHIFT;
}

SP_INLINE size_t sp_reference_width(uintptr_t header) {
  return header & SP_HEADER_COMPRESSED ? 4 : 8;
}

/* A word of the object that an address leads to: the header, unless the address is interior. This
 * holds for a tagged address too, and for one just past the object's end. */
SP_INLINE uintptr_t sp_word_of(uintptr_t address) {
  return (address & ~(uintptr_t)7) - SP_HEADER_SIZE;
}

SP_INLINE size_t sp_min(size_t a, size_t b) {
  return a < b ? a : b;
}

SP_INLINE size_t sp_max(size_t a, size_t b) {
  return a > b ? a : b;
}

/* `unit` is a power of two. */
SP_INLINE size_t sp_round_up(size_t value, size_t unit) {
  return (value + unit - 1) & ~(unit - 1);
}

#endif
