/* The trace is depth-first over a stack of slots, which leaves an object next to its first child.
 * A slot on the stack is its address, with NARROW set if it is compressed. */
#include "runtime/heap/trace.h"

#include "runtime/heap/remembered.h"

#include <stdlib.h>

#define NARROW ((uintptr_t)1 << 63)
enum {
  BATCH = 256,          /* the most slots pushed between two checks for room on the stack */
  KEPT_STACK = 1 << 17, /* a stack that grew beyond this is freed after the trace */
  LONG_COPY = 256,
};

struct fields {
  uintptr_t first; /* with NARROW */
  size_t count;
};

static sp_words stack;
static SP_VECTOR(struct fields) postponed; /* of objects too long to push at once */
static sp_words still_young;               /* slots that lead to pinned young objects */
static struct sp_trace_result result;

/* Copies of the collector's state, which the compiler can keep in registers: it must assume that
 * any store to the heap changes a global. */
struct tracer {
  unsigned mode;
  uintptr_t *top, *full;
  uintptr_t top_value; /* of the slot on top if that was just pushed, else 0: saves a slow load */
  struct sp_value_range traced;
  uintptr_t young_start;
  struct sp_region hole;
  struct sp_bitmap placed; /* takes the bit of each object that is copied or marked */
  struct sp_encoding encoding;
  uintptr_t base;
  size_t promoted;
};

SP_INLINE size_t slot_width(const struct tracer *tracer, uintptr_t slot) {
  return tracer->mode & SP_TRACE_COMPRESSED && slot & NARROW ? 4 : 8;
}

/* Roots in packed structs are not aligned. */
SP_INLINE uintptr_t load(const struct tracer *tracer, uintptr_t slot) {
  if (slot_width(tracer, slot) == 4) {
    uint32_t compressed;
    memcpy(&compressed, (void *)(slot - NARROW), sizeof compressed);
    return tracer->base + ((uintptr_t)compressed << tracer->encoding.shift);
  }
  uintptr_t value;
  memcpy(&value, (void *)slot, sizeof value);
  return value;
}

SP_INLINE void store(const struct tracer *tracer, uintptr_t slot, uintptr_t value) {
  if (slot_width(tracer, slot) == 4) {
    uint32_t compressed = (uint32_t)((value - tracer->base) >> tracer->encoding.shift);
    memcpy((void *)(slot - NARROW), &compressed, sizeof compressed);
  } else {
    memcpy((void *)slot, &value, sizeof value);
  }
}

SP_INLINE bool is_traced(const struct tracer *tracer, uintptr_t value) {
  if (tracer->mode & SP_TRACE_TAGGED && (value & 1) != tracer->encoding.tag)
    return false;
  return sp_in_range(tracer->traced, value);
}

SP_INLINE void make_room(struct tracer *tracer) {
  if (SP_RARELY(tracer->top >= tracer->full)) {
    stack.count = (size_t)(tracer->top - stack.items);
    SP_RESERVE(stack, (size_t)2 * BATCH);
    tracer->top = stack.items + stack.count;
    tracer->full = stack.items + stack.capacity - BATCH;
  }
}

SP_INLINE void push(struct tracer *tracer, uintptr_t slot, uintptr_t value) {
  if (is_traced(tracer, value)) {
    __builtin_prefetch((void *)(value - SP_HEADER_SIZE));
    *tracer->top++ = slot;
    tracer->top_value = value;
  }
}

/* Backwards, so that the first field is followed first. The values are read from `source`. */
SP_INLINE void push_slots(struct tracer *tracer, struct fields fields, uintptr_t source) {
  make_room(tracer);
  size_t width = slot_width(tracer, fields.first);
#pragma GCC unroll 1
  for (size_t at = fields.count * width; at;) {
    at -= width;
    push(tracer, fields.first + at, load(tracer, source + at));
  }
}

