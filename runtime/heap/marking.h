/* An old object that stays in place needs no slot updated. It is marked as soon as a reference to
 * it is seen, and is then *grey* until its own fields have been looked at. */
#ifndef SP_RUNTIME_HEAP_MARKING_H
#define SP_RUNTIME_HEAP_MARKING_H

#include "runtime/heap/ephemerons.h"
#include "runtime/heap/tracer.h"

enum {
  NEAR = 256,
  QUEUE = 16, /* about as many cache misses as a processor can have under way */
};

/* An object this close to one that leads to it is likely to be in the cache already. */
SP_INLINE bool is_near(uintptr_t one, uintptr_t other) {
  return one - other + NEAR < 2 * (uintptr_t)NEAR;
}

/* Whether the object is at rest and short, and has at most `most` references, at its start. */
SP_INLINE bool is_simple(uintptr_t header, size_t most) {
  return header & SP_HEADER_MARK && (header & SP_HEADER_SIZE_MASK) - 1 < SP_LINE &&
         sp_shape(header) <= most;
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

/* Returns a child that is grey, near and on no stack; or 0. */
SP_INLINE uintptr_t mark_children(struct tracer *tracer, uintptr_t object, size_t count,
                                  size_t width) {
  uintptr_t first = object + SP_HEADER_SIZE + (width == 4 ? SP_NARROW : 0), next = 0;
  make_room_on(&tracer->grey, &tracer->worker->stacks[SP_GREY]);
#pragma GCC unroll 1
  for (uintptr_t slot = first + count * width; slot != first;) {
    slot -= width;
    uintptr_t value = load_as(tracer, slot, width);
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

/* Finishes a grey object, and returns a child as above. */
SP_INLINE uintptr_t blacken(struct tracer *tracer, uintptr_t object) {
  uintptr_t header = SP_PEEK(sp_word(object));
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
  if (tracer->mode & SP_TRACE_COMPRESSED && header & SP_HEADER_COMPRESSED)
    return mark_children(tracer, object, shape, 4);
  return mark_children(tracer, object, shape, 8);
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

#endif
