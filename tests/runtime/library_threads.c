// Threads open, use and close a library whose constructor and destructor collect, while others look
// up names, block and allocate. The loader still takes the program for the caller.
//
// RUN: rm -rf %t.d && mkdir -p %t.d && stillpoint compile -O2 %s -o %t.o
// RUN: %cc %t.o -rdynamic %runtime -Wl,--enable-new-dtags,-rpath,%t.d -o %t
// RUN: stillpoint compile %S/Inputs/busy_plugin.c -o %t.o && %cc -shared %t.o -o %t.d/busy.so
// RUN: env SP_STRESS=1 LD_LIBRARY_PATH=%if sanitized %{%t.d%} %t | FileCheck %s
// CHECK: 400 right answers
// CHECK-NEXT: after reloading: 7
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include "Inputs/cell.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 200 };

static _Atomic bool is_over;
static _Atomic int right;
static pthread_barrier_t meeting;
static long (*add_to_own)(long);

// Gives the others time to come to the loader's lock.
void meet_program(void) {
  usleep(50);
}

static void *open_library(void) {
  void *library = dlopen("busy.so", RTLD_NOW);
  if (!library)
    exit(puts(dlerror()));
  return library;
}

static void *open_and_close(void *unused) {
  for (int round = 0; round < ROUNDS; round++) {
    void *library = open_library();
    long (*add)(long) = (long (*)(long))dlsym(library, "add_to_own");
    long before = add(0);
    right += before >= 6 && add(5) == before + 5;
    dlclose(library);
  }
  return unused;
}

static void *look_up(void *unused) {
  while (!is_over)
    if (dlsym(RTLD_NEXT, "meet_program") || !dlsym(RTLD_NEXT, "puts"))
      abort();
  return unused;
}

static void *block_and_allocate(void *unused) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  for (long turn = 0; !is_over; turn++) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    if (turn % 4096 == 0 && sum(range(3)) != 6)
      abort();
  }
  return unused;
}

// Its thread-local goes stale while the library is away, and must not be read once it is back.
static void *sleep_through_reloading(void *unused) {
  add_to_own(1);
  pthread_barrier_wait(&meeting);
  pthread_barrier_wait(&meeting);
  printf("after reloading: %ld\n", add_to_own(1));
  return unused;
}

static void reload(void) {
  pthread_t thread;
  void *library = open_library();
  add_to_own = (long (*)(long))dlsym(library, "add_to_own");
  pthread_barrier_init(&meeting, NULL, 2);
  pthread_create(&thread, NULL, sleep_through_reloading, NULL);
  pthread_barrier_wait(&meeting);
  usleep(10000);
  dlclose(library);
  range(5);
  add_to_own = (long (*)(long))dlsym(open_library(), "add_to_own");
  pthread_barrier_wait(&meeting);
  pthread_join(thread, NULL);
}

int main(void) {
  alarm(120);
  void *(*jobs[])(void *) = {open_and_close, open_and_close, look_up, block_and_allocate};
  pthread_t threads[4];
  for (int i = 0; i < 4; i++)
    pthread_create(&threads[i], NULL, jobs[i], NULL);
  for (int i = 0; i < 4; i++) {
    is_over = i >= 2;
    pthread_join(threads[i], NULL);
  }
  printf("%d right answers\n", right);
  reload();
}
