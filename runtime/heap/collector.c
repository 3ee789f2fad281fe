#include "runtime/heap/collector.h"

#include "runtime/heap/container.h"
#include "runtime/heap/crew.h"
#include "runtime/heap/ephemerons.h"
#include "runtime/heap/handles.h"
#include "runtime/heap/mutator.h"
#include "runtime/heap/pins.h"
#include "runtime/heap/remembered.h"
#include "runtime/heap/settings.h"
#include "runtime/heap/stats.h"
#include "runtime/heap/stress.h"
#include "runtime/heap/trace.h"
#include "runtime/roots/exports.h"
#include "runtime/support/event.h"
#include "runtime/support/fatal.h"

#include <errno.h>
#include <unistd.h>

/* The time that each takes, as the bytes that can be copied in it. */
enum { MANAGED_FRAME_COST = 64, FOREIGN_FRAME_COST = 2048, SLOT_COST = 8, GAP_COST = 128 };

/* The side tables index no more than this. */
#define LARGEST_RESERVATION (1024 * SP_GB)

atomic_bool sp_compressed_in_use;

static struct sp_roots roots;
static sp_words pinned;
static const char *limit_source;
static unsigned long long unloads_seen;
static bool interior; /* once true it stays so, as pointers outlive the code that made them */
static bool barriers_intact; /* every store since the last collection had its barrier */
static bool thread_vanished;

static size_t compressed_reach(void) {
  return 4 * SP_GB << sp_encoding.shift;
}

bool sp_collector_reaches_compressed(void) {
  return sp_nursery.end - sp_old.start < compressed_reach();
}

