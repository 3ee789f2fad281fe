// Threads that foreign code starts, callbacks from a blocking call, cancellation and fork.
//
// RUN: %cc -O2 -c %S/Inputs/foreign.c -o %t.o && stillpoint build -O2 %s %t.o -o %t
// RUN: env SP_STRESS=1 %t | FileCheck %s
// RUN: %t late 2>&1 | FileCheck %s --check-prefixes=LATE,CHECK
// LATE: stillpoint: a collection has waited 5 seconds for thread {{[0-9]+}} (dawdler)
#include "Inputs/cell.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void *run_on_new_thread(void *function);
long call_back(long (*callback)(long), long argument);
void sleep_unseen(unsigned seconds);

static _Thread_local Cell own;
static _Atomic bool started;

static void *visit(void *unused) {
  for (int round = 0; round < 2; round++) {
    sp_attach();
    own = cons(5, own);
    sp_collect();
    printf("visitor: %ld\n", sum(own));
    sp_detach();
  }
  return unused;
}

static long reenter(long count) {
  sp_attach();
  long total = sum(range(count));
  sp_collect();
  sp_detach();
  return total;
}

static void *call_back_twice(void *total) {
  *(long *)total = call_back(reenter, 3) + call_back(reenter, 4);
  return NULL;
}

static void *wait_for_ever(void *unused) {
  own = range(2);
  for (started = true;;)
    sleep(100);
  return unused;
}

static void *dawdle(void *unused) {
  prctl(PR_SET_NAME, "dawdler");
  started = true;
  sleep_unseen(6);
  return unused;
}

static pthread_t start(void *(*function)(void *)) {
  pthread_t thread;
  started = false;
  pthread_create(&thread, NULL, function, NULL);
  while (!started)
    ;
  sp_collect();
  return thread;
}

int main(int argc, char **argv) {
  (void)argv;
  if (argc > 1)
    pthread_join(start(dawdle), NULL);
  Cell mine = range(4);
  own = range(3);
  // CHECK-COUNT-2: visitor: 5
  sp_blocking(run_on_new_thread, (void *)visit);
  long total;
  sp_blocking(call_back_twice, &total);
  // CHECK-NEXT: 18 10 6
  printf("%ld %ld %ld\n", total, sum(mine), sum(own));

  pthread_t sleeper = start(wait_for_ever);
  fflush(stdout);
  if (fork() == 0) {
    sp_collect();
    // CHECK: child: 10
    printf("child: %ld\n", sum(mine));
    return 0;
  }
  wait(NULL);
  pthread_cancel(sleeper);
  pthread_join(sleeper, NULL);
  sp_collect();
  // CHECK-NEXT: parent: 10
  printf("parent: %ld\n", sum(mine));
}
