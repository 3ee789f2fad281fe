// The example collector runs programs on the roots library alone, with threads and deopt values.
//
// DEFINE: %{collector} = -O2 -I%root %root/examples/own_collector/collector.c \
// DEFINE:   %root/examples/own_collector/entries.S %walker
// RUN: stillpoint compile -O2 --collector=external %s -o %t.o && %cc %t.o %{collector} -o %t
// RUN: %t | FileCheck %s
// CHECK: 10100000 20200000 55
//
// RUN: stillpoint compile --collector=external %root/examples/trees.c -o %t.o
// RUN: %cc %t.o %{collector} -o %t && %t 10 > %t.own
// RUN: stillpoint run %root/examples/trees.c -- 10 | diff %t.own -
//
// DEFINE: %{show} = %cc -I%root %t.o %S/Inputs/show_frames.c %S/Inputs/show_frames.S %walker \
// DEFINE:   -no-pie -o %t && %t | FileCheck %s --check-prefix=FRAME
// RUN: stillpoint compile --collector=external %S/Inputs/deopt.ll -o %t.o && %{show}
// RUN: opt -passes=rewrite-statepoints-for-gc %S/Inputs/deopt.ll | llc -filetype=obj -o %t.o
// RUN: %{show}
// FRAME: frame 42: 1 -7 5000000000
#include "Inputs/cell.h"

static Cell shared;
static _Atomic int finished;

static void *add_up(void *total) {
  for (int i = 0; i < 2000; i++)
    *(long *)total += sum(range(100));
  finished++;
  return NULL;
}

static void *join(void *thread) {
  pthread_join(*(pthread_t *)thread, NULL);
  return NULL;
}

int main(void) {
  long totals[2] = {0};
  shared = range(10);
  pthread_t thread;
  sp_pthread_create(&thread, NULL, add_up, &totals[0]);
  add_up(&totals[1]);
  sp_blocking(join, &thread);
  sp_pthread_create(&thread, NULL, add_up, &totals[1]);
  while (finished < 3)
    sp_safepoint();
  printf("%ld %ld %ld\n", totals[0], totals[1], sum(shared));
}
