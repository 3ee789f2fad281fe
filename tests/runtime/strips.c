// Counted loops poll once a strip. They must take the same turns as before around each strip's
// length, and a thread in one that would run for years must still stop, with its references moved.
//
// RUN: stillpoint run -O2 %s | FileCheck %s
// RUN: stillpoint run -O2 --backend=llvm %s | FileCheck %s
// CHECK: wrong counts: 0
// CHECK: moved: 1
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stillpoint.h>

// The volatile store keeps the loop from being folded.
#define COUNTING(name, type, step)                                                                 \
  __attribute__((noinline)) static uint64_t name(volatile long SP_GC *cell, type at, type end) {   \
    uint64_t turns = 0;                                                                            \
    _Pragma("nounroll") for (; at != end; at += (type)(step)) *cell = (long)++turns;               \
    return turns;                                                                                  \
  }

COUNTING(up, uint64_t, 1)
COUNTING(down, uint64_t, -1)
COUNTING(up_by_eight, uint64_t, 8)
COUNTING(narrow_down_by_four, uint32_t, -4)

static long SP_GC *cell;
static volatile uint64_t no_multiple_of_eight = 3;

static void *count_for_ever(void *unused) {
  up_by_eight(cell, 0, no_multiple_of_eight);
  return unused;
}

static void wait_for_a_store(void) {
  volatile long SP_GC *watched = cell;
  for (long seen = *watched; *watched == seen;)
    ;
}

int main(void) {
  cell = sp_alloc(0, sizeof(long));
  int wrong = 0;
  for (uint64_t strips = 0; strips < 4; strips++) {
    for (uint64_t turns = strips ? strips * 4096 - 2 : 0; turns < strips * 4096 + 3; turns++) {
      wrong += up(cell, -5000, turns - 5000) != turns;
      wrong += down(cell, 5000, 5000 - turns) != turns;
      wrong += up_by_eight(cell, 3, 3 + 8 * turns) != turns;
      wrong += narrow_down_by_four(cell, 101, (uint32_t)(101 - 4 * turns)) != turns;
    }
  }
  printf("wrong counts: %d\n", wrong);

  cell = sp_alloc(0, sizeof(long));
  uintptr_t before = (uintptr_t)cell;
  pthread_t thread;
  if (pthread_create(&thread, NULL, count_for_ever, NULL))
    return 1;
  wait_for_a_store();
  sp_collect();
  wait_for_a_store();
  printf("moved: %d\n", (uintptr_t)cell != before);
}
