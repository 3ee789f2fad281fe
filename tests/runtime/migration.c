// A coroutine that is resumed on another thread allocates from that thread's memory.
//
// RUN: %everywhere %s | FileCheck %s
// CHECK: {{^}}1 3 6 10{{$}}
#include "Inputs/cell.h"

#include <pthread.h>
#include <stdlib.h>
#include <ucontext.h>

enum { STACK = 1 << 20 };

static ucontext_t coroutine, host;
static struct sp_stack *own_stack;
static Cell made[4];

static void *to_host(void *unused) {
  swapcontext(&coroutine, &host);
  return unused;
}

static void *to_coroutine(void *unused) {
  swapcontext(&host, &coroutine);
  return unused;
}

static void *body(void *unused) {
  for (int i = 0; i < 4; i++) {
    made[i] = range(i + 1);
    sp_suspend(own_stack, to_host, NULL);
  }
  return unused;
}

static void *resume_twice(void *unused) {
  struct sp_stack *stack = sp_stack_new();
  for (int i = 0; i < 2; i++)
    sp_suspend(stack, to_coroutine, NULL);
  sp_stack_free(stack);
  return unused;
}

int main(void) {
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = malloc(STACK), .ss_size = STACK};
  own_stack = sp_stack_new();
  makecontext(&coroutine, (void (*)(void))(uintptr_t)sp_stack_base, 2, body, NULL);
  pthread_t first;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  volatile long *memory = calloc(1, STACK);
  pthread_attr_setstack(&attributes, (void *)memory, STACK);
  pthread_create(&first, &attributes, resume_twice, NULL);
  pthread_join(first, NULL);
  /* The first thread's variables were in there. Now they offer memory that is not mapped. */
  for (long i = 0; i < STACK / 8; i++)
    memory[i] = (1L << 44) - 256 * i;
  resume_twice(NULL);
  free((void *)memory);
  sp_collect();
  return printf("%ld %ld %ld %ld\n", sum(made[0]), sum(made[1]), sum(made[2]), sum(made[3])) < 0;
}
