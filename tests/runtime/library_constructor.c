// A linked library's constructor collects, beneath the loader's first frame.
//
// RUN: stillpoint compile -DLIBRARY %s -o %t.o && %cc -shared %t.o -o %t.so
// RUN: stillpoint build %s %t.so -o %t && env SP_STRESS=1 %t | FileCheck %s
// CHECK: {{^}}55{{$}}
#include "Inputs/cell.h"

long total(void);

#ifdef LIBRARY
static Cell numbers;

__attribute__((constructor)) static void fill(void) {
  numbers = range(10);
}

long total(void) {
  return sum(numbers);
}
#else
int main(void) {
  sp_collect();
  return printf("%ld\n", total()) < 0;
}
#endif
