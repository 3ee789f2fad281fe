// A thread looks for its thread-locals whenever it blocks. It asks no library that the loader has
// yet to register, nor one that is being unmapped.
//
// The sanitizers replace the same functions as slow_loader.c.
// UNSUPPORTED: sanitized
// RUN: stillpoint compile %s -o %t.o && %cc %t.o %S/Inputs/slow_loader.c -rdynamic %runtime -o %t
// RUN: stillpoint compile %S/Inputs/local_plugin.c -o %t.o
// RUN: %cc -shared -fPIC %t.o %S/Inputs/parting_plugin.c -o %t.so
// RUN: env SP_STRESS=1 %t %t.so | FileCheck %s
// CHECK: while loading: 7
// CHECK-NEXT: while unloading: 6
#include "Inputs/cell.h"

#include <dlfcn.h>
#include <unistd.h>

void *open_slowly(void *name);

_Atomic int stage;
static long (*_Atomic add_to_own)(long);

static void *block_while_loading(void *unused) {
  while (!add_to_own)
    usleep(100);
  add_to_own(3);
  printf("while loading: %ld\n", add_to_own(4));
  return unused;
}

static void *block_while_unloading(void *unused) {
  Cell list = range(3);
  for (stage = 1; stage == 1;)
    sched_yield();
  usleep(1);
  printf("while unloading: %ld\n", sum(list));
  return unused;
}

int main(int argc, char **argv) {
  alarm(60);
  pthread_t thread;
  pthread_create(&thread, NULL, block_while_loading, NULL);
  void *library = sp_blocking(open_slowly, argv[argc - 1]);
  add_to_own = (long (*)(long))dlsym(library, "add_to_own");
  pthread_join(thread, NULL);
  dlclose(library);

  stage = 0;
  pthread_create(&thread, NULL, block_while_unloading, NULL);
  while (!stage)
    sched_yield();
  dlclose(dlopen(argv[argc - 1], RTLD_NOW));
  return pthread_join(thread, NULL);
}
