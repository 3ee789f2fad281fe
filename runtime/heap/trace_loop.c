/* Copying is depth-first over a stack of slots, which leaves an object next to its first child that
 * has references.
 *
 * In parallel, a worker copies an object and then tries to install the forwarding address; one that
 * loses takes its copy back. Its holes are whole lines, so it owns the half-words of the bitmaps
 * that its copies need. Only marks in place take an atomic operation of their own. */
#include "runtime/heap/trace_loop.h"

#include "runtime/heap/ephemerons.h"
#include "runtime/heap/marking.h"
#include "runtime/heap/remembered.h"

enum { LOG_BATCH = 64, LONG_COPY = 256, CACHE_LINE = 64 };

struct sp_trace_sources sp_trace_sources;

/* Leaves out the header, which another worker may be replacing. */
SP_INLINE void copy_fields(char *to, const char *from, size_t size) {
  if (SP_RARELY(size - 16 > 24)) {
    if (size == 8 || size > LONG_COPY) {
      memcpy(to + 8, from + 8, size - 8);
      return;
    }
    for (size_t at = 24; at < size - 16; at += 16) {
      memcpy(to + at, from + at, 16);
      __asm__(""); /* keeps the loop from becoming a call */
    }
  } else if (size == 16) {
    memcpy(to + 8, from + 8, 8);
    return;
  }
  memcpy(to + 8, from + 8, 16);
  memcpy(to + size - 16, from + size - 16, 16);
}

SP_INLINE uintptr_t move_to(struct tracer *tracer, struct sp_region *hole, uintptr_t object,
                            uintptr_t header) {
  size_t size = header & SP_HEADER_SIZE_MASK;
  uintptr_t copy = hole->start;
  if (SP_RARELY(copy + size > hole->end)) {
    struct sp_region next = *hole;
    copy = sp_old_place(tracer->worker->filler, &next, size);
    *hole = next;
  } else {
    hole->start += size;
  }
  *sp_word(copy) = header;
  copy_fields((char *)copy, (const char *)object, size);
  sp_bitmap_set(tracer->placed, copy);
  if (tracer->mode & SP_TRACE_PARALLEL) {
    uintptr_t found = __sync_val_compare_and_swap(sp_word(object), header, copy);
    if (SP_RARELY(found != header)) {
      sp_bitmap_unset(tracer->placed, copy);
      hole->start -= hole->start == copy + size ? size : 0;
      return found;
    }
  } else {
    *sp_word(object) = copy;
  }
  mark_lines(tracer, copy, size);
  if (tracer->mode & SP_TRACE_WHOLE && tracer->mode & SP_TRACE_INTERIOR)
    sp_bitmap_set(sp_old.starts, copy); /* a slot that is listed twice will lead into the copy */
  if (!(tracer->mode & SP_TRACE_WHOLE) || object >= tracer->young_start)
    tracer->promoted += size;
  push_fields(tracer, copy, object, header);
  return copy;
}

/* Objects without references are kept apart, so that those which a search or a marking passes
 * through fill their cache lines. */
SP_INLINE uintptr_t move(struct tracer *tracer, uintptr_t object, uintptr_t header) {
  if (sp_shape(header))
    return move_to(tracer, &tracer->hole, object, header);
  return move_to(tracer, &tracer->leaf_hole, object, header);
}

SP_INLINE void follow(struct tracer *tracer, uintptr_t slot, uintptr_t value) {
  uintptr_t object = object_of(tracer, value);
  if (tracer->mode & SP_TRACE_INTERIOR && SP_RARELY(!object))
    return;
  bool young = is_young(tracer, object);
  if (!young && sp_bitmap_has(tracer->placed, object))
    return;
  uintptr_t header = __atomic_load_n(sp_word(object), __ATOMIC_ACQUIRE);
  if (header & SP_HEADER_MARK) {
    if (young || header & SP_HEADER_SIZE_MASK) {
      store(tracer, slot, value - object + move(tracer, object, header));
    } else {
      make_room(tracer);
      shade(tracer, object);
    }
  } else if (!SP_RARELY(header & (SP_HEADER_PINNED | SP_HEADER_AWAITED))) {
    store(tracer, slot, value - object + header);
  } else if (!(header & SP_HEADER_PINNED)) {
    sp_key_reached(object, &tracer->worker->ephemerons);
    make_room(tracer);
    push(tracer, slot, value);
  }
}

/* A word of bits, and then the slots that it names, are each likely to miss the cache. */
SP_INLINE void push_remembered(struct tracer *tracer, uintptr_t narrow, size_t from, size_t to) {
  size_t width = slot_width(tracer, narrow), count = 0;
  struct sp_slot_set *set = sp_remembered_set(width);
  uint64_t words[LOG_BATCH];
  for (size_t i = from; i < to; i++) {
    size_t index = set->log[i];
    words[i - from] = set->bits[index];
    set->bits[index] = 0;
    __builtin_prefetch(
        (void *)(tracer->base + (index * 64 + __builtin_ctzll(words[i - from])) * width));
  }
  for (size_t i = to; i-- > from;) {
    make_room(tracer);
    uintptr_t first = tracer->base + (size_t)set->log[i] * 64 * width + narrow;
    for (uint64_t bits = words[i - from]; bits; count++) {
      unsigned bit = 63 - (unsigned)__builtin_clzll(bits);
      bits ^= UINT64_C(1) << bit;
      push(tracer, first + bit * width, load(tracer, first + bit * width));
    }
  }
  tracer->worker->remembered += count;
}

