/* The bodies of the barrier's slow paths. They are compiled to use general registers only and to
 * save each one that they touch, so their stubs save almost nothing. */
#include "runtime/heap/remembered.h"

__attribute__((no_caller_saved_registers)) void sp_barrier_full(uintptr_t slot);
__attribute__((no_caller_saved_registers)) void sp_barrier_compressed(uintptr_t slot);

void sp_barrier_full(uintptr_t slot) {
  sp_remember_slot(slot, 8);
}

void sp_barrier_compressed(uintptr_t slot) {
  sp_remember_slot(slot, 4);
}
