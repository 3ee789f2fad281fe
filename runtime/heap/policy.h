/* Decides when to collect what, and how large each generation is. It goes by amounts of work and
 * never by the clock, so with one thread and one worker a program collects at the same points in
 * every run. */
#ifndef SP_RUNTIME_HEAP_POLICY_H
#define SP_RUNTIME_HEAP_POLICY_H

#include "runtime/heap/memory.h"

#include <stdbool.h>

enum sp_cause {
  SP_CAUSE_NURSERY, /* its budget is spent */
  SP_CAUSE_NO_ROOM, /* for a large object, or for a small one even after a collection */
  SP_CAUSE_REQUEST, /* sp_collect */
  SP_CAUSE_STRESS,
};

struct sp_plan {
  bool whole, check;
  bool tightly; /* this and the next two are as for sp_old_begin_marking */
  size_t sparse, evacuation_budget;
  size_t quarantine; /* how far allocation goes before it reuses freed memory */
};

enum { SP_PIN_COST = 256 }; /* of pinning an object, as the bytes that take as long to copy */

/* What one collection did. `promoted` includes what it left pinned in the nursery. `overhead` is
 * its other work, as the bytes that take as long to copy. */
struct sp_outcome {
  size_t allocated, promoted, overhead;
  size_t
      upkeep; /* likewise, what the nursery's survivors add to each young collection from now on */
  size_t threads;    /* that it stopped */
  bool forced_whole; /* it would have been a young one, if all code had barriers */
};

struct sp_policy {
  size_t limit; /* on the bytes in use in both generations */
  size_t stress;
  /* Until the next collection, small objects are born old, and the nursery holds only survivors. */
  bool pretenuring;
};
extern struct sp_policy sp_policy __attribute__((visibility("hidden")));

void sp_policy_init(size_t limit, size_t stress);

/* The bytes of the old space and of the nursery's survivors. */
size_t sp_policy_in_use(void);

/* Makes room for a large object within the limits, or returns false if that needs a collection. */
bool sp_policy_admit_large(size_t size);

/* A span of the old space for pretenuring, or an empty one if it is time to collect. */
struct sp_region sp_policy_take_old_span(size_t least, size_t most);

/* Whether the heap can go on within its limit after growing by `request` bytes. */
bool sp_policy_fits(size_t request);

struct sp_plan sp_policy_plan(enum sp_cause cause, bool whole);

/* After a whole-heap collection: whether to compact at once, and the plan for that. */
bool sp_policy_plan_compaction(enum sp_cause cause, size_t request, struct sp_plan *plan);

/* Sets the next limits and returns spare memory. */
void sp_policy_adapt(enum sp_cause cause, size_t request, bool whole, struct sp_outcome outcome);

#endif
