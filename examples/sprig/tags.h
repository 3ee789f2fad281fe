/* How a value is laid out. The emitted code and the run-time support both rely on this.
 *
 * A value is one word. Under `odd-ints` tagging the collector passes over any word whose lowest bit
 * is set, and the other bits are ours:
 *
 *   ...000   a reference; null is the value of a global that is not defined yet
 *   ....01   an integer of 62 bits
 *   ....11   nil, false or true
 *
 * An object starts with a header. It looks like an integer, so it can be the first of the
 * references that sp_alloc counts, and stands at the same place in every object. */
#ifndef SPRIG_TAGS_H
#define SPRIG_TAGS_H

#include <stdint.h>

enum { TAG_BITS = 2, TAG_MASK = 3, INTEGER_TAG = 1 };

/* Nil and false differ in one bit, so that one test finds both. */
enum { NIL = 3, FALSE = 7, TRUE = 11 };

#define LARGEST_INTEGER (INT64_MAX >> TAG_BITS)
#define SMALLEST_INTEGER (-LARGEST_INTEGER - 1)

enum kind {
  STRING,  /* `size` bytes */
  VECTOR,  /* `size` values */
  CLOSURE, /* its code's address, then the values that it captured; `size` is its arity */
  KINDS = 4,
};

static inline int64_t tagged(int64_t integer) {
  return integer * (1 << TAG_BITS) + INTEGER_TAG;
}

static inline int64_t header_of(enum kind kind, int64_t size) {
  return tagged(size * KINDS + kind);
}

#endif
