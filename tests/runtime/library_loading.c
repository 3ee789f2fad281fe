// One thread blocks and collects while another is halfway through loading a managed library.
//
// RUN: stillpoint compile %s -o %t.o && %cc %t.o %S/Inputs/foreign.c -rdynamic %runtime -o %t
// RUN: %cc -shared -fPIC %S/Inputs/slow_library.c -o %t.slow.so
// RUN: stillpoint compile %S/Inputs/local_plugin.c -o %t.local.o
// RUN: stillpoint compile %S/Inputs/plugin.c -o %t.global.o
// RUN: %cc -shared %t.local.o %t.global.o -Wl,--no-as-needed %t.slow.so -o %t.so
// RUN: env SP_STRESS=1 %t %t.so | FileCheck %s
// CHECK: {{^6 3 7$}}
#include "Inputs/cell.h"

#include <dlfcn.h>
#include <unistd.h>

_Atomic int stage;

void *open_library(void *name);

static void *interfere(void *unused) {
  while (stage != 1)
    sched_yield();
  usleep(1);
  sp_collect();
  stage = 2;
  return unused;
}

int main(int argc, char **argv) {
  alarm(60);
  pthread_t thread;
  pthread_create(&thread, NULL, interfere, NULL);
  void *library = sp_blocking(open_library, argv[argc - 1]);
  pthread_join(thread, NULL);
  long (*add_to_own)(long) = (long (*)(long))dlsym(library, "add_to_own");
  long first = add_to_own(3), global = ((long (*)(Cell))dlsym(library, "extend"))(range(1));
  printf("%ld %ld %ld\n", global, first, add_to_own(4));
}
