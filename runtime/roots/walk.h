/* Gathers a program's roots for a collector, and knows nothing of any heap. A collection goes:
 *
 *   sp_stop_world          of threads.h
 *   sp_roots_begin
 *   sp_roots_add_world
 *   sp_roots_visit         or read the arrays: pin what must stay, move the rest, update the slots
 *   sp_roots_fix_derived
 *   sp_resume_world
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

/* A deopt value is in memory at `address`, or is `constant` if that is null. */
struct sp_deopt_value {
  void *address;
  uint64_t constant;
  size_t size;
};

struct sp_frame_view {
  uintptr_t pc, sp, function;
  uint64_t id;
  const struct sp_deopt_value *deopt;
  size_t deopt_count;
};

/* Start with all zero, and use it again for each collection. */
struct sp_roots {
  struct sp_root_group full, compressed;
  /* Addresses, wanted or not and perhaps interior, of objects whose bytes a callee is using. */
  sp_words lent;
  SP_VECTOR(struct sp_derived_root) derived;
  const struct sp_units *units;
  bool in_callback; /* some managed frame waits for a foreign call */
  size_t managed_frames, foreign_frames, run_slots, stacks; /* how much was looked at */

  /* The collector may set these before it adds roots. */
  bool young_only; /* skip the frames that sp_roots_settle has found to lead to nothing young */
  bool pins_for_blocked; /* take sp_blocking for a foreign call, which pins what is in memory */
  void (*visit_frame)(const struct sp_frame_view *frame, void *data); /* innermost first */
  void *visitor_data;
};

void sp_roots_begin(struct sp_roots *roots, struct sp_value_range full,
                    struct sp_value_range compressed);

/* Adds every attached thread, every suspended stack and the globals. */
void sp_roots_add_world(struct sp_roots *roots);

/* For a program with one thread, which need not attach or stop the world: the registers and stack
 * above `top` with the calling thread's thread-locals, and the globals. */
void sp_roots_add_thread(struct sp_roots *roots, struct sp_context *top);
void sp_roots_add_globals(struct sp_roots *roots);

/* Adds roots that the collector itself knows of. */
void sp_roots_add_run(struct sp_roots *roots, struct sp_root_run run, bool pinned);

enum sp_root_kind {
  SP_ROOT_PINNED, /* `slot` holds a copy of a reference whose object must stay where it is */
  SP_ROOT_PINNED_COMPRESSED,
  SP_ROOT_LENT, /* likewise, but perhaps interior, and what the object refers to must stay too */
  SP_ROOT_REFERENCE,
  SP_ROOT_COMPRESSED,
  SP_ROOT_DERIVED, /* `base` is a slot that was visited as a reference */
};

/* Visits the roots, one kind after another in the order above. */
void sp_roots_visit(const struct sp_roots *roots,
                    void (*visit)(enum sp_root_kind kind, void *slot, const void *base, void *data),
                    void *data);

/* Moves each derived pointer as far as its base has moved. */
void sp_roots_fix_derived(const struct sp_roots *roots);

/* For a generational collector, after sp_roots_add_world and once the slots are updated: marks the
 * deep frames that hold no value in these ranges. */
void sp_roots_settle(const struct sp_roots *roots, struct sp_value_range young,
                     struct sp_value_range young_compressed);

#endif
