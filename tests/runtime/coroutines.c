// Suspended coroutines keep their references, until they are freed.
//
// RUN: stillpoint build -O2 %s -o %t && %t | FileCheck %s
// RUN: env SP_STRESS=20 %t | FileCheck %s
// RUN: stillpoint build -O0 %s -o %t && env SP_STRESS=33 %t | FileCheck %s
#include "Inputs/cell.h"

#include <stdlib.h>
#include <ucontext.h>

enum { COUNT = 5, STACK = 1 << 20, DEPTH = 600 };

static struct coroutine {
  ucontext_t context;
  struct sp_stack *stack;
} scheduler, coroutines[COUNT], *current = &scheduler;
static long total;
static void SP_GC *watched;

static void *swap_to(void *next) {
  struct coroutine *previous = current;
  current = next;
  swapcontext(&previous->context, &current->context);
  return NULL;
}

static void switch_to(struct coroutine *next) {
  sp_suspend(current->stack, swap_to, next);
}

static __attribute__((noinline)) long descend(long depth) {
  Cell mine = cons(depth, NULL);
  if (depth % 200 == 0)
    switch_to(&scheduler);
  long deeper = depth ? descend(depth - 1) : 0;
  sp_keep_alive(mine);
  return deeper + sum(mine);
}

static void *body(void *unused) {
  Cell list = range(10);
  watched = sp_weak_new(list);
  for (;;) {
    long found = descend(DEPTH);
    total += found + sum(list);
  }
  return unused;
}

int main(void) {
  scheduler.stack = sp_stack_new();
  for (struct coroutine *new = coroutines; new < coroutines + COUNT; new++) {
    getcontext(&new->context);
    new->context.uc_stack = (stack_t){.ss_sp = malloc(STACK), .ss_size = STACK};
    new->stack = sp_stack_new();
    makecontext(&new->context, (void (*)(void))(uintptr_t)sp_stack_base, 2, body, NULL);
  }
  Cell own = range(3);
  for (int round = 0; round < 9; round++) {
    for (int i = 0; i < COUNT; i++)
      switch_to(&coroutines[i]);
    if (round % 4 == 3)
      sp_collect();
  }
  // CHECK: 1803550 6 55
  printf("%ld %ld %ld\n", total, sum(own), sum(sp_weak_get(watched)));
  for (int i = 0; i < COUNT; i++)
    sp_stack_free(coroutines[i].stack);
  sp_collect();
  // CHECK-NEXT: freed: 0
  printf("freed: %ld\n", sum(sp_weak_get(watched)));
}
