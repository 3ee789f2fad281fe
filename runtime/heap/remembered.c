#include "runtime/heap/remembered.h"

#include "runtime/heap/layouts.h"
#include "runtime/heap/policy.h"

enum { SHORT_COPY = 128 };

struct sp_slot_set sp_remembered[2];

void sp_remembered_init(struct sp_reservation *reservation) {
  for (size_t width = 4; width <= 8; width += 4) {
    struct sp_slot_set *set = sp_remembered_set(width);
    size_t words = (reservation->old.end - reservation->old.start) / width / 64;
    set->bits = sp_take_table(reservation, words * sizeof *set->bits);
    set->log = sp_take_table(reservation, (words + 1) * sizeof *set->log);
  }
}

bool sp_is_remembered(uintptr_t slot, size_t width) {
  size_t index = (slot - sp_old.start) / width;
  return sp_remembered_set(width)->bits[index / 64] >> index % 64 & 1;
}

void sp_forget_all(void) {
  for (struct sp_slot_set *set = sp_remembered; set < sp_remembered + 2; set++)
    while (set->logged)
      set->bits[set->log[--set->logged]] = 0;
}

void sp_forget_unlogged(void) {
  for (size_t width = 4; width <= 8; width += 4) {
    uint64_t *bits = sp_remembered_set(width)->bits;
    for (size_t i = 0; i < (sp_old.top - sp_old.start) / width / 64; i++)
      if (bits[i]) /* a page that is only read takes no memory */
        bits[i] = 0;
  }
}

SP_INLINE void remember_if_young(uintptr_t slot, size_t width, void *unused) {
  (void)unused;
  if (sp_leads_to_young(sp_load(slot, width)))
    sp_remember_slot(slot, width);
}

/* Plain data may look like a young reference, so only the object's reference fields count. */
static void remember_fields(uintptr_t object, uintptr_t start, uintptr_t end) {
  if (object)
    sp_each_slot(object, start, end, remember_if_young, NULL);
}

static bool looks_young(uintptr_t start, uintptr_t end) {
  uint32_t young = sp_compress(sp_nursery.start), size = sp_compress(sp_nursery.end) - young;
  bool found = false;
  for (uintptr_t at = start & ~(uintptr_t)7; at < end; at += 8) {
    uintptr_t value = SP_PEEK(sp_word(at));
    found |= sp_is_young(sp_word_of(value)) | ((uint32_t)value - young <= size) |
             ((uint32_t)(value >> 32) - young <= size);
  }
  return found;
}

void sp_remember(void *slot) {
  sp_remember_slot((uintptr_t)slot, 8);
}

void sp_remember_compressed(void *slot) {
  sp_remember_slot((uintptr_t)slot, 4);
}

/* While pretenuring there is nothing to remember, and the newest objects cannot be found yet. */
static bool may_need_barrier(uintptr_t address) {
  return sp_is_old(address) && !sp_policy.pretenuring;
}

void sp_remember_range(void *start, size_t size) {
  uintptr_t first = (uintptr_t)start;
  /* Reading a short copy again is cheaper than finding its object. */
  if (may_need_barrier(first) && (size > SHORT_COPY || looks_young(first, first + size)))
    remember_fields(sp_find_object(first), first, first + size);
}

SP_INLINE void note_if_young(uintptr_t slot, size_t width, void *found) {
  *(bool *)found |= sp_leads_to_young(sp_load(slot, width));
}

SP_INLINE void remember_regardless(uintptr_t slot, size_t width, void *unused) {
  (void)unused;
  sp_remember_slot(slot, width);
}

/* A borrower may yet move a young reference to any field, and then leave by longjmp. */
void sp_remember_object(void *inside) {
  uintptr_t object = may_need_barrier((uintptr_t)inside) ? sp_find_object((uintptr_t)inside) : 0;
  bool found = false;
  if (object)
    sp_each_slot(object, 0, UINTPTR_MAX, note_if_young, &found);
  if (found)
    sp_each_slot(object, 0, UINTPTR_MAX, remember_regardless, NULL);
}
