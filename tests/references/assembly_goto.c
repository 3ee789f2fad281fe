// A derived pointer passes through assembly, which gives it back without its base.
//
// RUN: env SP_STRESS=1 stillpoint run -O2 %s | FileCheck %s --match-full-lines
// CHECK: 7
#include <stdio.h>
#include <stillpoint.h>

int main(void) {
  long SP_GC *field = (long SP_GC *)sp_alloc(0, 3 * sizeof(long)) + 2;
  *field = 7;
  __asm__ goto("jmp %l[next]" : "+r"(field) : : : next);
  return 1;
next:
  sp_collect();
  printf("%ld\n", *field);
}
