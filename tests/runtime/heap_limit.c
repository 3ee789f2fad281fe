// Garbage does not count against the limit. Live objects do, and output is not lost.
//
// RUN: stillpoint build -O2 %s -o %t
// RUN: not env SP_HEAP_MAX=8M %t 2>&1 | FileCheck %s --check-prefixes=CHECK,FULL
// RUN: env SP_HEAP_MAX=30M SP_STATS=1 %t 2>&1 | FileCheck %s --check-prefixes=CHECK,FITS
// CHECK: 500005000000
// FULL-NEXT: stillpoint: out of memory: the heap is limited to 8388608 bytes by SP_HEAP_MAX
// FITS-NEXT: 500000500000
// FITS: peak heap {{2[0-9].[0-9]|30.0}} MB
#include "Inputs/cell.h"

int main(void) {
  long total = 0;
  for (int i = 0; i < 100; i++)
    total += sum(range(100000));
  printf("%ld\n", total);
  printf("%ld\n", sum(range(1000000)));
}
