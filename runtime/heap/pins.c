#include "runtime/heap/pins.h"

#include "runtime/heap/layouts.h"
#include "runtime/heap/references.h"

enum { PIN_FLIP = SP_HEADER_MARK | SP_HEADER_PINNED };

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

void sp_pin_roots(sp_words *pinned, const struct sp_roots *roots, bool whole) {
  pinned->count = 0;
  for (size_t i = 0; i < roots->lent.count; i++)
    pin_lent(pinned, roots->lent.items[i], whole);
  for (size_t i = 0; i < roots->full.pinned.count; i++)
    pin_value(pinned, roots->full.pinned.items[i], whole);
  for (size_t i = 0; i < roots->compressed.pinned.count; i++)
    pin_value(pinned, sp_decompress(roots->compressed.pinned.items[i]), whole);
  sp_sort_words(pinned);
}

void sp_unpin(const sp_words *pinned) {
  for (size_t i = 0; i < pinned->count; i++)
    *sp_word(pinned->items[i]) ^= PIN_FLIP;
}
