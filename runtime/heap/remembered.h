/* The old slots that may lead to young objects, one set for each width of slot.
 *
 * A set is a bit for each slot of the old space, and a log of the words of bits that are not zero.
 * So a slot is there once however often it is written, and the log can never overflow.
 * Between collections, the bit of an object's header stands for all its slots. */
#ifndef SP_RUNTIME_HEAP_REMEMBERED_H
#define SP_RUNTIME_HEAP_REMEMBERED_H

#include "runtime/heap/references.h"
#include "runtime/roots/threads.h"

struct sp_slot_set {
  uint64_t *bits;
  uint32_t *log;
  size_t logged;
};
extern struct sp_slot_set sp_remembered[2] __attribute__((visibility("hidden")));

SP_INLINE struct sp_slot_set *sp_remembered_set(size_t width) {
  return &sp_remembered[width == 4];
}

/* Ignores a slot outside the old space. */
SP_INLINE void sp_remember_slot(uintptr_t slot, size_t width) {
  if (!sp_is_old(slot))
    return;
  struct sp_slot_set *set = sp_remembered_set(width);
  size_t index = (slot - sp_old.start) / width;
  uint64_t *word = &set->bits[index / 64], bit = UINT64_C(1) << index % 64, bits = SP_PEEK(word);
  if (!SP_RARELY(atomic_load_explicit(&sp_world.shared, memory_order_relaxed))) {
    /* The bits are likely to miss the cache, and a branch on them would wait for that. */
    set->log[set->logged] = (uint32_t)(index / 64);
    set->logged += !bits;
    *word = bits | bit;
  } else if (!(bits & bit) && !__atomic_fetch_or(word, bit, __ATOMIC_RELAXED)) {
    set->log[__atomic_fetch_add(&set->logged, 1, __ATOMIC_RELAXED)] = (uint32_t)(index / 64);
  }
}

void sp_remembered_init(struct sp_reservation *reservation);
bool sp_is_remembered(uintptr_t slot, size_t width);
void sp_forget_all(void);

/* Clears every bit without trusting the log, which a barrier that was cut short has left behind. */
void sp_forget_unlogged(void);

/* Has the next collection look at every slot of the object at this address, if it is old. */
void sp_remember_all_of(uintptr_t inside);

/* Before a trace: replaces each such object by those of its slots that lead to young ones, and
 * returns how many slots it looked at. */
size_t sp_remember_slots_of_objects(void);

/* The barriers of abi/fast_path.h. */
__attribute__((visibility("default"))) void sp_remember(void *slot);
__attribute__((visibility("default"))) void sp_remember_compressed(void *slot);
__attribute__((visibility("default"))) void sp_remember_range(void *start, size_t size);
__attribute__((visibility("default"))) void sp_remember_object(void *inside);

#endif
