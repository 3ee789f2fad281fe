/* Gathers a program's roots for a collector, and knows nothing of any heap. A collection goes:
 *
 *   sp_roots_begin       once
 *   sp_roots_add_thread  on each stopped thread
 *   sp_roots_add_globals once
 *   ...                  pin what `pinned` and `lent` lead to; move the rest, updating the slots
 *   sp_roots_fix_derived
 *
 * Everything is gathered before anything moves, because any frame may pin an object. */
#ifndef SP_RUNTIME_ROOTS_WALK_H
#define SP_RUNTIME_ROOTS_WALK_H

#include "runtime/roots/target.h"
#include "runtime/roots/units.h"

#include <stdbool.h>

/* The values from `low` up to, and not including, low + size. */
struct sp_value_range {
  uintptr_t low, size;
};

static inline bool sp_in_range(struct sp_value_range range, uintptr_t value) {
  return value - range.low < range.size;
}

/* The roots of one width. Tags are not tested, and a slot may be listed twice. */
struct sp_root_group {
  struct sp_value_range wanted; /* roots with other values are left out */
  sp_words slots;               /* addresses of references that may be updated */
  sp_words pinned;              /* references that foreign code may have copied */
};

struct sp_derived_root {
  uintptr_t *slot;
  const uintptr_t *base;
  uintptr_t offset;
};

/* Start with all zero, and use it again for each collection. */
struct sp_roots {
  struct sp_root_group full, compressed;
  /* Addresses, wanted or not and perhaps interior, of objects whose bytes a callee is using. */
  sp_words lent;
  SP_VECTOR(struct sp_derived_root) derived;
  const struct sp_units *units;
  bool in_callback; /* some managed frame waits for a foreign call */
  size_t managed_frames, foreign_frames, run_slots; /* how much was looked at */
};

void sp_roots_begin(struct sp_roots *roots, struct sp_value_range full,
                    struct sp_value_range compressed);

/* Adds the registers and the stack above `top`, and the calling thread's thread-locals. */
void sp_roots_add_thread(struct sp_roots *roots, struct sp_context *top);

void sp_roots_add_globals(struct sp_roots *roots);

/* Moves each derived pointer as far as its base has moved. */
void sp_roots_fix_derived(const struct sp_roots *roots);

#endif
