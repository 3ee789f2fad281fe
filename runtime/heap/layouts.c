/* What a language can put in an object's header: a layout and an identity hash. */
#include "runtime/heap/layouts.h"

#include "runtime/heap/references.h"
#include "runtime/support/fatal.h"
#include "runtime/support/public.h"

#include <stdatomic.h>

const struct sp_known_layout *sp_layouts[SP_SHAPE_END];

/* Returns how many there are, and writes them unless `offsets` is null. */
static uint32_t list_offsets(const uint64_t *bitmap, size_t size, size_t width, uint32_t *offsets) {
  uint32_t count = 0;
  for (size_t i = 0; bitmap && i < size / width; i++) {
    if (!(bitmap[i / 64] >> i % 64 & 1))
      continue;
    if (offsets)
      offsets[count] = (uint32_t)(i * width);
    count++;
  }
  return count;
}

sp_layout_id sp_define_layout(const struct sp_layout *layout) {
  static atomic_uint next = SP_SHAPE_FIRST_LAYOUT;
  size_t width = layout->compressed ? 4 : 8;
  if ((layout->size | layout->element_size) > UINT32_MAX)
    sp_fatal("sp_define_layout: each part of a layout must be smaller than 4 GB");
  uint32_t fixed = list_offsets(layout->references, layout->size, width, NULL);
  uint32_t each = list_offsets(layout->element_references, layout->element_size, width, NULL);
  if (each && (layout->size | layout->element_size) % width)
    sp_fatal("sp_define_layout: elements hold references, so both sizes must be multiples of %zu",
             width);
  sp_layout_id id = next++;
  if (id >= SP_SHAPE_END)
    sp_fatal("sp_define_layout: a program can have %d layouts",
             SP_SHAPE_END - SP_SHAPE_FIRST_LAYOUT);

  struct sp_known_layout *known =
      sp_zeroed(1, sizeof *known + ((size_t)fixed + each) * sizeof *known->offsets);
  *known = (struct sp_known_layout){
      .type = layout->type,
      .header = SP_HEADER_MARK | (layout->compressed ? SP_HEADER_COMPRESSED : 0) |
                (uintptr_t)id << SP_HEADER_REFS_SHIFT,
      .size = layout->size,
      .element_size = layout->element_size,
      .fixed_count = fixed,
      .element_count = each,
  };
  list_offsets(layout->references, layout->size, width, known->offsets);
  list_offsets(layout->element_references, layout->element_size, width, known->offsets + fixed);
  sp_layouts[id] = known;
  return id;
}

uintptr_t sp_type_of(const void *object) {
  if (!sp_leads_to_heap((uintptr_t)object))
    return 0;
  size_t shape = sp_shape(sp_header(sp_word_of((uintptr_t)object)));
  return shape >= SP_SHAPE_FIRST_LAYOUT ? sp_layouts[shape]->type : 0;
}

static uintptr_t scramble(uint64_t value) {
  value *= UINT64_C(0x9E3779B97F4A7C15);
  return (value ^ value >> 32) * UINT64_C(0x9E3779B97F4A7C15) >> SP_HEADER_HASH_SHIFT;
}

uint32_t sp_identity_hash(const void *object) {
  static atomic_size_t handed_out;
  if (!sp_leads_to_heap((uintptr_t)object))
    return (uint32_t)scramble((uintptr_t)object);
  uintptr_t *place = sp_word(sp_word_of((uintptr_t)object));
  for (;;) {
    uintptr_t header = SP_PEEK(place);
    if (header >> SP_HEADER_HASH_SHIFT)
      return (uint32_t)(header >> SP_HEADER_HASH_SHIFT);
    __sync_bool_compare_and_swap(place, header,
                                 header | scramble(++handed_out) << SP_HEADER_HASH_SHIFT);
  }
}
