// Another module's functions have the names of ones that wait or call back. They take a pointer into an object
// and a struct, and switch stacks, all beside a thread that collects.
//
// RUN: sed 's/^#ifdef ELSEWHERE/#if 1/' %s > %t.c
// RUN: %everywhere -I %S %s %t.c | FileCheck %s --match-full-lines
#include "Inputs/cell.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <ucontext.h>

struct message {
  Cell parts[4];
};

long sendmsg(int socket, Cell SP_GC *inside, int flags);
void call_once(long *count, long (*function)(void));
long signal(int number, long factor);
long send(struct message message);
void wait(Cell cell);
void run_two(void (*task)(void));

#ifdef ELSEWHERE
enum { STACK = 1 << 18 };
static struct task {
  ucontext_t context;
  struct sp_stack *stack;
} tasks[3], *running = tasks;
static void (*body)(void);

void call_once(long *count, long (*function)(void)) {
  *count += function();
}

long signal(int number, long factor) {
  return number * factor;
}

long sendmsg(int socket, Cell SP_GC *inside, int flags) {
  Cell list = *inside;
  sp_collect();
  return sum(list) + sum(*inside) + socket + flags;
}

long send(struct message message) {
  return sum(message.parts[3]);
}

static void *to_next(void *unused) {
  struct task *from = running;
  running = &tasks[(from - tasks + 1) % 3];
  swapcontext(&from->context, &running->context);
  return unused;
}

void wait(Cell cell) {
  cell->value++;
  sp_suspend(running->stack, to_next, NULL);
}

static void *run_body(void *unused) {
  body();
  return sp_suspend(running->stack, to_next, unused);
}

static void enter(void) {
  sp_stack_base(run_body, NULL);
}

void run_two(void (*task)(void)) {
  body = task;
  for (int i = 0; i < 3; i++)
    tasks[i].stack = sp_stack_new();
  for (int i = 1; i < 3; i++) {
    getcontext(&tasks[i].context);
    tasks[i].context.uc_stack = (stack_t){.ss_sp = calloc(1, STACK), .ss_size = STACK};
    makecontext(&tasks[i].context, enter, 0);
  }
  for (int round = 0; round < 2; round++)
    sp_suspend(tasks->stack, to_next, NULL);
  for (int i = 0; i < 3; i++) {
    sp_stack_free(tasks[i].stack);
    free(tasks[i].context.uc_stack.ss_sp);
  }
}
#else
static atomic_bool is_done;

static void task(void) {
  Cell cell = cons(1, NULL);
  wait(cell);
  printf("%ld\n", cell->value);
}

static long six(void) {
  return signal(2, 3);
}

static void *work(void *unused) {
  long total = 0;
  for (int i = 0; i < 100; i++) {
    Cell SP_GC *pair = sp_alloc(2, 0);
    Cell list = range(2);
    pair[1] = list;
    total += sendmsg(0, pair + 1, 0);
    total += send((struct message){.parts[3] = range(2)});
  }
  call_once(&total, six);
  printf("%ld\n", total); // CHECK: 906
  run_two(task);          // CHECK-COUNT-2: 2
  is_done = 1;
  pthread_exit(unused);
}

int main(void) {
  pthread_t worker;
  pthread_create(&worker, NULL, work, NULL);
  while (!is_done)
    sp_collect();
  return pthread_join(worker, NULL);
}
#endif
