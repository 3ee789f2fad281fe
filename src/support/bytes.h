/* A growing run of bytes: little-endian numbers, LEB128 and text. */
#ifndef STILLPOINT_SUPPORT_BYTES_H
#define STILLPOINT_SUPPORT_BYTES_H

#include "src/support/arena.h"

/* Starts as {.arena = ...}. */
struct bytes {
  struct arena *arena;
  uint8_t *at;
  uint32_t count, capacity;
};

static inline void put_byte(struct bytes *bytes, unsigned value) {
  RESERVE(bytes->arena, *bytes, 1);
  bytes->at[bytes->count++] = (uint8_t)value;
}

static inline void store_number(uint8_t *to, uint64_t value, unsigned size) {
  for (unsigned i = 0; i < size; i++)
    to[i] = (uint8_t)(value >> 8 * i);
}

static inline void put_number(struct bytes *bytes, uint64_t value, unsigned size) {
  RESERVE(bytes->arena, *bytes, size);
  store_number(bytes->at + bytes->count, value, size);
  bytes->count += size;
}

void put_bytes(struct bytes *bytes, const void *data, size_t size);
void put_zeros(struct bytes *bytes, size_t size);
void put_padding(struct bytes *bytes, uint64_t alignment);
void put_uleb(struct bytes *bytes, uint64_t value);
void put_sleb(struct bytes *bytes, int64_t value);

/* Appends no terminator to the count, but leaves one after the last byte. */
void put_text(struct bytes *bytes, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
