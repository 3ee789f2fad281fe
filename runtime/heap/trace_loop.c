/* Copying is depth-first over a stack of slots, which leaves an object next to its first child. An
 * old object that stays in place needs no slot updated: it is marked as soon as a reference to it
 * is seen, and waits on a second stack, as *grey*, until it has been fetched into the cache.
 *
 * In parallel, a worker copies an object and then tries to install the forwarding address; one that
 * loses takes its copy back. Its holes are whole lines, so it owns the half-words of the bitmaps
 * that its copies need. Only marks in place take an atomic operation of their own. */
#include "runtime/heap/trace_loop.h"

#include "runtime/heap/ephemerons.h"
#include "runtime/heap/remembered.h"

enum {
  BATCH = 256, /* the most slots pushed between two checks for room on the stack */
  LOG_BATCH = 64,
  LONG_COPY = 256,
  CACHE_LINE = 64,
  NEAR = 256,
  QUEUE = 16, /* about as many cache misses as a processor can have under way */
};

struct sp_trace_sources sp_trace_sources;

struct stack {
  uintptr_t *top, *bottom, *full;
};

/* Copies of the collector's state, which the compiler can keep in registers: it must assume that
 * any store to the heap changes a global. */
struct tracer {
  unsigned mode;
  struct sp_worker *worker;
  struct stack slots, grey;
  uintptr_t top_value; /* of the slot on top if that was just pushed, else 0: saves a slow load */
  struct sp_value_range traced;
  uintptr_t young_start;
  struct sp_region hole, leaf_hole;
  struct sp_bitmap placed; /* takes the bit of each object that is copied or marked */
  struct sp_encoding encoding;
  uintptr_t base;
  uint32_t *live;
  uint8_t *lines;
  bool evacuating;
  size_t promoted;
};

SP_INLINE size_t slot_width(const struct tracer *tracer, uintptr_t slot) {
  return tracer->mode & SP_TRACE_COMPRESSED && slot & SP_NARROW ? 4 : 8;
}

/* Roots in packed structs are not aligned. */
SP_INLINE uintptr_t load(const struct tracer *tracer, uintptr_t slot) {
  if (slot_width(tracer, slot) == 4) {
    uint32_t compressed;
    memcpy(&compressed, (void *)(slot - SP_NARROW), sizeof compressed);
    return tracer->base + ((uintptr_t)compressed << tracer->encoding.shift);
  }
  uintptr_t value;
  memcpy(&value, (void *)slot, sizeof value);
  return value;
}

SP_INLINE void store(const struct tracer *tracer, uintptr_t slot, uintptr_t value) {
  if (slot_width(tracer, slot) == 4) {
    uint32_t compressed = (uint32_t)((value - tracer->base) >> tracer->encoding.shift);
    memcpy((void *)(slot - SP_NARROW), &compressed, sizeof compressed);
  } else {
    memcpy((void *)slot, &value, sizeof value);
  }
}

SP_INLINE bool is_traced(const struct tracer *tracer, uintptr_t value) {
  if (tracer->mode & SP_TRACE_TAGGED && (value & 1) != tracer->encoding.tag)
    return false;
  return sp_in_range(tracer->traced, value);
}

SP_INLINE struct stack open_stack(sp_words *words) {
  SP_RESERVE(*words, (size_t)2 * BATCH);
  return (struct stack){words->items + words->count, words->items,
                        words->items + words->capacity - BATCH};
}

SP_INLINE void close_stack(struct stack stack, sp_words *words) {
  words->count = (size_t)(stack.top - stack.bottom);
}

SP_INLINE void make_room_on(struct stack *stack, sp_words *words) {
  if (SP_RARELY(stack->top >= stack->full)) {
    close_stack(*stack, words);
    *stack = open_stack(words);
  }
}

SP_INLINE void make_room(struct tracer *tracer) {
  make_room_on(&tracer->slots, &tracer->worker->stacks[SP_SLOTS]);
  if (tracer->mode & SP_TRACE_WHOLE)
    make_room_on(&tracer->grey, &tracer->worker->stacks[SP_GREY]);
}

SP_INLINE bool is_young(const struct tracer *tracer, uintptr_t word) {
  return !(tracer->mode & SP_TRACE_WHOLE) || word >= tracer->young_start;
}

SP_INLINE uintptr_t object_of(const struct tracer *tracer, uintptr_t value) {
  if (!(tracer->mode & (SP_TRACE_INTERIOR | SP_TRACE_TAGGED)))
    return value - SP_HEADER_SIZE;
  uintptr_t word = sp_word_of(value);
  if (!(tracer->mode & SP_TRACE_INTERIOR))
    return word;
  if (is_young(tracer, word))
    return sp_nursery_object_before(word);
  return sp_bitmap_has(sp_old.starts, word) ? word : sp_old_object_before(word);
}

