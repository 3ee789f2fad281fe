// Every frame of a deep stack keeps its own object.
//
// RUN: stillpoint build -O2 %s -o %t
// RUN: env SP_STRESS=5000 %t | FileCheck %s
// RUN: %t | FileCheck %s
// CHECK: 5000050000
#include "Inputs/cell.h"

static long descend(long depth) {
  if (!depth) {
    sp_collect();
    return 0;
  }
  Cell mine = cons(0, NULL);
  volatile long SP_GC *value = &mine->value;
  *value = depth;
  long deeper = descend(depth - 1);
  return deeper + *value;
}

int main(void) {
  printf("%ld\n", descend(100000));
}
