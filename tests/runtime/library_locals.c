// A thread that is blocked keeps its references in the thread-locals of a library that it loaded.
//
// RUN: stillpoint compile %s -o %t.o && %cc %t.o -rdynamic %runtime -o %t
// RUN: stillpoint compile %S/Inputs/local_plugin.c -o %t.o && %cc -shared %t.o -o %t.so
// RUN: env SP_STRESS=1 %t %t.so | FileCheck %s
// CHECK: {{^7$}}
#include "Inputs/cell.h"

#include <dlfcn.h>

static pthread_barrier_t meeting;

static void *collect_between_meetings(void *unused) {
  pthread_barrier_wait(&meeting);
  pthread_barrier_wait(&meeting);
  sp_collect();
  pthread_barrier_wait(&meeting);
  return unused;
}

int main(int argc, char **argv) {
  pthread_t thread;
  pthread_barrier_init(&meeting, NULL, 2);
  pthread_create(&thread, NULL, collect_between_meetings, NULL);
  pthread_barrier_wait(&meeting);
  void *library = dlopen(argv[argc - 1], RTLD_NOW);
  if (!library)
    return puts(dlerror());
  long (*add_to_own)(long) = (long (*)(long))dlsym(library, "add_to_own");
  add_to_own(sum(range(2)));
  pthread_barrier_wait(&meeting);
  pthread_barrier_wait(&meeting);
  printf("%ld\n", add_to_own(4));
  return pthread_join(thread, NULL);
}
