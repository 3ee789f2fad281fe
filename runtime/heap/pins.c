#include "runtime/heap/pins.h"

#include "runtime/heap/layouts.h"
#include "runtime/heap/references.h"

enum { PIN_FLIP = SP_HEADER_MARK | SP_HEADER_PINNED };

static sp_words holders; /* the survivors that have references */
static size_t holder_bytes;

static void pin_address(sp_words *pinned, uintptr_t address, bool whole) {
  uintptr_t object = whole || sp_is_young(sp_word_of(address)) ? sp_find_object(address) : 0;
  if (object && *sp_word(object) & SP_HEADER_MARK) {
    *sp_word(object) ^= PIN_FLIP;
    SP_PUSH(*pinned, object);
  }
}

static void pin_value(sp_words *pinned, uintptr_t value, bool whole) {
  if (sp_is_reference(value))
    pin_address(pinned, value, whole);
}

struct pinning {
  sp_words *pinned;
  bool whole;
};

static void pin_field(uintptr_t slot, size_t width, void *data) {
  const struct pinning *pinning = data;
  pin_value(pinning->pinned, sp_load(slot, width), pinning->whole);
}

/* The borrower may hold copies of the object's references, and write them back. */
static void pin_lent(sp_words *pinned, uintptr_t address, bool whole) {
  uintptr_t object = sp_find_object(address);
  if (!object)
    return;
  pin_address(pinned, address, whole);
  sp_each_slot(object, 0, UINTPTR_MAX, pin_field, &(struct pinning){pinned, whole});
}

static void unpin_survivors(void) {
  for (size_t i = 0; i < sp_nursery.survivors.count; i++)
    *sp_word(sp_nursery.survivors.items[i]) ^= PIN_FLIP;
  sp_empty_words(&holders);
  holder_bytes = 0;
}

static void add_holders(const sp_words *pinned) {
  for (size_t i = 0; i < pinned->count; i++) {
    uintptr_t object = pinned->items[i];
    if (sp_is_young(object) && sp_shape(*sp_word(object))) {
      SP_PUSH(holders, object);
      holder_bytes += sp_object_size(object);
    }
  }
}

const sp_words *sp_pin_roots(sp_words *pinned, const struct sp_roots *roots, bool whole) {
  if (whole)
    unpin_survivors();
  pinned->count = 0;
  for (size_t i = 0; i < roots->lent.count; i++)
    pin_lent(pinned, roots->lent.items[i], whole);
  for (size_t i = 0; i < roots->full.pinned.count; i++)
    pin_value(pinned, roots->full.pinned.items[i], whole);
  for (size_t i = 0; i < roots->compressed.pinned.count; i++)
    pin_value(pinned, sp_decompress(roots->compressed.pinned.items[i]), whole);
  sp_sort_words(pinned);
  add_holders(pinned);
  return whole ? pinned : &holders;
}

void sp_unpin(const sp_words *pinned) {
  for (size_t i = 0; i < pinned->count && sp_is_old(pinned->items[i]); i++)
    *sp_word(pinned->items[i]) ^= PIN_FLIP;
}

size_t sp_pinned_bytes_to_scan(void) {
  return holder_bytes;
}
