#include "runtime/heap/nursery.h"

#include <stdlib.h>

enum {
  SHORTEST_GAP = 128,
  SHORTEST_RELEASE = 64 * 1024, /* of a gap between survivors */
};

struct sp_nursery sp_nursery;

void sp_nursery_init(struct sp_reservation *reservation) {
  uintptr_t start = reservation->young.start;
  size_t size = reservation->young.end - start;
  sp_nursery = (struct sp_nursery){
      .start = start,
      .end = reservation->young.end,
      .floor = start,
      .frontier = start,
      .touched = start,
      .chunks = sp_take_table(reservation, size / SP_CHUNK * sizeof(struct sp_chunk)),
      .starts = sp_bitmap_at(sp_take_table(reservation, size / 64), start),
      .indexed = {UINTPTR_MAX, 0},
  };
  SP_PUSH(sp_nursery.gaps, reservation->young);
}

static void note_boundary(uintptr_t start, uintptr_t end, uintptr_t boundary) {
  size_t offset = start - sp_nursery.start;
  for (size_t at = sp_round_up(offset, SP_CHUNK); at < end - sp_nursery.start; at += SP_CHUNK)
    sp_nursery.chunks[at / SP_CHUNK].boundary = (uint32_t)(boundary - sp_nursery.start);
}

void sp_nursery_zero(uintptr_t start, uintptr_t end) {
  if (start == end)
    return;
  note_boundary(start, end, start);
  memset((void *)start, 0, end - start);
}

static bool affords(size_t size) {
  return sp_nursery.used + size <= sp_nursery.budget;
}

bool sp_nursery_charge(size_t size) {
  bool afforded = affords(size);
  sp_nursery.used += afforded ? size : 0;
  return afforded;
}

/* The gaps that are passed over count as used, so allocation reaches no further than it has to. */
struct sp_region sp_nursery_take(size_t least, size_t most) {
  for (size_t passed = 0;
       passed <= least && affords(least) && sp_nursery.next_gap < sp_nursery.gaps.count;
       sp_nursery.next_gap++) {
    struct sp_region gap = sp_nursery.gaps.items[sp_nursery.next_gap];
    uintptr_t start = sp_max(sp_nursery.frontier, gap.start), end = start + least;
    bool fits = end <= gap.end;
    note_boundary(sp_nursery.frontier, start, start);
    most = sp_min(most, sp_nursery.budget - sp_nursery.used);
    end = sp_min(most > least ? sp_round_up(start + most, SP_CHUNK) : end, gap.end);
    sp_nursery.used += end - start;
    sp_nursery.frontier = end;
    if (fits)
      return (struct sp_region){start, end};
    sp_nursery_zero(start, end);
    passed += end - start;
  }
  return (struct sp_region){0};
}

SP_INLINE void parse(uintptr_t at, uintptr_t end, void (*visit)(uintptr_t object)) {
  while (at < end) {
    uintptr_t object = at;
    if (SP_RARELY(!*sp_word(object))) {
      at += 8;
      continue;
    }
    at += sp_object_size(object);
    visit(object);
  }
}

static inline void note_start(uintptr_t object) {
  sp_bitmap_set(sp_nursery.starts, object);
}

void sp_nursery_index(size_t chunk) {
  uintptr_t start = sp_nursery.start + chunk * SP_CHUNK, end = start + SP_CHUNK;
  sp_nursery.chunks[chunk].indexed = true;
  if (start < sp_nursery.frontier && end > sp_nursery.floor) {
    uintptr_t boundary = start > sp_nursery.floor
                             ? sp_nursery.start + sp_nursery.chunks[chunk].boundary
                             : sp_nursery.floor;
    parse(boundary, sp_min(end, sp_nursery.frontier), note_start);
    start = sp_min(start, boundary);
  }
  sp_nursery.indexed.start = sp_min(sp_nursery.indexed.start, start);
  sp_nursery.indexed.end = sp_max(sp_nursery.indexed.end, end);
}

void sp_nursery_each(void (*visit)(uintptr_t object)) {
  parse(sp_nursery.floor, sp_nursery.frontier, visit);
  for (size_t i = 0; i < sp_nursery.survivors.count; i++) {
    uintptr_t object = sp_nursery.survivors.items[i];
    if (object < sp_nursery.floor || object >= sp_nursery.frontier)
      visit(object);
  }
}

