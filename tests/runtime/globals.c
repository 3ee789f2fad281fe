// Globals and thread-locals are roots, also inside arrays of structs.
//
// RUN: env SP_STRESS=1 stillpoint run -O0 %s | FileCheck %s
// RUN: env SP_STRESS=1 stillpoint run -O2 %s | FileCheck %s
#include "Inputs/cell.h"

Cell plain;
_Thread_local Cell per_thread[2];
struct {
  int number;
  Cell list;
} table[5];

int main(void) {
  plain = range(4);
  per_thread[1] = range(5);
  for (int i = 0; i < 5; i++)
    table[i].list = range(table[i].number = i);
  sp_collect();
  // CHECK: 10 0 15 3 6 10
  printf("%ld %ld %ld %d %ld %ld\n", sum(plain), sum(per_thread[0]), sum(per_thread[1]),
         table[3].number, sum(table[3].list), sum(table[4].list));
}
