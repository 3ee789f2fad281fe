#include "runtime/heap/remembered.h"

#include "runtime/heap/layouts.h"
#include "runtime/heap/policy.h"

enum { SHORT_COPY = 128 };

struct sp_slot_set sp_remembered[2];
static bool any_whole_object;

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
    sp_remembered_set(width)->logged = 0;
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

void sp_remember_all_of(uintptr_t inside) {
  uintptr_t object = sp_is_old(inside) ? sp_find_object(inside) : 0;
  if (!object || !sp_shape(sp_header(object)))
    return;
  if (!SP_PEEK(&any_whole_object))
    SP_POKE(&any_whole_object, true);
  sp_remember_slot(object, 8);
}

/* A borrower may yet move a young reference to any field, and then leave by longjmp. */
void sp_remember_object(void *inside) {
  if (may_need_barrier((uintptr_t)inside))
    sp_remember_all_of((uintptr_t)inside);
}

SP_INLINE void count_and_remember(uintptr_t slot, size_t width, void *count) {
  ++*(size_t *)count;
  remember_if_young(slot, width, NULL);
}

/* A word that is in the log stays above zero until all slots are in, or it would be logged again.
 */
size_t sp_remember_slots_of_objects(void) {
  struct sp_slot_set *set = sp_remembered_set(8);
  size_t slots = 0, kept = 0;
  if (!any_whole_object)
    return 0;
  any_whole_object = false;
  for (size_t i = 0, count = set->logged; i < count; i++) {
    uintptr_t first = sp_old.start + (size_t)set->log[i] * SP_BITMAP_SPAN;
    uint64_t headers = set->bits[set->log[i]] & *sp_bitmap_word(sp_old.starts, first);
    for (; headers; headers &= headers - 1)
      sp_each_slot(first + 8 * (uintptr_t)__builtin_ctzll(headers), 0, UINTPTR_MAX,
                   count_and_remember, &slots);
  }
  for (size_t i = 0; i < set->logged; i++) {
    size_t index = set->log[i];
    set->bits[index] &= ~*sp_bitmap_word(sp_old.starts, sp_old.start + index * SP_BITMAP_SPAN);
    if (set->bits[index])
      set->log[kept++] = (uint32_t)index;
  }
  set->logged = kept;
  return slots;
}