/* `original` is the object or what it was copied from, which is quicker to read than the copy. */
SP_INLINE void push_fields(struct tracer *tracer, uintptr_t object, uintptr_t original,
                           uintptr_t header) {
  size_t count = sp_reference_count(header);
  bool narrow = tracer->mode & SP_TRACE_COMPRESSED && header & SP_HEADER_COMPRESSED;
  uintptr_t first = SP_HEADER_SIZE + (narrow ? NARROW : 0);
  if (SP_RARELY(count > BATCH))
    SP_PUSH(postponed, (struct fields){object + first, count});
  else if (count)
    push_slots(tracer, (struct fields){object + first, count}, original + first);
}

SP_INLINE void mark(struct tracer *tracer, uintptr_t object, size_t size) {
  sp_bitmap_set(tracer->placed, object);
  if (!(tracer->mode & SP_TRACE_WHOLE))
    return;
  if (SP_RARELY(size > SP_LINE)) {
    sp_old_mark_long(object, size);
    return;
  }
  size_t offset = object - tracer->base;
  uint8_t *lines = sp_old.marked_lines;
  sp_old.blocks[offset / SP_BLOCK].live += (uint32_t)size;
  lines[offset / SP_LINE] = lines[(offset + size - 1) / SP_LINE] = 1;
}

SP_INLINE void copy_bytes(char *to, const char *from, size_t size) {
  if (SP_RARELY(size - 16 > 16)) {
    if (size == 8 || size > LONG_COPY) {
      memcpy(to, from, size);
      return;
    }
    for (size_t at = 16; at < size - 16; at += 16) {
      memcpy(to + at, from + at, 16);
      __asm__(""); /* keeps the loop from becoming a call */
    }
  }
  memcpy(to, from, 16);
  memcpy(to + size - 16, from + size - 16, 16);
}

SP_INLINE uintptr_t move(struct tracer *tracer, uintptr_t object, uintptr_t header) {
  size_t size = header & SP_HEADER_SIZE_MASK;
  uintptr_t copy = tracer->hole.start;
  if (SP_RARELY(copy + size > tracer->hole.end)) {
    sp_old.hole = tracer->hole;
    copy = sp_old_place(size);
    tracer->hole = sp_old.hole;
  } else {
    tracer->hole.start += size;
  }
  copy_bytes((char *)copy, (const char *)object, size);
  *sp_word(object) = copy;
  mark(tracer, copy, size);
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
  uintptr_t header = *sp_word(object);
  if (header & SP_HEADER_MARK) {
    if (young || SP_RARELY(sp_block_of(object)->evacuate && header & SP_HEADER_SIZE_MASK)) {
      store(tracer, slot, value - object + move(tracer, object, header));
    } else {
      mark(tracer, object, sp_object_size(object));
      push_fields(tracer, object, object, header);
    }
  } else if (SP_RARELY(header & SP_HEADER_PINNED)) {
    SP_PUSH(still_young, slot);
  } else {
    store(tracer, slot, value - object + header);
  }
}

/* Where the trace has got to in its sources of slots. */
struct sources {
  const struct sp_roots *roots;
  size_t full, compressed;
};

/* Pushes the slots of one word of a remembered set. */
SP_INLINE bool push_remembered(struct tracer *tracer, size_t width) {
  struct sp_slot_set *set = sp_remembered_set(width);
  if (set->log_end == set->log)
    return false;
  size_t index = *--set->log_end;
  if (set->log_end - set->log >= 8) {
    size_t ahead = set->log_end[-8];
    __builtin_prefetch(&set->bits[ahead]);
    ahead = set->log_end[-4];
    __builtin_prefetch(
        (void *)(tracer->base + (ahead * 64 + __builtin_ctzll(set->bits[ahead])) * width));
  }
  uintptr_t first = tracer->base + index * 64 * width + (width == 4 ? NARROW : 0);
  for (uint64_t bits = set->bits[index]; bits; bits &= bits - 1) {
    uintptr_t slot = first + __builtin_ctzll(bits) * width;
    push(tracer, slot, load(tracer, slot));
    result.remembered++;
  }
  set->bits[index] = 0;
  return true;
}