/* Returns false if the object was marked already. */
SP_INLINE bool mark(struct tracer *tracer, uintptr_t object) {
  if (sp_bitmap_has(tracer->placed, object))
    return false;
  if (tracer->mode & SP_TRACE_PARALLEL)
    return sp_bitmap_claim(tracer->placed, object);
  sp_bitmap_set(tracer->placed, object);
  return true;
}

/* Whether a far object is marked cannot be predicted, so a lone worker does not branch on it. */
SP_INLINE void shade(struct tracer *tracer, uintptr_t object) {
  *tracer->grey.top = object;
  tracer->grey.top += tracer->mode & SP_TRACE_PARALLEL
                          ? mark(tracer, object)
                          : !sp_bitmap_exchange(tracer->placed, object);
}

/* The old object that a traced value leads to, if it is sure to stay in place; else 0. */
SP_INLINE uintptr_t resting_object(const struct tracer *tracer, uintptr_t value) {
  if (is_young(tracer, value))
    return 0;
  uintptr_t object = object_of(tracer, value);
  if (tracer->mode & SP_TRACE_INTERIOR && !object)
    return 0;
  return SP_RARELY(tracer->evacuating) && sp_block_of(object)->evacuate ? 0 : object;
}

SP_INLINE void push_slot(struct tracer *tracer, uintptr_t slot, uintptr_t value) {
  __builtin_prefetch((void *)(value - SP_HEADER_SIZE));
  *tracer->slots.top++ = slot;
  tracer->top_value = value;
}

SP_INLINE void push(struct tracer *tracer, uintptr_t slot, uintptr_t value) {
  if (!is_traced(tracer, value))
    return;
  uintptr_t object = resting_object(tracer, value);
  if (object)
    shade(tracer, object);
  else
    push_slot(tracer, slot, value);
}

/* Backwards, so that the first field is followed first. The values are read from `source`. */
SP_INLINE void push_slots(struct tracer *tracer, uintptr_t first, size_t count, uintptr_t source) {
  make_room(tracer);
  size_t width = slot_width(tracer, first);
#pragma GCC unroll 1
  for (size_t at = count * width; at;) {
    at -= width;
    push(tracer, first + at, load(tracer, source + at));
  }
}

SP_INLINE void push_offsets(struct tracer *tracer, uintptr_t start, const uint32_t *offsets,
                            size_t count) {
  make_room(tracer);
  while (count--)
    push(tracer, start + offsets[count], load(tracer, start + offsets[count]));
}

static void postpone(struct sp_worker *worker, uintptr_t object, uintptr_t header,
                     uintptr_t fields) {
  if (sp_shape(header) == SP_SHAPE_EPHEMERON) {
    SP_PUSH(worker->ephemerons, object);
    return;
  }
  if (sp_shape(header) < SP_SHAPE_FIRST_LAYOUT) {
    SP_PUSH(worker->chores,
            (struct sp_chore){SP_CHORE_SLOTS, fields, 0, sp_reference_count(object, header), NULL});
    return;
  }
  const struct sp_known_layout *layout = sp_layouts[sp_shape(header)];
  size_t slots = sp_traced_elements(object, layout) * layout->element_count;
  if (slots)
    SP_PUSH(worker->chores,
            (struct sp_chore){SP_CHORE_ELEMENTS, fields + layout->size, 0, slots, layout});
  if (layout->fixed_count)
    SP_PUSH(worker->chores,
            (struct sp_chore){SP_CHORE_FIXED, fields, 0, layout->fixed_count, layout});
}

/* `original` is the object or what it was copied from, which is quicker to read than the copy. */
SP_INLINE void push_fields(struct tracer *tracer, uintptr_t object, uintptr_t original,
                           uintptr_t header) {
  size_t shape = sp_shape(header);
  bool narrow = tracer->mode & SP_TRACE_COMPRESSED && header & SP_HEADER_COMPRESSED;
  uintptr_t first = SP_HEADER_SIZE + (narrow ? SP_NARROW : 0);
  if (SP_RARELY(shape > BATCH)) {
    const struct sp_known_layout *layout = sp_layouts[shape];
    if (layout && !layout->element_count && layout->fixed_count <= BATCH)
      push_offsets(tracer, object + first, layout->offsets, layout->fixed_count);
    else
      postpone(tracer->worker, object, header, object + first);
  } else if (shape) {
    push_slots(tracer, object + first, shape, original + first);
  }
}

SP_INLINE void mark_lines(struct tracer *tracer, uintptr_t object, size_t size) {
  if (!(tracer->mode & SP_TRACE_WHOLE))
    return;
  if (SP_RARELY(size > SP_LINE)) {
    sp_old_mark_long(tracer->worker->filler, object, size);
    return;
  }
  size_t offset = object - tracer->base;
  tracer->live[offset / SP_BLOCK] += (uint32_t)size;
  SP_POKE(&tracer->lines[offset / SP_LINE], 1);
  SP_POKE(&tracer->lines[(offset + size - 1) / SP_LINE], 1);
}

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
  } else if (young) {
    SP_PUSH(tracer->worker->still_young, slot);
  }
}