/* Those of the survivors stay. */
static void forget_starts(void) {
  struct sp_region indexed = sp_nursery.indexed;
  for (size_t i = 0; i < sp_nursery.gaps.count && sp_nursery.gaps.items[i].start < indexed.end; i++)
    sp_bitmap_clear_exactly(sp_nursery.starts,
                            sp_max(sp_nursery.gaps.items[i].start, indexed.start),
                            sp_min(sp_nursery.gaps.items[i].end, indexed.end));
  for (uintptr_t at = indexed.start & -(uintptr_t)SP_CHUNK; at < indexed.end; at += SP_CHUNK)
    sp_nursery.chunks[(at - sp_nursery.start) / SP_CHUNK].indexed = false;
  sp_nursery.indexed = (struct sp_region){UINTPTR_MAX, 0};
}

static void add_gap(uintptr_t start, uintptr_t end) {
  if (end - start >= SHORTEST_GAP) {
    SP_PUSH(sp_nursery.gaps, (struct sp_region){start, end});
  } else {
    memset((void *)start, 0, end - start);
    sp_nursery.held += end - start;
  }
}

static void forget_survivors(void) {
  for (size_t i = 0; i < sp_nursery.survivors.count; i++)
    sp_bitmap_unset(sp_nursery.starts, sp_nursery.survivors.items[i]);
  sp_empty_words(&sp_nursery.survivors);
  sp_nursery.held = sp_nursery.gaps.count = 0;
  add_gap(sp_nursery.start, sp_nursery.end);
}

static void add_survivors(const uintptr_t *next, const uintptr_t *end) {
  __typeof__(sp_nursery.gaps) before = sp_nursery.gaps;
  memset(&sp_nursery.gaps, 0, sizeof sp_nursery.gaps);
  for (size_t i = 0; i < before.count; i++) {
    struct sp_region gap = before.items[i];
    for (; next < end && *next < gap.end; next++) {
      add_gap(gap.start, *next);
      gap.start = *next + sp_object_size(*next);
      sp_nursery.held += gap.start - *next;
      SP_PUSH(sp_nursery.survivors, *next);
      note_start(*next);
    }
    add_gap(gap.start, gap.end);
  }
  free(before.items);
}

void sp_nursery_reset(const sp_words *pinned, bool whole, size_t quarantine) {
  forget_starts();
  if (whole)
    forget_survivors();
  size_t old = 0;
  while (old < pinned->count && pinned->items[old] < sp_nursery.start)
    old++;
  if (old < pinned->count)
    add_survivors(pinned->items + old, pinned->items + pinned->count);

  sp_nursery.touched = sp_max(sp_nursery.touched, sp_nursery.frontier);
  if (sp_nursery.frontier - sp_nursery.start >= quarantine)
    sp_nursery.frontier = sp_nursery.start;
  sp_nursery.floor = sp_nursery.frontier;
  sp_nursery.used = sp_nursery.next_gap = 0;
  while (sp_nursery.next_gap < sp_nursery.gaps.count &&
         sp_nursery.gaps.items[sp_nursery.next_gap].end <= sp_nursery.floor)
    sp_nursery.next_gap++;
}

struct sp_region sp_nursery_fresh(void) {
  uintptr_t start = sp_nursery.touched;
  sp_nursery.touched = sp_max(start, sp_nursery.start + sp_nursery.budget);
  return (struct sp_region){start, sp_nursery.touched};
}

void sp_nursery_release(size_t keep) {
  for (size_t i = 0; i < sp_nursery.gaps.count; i++) {
    struct sp_region gap = sp_nursery.gaps.items[i];
    uintptr_t kept = sp_min(gap.start + keep, gap.end);
    keep -= kept - gap.start;
    if (gap.end == sp_nursery.end && kept < sp_nursery.touched) {
      sp_release(kept, sp_nursery.touched);
      sp_nursery.touched = kept;
    } else if (gap.end < sp_nursery.end && gap.end - kept >= SHORTEST_RELEASE) {
      sp_release(kept, gap.end);
    }
  }
}
