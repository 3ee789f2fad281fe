// Managed code comes and goes with dlopen. It may lack barriers, but not have other tagging.
//
// RUN: stillpoint compile %s -o %t.o
// RUN: %cc %t.o -rdynamic %runtime -o %t
// RUN: stillpoint compile %S/Inputs/plugin.c -o %t.o && %cc -shared %t.o -o %t.so
// RUN: env SP_STRESS=1 %t %t.so | FileCheck %s
// RUN: env SP_STRESS=1 stillpoint run %s -- %t.so | FileCheck %s
// RUN: stillpoint compile --collector=external %S/Inputs/plugin.c -o %t.o
// RUN: %cc -shared %t.o -o %t.so && env SP_STRESS=1 %t %t.so | FileCheck %s
// CHECK-COUNT-3: 6 11
//
// RUN: stillpoint compile --tagging=odd-ints %S/Inputs/plugin.c -o %t.o
// RUN: %cc -shared %t.o -o %t.so && not %t %t.so 2>&1 | FileCheck %s --check-prefix=MIXED
// MIXED: stillpoint: mixed tagging: {{.*}} no tagging, and {{.*}}.so has code built with odd-ints
#include "Inputs/cell.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
  for (int round = 0; round < 3; round++) {
    Cell list = range(2);
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    if (!library)
      return puts(dlerror());
    long inside = ((long (*)(Cell))dlsym(library, "extend"))(list);
    dlclose(library);
    range(5);
    printf("%ld %ld\n", inside, sum(list));
  }
}
