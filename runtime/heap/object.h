/* The header of an object. Inside the collector an object goes by the address of its header.
 *
 *   bits 0-2   xx1  an object at rest, as in abi/fast_path.h
 *              1x0  the same, pinned as in pins.h
 *              000  a moved object: the word is the address of its new header
 *              010  a key that ephemerons wait for: the word, less 2, is where its header is kept
 *   bits 3-15  the size; 0 for a large object, whose size is in the word before the header
 *   bits 16-35 the shape: the number of references that come first, or an sp_shape
 *   bits 36-63 the identity hash, or 0 until one is asked for */
#ifndef SP_RUNTIME_HEAP_OBJECT_H
#define SP_RUNTIME_HEAP_OBJECT_H

#include "abi/fast_path.h"

#include <stdbool.h>
#include <stddef.h>

#define SP_INLINE static inline __attribute__((always_inline))
#define SP_RARELY(condition) __builtin_expect(!!(condition), 0)

/* For words that another thread may write meanwhile, where any value seen will do. */
#define SP_PEEK(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define SP_POKE(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)

enum {
  SP_HEADER_AWAITED = 2,
  SP_HEADER_PINNED = 4,
  SP_HEADER_SIZE_MASK = 0xFFF8,
  SP_HEADER_HASH_SHIFT = 36,
  SP_LARGEST_SMALL = SP_HEADER_SIZE_MASK, /* anything larger is born old and never moves */
  SP_LARGE_PREFIX = 16,
};

enum sp_shape {
  SP_SHAPE_LONG = 1 << 14, /* a large object with its count of references before its size */
  SP_SHAPE_EPHEMERON,      /* a key and a value */
  SP_SHAPE_FIRST_LAYOUT,   /* from here on, an sp_layout_id */
  SP_SHAPE_END = 1 << (SP_HEADER_HASH_SHIFT - SP_HEADER_REFS_SHIFT),
};

SP_INLINE uintptr_t *sp_word(uintptr_t address) {
  return (uintptr_t *)address;
}

/* The object may have moved. */
SP_INLINE uintptr_t sp_header(uintptr_t object) {
  uintptr_t header = SP_PEEK(sp_word(object));
  return header & (SP_HEADER_MARK | SP_HEADER_PINNED) ? header : *sp_word(header & ~(uintptr_t)7);
}

/* With the header. */
SP_INLINE size_t sp_object_size(uintptr_t object) {
  size_t size = sp_header(object) & SP_HEADER_SIZE_MASK;
  return size ? size : sp_word(object)[-1];
}

SP_INLINE size_t sp_shape(uintptr_t header) {
  return header >> SP_HEADER_REFS_SHIFT & (SP_SHAPE_END - 1);
}

/* For an object that has no layout. */
SP_INLINE size_t sp_reference_count(uintptr_t object, uintptr_t header) {
  size_t shape = sp_shape(header);
  return shape == SP_SHAPE_LONG ? sp_word(object)[-2] : shape == SP_SHAPE_EPHEMERON ? 2 : shape;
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
