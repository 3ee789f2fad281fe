// Handles, pins and registered slots keep objects, and let go of them.
//
// RUN: stillpoint build -O2 %s -o %t && %t | FileCheck %s
// RUN: env SP_STRESS=1 %t | FileCheck %s
#include "Inputs/cell.h"

#include <sys/mman.h>

int main(void) {
  struct sp_handle *handle = sp_handle_new(range(3)), *pin = sp_pin(range(4));
  void SP_GC *weak = sp_weak_new(sp_handle_get(handle));
  intptr_t held_at = address_of(sp_handle_get(handle)), pinned_at = address_of(sp_handle_get(pin));
  Cell *outside = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct sp_handle *slots = sp_add_roots(outside, 2);
  for (int round = 0; round < 3; round++) {
    outside[1] = cons(round, outside[1]);
    sp_collect();
  }
  // CHECK: 6 10 3
  printf("%ld %ld %ld\n", sum(sp_handle_get(handle)), sum(sp_handle_get(pin)), sum(outside[1]));
  // CHECK-NEXT: moved: 1 0
  printf("moved: %d %d\n", address_of(sp_handle_get(handle)) != held_at,
         address_of(sp_handle_get(pin)) != pinned_at);

  Cell unpinned = sp_handle_get(pin);
  sp_handle_free(handle);
  sp_handle_free(pin);
  sp_handle_free(slots);
  munmap(outside, 4096);
  sp_collect();
  // CHECK-NEXT: freed: 0 1
  printf("freed: %ld %d\n", sum(sp_weak_get(weak)), address_of(unpinned) != pinned_at);
}
