// Each way that C has to store a reference atomically puts a young object in an old one.
//
// RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
// RUN: stillpoint run %s %boxes | FileCheck %s --match-full-lines
// RUN: stillpoint run -O2 %s %boxes | FileCheck %s --match-full-lines
// CHECK-COUNT-7: 42
#include "../Inputs/boxes.h"

#include <stdlib.h>

enum { FORMS = 7, ENOUGH_TO_COLLECT = 3000000 };

__attribute__((noinline)) static void put(int form, Box SP_GC *old, Box SP_GC *young) {
  if (form == 0)
    __sync_bool_compare_and_swap(old, (Box)0, *young);
  else if (form == 1)
    (void)__sync_lock_test_and_set(old, *young);
  else if (form == 2)
    __atomic_store(old, young, __ATOMIC_SEQ_CST);
  else if (form == 3)
    __atomic_load(young, old, __ATOMIC_SEQ_CST);
  else if (form == 4)
    __atomic_exchange(young, young + 1, old, __ATOMIC_SEQ_CST);
  else if (form == 5)
    __atomic_compare_exchange(old, young + 1, young, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  else
    __atomic_compare_exchange(young, old, young + 1, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

int main(void) {
  for (int form = 0; form < FORMS; form++) {
    Box SP_GC *old = sp_alloc(1, 0);
    sp_collect();
    Box SP_GC *young = sp_alloc(2, 0);
    *young = box(42);
    put(form, old, young);
    for (int i = getenv("SP_STRESS") ? 10 : ENOUGH_TO_COLLECT; i > 0; i--)
      box(-1);
    show(*old);
  }
}