/* Looks at more slots once the stack is empty, or returns false at the end. Roots come one at a
 * time, so one that is listed twice is looked at again only after it has been updated. */
SP_INLINE bool refill(struct tracer *tracer, struct sources *sources) {
  const struct sp_roots *roots = sources->roots;
  uintptr_t slot;
  if (postponed.count) {
    struct fields *rest = &postponed.items[postponed.count - 1];
    struct fields batch = {rest->first, sp_min(rest->count, BATCH)};
    rest->first += batch.count * slot_width(tracer, batch.first);
    rest->count -= batch.count;
    postponed.count -= !rest->count;
    push_slots(tracer, batch, batch.first);
    return true;
  }
  if (sources->full < roots->full.slots.count)
    slot = roots->full.slots.items[sources->full++];
  else if (tracer->mode & SP_TRACE_COMPRESSED &&
           sources->compressed < roots->compressed.slots.count)
    slot = roots->compressed.slots.items[sources->compressed++] + NARROW;
  else
    return push_remembered(tracer, 8) ||
           (tracer->mode & SP_TRACE_COMPRESSED && push_remembered(tracer, 4));
  push(tracer, slot, load(tracer, slot));
  return true;
}

SP_INLINE void trace(unsigned mode, const struct sp_roots *roots, const sp_words *pinned) {
  bool whole = mode & SP_TRACE_WHOLE;
  uintptr_t low = (whole ? sp_old.start : sp_nursery.start) + SP_HEADER_SIZE;
  struct tracer tracer = {
      .mode = mode,
      .top = stack.items,
      .full = stack.items + stack.capacity - BATCH,
      .traced = {low, sp_nursery.end + SP_HEADER_SIZE - low},
      .young_start = sp_nursery.start,
      .hole = sp_old.hole,
      .placed = whole ? sp_old.marks : sp_old.starts,
      .encoding = {1, sp_encoding.tag, mode & SP_TRACE_TAGGED ? 0 : SP_COMPRESSED_SHIFT},
      .base = sp_old.start,
  };
  for (size_t i = 0; i < pinned->count; i++) {
    uintptr_t object = pinned->items[i];
    if (!is_young(&tracer, object))
      mark(&tracer, object, sp_object_size(object));
    push_fields(&tracer, object, object, *sp_word(object));
  }
  struct sources sources = {.roots = roots};
  do {
    while (tracer.top != stack.items) {
      uintptr_t slot = *--tracer.top, value = tracer.top_value;
      tracer.top_value = 0;
      follow(&tracer, slot, value ? value : load(&tracer, slot));
    }
  } while (refill(&tracer, &sources));
  sp_old.hole = tracer.hole;
  result.promoted = tracer.promoted;
}

#define EACH_MODE(X)                                                                               \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define DEFINE_TRACE(mode)                                                                         \
  static void trace_##mode(const struct sp_roots *roots, const sp_words *pinned) {                 \
    trace(mode, roots, pinned);                                                                    \
  }
#define NAME_TRACE(mode) trace_##mode,

EACH_MODE(DEFINE_TRACE)

static void (*const traces[])(const struct sp_roots *, const sp_words *) = {EACH_MODE(NAME_TRACE)};

struct sp_trace_result sp_trace(unsigned mode, const struct sp_roots *roots,
                                const sp_words *pinned) {
  result = (struct sp_trace_result){0};
  if (mode & SP_TRACE_WHOLE)
    sp_forget_all();
  stack.count = still_young.count = 0;
  SP_RESERVE(stack, (size_t)2 * BATCH);
  traces[mode](roots, pinned);
  for (size_t i = 0; i < still_young.count; i++)
    sp_remember_slot(still_young.items[i] & ~NARROW, still_young.items[i] & NARROW ? 4 : 8);
  if (stack.capacity > KEPT_STACK) {
    free(stack.items);
    stack = (sp_words){0};
  }
  return result;
}
