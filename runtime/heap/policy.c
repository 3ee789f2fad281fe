#include "runtime/heap/policy.h"

#include "runtime/heap/crew.h"
#include "runtime/heap/references.h"

#include <unistd.h>

#define LEAST_GROWTH (8 * SP_MB)   /* of the old space between whole-heap collections */
#define NURSERY_BASE (16 * SP_MB)  /* what the nursery may take, however little is live */
#define LEAST_NURSERY (96 * SP_KB) /* holds the largest small object */
#define STOP_COST (64 * SP_KB)     /* of one more thread, as the bytes copied in that time */
#define OLD_RUN (8 * SP_MB)        /* what is pretenured between two samples of survival */
#define QUARANTINE (2 * SP_MB)
#define STRESS_CREDIT (16 * SP_KB) /* the heap that one stress collection can afford to check */

enum {
  GROW_SHARE = 64,    /* the nursery grows if a collection's work exceeds this part of it, */
  SHRINK_SHARE = 512, /* and shrinks if the work stays below this part */
  CALM_COLLECTIONS = 8,
  IDLE_FACTOR = 128, /* the old space is collected at least once in this many times its size */
  NEPOTISM_ROUNDS = 32,
  FUTILE_FACTOR = 16, /* a large nursery gets another try after this many times its size */
};

struct sp_policy sp_policy;

static struct {
  size_t cached_nursery; /* stays in the second-level cache */
  size_t nursery;        /* the size wanted, limits aside */
  size_t survived;       /* bytes allocated in a row of collections that nearly all survived */
  size_t futile;         /* bytes still to be allocated without a large nursery because of that */
  size_t pretenured;     /* since the last collection */
  size_t calm;           /* collections in a row with little work */
  size_t threshold;      /* old bytes in use at which the next collection is whole-heap */
  size_t spare;          /* free old memory that is kept from the system */
  size_t allocated;      /* since the last whole-heap collection */
  size_t promoted;       /* by the last collection, if it was a young one */
  size_t whole_rounds;   /* collections to come that are whole-heap because that is cheaper */
  size_t young_cost;     /* what the young collection before those promoted */
  size_t upkeep;         /* of the nursery's survivors, */
  size_t least_upkeep;   /* and what it was after the last whole-heap collection */
  size_t extra_upkeep;   /* the differences since, summed over the collections */
  size_t stress_credit, stress_live;
  uint64_t random;
} state;

/* The least room with which the program still spends a fair part of its time running. */
static size_t least_room(void) {
  return sp_max(sp_policy.limit / 32, 2 * LEAST_NURSERY);
}

size_t sp_policy_in_use(void) {
  return sp_old.used + sp_nursery.held;
}

static size_t live(void) {
  return sp_old.live + sp_nursery.held;
}

static size_t room(size_t request) {
  return sp_policy.limit - sp_min(sp_policy.limit, sp_policy_in_use() + request);
}

/* What the nursery, or the copies of an evacuation, may add to the memory that the process holds.
 * The free lines of a block that is in use cannot go back to the system, so they count as well. */
static size_t headroom(void) {
  size_t held = sp_min(sp_policy.limit, sp_max(sp_old.spread, sp_old.used) + sp_nursery.held);
  return sp_max(sp_policy.limit - held, sp_policy.limit / 16);
}

bool sp_policy_fits(size_t request) {
  return room(request) >= least_room();
}

static size_t largest_nursery(void) {
  size_t wanted =
      sp_min(sp_max(NURSERY_BASE, live() / 2), sp_max(headroom() / 2, 2 * LEAST_NURSERY));
  return sp_min(wanted, (sp_nursery.end - sp_nursery.start) / 2);
}

/* Half of the room, since everything in the nursery may have to be copied. */
static void set_nursery_budget(size_t request) {
  state.nursery = sp_min(sp_max(state.nursery, state.cached_nursery), largest_nursery());
  sp_nursery.budget =
      sp_min(state.futile ? state.cached_nursery : state.nursery, room(request) / 2);
}

void sp_policy_init(size_t limit, size_t stress) {
  sp_policy = (struct sp_policy){.limit = limit, .stress = stress};
  long cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
  state.cached_nursery = sp_max(cache > 0 ? (size_t)cache / 2 : 0, 256 * SP_KB);
  state.threshold = LEAST_GROWTH;
  set_nursery_budget(0);
}

