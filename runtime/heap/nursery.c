#include "runtime/heap/nursery.h"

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
}

static void note_boundary(uintptr_t start, uintptr_t end) {
  size_t offset = start - sp_nursery.start;
  for (size_t at = sp_round_up(offset, SP_CHUNK); at < end - sp_nursery.start; at += SP_CHUNK)
    sp_nursery.chunks[at / SP_CHUNK].boundary = (uint32_t)offset;
}

void sp_nursery_zero(uintptr_t start, uintptr_t end) {
  if (start == end)
    return;
  note_boundary(start, end);
  memset((void *)start, 0, end - start);
}

struct sp_region sp_nursery_take(size_t least, size_t most) {
  if (sp_nursery.used + least > sp_nursery.budget)
    return (struct sp_region){0};
  most = sp_min(most, sp_nursery.budget - sp_nursery.used);
  for (;; sp_nursery.next_survivor++) {
    bool blocked = sp_nursery.next_survivor < sp_nursery.survivors.count;
    uintptr_t bound =
        blocked ? sp_nursery.survivors.items[sp_nursery.next_survivor] : sp_nursery.end;
    uintptr_t start = sp_nursery.frontier, end = start + least;
    if (end <= bound) {
      if (most > least)
        end = sp_min(sp_round_up(start + most, SP_CHUNK), bound);
      sp_nursery.used += end - start;
      sp_nursery.frontier = end;
      return (struct sp_region){start, end};
    }
    if (!blocked)
      return (struct sp_region){0};
    sp_nursery_zero(start, bound);
    sp_nursery.frontier = bound + sp_object_size(bound);
    note_boundary(bound, sp_nursery.frontier);
  }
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
    uintptr_t boundary =
        sp_max(sp_nursery.start + sp_nursery.chunks[chunk].boundary, sp_nursery.floor);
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

static void forget_starts(void) {
  struct sp_region indexed = sp_nursery.indexed;
  sp_bitmap_clear(sp_nursery.starts, indexed.start, indexed.end);
  for (uintptr_t at = indexed.start & -(uintptr_t)SP_CHUNK; at < indexed.end; at += SP_CHUNK)
    sp_nursery.chunks[(at - sp_nursery.start) / SP_CHUNK].indexed = false;
  sp_nursery.indexed = (struct sp_region){UINTPTR_MAX, 0};
  for (size_t i = 0; i < sp_nursery.survivors.count; i++)
    *sp_bitmap_word(sp_nursery.starts, sp_nursery.survivors.items[i]) = 0;
}

void sp_nursery_reset(const sp_words *pinned, size_t quarantine) {
  forget_starts();
  sp_nursery.touched = sp_max(sp_nursery.touched, sp_nursery.frontier);
  if (sp_nursery.frontier - sp_nursery.start >= quarantine)
    sp_nursery.frontier = sp_nursery.start;
  sp_nursery.floor = sp_nursery.frontier;
  sp_nursery.used = sp_nursery.survivors.count = sp_nursery.next_survivor = 0;
  for (size_t i = 0; i < pinned->count; i++) {
    uintptr_t object = pinned->items[i];
    if (object < sp_nursery.start)
      continue;
    SP_PUSH(sp_nursery.survivors, object);
    note_start(object);
    sp_nursery.next_survivor += object < sp_nursery.floor;
  }
}

struct sp_region sp_nursery_fresh(void) {
  uintptr_t start = sp_nursery.touched;
  sp_nursery.touched = sp_max(start, sp_nursery.start + sp_nursery.budget);
  return (struct sp_region){start, sp_nursery.touched};
}

void sp_nursery_release(size_t keep) {
  uintptr_t kept = sp_nursery.start + keep;
  if (sp_nursery.survivors.count)
    kept =
        sp_max(kept, sp_nursery.survivors.items[sp_nursery.survivors.count - 1] + SP_LARGEST_SMALL);
  if (kept < sp_nursery.touched) {
    sp_release(kept, sp_nursery.touched);
    sp_nursery.touched = kept;
  }
}
