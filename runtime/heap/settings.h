/* The environment variables that control the collector. */
#ifndef SP_RUNTIME_HEAP_SETTINGS_H
#define SP_RUNTIME_HEAP_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>

struct sp_settings {
  size_t heap_max; /* 0 if not set */
  size_t stress;   /* 0 if off */
  size_t workers;  /* 0 if not set */
  bool stats;
  const char *trace; /* the file's name, or null */
};

/* Reads them on the first call. A malformed one is fatal. */
const struct sp_settings *sp_settings(void);

#endif
