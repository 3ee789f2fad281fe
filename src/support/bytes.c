#include "src/support/bytes.h"

#include <stdio.h>
#include <string.h>

void put_bytes(struct bytes *bytes, const void *data, size_t size) {
  if (!size)
    return;
  RESERVE(bytes->arena, *bytes, size);
  memcpy(bytes->at + bytes->count, data, size);
  bytes->count += (uint32_t)size;
}

void put_zeros(struct bytes *bytes, size_t size) {
  if (!size)
    return;
  RESERVE(bytes->arena, *bytes, size);
  memset(bytes->at + bytes->count, 0, size);
  bytes->count += (uint32_t)size;
}

void put_padding(struct bytes *bytes, uint64_t alignment) {
  put_zeros(bytes, align_up(bytes->count, alignment) - bytes->count);
}

void put_uleb(struct bytes *bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7)
    put_byte(bytes, (value & 0x7f) | 0x80);
  put_byte(bytes, (unsigned)value);
}

void put_sleb(struct bytes *bytes, int64_t value) {
  for (; value < -0x40 || value >= 0x40; value >>= 7)
    put_byte(bytes, (value & 0x7f) | 0x80);
  put_byte(bytes, value & 0x7f);
}

void put_text(struct bytes *bytes, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  RESERVE(bytes->arena, *bytes, size + 1);
  va_start(arguments, format);
  vsnprintf((char *)bytes->at + bytes->count, size + 1, format, arguments);
  va_end(arguments);
  bytes->count += (uint32_t)size;
}
