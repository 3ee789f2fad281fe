/* The state of one worker's turn, and how it takes in references. This and marking.h are parts of
 * trace_loop.c, which compiles them once for each mode. */
#ifndef SP_RUNTIME_HEAP_TRACER_H
#define SP_RUNTIME_HEAP_TRACER_H

#include "runtime/heap/references.h"
#include "runtime/heap/trace_loop.h"

enum { BATCH = 256 }; /* the most entries pushed between two checks for room on a stack */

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
SP_INLINE uintptr_t load_as(const struct tracer *tracer, uintptr_t slot, size_t width) {
  if (width == 4) {
    uint32_t compressed;
    memcpy(&compressed, (void *)(slot - SP_NARROW), sizeof compressed);
    return tracer->base + ((uintptr_t)compressed << tracer->encoding.shift);
  }
  uintptr_t value;
  memcpy(&value, (void *)slot, sizeof value);
  return value;
}

SP_INLINE uintptr_t load(const struct tracer *tracer, uintptr_t slot) {
  return load_as(tracer, slot, slot_width(tracer, slot));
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

static inline void postpone(struct sp_worker *worker, uintptr_t object, uintptr_t header,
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

#endif
