#include "runtime/heap/pins.h"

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

/* The borrower may hold copies of the object's references, and write them back. */
static void pin_lent(sp_words *pinned, uintptr_t address, bool whole) {
  uintptr_t object = sp_find_object(address);
  if (!object)
    return;
  pin_address(pinned, address, whole);
  uintptr_t header = *sp_word(object);
  size_t width = sp_reference_width(header);
  for (size_t i = 0; i < sp_reference_count(header); i++)
    pin_value(pinned, sp_load(object + SP_HEADER_SIZE + i * width, width), whole);
}

void sp_pin(sp_words *pinned, const struct sp_roots *roots, bool whole) {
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
