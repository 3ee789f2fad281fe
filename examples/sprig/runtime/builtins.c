/* The built-in functions that are not emitted inline. parse.c has their names in the language. */
#include <inttypes.h>
#include <string.h>

#include "value.h"

static Value from_bool(bool truth) {
  return sp_from_bits(truth ? TRUE : FALSE);
}

static int64_t expect_integer(int64_t line, Value value) {
  if (!is_integer(value))
    sprig_not_integer(line, value);
  return integer_of(value);
}

static int64_t expect_range(int64_t line, Value value, int64_t lowest, int64_t highest) {
  int64_t number = expect_integer(line, value);
  if (number < lowest || number > highest)
    sprig_fail(line, "%" PRId64 " is out of range", number);
  return number;
}

static int64_t expect_divisor(int64_t line, Value value) {
  if (value == from_integer(0))
    sprig_fail(line, "division by zero");
  return expect_integer(line, value);
}

Value sprig_divide(int64_t line, Value left, Value right) {
  int64_t quotient = expect_integer(line, left) / expect_divisor(line, right);
  if (quotient > LARGEST_INTEGER)
    sprig_overflow(line);
  return from_integer(quotient);
}

Value sprig_remainder(int64_t line, Value left, Value right) {
  return from_integer(expect_integer(line, left) % expect_divisor(line, right));
}

Value sprig_not(int64_t line UNUSED, Value value) {
  return from_bool(value == sp_from_bits(NIL) || value == sp_from_bits(FALSE));
}

/* Strings are the same if their bytes are; other objects only if they are one object. */
Value sprig_same(int64_t line UNUSED, Value left, Value right) {
  if (is_kind(left, STRING) && is_kind(right, STRING) && size_of(left) == size_of(right))
    return from_bool(memcmp((char *)bytes_of(left), (char *)bytes_of(right), size_of(left)) == 0);
  return from_bool(left == right);
}

const char *sprig_type_name(Value value) {
  static const char *const kinds[KINDS] = {"string", "vector", "function"};
  if (is_integer(value))
    return "integer";
  if (sp_to_bits(value) & 1)
    return value == sp_from_bits(NIL) ? "nil" : "boolean";
  return kinds[integer_of(value->header) % KINDS];
}

Value sprig_type(int64_t line UNUSED, Value value) {
  const char *name = sprig_type_name(value);
  return sprig_text(name, (int64_t)strlen(name));
}

/* Strings. A spare byte keeps bytes_of inside the object, even for an empty one. */

static Value new_string(int64_t length) {
  Value string = sp_alloc(1, length + 1);
  string->header = sp_from_bits(header_of(STRING, length));
  return string;
}

Value sprig_text(const char *bytes, int64_t length) {
  Value string = new_string(length);
  memcpy((char *)bytes_of(string), bytes, length);
  return string;
}

Value sprig_substring(int64_t line, Value string, Value from, Value to) {
  if (!is_kind(string, STRING))
    sprig_expected(line, "a string", string);
  int64_t start = expect_range(line, from, 0, size_of(string));
  int64_t length = expect_range(line, to, start, size_of(string)) - start;
  Value part = new_string(length); /* `string` may move here */
  memcpy((char *)bytes_of(part), (char *)bytes_of(string) + start, length);
  return part;
}

/* Vectors */

Value sprig_make_vector(int64_t line, Value size, Value fill) {
  int64_t length = expect_range(line, size, 0, LARGEST_INTEGER);
  Value vector = sp_alloc(1 + length, 0);
  vector->header = sp_from_bits(header_of(VECTOR, length));
  for (int64_t i = 0; i < length; i++)
    vector->elements[i] = fill;
  return vector;
}

Value sprig_length(int64_t line, Value sequence) {
  if (!is_kind(sequence, VECTOR) && !is_kind(sequence, STRING))
    sprig_expected(line, "a vector or a string", sequence);
  return from_integer(size_of(sequence));
}

Value sprig_get(int64_t line, Value sequence, Value index) {
  int64_t i = expect_range(line, index, 0, integer_of(sprig_length(line, sequence)) - 1);
  if (is_kind(sequence, STRING))
    return from_integer((unsigned char)bytes_of(sequence)[i]);
  return sequence->elements[i];
}

Value sprig_put(int64_t line, Value vector, Value index, Value element) {
  if (!is_kind(vector, VECTOR))
    sprig_expected(line, "a vector", vector);
  int64_t i = expect_range(line, index, 0, size_of(vector) - 1);
  vector->elements[i] = element;
  return sp_from_bits(NIL);
}
