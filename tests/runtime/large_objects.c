// Arrays on both sides of each size at which allocation changes, holding young objects.
//
// RUN: stillpoint build -O2 %s -o %t
// RUN: env SP_STRESS=1 %t | FileCheck %s
// RUN: env SP_HEAP_MAX=32M %t | FileCheck %s
// CHECK: 270
#include "Inputs/cell.h"

int main(void) {
  static const long lengths[] = {127, 128, 511, 512, 2047, 2048, 8190, 8191, 1000000};
  long right = 0;
  for (int round = 0; round < 10; round++) {
    for (int i = 0; i < 9; i++) {
      long last = lengths[i] - 1;
      Cell SP_GC *array = sp_alloc(lengths[i], 0);
      array[0] = range(2);
      array[last] = range(3);
      range(5);
      right += (sum(array[0]) == 3) + (sum(array[last]) == 6) + !array[last / 2];
      array[last / 2] = array[0];
    }
  }
  printf("%ld\n", right);
}
