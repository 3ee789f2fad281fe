// Memory goes back to the system once the objects in it have died.
//
// RUN: stillpoint build -O2 %s -o %t && %t | FileCheck %s
// CHECK: 12500002500000 grew=1
// CHECK-NEXT: 55 shrank=1
#include "Inputs/cell.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long resident_megabytes(void) {
  char text[128] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  if (!file || !fgets(text, sizeof text, file))
    abort();
  fclose(file);
  return strtol(text + strcspn(text, " "), NULL, 10) * sysconf(_SC_PAGESIZE) >> 20;
}

int main(void) {
  Cell list = range(5000000);
  long grown = resident_megabytes();
  printf("%ld grew=%d\n", sum(list), grown > 100);
  list = range(10);
  sp_collect();
  printf("%ld shrank=%d\n", sum(list), resident_megabytes() < 40);
}
