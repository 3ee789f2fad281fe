/* A bit for each word of a space, set at object headers. */
#ifndef SP_RUNTIME_HEAP_BITMAP_H
#define SP_RUNTIME_HEAP_BITMAP_H

#include "runtime/heap/object.h"

#include <string.h>

enum { SP_BITMAP_SPAN = 64 * 8 }; /* the bytes that one word of a bitmap covers */

/* Where the bitmap would start if its space began at address 0, which saves a subtraction. */
struct sp_bitmap {
  uintptr_t origin;
};

SP_INLINE struct sp_bitmap sp_bitmap_at(void *table, uintptr_t space) {
  return (struct sp_bitmap){(uintptr_t)table - space / SP_BITMAP_SPAN * 8};
}

SP_INLINE uint64_t *sp_bitmap_word(struct sp_bitmap bitmap, uintptr_t address) {
  return (uint64_t *)(bitmap.origin + address / SP_BITMAP_SPAN * 8);
}

/* Single bits go by half-words, each of which covers one line of the old space. */
SP_INLINE uint32_t *sp_bitmap_half(struct sp_bitmap bitmap, uintptr_t address) {
  return (uint32_t *)(bitmap.origin + address / (SP_BITMAP_SPAN / 2) * 4);
}

SP_INLINE uint32_t sp_bitmap_bit(uintptr_t address) {
  return UINT32_C(1) << (address / 8 % 32);
}

SP_INLINE bool sp_bitmap_has(struct sp_bitmap bitmap, uintptr_t address) {
  return SP_PEEK(sp_bitmap_half(bitmap, address)) & sp_bitmap_bit(address);
}

SP_INLINE void sp_bitmap_set(struct sp_bitmap bitmap, uintptr_t address) {
  uint32_t *half = sp_bitmap_half(bitmap, address);
  SP_POKE(half, SP_PEEK(half) | sp_bitmap_bit(address));
}

/* Sets the bit, and returns whether it was set already. */
SP_INLINE bool sp_bitmap_exchange(struct sp_bitmap bitmap, uintptr_t address) {
  uint32_t *half = sp_bitmap_half(bitmap, address), before = SP_PEEK(half);
  SP_POKE(half, before | sp_bitmap_bit(address));
  return before & sp_bitmap_bit(address);
}

SP_INLINE void sp_bitmap_unset(struct sp_bitmap bitmap, uintptr_t address) {
  uint32_t *half = sp_bitmap_half(bitmap, address);
  SP_POKE(half, SP_PEEK(half) & ~sp_bitmap_bit(address));
}

/* Sets the bit atomically, and returns false if it was set already. */
SP_INLINE bool sp_bitmap_claim(struct sp_bitmap bitmap, uintptr_t address) {
  uint32_t bit = sp_bitmap_bit(address);
  return !(__atomic_fetch_or(sp_bitmap_half(bitmap, address), bit, __ATOMIC_RELEASE) & bit);
}

/* Clears whole words of the bitmap, so perhaps a little more than is asked. */
SP_INLINE void sp_bitmap_clear(struct sp_bitmap bitmap, uintptr_t start, uintptr_t end) {
  if (start < end)
    memset(sp_bitmap_word(bitmap, start), 0,
           ((end - 1) / SP_BITMAP_SPAN - start / SP_BITMAP_SPAN + 1) * 8);
}

/* Clears the bits from `start` to `end` and no others. */
SP_INLINE void sp_bitmap_clear_exactly(struct sp_bitmap bitmap, uintptr_t start, uintptr_t end) {
  if (start >= end)
    return;
  uint64_t *first = sp_bitmap_word(bitmap, start), *last = sp_bitmap_word(bitmap, end - 8);
  uint64_t below = *first & ~(UINT64_MAX << start / 8 % 64);
  uint64_t above = *last & UINT64_MAX << (end - 8) / 8 % 64 << 1;
  sp_bitmap_clear(bitmap, start, end);
  *first |= below;
  *last |= above;
}

/* The last set address at or before `address`, or 0. The search ends at the word of `floor`. */
SP_INLINE uintptr_t sp_bitmap_last(struct sp_bitmap bitmap, uintptr_t address, uintptr_t floor) {
  uint64_t bits = SP_PEEK(sp_bitmap_word(bitmap, address)) << (63 - address / 8 % 64);
  while (SP_RARELY(!bits)) {
    address &= ~(uintptr_t)(SP_BITMAP_SPAN - 1);
    if (address <= floor)
      return 0;
    address -= 8;
    bits = SP_PEEK(sp_bitmap_word(bitmap, address));
  }
  return address - 8 * (uintptr_t)__builtin_clzll(bits);
}

#endif
