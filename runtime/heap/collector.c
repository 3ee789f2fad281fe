#include "runtime/heap/collector.h"

#include "runtime/heap/pins.h"
#include "runtime/heap/remembered.h"
#include "runtime/heap/settings.h"
#include "runtime/heap/stats.h"
#include "runtime/heap/stress.h"
#include "runtime/heap/trace.h"
#include "runtime/support/fatal.h"

#include <errno.h>
#include <unistd.h>

/* The time that each takes, as the bytes that can be copied in it. */
enum { MANAGED_FRAME_COST = 64, FOREIGN_FRAME_COST = 2048, SLOT_COST = 8, PIN_COST = 256 };

/* The side tables index no more than this. */
#define LARGEST_RESERVATION (1024 * SP_GB)

bool sp_compressed_in_use;

static struct sp_roots roots;
static sp_words pinned;
static unsigned long long unloads_seen;
static bool interior; /* once true it stays so, as pointers outlive the code that made them */
static bool barriers_intact; /* every store since the last collection had its barrier */

static size_t compressed_reach(void) {
  return 4 * SP_GB << sp_encoding.shift;
}

void sp_collector_allow_compressed(void) {
  if (sp_nursery.end - sp_old.start >= compressed_reach())
    sp_fatal("code with compressed references was loaded after the heap was laid out beyond their "
             "reach; link it into the program, or set SP_HEAP_MAX to at most %zuG",
             compressed_reach() / SP_GB / 4 * 3);
  sp_compressed_in_use = true;
}

/* A library may have come and gone unseen, so an unloading counts as the worst kind of code. */
static void note_units(void) {
  const struct sp_units *units = sp_units();
  bool unloaded = units->unloads != unloads_seen;
  unloads_seen = units->unloads;
  interior |= unloaded || units->in_any & SP_UNIT_INTERIOR;
  barriers_intact = !unloaded && units->in_all & SP_UNIT_BARRIERS;
  if (units->in_any & SP_UNIT_COMPRESSED)
    sp_collector_allow_compressed();
}

void sp_collector_init(void) {
  int program_errno = errno;
  const struct sp_settings *settings = sp_settings();
  const struct sp_units *units = sp_units();
  unloads_seen = units->unloads;
  bool tagged = units->in_any & (SP_UNIT_EVEN_INTS | SP_UNIT_ODD_INTS);
  sp_encoding = (struct sp_encoding){.tag_mask = tagged,
                                     .tag = (units->in_any & SP_UNIT_EVEN_INTS) != 0,
                                     .shift = tagged ? 0 : SP_COMPRESSED_SHIFT};

  size_t limit = settings->heap_max;
  if (!limit)
    limit = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  /* Spare address space makes room for large objects, which never move. */
  size_t size = sp_min(4 * sp_min(limit, LARGEST_RESERVATION) + SP_GB, LARGEST_RESERVATION);
  if (units->in_any & SP_UNIT_COMPRESSED || limit <= compressed_reach() / 4 * 3)
    size = sp_min(size, compressed_reach());

  struct sp_layout layout = sp_reserve(size);
  sp_old_init(&layout);
  sp_nursery_init(&layout);
  sp_remembered_init(&layout);
  sp_policy_init(sp_min(limit, sp_old.end - sp_old.start), settings->stress);
  note_units();
  errno = program_errno;
}

static void gather_roots(struct sp_context *caller, bool old_too) {
  uintptr_t low = (old_too ? sp_old.start : sp_nursery.start) + SP_HEADER_SIZE;
  size_t size = sp_nursery.end + SP_HEADER_SIZE - low;
  sp_roots_begin(&roots, (struct sp_value_range){low, size},
                 (struct sp_value_range){sp_compress(low), size >> sp_encoding.shift});
  sp_roots_add_thread(&roots, caller);
  sp_roots_add_globals(&roots);
  /* Foreign code writes to these without barriers. */
  for (size_t i = 0; i < roots.lent.count; i++)
    sp_remember_object((void *)roots.lent.items[i]);
}

static unsigned trace_mode(bool whole) {
  return (whole ? SP_TRACE_WHOLE : 0) | (interior ? SP_TRACE_INTERIOR : 0) |
         (sp_encoding.tag_mask ? SP_TRACE_TAGGED : 0) |
         (sp_compressed_in_use ? SP_TRACE_COMPRESSED : 0);
}

static struct sp_outcome collect(struct sp_plan plan, struct sp_context *caller) {
  gather_roots(caller, plan.whole || plan.check);
  if (plan.check)
    sp_check_heap(&roots, interior, barriers_intact);
  size_t allocated = sp_nursery.used, old_before = sp_old.used;

  sp_pin(&pinned, &roots, plan.whole);
  if (plan.whole)
    sp_old_begin_marking(plan.sparse, plan.evacuation_budget);
  struct sp_trace_result traced = sp_trace(trace_mode(plan.whole), &roots, &pinned);
  sp_roots_fix_derived(&roots);
  if (sp_policy.stress)
    sp_poison(plan.whole);
  sp_unpin(&pinned);

  sp_stats.allocated += allocated;
  sp_stats.promoted += traced.promoted;
  sp_stats.peak = sp_max(sp_stats.peak, old_before + allocated + traced.promoted);
  sp_nursery_reset(&pinned, plan.quarantine);
  if (plan.whole)
    sp_old_end_marking(plan.quarantine ? plan.quarantine + 2 * sp_old.live : 0);
  return (struct sp_outcome){
      .allocated = allocated,
      .promoted = traced.promoted,
      .overhead = roots.managed_frames * MANAGED_FRAME_COST +
                  roots.foreign_frames * FOREIGN_FRAME_COST +
                  (roots.run_slots + traced.remembered) * SLOT_COST + pinned.count * PIN_COST,
      .forced_whole = !barriers_intact,
  };
}

/* Marking is what measures fragmentation, so only a further pass can act on it. */
static void compact(enum sp_cause cause, size_t request, struct sp_context *caller) {
  struct sp_plan plan;
  for (size_t before = SIZE_MAX; sp_old.spread + sp_old.used < before - before / 64 &&
                                 sp_policy_plan_compaction(cause, request, &plan);) {
    before = sp_old.spread + sp_old.used;
    collect(plan, caller);
  }
}

static _Noreturn void out_of_memory(size_t request) {
  size_t chosen = sp_settings()->heap_max;
  const char *source = chosen == sp_policy.limit ? "SP_HEAP_MAX"
                       : sp_policy.limit == sp_old.end - sp_old.start
                           ? "the address space that it can use"
                           : "the machine's memory";
  sp_fatal("out of memory: the heap is limited to %zu bytes by %s, with %zu in use and %zu more "
           "needed",
           sp_policy.limit, source, sp_old.used, request ? request : SP_CHUNK);
}

void sp_collector_run(enum sp_cause cause, size_t request, struct sp_context *caller) {
  int program_errno = errno;
  sp_stats_begin_pause();
  note_units();
  struct sp_plan plan = sp_policy_plan(cause, !barriers_intact);
  struct sp_outcome outcome = collect(plan, caller);
  if (plan.whole) {
    compact(cause, request, caller);
    if (!sp_policy_fits(request))
      out_of_memory(request);
  }
  sp_policy_adapt(cause, request, plan.whole, outcome);
  sp_stats_end_pause(plan.whole);
  errno = program_errno;
}
