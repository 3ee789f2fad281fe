/* Values as the run-time support sees them. This folder is managed C: Stillpoint compiles it, so it
 * may hold references in any variable while objects move. */
#ifndef SPRIG_VALUE_H
#define SPRIG_VALUE_H

#include <stdio.h>
#include <stillpoint.h>

#include "../tags.h"

#define UNUSED __attribute__((unused))

typedef struct object SP_GC *Value;

struct object {
  Value header;
  Value elements[]; /* or a string's bytes */
};

static inline bool is_integer(Value value) {
  return (sp_to_bits(value) & TAG_MASK) == INTEGER_TAG;
}

static inline int64_t integer_of(Value value) {
  return sp_to_bits(value) >> TAG_BITS;
}

static inline Value from_integer(int64_t integer) {
  return sp_from_bits(tagged(integer));
}

static inline bool is_kind(Value value, enum kind kind) {
  return !(sp_to_bits(value) & 1) && integer_of(value->header) % KINDS == kind;
}

static inline int64_t size_of(Value object) {
  return integer_of(object->header) / KINDS;
}

static inline char SP_GC *bytes_of(Value string) {
  return (char SP_GC *)string->elements;
}

/* builtins.c */
Value sprig_text(const char *bytes, int64_t length);
const char *sprig_type_name(Value value);

/* errors.c */
_Noreturn __attribute__((format(printf, 2, 3))) void sprig_fail(int64_t line, const char *format,
                                                                ...);
_Noreturn void sprig_expected(int64_t line, const char *wanted, Value got);
_Noreturn void sprig_not_integer(int64_t line, Value got);
_Noreturn void sprig_overflow(int64_t line);

/* print.c */
void sprig_display(FILE *stream, Value value);

#endif