SP_INLINE void push_chore(struct tracer *tracer) {
  struct sp_worker *worker = tracer->worker;
  struct sp_chore *rest = &worker->chores.items[worker->chores.count - 1], chore = *rest;
  size_t count = sp_min(chore.to - chore.from, chore.kind == SP_CHORE_LOG ? LOG_BATCH : BATCH);
  rest->from += count;
  worker->chores.count -= rest->from == rest->to;
  if (chore.kind == SP_CHORE_SLOTS) {
    uintptr_t first = chore.start + chore.from * slot_width(tracer, chore.start);
    size_t bytes = count * slot_width(tracer, first);
    for (size_t at = bytes; at < 2 * bytes; at += CACHE_LINE)
      __builtin_prefetch((void *)((first & ~SP_NARROW) + at));
    if (tracer->mode & SP_TRACE_WHOLE)
      mark_elements(tracer, first, count);
    else
      push_slots(tracer, first, count, first);
  } else if (chore.kind == SP_CHORE_LOG) {
    push_remembered(tracer, chore.start, chore.from, chore.from + count);
  } else if (chore.kind == SP_CHORE_FIXED) {
    push_offsets(tracer, chore.start, chore.layout->offsets + chore.from, count);
  } else {
    size_t each = chore.layout->element_count, skip = chore.from % each;
    uintptr_t element = chore.start + chore.from / each * chore.layout->element_size;
    for (; count; element += chore.layout->element_size, skip = 0) {
      size_t taken = sp_min(count, each - skip);
      push_offsets(tracer, element, chore.layout->offsets + chore.layout->fixed_count + skip,
                   taken);
      count -= taken;
    }
  }
}

SP_INLINE uintptr_t take_from(struct sp_trace_source *source) {
  source->left--;
  return *source->next++;
}

/* Looks at more slots once the stack is empty, or returns false at the end. Roots come one at a
 * time, so one that is listed twice is looked at again only after it has been updated. */
SP_INLINE bool refill(struct tracer *tracer) {
  struct sp_trace_sources *sources = &sp_trace_sources;
  bool first = tracer->worker == sp_workers;
  if (first && sources->full.left) {
    uintptr_t slot = take_from(&sources->full);
    push(tracer, slot, load(tracer, slot));
  } else if (first && tracer->mode & SP_TRACE_COMPRESSED && sources->compressed.left) {
    uintptr_t slot = take_from(&sources->compressed) + SP_NARROW;
    push(tracer, slot, load(tracer, slot));
  } else if (first && sources->pinned.left) {
    uintptr_t object = take_from(&sources->pinned);
    if (is_young(tracer, object))
      push_fields(tracer, object, object, *sp_word(object));
    else
      shade(tracer, object);
  } else if (tracer->worker->chores.count) {
    push_chore(tracer);
  } else {
    return false;
  }
  return true;
}

SP_INLINE bool turn(unsigned mode, struct sp_worker *worker, size_t steps) {
  bool whole = mode & SP_TRACE_WHOLE, more = true;
  uintptr_t low = (whole ? sp_old.start : sp_nursery.start) + SP_HEADER_SIZE;
  struct tracer tracer = {
      .mode = mode,
      .worker = worker,
      .traced = {low, sp_nursery.end + SP_HEADER_SIZE - low},
      .young_start = sp_nursery.start,
      .hole = worker->filler->hole,
      .leaf_hole = worker->filler->leaf_hole,
      .placed = whole ? sp_old.marks : sp_old.starts,
      .encoding = {1, sp_encoding.tag, mode & SP_TRACE_TAGGED ? 0 : SP_COMPRESSED_SHIFT},
      .base = sp_old.start,
      .live = worker->filler->live,
      .lines = sp_old.marked_lines,
      .evacuating = sp_old.evacuating,
      .slots = open_stack(&worker->stacks[SP_SLOTS]),
      .grey = open_stack(&worker->stacks[SP_GREY]),
  };
  while (steps && more) {
    if (tracer.slots.top != tracer.slots.bottom) {
      uintptr_t slot = *--tracer.slots.top;
      uintptr_t value = tracer.top_value ? tracer.top_value : load(&tracer, slot);
      tracer.top_value = 0;
      follow(&tracer, slot, value);
      steps--;
    } else if (whole && tracer.grey.top != tracer.grey.bottom) {
      steps = drain_grey(&tracer, steps);
    } else {
      more = refill(&tracer);
    }
  }
  close_stack(tracer.slots, &worker->stacks[SP_SLOTS]);
  close_stack(tracer.grey, &worker->stacks[SP_GREY]);
  worker->filler->hole = tracer.hole;
  worker->filler->leaf_hole = tracer.leaf_hole;
  worker->promoted += tracer.promoted;
  return more;
}

// clang-format off
#define EACH_MODE(X)                                                                               \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)            \
  X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23)
// clang-format on
#define DEFINE_TURN(mode)                                                                          \
  static bool turn_##mode(struct sp_worker *worker, size_t steps) {                                \
    return turn(mode, worker, steps);                                                              \
  }
#define NAME_TURN(mode) turn_##mode,

EACH_MODE(DEFINE_TURN)

sp_turn *const sp_turns[] = {EACH_MODE(NAME_TURN)};
