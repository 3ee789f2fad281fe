#include "runtime/heap/settings.h"

#include "runtime/heap/old_space.h"
#include "runtime/support/fatal.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Each pair of `suffixes` is worth 1024 times the last. An unset or empty variable gives 0. */
static size_t read_number(const char *name, const char *suffixes, size_t least, size_t most,
                          const char *expected) {
  const char *text = getenv(name);
  if (!text || !*text)
    return 0;
  int program_errno = errno;
  errno = 0;
  char *end;
  size_t value = strtoull(text, &end, 10);
  const char *suffix = *end ? strchr(suffixes, *end) : NULL;
  unsigned shift = suffix ? 10 * (unsigned)((suffix - suffixes) / 2 + 1) : 0;
  if (*text < '0' || *text > '9' || errno || end[suffix != NULL] || value < least ||
      value > most >> shift)
    sp_fatal("%s=%.60s is not valid: expected %s", name, text, expected);
  errno = program_errno;
  return value << shift;
}

const struct sp_settings *sp_settings(void) {
  static struct sp_settings settings;
  static bool known;
  if (!known) {
    settings.heap_max =
        read_number("SP_HEAP_MAX", "KkMmGg", 1, SIZE_MAX, "a size above zero, such as 512M or 4G");
    settings.stress = read_number("SP_STRESS", "", 0, SIZE_MAX,
                                  "the number of allocations between collections, or 0 for off");
    settings.stats = read_number("SP_STATS", "", 0, 1, "0 or 1");
    settings.workers = read_number("SP_WORKERS", "", 1, SP_MOST_WORKERS, "a number from 1 to 8");
    const char *trace = secure_getenv("SP_TRACE");
    settings.trace = trace && *trace ? trace : NULL;
    known = true;
  }
  return &settings;
}
