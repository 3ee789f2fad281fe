// qsort keeps copies of the references that it sorts, while the comparison allocates.
//
// RUN: env SP_STRESS=1 stillpoint run -O0 %s | FileCheck %s
// RUN: env SP_STRESS=3 stillpoint run -O2 %s | FileCheck %s
#include "Inputs/cell.h"

#include <stdlib.h>

enum { COUNT = 50 };

static Cell in_global[COUNT];

static int compare(const void *left, const void *right) {
  Cell a = cons(0, *(const Cell *)left), b = cons(0, *(const Cell *)right);
  return (int)(sum(a) - sum(b));
}

__attribute__((noinline)) static void sort(Cell *cells) {
  qsort(cells, COUNT, sizeof(Cell), compare);
  sp_collect();
}

int main(void) {
  Cell on_stack[COUNT];
  Cell SP_GC *in_heap = sp_alloc(COUNT, 0);
  for (long i = 0; i < COUNT; i++) {
    on_stack[i] = cons(i * 7 % COUNT, NULL);
    in_global[i] = cons(i * 9 % COUNT, NULL);
    in_heap[i] = cons(i * 11 % COUNT, NULL);
  }
  sort(on_stack);
  sort(in_global);
  qsort((void *)in_heap, COUNT, sizeof(Cell), compare);
  sp_collect();

  int right[3] = {0};
  for (long i = 0; i < COUNT; i++) {
    right[0] += on_stack[i]->value == i;
    right[1] += in_global[i]->value == i;
    right[2] += in_heap[i]->value == i;
  }
  // CHECK: 50 50 50
  printf("%d %d %d\n", right[0], right[1], right[2]);
}
