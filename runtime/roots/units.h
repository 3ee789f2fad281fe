/* The managed code that is loaded in this process, found through the notes of abi/unit.h. */
#ifndef SP_RUNTIME_ROOTS_UNITS_H
#define SP_RUNTIME_ROOTS_UNITS_H

#include "abi/unit.h"
#include "runtime/support/vector.h"

/* A program or shared library that holds at least one unit. */
struct sp_image {
  const uint8_t *maps, *maps_end;
  const struct sp_root_run *globals, *globals_end;
};

struct sp_units {
  SP_VECTOR(struct sp_image) images;
  uint32_t in_any, in_all; /* the sp_unit_flags that some unit has, and that every unit has */
  /* How many files the process has loaded and unloaded, managed or not. */
  unsigned long long loads, unloads;
};

/* Looks again only if a file was loaded or unloaded since the last call. An unknown format or
 * mixed tagging is fatal. One thread at a time may use this, and the rest of runtime/roots. */
const struct sp_units *sp_units(void);

/* Names a code address for a message, as a file and an offset that addr2line accepts. The text
 * lasts until the next call. */
const char *sp_describe_code(uintptr_t address);

#endif