/* The old space may take the memory that a futile nursery has given up. */
static size_t threshold(void) {
  return state.threshold + (state.futile ? NURSERY_BASE : 0);
}

bool sp_policy_admit_large(size_t size) {
  if (sp_policy_in_use() + size > threshold() || !sp_policy_fits(size + 2 * sp_nursery.used))
    return false;
  set_nursery_budget(size);
  return true;
}

/* Long enough to pay for the collections around it. */
static size_t old_run(void) {
  return OLD_RUN + state.upkeep;
}

struct sp_region sp_policy_take_old_span(size_t least, size_t most) {
  if (state.pretenured >= old_run() || !sp_policy_fits(least + most))
    return (struct sp_region){0};
  struct sp_region span = sp_old_take(least, most);
  state.pretenured += span.end - span.start;
  return span;
}

static bool is_fragmented(void) {
  return sp_old.spread > sp_old.live + sp_max(sp_old.live / 2, 2 * SP_MB);
}

static size_t evacuation_budget(void) {
  return sp_min(sp_old.live / 4 + 4 * SP_MB, headroom());
}

/* A check or a whole-heap collection takes time in proportion to the heap, so the larger the heap,
 * the fewer stress collections have one. The choice is random so that no loop can keep in step. */
static void plan_stress(struct sp_plan *plan) {
  state.stress_credit += STRESS_CREDIT + sp_nursery.used;
  plan->check = plan->whole || state.stress_credit >= state.stress_live;
  if (plan->check) {
    state.stress_credit = 0;
    state.random = state.random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    plan->whole |= state.random >> 63;
  }
  plan->sparse = SIZE_MAX;
  plan->evacuation_budget = (sp_old.end - sp_old.start - sp_old.used) / 2;
  plan->quarantine = sp_min(QUARANTINE, (sp_nursery.end - sp_nursery.start) / 4);
}

/* Most survivors are soon unpinned or dead, but only a whole-heap collection can tell. One is due
 * when they have cost as much as it will. */
static bool survivors_are_costly(void) {
  return state.extra_upkeep > SP_MB + live() + sp_nursery.survivors.count * SP_PIN_COST;
}

struct sp_plan sp_policy_plan(enum sp_cause cause, bool whole) {
  struct sp_plan plan = {.whole = whole || cause == SP_CAUSE_NO_ROOM || cause == SP_CAUSE_REQUEST};
  size_t expected = sp_min(state.promoted, sp_nursery.used), in_use = sp_policy_in_use();
  plan.whole |= in_use + expected > threshold() || state.whole_rounds ||
                !sp_policy_fits(sp_nursery.used) || survivors_are_costly() ||
                (in_use > LEAST_GROWTH && state.allocated / IDLE_FACTOR > in_use);
  if (sp_policy.stress) {
    plan_stress(&plan);
  } else if (is_fragmented()) {
    plan.sparse = SP_BLOCK / 2;
    plan.evacuation_budget = evacuation_budget();
  }
  return plan;
}

bool sp_policy_plan_compaction(enum sp_cause cause, size_t request, struct sp_plan *plan) {
  bool desperate = !sp_policy_fits(request);
  *plan = (struct sp_plan){
      .whole = true,
      .tightly = desperate,
      .sparse = desperate ? SP_BLOCK - SP_BLOCK / 16 : SP_BLOCK / 2,
      .evacuation_budget = evacuation_budget(),
  };
  if (desperate)
    return live() + request < sp_policy.limit;
  return cause == SP_CAUSE_REQUEST && !sp_policy.stress && is_fragmented();
}

/* If even a large nursery gives objects no time to die, copying them is wasted work. */
static void watch_for_futility(struct sp_outcome outcome) {
  bool survived = outcome.promoted > outcome.allocated / 8 * 7;
  state.survived = survived ? state.survived + outcome.allocated : 0;
  if (outcome.promoted < outcome.allocated / 2 || outcome.forced_whole)
    state.futile = 0;
  else if (state.futile)
    state.futile -= sp_min(state.futile, outcome.allocated);
  else if (survived && state.survived > NURSERY_BASE / 2 * 3)
    state.futile = FUTILE_FACTOR * outcome.allocated;
}

