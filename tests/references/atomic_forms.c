// Each way that C has to store a reference atomically puts a young object in an old one.
//
// RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
// RUN: stillpoint run %s %boxes | FileCheck %s --match-full-lines
// RUN: stillpoint run -O2 %s %boxes | FileCheck %s --match-full-lines
// RUN: %everywhere -DNARROW %s %boxes | FileCheck %s --match-full-lines
// RUN: stillpoint run -DNARROW -O2 %s %boxes | FileCheck %s --match-full-lines
// CHECK-COUNT-12: 42
#include "../Inputs/boxes.h"

#include <stdlib.h>

#ifdef NARROW
typedef long *SP_COMPRESSED Slot;
#define allocate sp_alloc_compressed
#else
typedef Box Slot;
#define allocate sp_alloc
#endif

/* As many slots as fit a word. */
struct __attribute__((aligned(8))) word {
  Slot first;
#ifdef NARROW
  Slot second;
#endif
};

enum { FORMS = 12, ENOUGH_TO_COLLECT = 1000000, ORDER = __ATOMIC_SEQ_CST };

__attribute__((noinline)) static void put(int form, Slot SP_GC *old, Slot SP_GC *young) {
  Slot expected = 0;
  if (form == 0)
    __sync_bool_compare_and_swap(old, (Slot)0, *young);
  else if (form == 1)
    (void)__sync_lock_test_and_set(old, *young);
  else if (form == 2)
    *old = __sync_lock_test_and_set(young, (Slot)0);
  else if (form == 3)
    __atomic_store(old, young, ORDER);
  else if (form == 4)
    __atomic_load(young, old, ORDER);
  else if (form == 5)
    __atomic_exchange(young, young + 1, old, ORDER);
  else if (form == 6)
    __atomic_compare_exchange(old, young + 1, young, false, ORDER, ORDER);
  else if (form == 7)
    __atomic_compare_exchange(young, old, young + 1, false, ORDER, ORDER);
  else if (form == 8)
    __atomic_store_n(old, __atomic_load_n(young, ORDER), ORDER);
  else if (form == 9)
    (void)__atomic_exchange_n(old, *young, ORDER);
  else if (form == 10)
    __atomic_compare_exchange_n(old, &expected, *young, false, ORDER, ORDER);
  else
    __atomic_store((struct word SP_GC *)old, (struct word SP_GC *)young, ORDER);
}

int main(void) {
  for (int form = 0; form < FORMS; form++) {
    Slot SP_GC *old = allocate(2, 0);
    sp_collect();
    Slot SP_GC *young = allocate(2, 0);
    *young = (Slot)box(42);
    put(form, old, young);
    for (int i = getenv("SP_STRESS") ? 10 : ENOUGH_TO_COLLECT; i > 0; i--)
      box(-1);
    show((Box)*old);
  }
}
