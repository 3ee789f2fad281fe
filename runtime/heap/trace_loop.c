/* The trace is depth-first over a stack of slots, which leaves an object next to its first child.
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
  NEAR = 256,
  QUEUE = 16, /* about as many cache misses as a processor can have under way */
};

struct sp_trace_sources sp_trace_sources;

/* Copies of the collector's state, which the compiler can keep in registers: it must assume that
 * any store to the heap changes a global. */
struct tracer {
  unsigned mode;
  struct sp_worker *worker;
  uintptr_t *top, *bottom, *full;
  uintptr_t top_value; /* of the slot on top if that was just pushed, else 0: saves a slow load */
  struct sp_value_range traced;
  uintptr_t young_start;
  struct sp_region hole;
  struct sp_bitmap placed; /* takes the bit of each object that is copied or marked */
  struct sp_encoding encoding;
  uintptr_t base;
  uint32_t *live;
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

SP_INLINE void open_stack(struct tracer *tracer) {
  sp_words *stack = &tracer->worker->stack;
  SP_RESERVE(*stack, (size_t)2 * BATCH);
  tracer->bottom = stack->items;
  tracer->top = stack->items + stack->count;
  tracer->full = stack->items + stack->capacity - BATCH;
}

SP_INLINE void make_room(struct tracer *tracer) {
  if (SP_RARELY(tracer->top >= tracer->full)) {
    tracer->worker->stack.count = (size_t)(tracer->top - tracer->bottom);
    open_stack(tracer);
  }
}

SP_INLINE void push(struct tracer *tracer, uintptr_t slot, uintptr_t value) {
  if (is_traced(tracer, value)) {
    if (!(tracer->mode & SP_TRACE_WHOLE) || value >= tracer->young_start)
      __builtin_prefetch((void *)(value - SP_HEADER_SIZE));
    *tracer->top++ = slot;
    tracer->top_value = value;
  }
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
  uint8_t *lines = sp_old.marked_lines;
  tracer->live[offset / SP_BLOCK] += (uint32_t)size;
  SP_POKE(&lines[offset / SP_LINE], 1);
  SP_POKE(&lines[(offset + size - 1) / SP_LINE], 1);
}

/* Returns false if another worker got there first. */
SP_INLINE bool mark_in_place(struct tracer *tracer, uintptr_t object, uintptr_t header) {
  if (!(tracer->mode & SP_TRACE_PARALLEL))
    sp_bitmap_set(tracer->placed, object);
  else if (!sp_bitmap_claim(tracer->placed, object))
    return false;
  size_t size = header & SP_HEADER_SIZE_MASK;
  mark_lines(tracer, object, SP_RARELY(!size) ? sp_word(object)[-1] : size);
  return true;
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

SP_INLINE uintptr_t move(struct tracer *tracer, uintptr_t object, uintptr_t header) {
  size_t size = header & SP_HEADER_SIZE_MASK;
  uintptr_t copy = tracer->hole.start;
  if (SP_RARELY(copy + size > tracer->hole.end)) {
    struct sp_old_filler *filler = tracer->worker->filler;
    filler->hole = tracer->hole;
    copy = sp_old_place(filler, size);
    tracer->hole = filler->hole;
  } else {
    tracer->hole.start += size;
  }
  *sp_word(copy) = header;
  copy_fields((char *)copy, (const char *)object, size);
  sp_bitmap_set(tracer->placed, copy);
  if (tracer->mode & SP_TRACE_PARALLEL) {
    uintptr_t found = __sync_val_compare_and_swap(sp_word(object), header, copy);
    if (SP_RARELY(found != header)) {
      sp_bitmap_unset(tracer->placed, copy);
      tracer->hole.start -= tracer->hole.start == copy + size ? size : 0;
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

SP_INLINE void follow(struct tracer *tracer, uintptr_t slot, uintptr_t value) {
  uintptr_t object = object_of(tracer, value);
  if (tracer->mode & SP_TRACE_INTERIOR && SP_RARELY(!object))
    return;
  bool young = is_young(tracer, object);
  if (!young && sp_bitmap_has(tracer->placed, object))
    return;
  uintptr_t header = __atomic_load_n(sp_word(object), __ATOMIC_ACQUIRE);
  if (header & SP_HEADER_MARK) {
    if (young || SP_RARELY(sp_block_of(object)->evacuate && header & SP_HEADER_SIZE_MASK))
      store(tracer, slot, value - object + move(tracer, object, header));
    else if (mark_in_place(tracer, object, header))
      push_fields(tracer, object, object, header);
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
    uintptr_t object = take_from(&sources->pinned), header = *sp_word(object);
    if (!is_young(tracer, object))
      mark_in_place(tracer, object, header);
    push_fields(tracer, object, object, header);
  } else if (tracer->worker->chores.count) {
    push_chore(tracer);
  } else {
    return false;
  }
  return true;
}

/* Slots whose old objects are on their way into the cache. Marking leaves objects where they are,
 * so it can take them in any order. */
struct queue {
  uintptr_t slots[QUEUE], values[QUEUE];
};

/* An object this close to the slot that leads to it is likely to be in the cache already. */
SP_INLINE bool is_near(uintptr_t value, uintptr_t slot) {
  return (uint32_t)(value - slot + NEAR) < 2 * NEAR;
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
      .placed = whole ? sp_old.marks : sp_old.starts,
      .encoding = {1, sp_encoding.tag, mode & SP_TRACE_TAGGED ? 0 : SP_COMPRESSED_SHIFT},
      .base = sp_old.start,
      .live = worker->filler->live,
  };
  open_stack(&tracer);
  struct queue queue;
  size_t head = 0, tail = 0;
  while (steps) {
    uintptr_t slot, value;
    if (whole && head != tail && (tail - head == QUEUE || tracer.top == tracer.bottom)) {
      slot = queue.slots[head % QUEUE];
      value = queue.values[head++ % QUEUE];
    } else {
      while (SP_RARELY(tracer.top == tracer.bottom) && (more = refill(&tracer)))
        ;
      if (!more)
        break;
      slot = *--tracer.top;
      value = tracer.top_value ? tracer.top_value : load(&tracer, slot);
      tracer.top_value = 0;
      if (whole && value < tracer.young_start && !is_near(value, slot)) {
        if (!sp_bitmap_has(tracer.placed, sp_word_of(value))) {
          __builtin_prefetch((void *)(value - SP_HEADER_SIZE));
          queue.slots[tail % QUEUE] = slot;
          queue.values[tail++ % QUEUE] = value;
        }
        continue;
      }
    }
    follow(&tracer, slot, value);
    steps--;
  }
  for (make_room(&tracer); head != tail; head++)
    *tracer.top++ = queue.slots[head % QUEUE];
  worker->stack.count = (size_t)(tracer.top - tracer.bottom);
  worker->filler->hole = tracer.hole;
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