static void adapt_nursery(struct sp_outcome outcome) {
  bool sample = state.futile;
  watch_for_futility(outcome);
  if (sample || state.futile)
    return;
  size_t work = outcome.overhead + outcome.upkeep + (outcome.threads - 1) * STOP_COST +
                (outcome.forced_whole ? sp_old.live : outcome.promoted);
  state.calm = work < state.nursery / SHRINK_SHARE ? state.calm + 1 : 0;
  if (work > state.nursery / GROW_SHARE)
    state.nursery *= 2;
  if (state.calm == CALM_COLLECTIONS) {
    state.calm = 0;
    state.nursery /= 2;
  }
}

/* A dead old object keeps its young referents alive, and in a linked queue they keep all later
 * ones. That shows as a young collection that copied far more than is live in the whole heap. */
static void watch_for_nepotism(void) {
  if (state.whole_rounds) {
    state.whole_rounds--;
  } else {
    state.whole_rounds = NEPOTISM_ROUNDS;
    state.young_cost = state.promoted;
  }
  if (state.young_cost <= 2 * live())
    state.whole_rounds = 0;
}

static void adapt_old_space(enum sp_cause cause, size_t request) {
  size_t growth = sp_max(live() + request, LEAST_GROWTH);
  state.threshold = sp_policy_in_use() + request + growth;
  /* Memory that a program may soon need again goes back slowly, unless it asked. */
  bool eager = cause == SP_CAUSE_REQUEST || state.allocated / IDLE_FACTOR > LEAST_GROWTH;
  state.spare = sp_max(growth + request, eager ? 0 : state.spare - state.spare / 4);
  if (sp_policy.stress)
    return; /* the poison has to stay */
  if (!eager)
    state.spare = sp_max(state.spare, growth + sp_nursery.budget);
  sp_old_release(sp_min(state.spare, room(request + sp_nursery.budget)));
  sp_nursery_release(sp_min(largest_nursery(), room(request)));
}

/* Each run is followed by a small nursery, which shows whether objects still survive, unless
 * survivors have nearly filled it. A run passes over short holes, so all of it may come from the
 * top of the space. */
static bool may_pretenure(size_t request) {
  bool crowded = sp_nursery.held > (sp_nursery.end - sp_nursery.start) / 8 * 7;
  return (crowded || (state.futile && !sp_policy.pretenuring)) && !sp_policy.stress &&
         sp_policy_fits(request + old_run()) &&
         sp_old.top - sp_old.start + sp_nursery.held + request + 2 * old_run() < sp_policy.limit;
}

/* The system takes long to clear fresh pages, so another processor has that done in time. The
 * program may never use them, so they stay a small part of the heap, and of a very large object. */
static void populate_ahead(size_t request, struct sp_outcome outcome) {
  if (sp_crew_size() == 1 || sp_policy.stress)
    return;
  size_t expected = sp_min(state.futile ? 3 * OLD_RUN : 2 * outcome.promoted, sp_old.used / 6);
  size_t allowed = sp_min(threshold() - sp_min(threshold(), sp_old.used), room(0) / 2);
  sp_crew_populate(sp_nursery_fresh(),
                   sp_old_fresh(sp_min(sp_min(request, OLD_RUN) + expected, allowed)));
}

void sp_policy_adapt(enum sp_cause cause, size_t request, bool whole, struct sp_outcome outcome) {
  state.allocated += outcome.allocated + state.pretenured;
  state.futile -= sp_min(state.futile, state.pretenured);
  state.pretenured = 0;
  state.stress_live = whole ? live() : state.stress_live + outcome.promoted;
  state.upkeep = outcome.upkeep;
  state.least_upkeep = whole ? state.upkeep : sp_min(state.least_upkeep, state.upkeep);
  state.extra_upkeep = whole ? 0 : state.extra_upkeep + state.upkeep - state.least_upkeep;
  if (cause == SP_CAUSE_NURSERY && !sp_policy.pretenuring)
    adapt_nursery(outcome);
  set_nursery_budget(request);
  if (whole) {
    if (!sp_policy.stress)
      watch_for_nepotism();
    adapt_old_space(cause, request);
    state.allocated = 0;
  }
  state.promoted = whole ? 0 : outcome.promoted;
  sp_policy.pretenuring = cause == SP_CAUSE_NURSERY && may_pretenure(request);
  if (sp_policy.pretenuring)
    sp_nursery_release(state.cached_nursery + SP_HUGE_PAGE);
  populate_ahead(request, outcome);
}
