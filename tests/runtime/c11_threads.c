// A C11 thread is attached before it runs, even if it never allocates, and its result arrives.
//
// RUN: %everywhere %s | FileCheck %s
// RUN: stillpoint build -O2 %s -o %t && env SP_STRESS=1 %t | FileCheck %s
#include "Inputs/cell.h"

#include <threads.h>

static Cell old, young;
typedef struct Cell *SP_COMPRESSED Narrow;
static Narrow SP_GC *holder;

static int store_and_load(void *leaves_early) {
  old->next = young;
  int value = (int)((Cell)*holder)->value;
  if (leaves_early)
    thrd_exit(-value);
  return value;
}

int main(void) {
  holder = sp_alloc_compressed(1, 0);
  for (int round = 0; round < 2; round++) {
    old = cons(7, NULL);
    *holder = (Narrow)old;
    sp_collect();
    young = range(3);
    thrd_t thread;
    int result = 0;
    if (thrd_create(&thread, store_and_load, round ? &round : NULL) != thrd_success)
      return 1;
    thrd_join(thread, &result);
    young = NULL;
    range(20);
    printf("%d %ld\n", result, sum(old));
  }
}
// CHECK: {{^7 13$}}
// CHECK-NEXT: -7 13
