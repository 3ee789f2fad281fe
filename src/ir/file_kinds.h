/* What the library and the command both need to know of an input's bytes. */
#ifndef STILLPOINT_IR_FILE_KINDS_H
#define STILLPOINT_IR_FILE_KINDS_H

#include <stdbool.h>
#include <string.h>

enum { LARGEST_INPUT = 1 << 30 };

static inline bool has_prefix(const void *bytes, size_t size, const char *prefix) {
  return size >= strlen(prefix) && !memcmp(bytes, prefix, strlen(prefix));
}

/* Bare, or in the wrapper that Apple's targets use. */
static inline bool is_bitcode(const void *bytes, size_t size) {
  return has_prefix(bytes, size, "BC\xc0\xde") || has_prefix(bytes, size, "\xde\xc0\x17\x0b");
}

/* Text starts after a byte-order mark, if it has one. */
static inline size_t start_of_text(const void *bytes, size_t size) {
  static const char mark[] = "\xef\xbb\xbf";
  return has_prefix(bytes, size, mark) ? strlen(mark) : 0;
}

#endif
