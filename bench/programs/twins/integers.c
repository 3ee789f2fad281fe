/* Collatz sequences in a dynamic language's arithmetic, which tests the tag of every operand. With
 * -DTAGGED and odd-ints tagging a value is a reference, and otherwise a plain 64-bit integer with
 * the same tags. SIZE is the number of sequences. */
#include "../common.h"

#ifdef TAGGED
typedef void SP_GC *Value;
#define BITS(value) sp_to_bits(value)
#define VALUE(bits) sp_from_bits(bits)
#define NEW_VALUES(count) sp_alloc(count, 0)
#else
typedef intptr_t Value;
#define BITS(value) (value)
#define VALUE(bits) (bits)
#define NEW_VALUES(count) sp_alloc(0, (count) * sizeof(Value))
#endif

static Value from_number(long number) {
  return VALUE(2 * number + 1);
}

static long to_number(Value value) {
  if (!(BITS(value) & 1))
    abort();
  return BITS(value) >> 1;
}

static Value add(Value left, Value right) {
  return from_number(to_number(left) + to_number(right));
}

static Value steps_from(Value value) {
  Value steps = from_number(0), one = from_number(1);
  for (; to_number(value) != 1; steps = add(steps, one)) {
    if (to_number(value) & 1)
      value = add(add(value, value), add(value, one));
    else
      value = from_number(to_number(value) >> 1);
  }
  return steps;
}

int main(int argc, char **argv) {
  long count = size_argument(argc, argv, 1000000);
  Value SP_GC *values = NEW_VALUES(count);
  for (long i = 0; i < count; i++)
    values[i] = from_number(i + 1);
  for (long i = 0; i < count; i++)
    values[i] = steps_from(values[i]);
  for (int round = 0; round < 100; round++)
    for (long i = 1; i < count; i++)
      values[i] = from_number(to_number(add(values[i], values[i - 1])) & 0xFFFF);
  return report(to_number(values[count - 1]));
}
