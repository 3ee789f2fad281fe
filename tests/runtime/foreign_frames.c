// Roots stay right beneath foreign frames, and after a longjmp restores old registers.
//
// RUN: %cc -O2 -c %S/Inputs/foreign.c -o %t.o
// RUN: stillpoint build -O0 %s %t.o -o %t && env SP_STRESS=1 %t | FileCheck %s
// RUN: stillpoint build -O2 %s %t.o -o %t && env SP_STRESS=1 %t | FileCheck %s
// RUN: %t | FileCheck %s
//
// RUN: %cc -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables -c %S/Inputs/foreign.c -o %t.o
// RUN: stillpoint build %s %t.o -o %t
// RUN: not env SP_STRESS=1 %t 2>&1 | FileCheck %s --check-prefix=NO-TABLE
// NO-TABLE: stillpoint: cannot walk the stack past {{.*}}+0x{{.*}} unwind table
#include "Inputs/cell.h"

long call_back(long (*callback)(long), long argument);
int try_call(void (*body)(void));
void throw_out(void);

static long alternate(long depth) {
  Cell mine = range(depth);
  long deeper = depth ? call_back(alternate, depth - 1) : sum(range(100));
  return deeper + sum(mine);
}

static void collect_and_throw(void) {
  Cell list = range(10);
  sp_collect();
  if (sum(list) == 55)
    throw_out();
}

int main(void) {
  // CHECK: 5280
  printf("%ld\n", alternate(10));

  Cell first = range(3), second = range(4);
  int thrown = try_call(collect_and_throw);
  sp_collect();
  // CHECK-NEXT: 1 6 10
  printf("%d %ld %ld\n", thrown, sum(first), sum(second));
}