void sp_collector_allow_compressed(void) {
  if (!sp_collector_reaches_compressed())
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

void sp_collector_distrust_barriers(void) {
  thread_vanished = true;
}

/* In a container, the rest is left for side tables, stacks and the C library. */
static size_t choose_limit(void) {
  limit_source = "SP_HEAP_MAX";
  if (sp_settings()->heap_max)
    return sp_settings()->heap_max;
  size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  size_t container = sp_container_limit("/proc/self/cgroup", "/sys/fs/cgroup") / 4 * 3;
  limit_source = container < machine ? "the container's memory" : "the machine's memory";
  return sp_min(container, machine);
}

static unsigned choose_workers(void) {
  const struct sp_settings *settings = sp_settings();
  if (settings->workers)
    return (unsigned)settings->workers;
  return settings->stress ? 1 : (unsigned)sp_min(sp_processor_count(), SP_MOST_WORKERS);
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

  size_t limit = choose_limit();
  /* Spare address space makes room for large objects, which never move. */
  size_t size = sp_min(4 * sp_min(limit, LARGEST_RESERVATION) + SP_GB, LARGEST_RESERVATION);
  if (units->in_any & SP_UNIT_COMPRESSED || limit <= compressed_reach() / 4 * 3)
    size = sp_min(size, compressed_reach());

  struct sp_reservation reservation = sp_reserve(size);
  unsigned workers = choose_workers();
  sp_old_init(&reservation, workers);
  sp_crew_init(workers, settings->stress    ? SP_SHARE_EAGERLY
                        : settings->workers ? SP_SHARE_LONG_TRACES
                                            : SP_SHARE_IF_IT_PAYS);
  sp_nursery_init(&reservation);
  sp_remembered_init(&reservation);
  if (limit > sp_old.end - sp_old.start)
    limit_source = "the address space that it can use";
  sp_stats_init();
  sp_policy_init(sp_min(limit, sp_old.end - sp_old.start), settings->stress);
  note_units();
  errno = program_errno;
}

static struct sp_value_range values_from(uintptr_t start) {
  return (struct sp_value_range){start + SP_HEADER_SIZE, sp_nursery.end - start};
}

static struct sp_value_range compress_range(struct sp_value_range full) {
  return (struct sp_value_range){sp_compress(full.low), full.size >> sp_encoding.shift};
}

/* Foreign code writes to these without barriers, before a collection and after it. */
static void remember_lent(void) {
  for (size_t i = 0; i < roots.lent.count; i++)
    sp_remember_all_of(roots.lent.items[i]);
}

static void gather_roots(bool old_too) {
  struct sp_value_range wanted = values_from(old_too ? sp_old.start : sp_nursery.start);
  sp_roots_begin(&roots, wanted, compress_range(wanted));
  roots.young_only = !old_too;
  roots.pins_for_blocked = true;
  sp_roots_add_world(&roots);
  sp_handles_add_roots(&roots, old_too);
  remember_lent();
}

static unsigned trace_mode(bool whole) {
  return (whole ? SP_TRACE_WHOLE : 0) | (interior ? SP_TRACE_INTERIOR : 0) |
         (sp_encoding.tag_mask ? SP_TRACE_TAGGED : 0) |
         (sp_compressed_in_use ? SP_TRACE_COMPRESSED : 0);
}

/* Weak references are cleared before finalizers bring their objects back, and so are those that
 * come back with them. */
static void trace_weakly(bool whole) {
  static sp_words due, finalizable;
  sp_trace_ephemerons(&due);
  sp_handles_find_finalizable(whole, &due, &finalizable);
  if (finalizable.count) {
    sp_trace_slots(&finalizable);
    sp_trace_ephemerons(&due);
  }
  sp_empty_words(&due);
  sp_empty_words(&finalizable);
}

/* Handles may have made these long, and only a whole-heap collection looks at them all. */
static void drop_spare_roots(void) {
  sp_words *lists[] = {&roots.full.slots, &roots.full.pinned, &roots.compressed.slots,
                       &roots.compressed.pinned, &pinned};
  for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
    if (lists[i]->count < lists[i]->capacity / 8)
      sp_empty_words(lists[i]);
}

/* All that is left in the nursery counts as old. */
static void settle_roots(void) {
  sp_roots_settle(&roots, (struct sp_value_range){0}, (struct sp_value_range){0});
  sp_handles_age();
}

static struct sp_outcome collect(struct sp_plan plan) {
  gather_roots(plan.whole || plan.check);
  size_t slots = roots.run_slots + sp_remember_slots_of_objects();
  if (plan.check)
    sp_check_heap(&roots, interior, barriers_intact);
  size_t allocated = sp_nursery.used, old_before = sp_old.used, held = sp_nursery.held;

  const sp_words *fixed = sp_pin_roots(&pinned, &roots, plan.whole);
  if (plan.whole)
    sp_old_begin_marking(plan.sparse, plan.evacuation_budget, plan.tightly);
  sp_stats_end_phase(SP_PHASE_ROOTS);
  sp_trace_roots(trace_mode(plan.whole), &roots, fixed);
  sp_stats_end_phase(SP_PHASE_TRACE);
  trace_weakly(plan.whole);
  struct sp_trace_result traced = sp_trace_end();
  sp_stats_end_phase(SP_PHASE_WEAK);
  sp_roots_fix_derived(&roots);
  if (sp_policy.stress)
    sp_poison(plan.whole);
  sp_unpin(&pinned);

  sp_stats.allocated += allocated;
  sp_stats.promoted += traced.promoted;
  sp_stats.peak = sp_max(sp_stats.peak, old_before + held + allocated + traced.promoted);
  sp_nursery_reset(&pinned, plan.whole, plan.quarantine);
  if (plan.whole)
    sp_old_end_marking(plan.quarantine ? plan.quarantine + 2 * sp_old.live : 0);
  settle_roots();
  remember_lent();
  sp_stats_end_phase(SP_PHASE_SWEEP);
  return (struct sp_outcome){
      .allocated = allocated,
      .promoted = traced.promoted + sp_nursery.held - sp_min(sp_nursery.held, held),
      .upkeep = sp_pinned_bytes_to_scan() + (sp_max(sp_nursery.gaps.count, 1) - 1) * GAP_COST,
      .overhead = (roots.managed_frames + roots.stacks) * MANAGED_FRAME_COST +
                  roots.foreign_frames * FOREIGN_FRAME_COST +
                  (slots + traced.remembered) * SLOT_COST + pinned.count * SP_PIN_COST,
      .threads = sp_world.thread_count,
      .forced_whole = !barriers_intact,
  };
}

/* Marking is what measures fragmentation, so only a further pass can act on it. Near the limit a
 * pass moves 1/16 of the heap, and one that is worth repeating may free only 1/15 as much. */
static void compact(enum sp_cause cause, size_t request) {
  struct sp_plan plan;
  for (size_t before = SIZE_MAX; sp_old.spread + sp_old.used < before - before / 512 &&
                                 sp_policy_plan_compaction(cause, request, &plan);) {
    before = sp_old.spread + sp_old.used;
    collect(plan);
  }
}

void sp_collector_out_of_memory(size_t used, size_t request) {
  sp_fatal("out of memory: the heap is limited to %zu bytes by %s, with %zu in use and %zu more "
           "needed",
           sp_policy.limit, limit_source, used, request);
}

bool sp_collector_stop(struct sp_context *caller) {
  uint64_t start = sp_stats_now();
  if (!sp_stop_world(caller))
    return false;
  sp_stats_begin_pause(start);
  return true;
}

bool sp_collector_run(enum sp_cause cause, size_t request) {
  int program_errno = errno, cancellation;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  sp_retire_chunks();
  sp_stats_end_phase(SP_PHASE_STOP);
  note_units();
  if (thread_vanished) {
    thread_vanished = barriers_intact = false;
    sp_forget_unlogged();
  }
  struct sp_plan plan = sp_policy_plan(cause, !barriers_intact);
  struct sp_outcome outcome = collect(plan);
  if (plan.whole) {
    compact(cause, request);
    drop_spare_roots();
  }
  bool fits = !plan.whole || sp_policy_fits(request);
  sp_policy_adapt(cause, fits ? request : 0, plan.whole, outcome);
  sp_stats_end_pause(plan.whole, roots.managed_frames + roots.foreign_frames);
  pthread_setcancelstate(cancellation, NULL);
  errno = program_errno;
  return fits;
}
