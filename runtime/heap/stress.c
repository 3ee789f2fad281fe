#include "runtime/heap/stress.h"

#include "runtime/heap/layouts.h"
#include "runtime/heap/remembered.h"
#include "runtime/support/fatal.h"

#include <inttypes.h>

static bool interior_allowed, barriers_expected;

/* Repeated, it looks like a reference under the tagging in use, and is an invalid address. */
static int poison_byte(void) {
  return 0xDA | (int)sp_encoding.tag;
}

static const char *fault_in(uintptr_t value) {
  uintptr_t word = sp_word_of(value);
  if (!sp_is_reference(value) || !(sp_is_old(word) || sp_is_young(word)))
    return NULL;
  bool known_start = sp_is_old(word) && sp_bitmap_has(sp_old.starts, word);
  uintptr_t object = known_start ? word : sp_find_object(value);
  if (!object)
    return "leads to no object, so it was missed by an earlier collection";
  if (!interior_allowed && value != object + SP_HEADER_SIZE + sp_encoding.tag)
    return "points into the middle of an object, and no code is marked as keeping such pointers";
  return NULL;
}

static void check_roots(const sp_words *slots, size_t width) {
  for (size_t i = 0; i < slots->count; i++) {
    uintptr_t value = 0;
    memcpy(&value, (void *)slots->items[i], width);
    value = width == 4 ? sp_decompress(value) : value;
    const char *fault = fault_in(value);
    if (fault)
      sp_fatal("heap check failed: the root at %#" PRIxPTR " holds %#" PRIxPTR ", which %s",
               slots->items[i], value, fault);
  }
}

static void check_field(uintptr_t slot, size_t width, void *address) {
  uintptr_t value = sp_load(slot, width);
  const char *fault = fault_in(value);
  if (!fault && barriers_expected && sp_is_old(slot) && sp_leads_to_young(value) &&
      !sp_is_remembered(slot, width) && !(*sp_word(sp_find_object(value)) & SP_HEADER_PINNED))
    fault = "was stored without a write barrier";
  if (fault)
    sp_fatal("heap check failed: field %zu of the object at %p holds %#" PRIxPTR ", which %s",
             (slot - (uintptr_t)address) / width, address, value, fault);
}

static bool has_sound_header(uintptr_t object) {
  uintptr_t header = *sp_word(object);
  uintptr_t state = header & (SP_HEADER_MARK | SP_HEADER_PINNED);
  if (state != SP_HEADER_MARK && (state != SP_HEADER_PINNED || sp_is_old(object)))
    return false;
  const struct sp_known_layout *layout = sp_layouts[sp_shape(header)];
  size_t least =
      layout ? layout->size : sp_reference_count(object, header) * sp_reference_width(header);
  return (layout || sp_shape(header) < SP_SHAPE_FIRST_LAYOUT) &&
         SP_HEADER_SIZE + least <= sp_object_size(object);
}

static void check_object(uintptr_t object) {
  void *address = (void *)(object + SP_HEADER_SIZE);
  if (!has_sound_header(object))
    sp_fatal("heap check failed: the header of the object at %p was overwritten", address);
  sp_each_slot(object, 0, UINTPTR_MAX, check_field, address);
}

/* Outside marking, every old object is unmarked. */
static void each_unmarked(void (*visit)(uintptr_t object)) {
  for (uintptr_t block = sp_old.start; block < sp_old.top; block += SP_BLOCK) {
    if (!memchr(sp_old.lines + (block - sp_old.start) / SP_LINE, 1, SP_BLOCK / SP_LINE))
      continue;
    for (uintptr_t at = block; at < block + SP_BLOCK; at += SP_BITMAP_SPAN) {
      uint64_t bits = *sp_bitmap_word(sp_old.starts, at) & ~*sp_bitmap_word(sp_old.marks, at);
      for (; bits; bits &= bits - 1)
        visit(at + 8 * (uintptr_t)__builtin_ctzll(bits));
    }
  }
}

void sp_check_heap(const struct sp_roots *roots, bool interior, bool barriers) {
  interior_allowed = interior;
  barriers_expected = barriers;
  check_roots(&roots->full.slots, 8);
  check_roots(&roots->compressed.slots, 4);
  each_unmarked(check_object);
  sp_nursery_each(check_object);
}

static void poison_unless_pinned(uintptr_t object) {
  if (!(*sp_word(object) & SP_HEADER_PINNED))
    memset((void *)object, poison_byte(), sp_object_size(object));
}

void sp_poison(bool whole) {
  sp_nursery_each(poison_unless_pinned);
  if (whole)
    each_unmarked(poison_unless_pinned);
}
