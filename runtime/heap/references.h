/* How references are written in this process, and which object one leads to. */
#ifndef SP_RUNTIME_HEAP_REFERENCES_H
#define SP_RUNTIME_HEAP_REFERENCES_H

#include "runtime/heap/nursery.h"
#include "runtime/heap/old_space.h"

/* Fixed before the first object exists. */
struct sp_encoding {
  uintptr_t tag_mask, tag; /* a value is a reference only if value & tag_mask == tag */
  unsigned shift;          /* of a compressed reference, which is relative to the old space */
};
extern struct sp_encoding sp_encoding __attribute__((visibility("hidden")));

/* A compressed null becomes the heap's base, which leads to no object. */
SP_INLINE uintptr_t sp_decompress(uintptr_t compressed) {
  return sp_old.start + (compressed << sp_encoding.shift);
}

SP_INLINE uint32_t sp_compress(uintptr_t address) {
  return (uint32_t)((address - sp_old.start) >> sp_encoding.shift);
}

SP_INLINE uintptr_t sp_load(uintptr_t slot, size_t width) {
  return width == 4 ? sp_decompress(SP_PEEK((uint32_t *)slot)) : SP_PEEK(sp_word(slot));
}

SP_INLINE bool sp_is_old(uintptr_t word) {
  return word - sp_old.start < sp_old.end - sp_old.start;
}

SP_INLINE bool sp_is_young(uintptr_t word) {
  return word - sp_nursery.start < sp_nursery.end - sp_nursery.start;
}

SP_INLINE bool sp_is_reference(uintptr_t value) {
  return (value & sp_encoding.tag_mask) == sp_encoding.tag;
}

SP_INLINE bool sp_leads_to_young(uintptr_t value) {
  return sp_is_young(sp_word_of(value)) && sp_is_reference(value);
}

SP_INLINE bool sp_leads_to_heap(uintptr_t value) {
  return (sp_is_young(sp_word_of(value)) || sp_is_old(sp_word_of(value))) && sp_is_reference(value);
}

/* The object that any address leads to, or 0. A young one may be asked for only in a collection. */
uintptr_t sp_find_object(uintptr_t address);

#endif
