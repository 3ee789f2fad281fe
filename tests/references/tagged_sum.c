// Small integers and boxes share the fields of one array, under both schemes.
//
// RUN: %everywhere --tagging=even-ints -DINTEGER_TAG=0 %s | FileCheck %s --match-full-lines
// RUN: %everywhere --tagging=odd-ints -DINTEGER_TAG=1 %s | FileCheck %s --match-full-lines
// CHECK: 435
//
// RUN: not stillpoint verify %s 2>&1 | FileCheck %s --check-prefix=UNTAGGED
// UNTAGGED: error: {{.*}}--tagging
#include <stdio.h>
#include <stillpoint.h>

#ifndef INTEGER_TAG
#define INTEGER_TAG 0
#endif

typedef char SP_GC *Value;
enum { COUNT = 30, OBJECT_TAG = 1 - INTEGER_TAG };

__attribute__((noinline)) static Value box(long number) {
  Value tagged = sp_alloc(0, sizeof number);
  *(long SP_GC *)(tagged - OBJECT_TAG) = number;
  return tagged;
}

static long number_in(Value value) {
  intptr_t bits = sp_to_bits(value);
  if ((bits & 1) == INTEGER_TAG)
    return bits >> 1;
  long SP_GC *untagged = (long SP_GC *)(value - OBJECT_TAG);
  box(0);
  return *untagged;
}

int main(void) {
  Value SP_GC *values = (Value SP_GC *)((Value)sp_alloc(COUNT, 0) - OBJECT_TAG);
  for (long i = 0; i < COUNT; i++)
    values[i] = i % 3 ? sp_from_bits(i * 2 + INTEGER_TAG) : box(i);
  long sum = 0;
  for (long i = 0; i < COUNT; i++)
    sum += number_in(values[i]);
  printf("%ld\n", sum);
  return 0;
}
