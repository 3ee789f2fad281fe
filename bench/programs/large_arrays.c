/* Growable arrays of boxed numbers and scratch buffers: large objects, with and without references,
 * that come and go. SIZE is the greatest length of an array. */
#include "common.h"

enum { KEPT = 8, ROUNDS = 24 };

typedef long SP_GC *Box;

typedef struct Array SP_GC *Array;
struct Array {
  Box SP_GC *items;
  long length, capacity;
};

static void push(Array array, Box item) {
  if (array->length == array->capacity) {
    array->capacity = 2 * array->capacity + 4;
    Box SP_GC *items = sp_alloc(array->capacity, 0);
    for (long i = 0; i < array->length; i++)
      items[i] = array->items[i];
    array->items = items;
  }
  array->items[array->length++] = item;
}

static Array random_array(long length) {
  Array array = sp_alloc(1, 2 * sizeof(long));
  for (long i = 0; i < length; i++) {
    Box item = sp_alloc(0, sizeof(long));
    *item = random_below(1000);
    push(array, item);
  }
  return array;
}

static long SP_GC *running_sums(Array array) {
  long SP_GC *sums = sp_alloc(0, (array->length + 1) * sizeof(long));
  for (long i = 0; i < array->length; i++)
    sums[i + 1] = sums[i] + *array->items[i];
  return sums;
}

int main(int argc, char **argv) {
  long longest = size_argument(argc, argv, 1000000);
  Array SP_GC *kept = sp_alloc(KEPT, 0);
  uint64_t checksum = 0;
  for (long round = 0; round < ROUNDS; round++) {
    kept[round % KEPT] = random_array(longest - random_below(longest) / 2);
    Array array = kept[random_below(round + 1) % KEPT];
    long SP_GC *sums = running_sums(array);
    checksum = mix(checksum, sums[array->length] + sums[random_below(array->length)]);
  }
  return report(checksum);
}
