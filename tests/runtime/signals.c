// Signal handlers write, loop and jump out while another thread collects.
//
// RUN: %everywhere %s %S/Inputs/installer.c | FileCheck %s
// RUN: stillpoint build -O2 -D_POSIX_C_SOURCE=200809L %s %S/Inputs/installer.c -o %t
// RUN: %t | FileCheck %s
// RUN: stillpoint run -DLOCAL_STACK %s %S/Inputs/installer.c | FileCheck %s
#include "Inputs/cell.h"

#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

enum { SIGNALS = 300 };

int install(int number, const struct sigaction *action);

static int sink, never[2];
static atomic_int handled, stage;
static volatile int turns = 1000;
static pthread_t first;
static sigjmp_buf prompt;

static void note(int number, siginfo_t *details, void *interrupted) {
  for (volatile int i = 0; i < turns; i++)
    continue;
  if (interrupted && details->si_signo == number)
    handled += (int)write(sink, "x", 1);
}

static void jump(int number) {
  siglongjmp(prompt, number);
}

static void *interrupt_and_collect(void *unused) {
  for (int i = 0; i < SIGNALS; i++) {
    pthread_kill(first, SIGUSR1);
    do
      sp_collect();
    while (handled == i);
  }
  while (stage < 1)
    continue;
  nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
  pthread_kill(first, SIGUSR2);
  while (stage < 2)
    continue;
  for (int i = 0; i < 20; i++)
    sp_collect();
  stage = 3;
  return unused;
}

static long first_value(Cell volatile cell, int until) {
  long wrong = 0, value = cell->value;
  while (until ? stage < until : handled < SIGNALS) {
    Cell copy = cons(cell->value, NULL);
    wrong += copy->value != value;
    cell = copy;
  }
  return wrong ? -wrong : value;
}

int main(void) {
  sink = open("/dev/null", O_WRONLY);
  struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO}, before;
  if (pipe(never) || install(SIGUSR1, &action) || sigaction(SIGUSR1, NULL, &before))
    return 1;
  // CHECK: handlers come back: 1 1 1
  bool was_default = signal(SIGUSR2, jump) == SIG_DFL;
  printf("handlers come back: %d %d %d\n", before.sa_sigaction == note, was_default,
         signal(SIGUSR2, jump) == jump);

#ifdef LOCAL_STACK
  char memory[1 << 17];
  sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL);
  sigaction(SIGUSR2, &(struct sigaction){.sa_handler = jump, .sa_flags = SA_ONSTACK}, NULL);
#endif

  Cell volatile cell = cons(7, NULL);
  pthread_t second;
  first = pthread_self();
  pthread_create(&second, NULL, interrupt_and_collect, NULL);
  // CHECK: interrupted: 7
  printf("interrupted: %ld\n", first_value(cell, 0));

  char byte;
  if (!sigsetjmp(prompt, 1)) {
    stage = 1;
    return (int)read(never[0], &byte, 1) + 2;
  }
  stage = 2;
  // CHECK: after a jump out of read: 7
  printf("after a jump out of read: %ld\n", first_value(cell, 3));
  return pthread_join(second, NULL);
}