/* An object this close to one that leads to it is likely to be in the cache already. */
SP_INLINE bool is_near(uintptr_t one, uintptr_t other) {
  return one - other + NEAR < 2 * (uintptr_t)NEAR;
}

/* Whether the object is at rest and short, and has at most `most` references, at its start. */
SP_INLINE bool is_simple(uintptr_t header, size_t most) {
  return (header & (SP_HEADER_MARK | SP_HEADER_COMPRESSED)) == SP_HEADER_MARK &&
         (header & SP_HEADER_SIZE_MASK) - 1 < SP_LINE && sp_shape(header) <= most;
}

/* Otherwise the leaves of a list would pile up, and be fetched a second time. */
SP_INLINE bool finish_leaf(struct tracer *tracer, uintptr_t object) {
  uintptr_t header = SP_PEEK(sp_word(object));
  if (sp_shape(header) || !is_simple(header, 0))
    return false;
  mark_lines(tracer, object, header & SP_HEADER_SIZE_MASK);
  return true;
}

/* Neighbours in an array were often made one after the other, and then need no fetching. */
SP_INLINE void mark_elements(struct tracer *tracer, uintptr_t first, size_t count) {
  make_room(tracer);
  size_t width = slot_width(tracer, first);
  uintptr_t previous = 0;
  for (uintptr_t slot = first; slot != first + count * width; slot += width) {
    uintptr_t value = load(tracer, slot);
    if (!is_traced(tracer, value))
      continue;
    uintptr_t object = resting_object(tracer, value);
    if (!object)
      push_slot(tracer, slot, value);
    else if (!is_near(object, previous))
      shade(tracer, object);
    else if (mark(tracer, object) && !finish_leaf(tracer, object))
      *tracer->grey.top++ = object;
    previous = object;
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

/* Finishes a grey object. Returns a child that is grey, near and on no stack; or 0. */
SP_INLINE uintptr_t blacken(struct tracer *tracer, uintptr_t object) {
  uintptr_t header = SP_PEEK(sp_word(object)), next = 0;
  size_t size = header & SP_HEADER_SIZE_MASK, shape = sp_shape(header);
  if (SP_RARELY(!is_simple(header, BATCH))) {
    if ((header & 7) == SP_HEADER_AWAITED)
      sp_key_reached(object, &tracer->worker->ephemerons);
    mark_lines(tracer, object, sp_object_size(object));
    push_fields(tracer, object, object, SP_PEEK(sp_word(object)));
    return 0;
  }
  mark_lines(tracer, object, size);
  if (!shape)
    return 0;
  make_room_on(&tracer->grey, &tracer->worker->stacks[SP_GREY]);
#pragma GCC unroll 1
  for (uintptr_t slot = object + shape * 8; slot != object; slot -= 8) {
    uintptr_t value = *sp_word(slot);
    if (!is_traced(tracer, value))
      continue;
    uintptr_t child = resting_object(tracer, value);
    if (SP_RARELY(!child)) {
      make_room_on(&tracer->slots, &tracer->worker->stacks[SP_SLOTS]);
      push_slot(tracer, slot, value);
    } else if (!is_near(child, object)) {
      shade(tracer, child);
    } else if (mark(tracer, child) && !finish_leaf(tracer, child)) {
      if (next)
        *tracer->grey.top++ = next;
      next = child;
    }
  }
  return next;
}

/* Grey objects pass through a queue while they are fetched. Returns the steps that are left. */
SP_INLINE size_t drain_grey(struct tracer *tracer, size_t steps) {
  uintptr_t queue[QUEUE], object = 0;
  size_t head = 0, tail = 0;
  for (; steps; steps--) {
    if (!object) {
      while (tail - head < QUEUE && tracer->grey.top != tracer->grey.bottom) {
        uintptr_t waiting = queue[tail++ % QUEUE] = *--tracer->grey.top;
        __builtin_prefetch((void *)waiting);
      }
      if (head == tail)
        break;
      object = queue[head++ % QUEUE];
    }
    object = blacken(tracer, object);
  }
  make_room(tracer);
  while (head != tail)
    *tracer->grey.top++ = queue[--tail % QUEUE];
  if (object)
    *tracer->grey.top++ = object;
  return steps;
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
  while (steps) {
    if (tracer.slots.top != tracer.slots.bottom) {
      uintptr_t slot = *--tracer.slots.top;
      uintptr_t value = tracer.top_value ? tracer.top_value : load(&tracer, slot);
      tracer.top_value = 0;
      follow(&tracer, slot, value);
      steps--;
    } else if (whole && tracer.grey.top != tracer.grey.bottom) {
      steps = drain_grey(&tracer, steps);
    } else if (!(more = refill(&tracer))) {
      break;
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
