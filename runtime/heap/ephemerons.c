#include "runtime/heap/ephemerons.h"

#include "runtime/heap/references.h"
#include "runtime/heap/trace.h"
#include "runtime/support/fatal.h"
#include "runtime/support/public.h"

#include <stdlib.h>

enum { BATCH = 1024 };

/* The key's header leads to the newest of its waiters, which starts with the key's own header. */
struct waiter {
  uintptr_t header, ephemeron;
  struct waiter *older; /* for the same key */
};

static struct batch {
  struct batch *older;
  size_t count;
  struct waiter waiters[BATCH];
} *waiting;

static sp_words slots; /* for the trace to go on from */

static uintptr_t *fields_of(uintptr_t ephemeron) {
  return sp_word(ephemeron + SP_HEADER_SIZE);
}

static struct waiter *newest_waiter(uintptr_t key) {
  uintptr_t header = *sp_word(key);
  return (header & 7) == SP_HEADER_AWAITED ? (struct waiter *)(header - SP_HEADER_AWAITED) : NULL;
}

void sp_key_reached(uintptr_t key, sp_words *ephemerons) {
  struct waiter *waiter = newest_waiter(key);
  *sp_word(key) = waiter->header;
  for (; waiter; waiter = waiter->older) {
    SP_PUSH(*ephemerons, waiter->ephemeron);
    waiter->ephemeron = 0;
  }
}

static void wait_for(uintptr_t key, uintptr_t ephemeron) {
  if (!waiting || waiting->count == BATCH) {
    struct batch *batch = sp_zeroed(1, sizeof *batch);
    batch->older = waiting;
    waiting = batch;
  }
  struct waiter *waiter = &waiting->waiters[waiting->count++];
  *waiter = (struct waiter){sp_header(key), ephemeron, newest_waiter(key)};
  *sp_word(key) = (uintptr_t)waiter + SP_HEADER_AWAITED;
}

static void trace_slots(void) {
  sp_trace_slots(&slots);
  slots.count = 0;
}

static void keep(uintptr_t ephemeron) {
  SP_PUSH(slots, (uintptr_t)&fields_of(ephemeron)[0]);
  SP_PUSH(slots, (uintptr_t)&fields_of(ephemeron)[1]);
  if (slots.count >= BATCH)
    trace_slots();
}

static void clear(uintptr_t ephemeron) {
  memset(fields_of(ephemeron), 0, 2 * sizeof(uintptr_t));
}

/* An ephemeron whose value leads nowhere need not wait for its key, since nothing else depends on
 * the outcome. Those are all that is left in `found`. */
static void trace_values(sp_words *found, const sp_words *due) {
  size_t left = 0;
  while (left < found->count) {
    for (size_t next = left; next < found->count; next++) {
      uintptr_t ephemeron = found->items[next], *fields = fields_of(ephemeron);
      uintptr_t key = sp_unreached_object(fields[0]);
      if (due->count && sp_sorted_words_have(due, sp_traced_object(fields[0])))
        clear(ephemeron);
      else if (!key)
        keep(ephemeron);
      else if (sp_leads_to_heap(fields[1]))
        wait_for(key, ephemeron);
      else
        found->items[left++] = ephemeron;
    }
    found->count = left;
    trace_slots();
  }
}

static void clear_waiters(void) {
  for (struct batch *batch; (batch = waiting); free(batch)) {
    waiting = batch->older;
    for (struct waiter *waiter = batch->waiters; waiter < batch->waiters + batch->count; waiter++) {
      if (waiter->ephemeron) {
        *sp_word(sp_traced_object(fields_of(waiter->ephemeron)[0])) = waiter->header;
        clear(waiter->ephemeron);
      }
    }
  }
}

void sp_trace_ephemerons(sp_words *due) {
  sp_words *found = sp_trace_found_ephemerons();
  if (!found->count)
    return;
  sp_sort_words(due);
  trace_values(found, due);
  clear_waiters();
  for (size_t i = 0; i < found->count; i++)
    (sp_unreached_object(fields_of(found->items[i])[0]) ? clear : keep)(found->items[i]);
  trace_slots();
  found->count = 0;
}

static void *read_field(const void *ephemeron, unsigned index) {
  uintptr_t object = sp_word_of((uintptr_t)ephemeron);
  if (!sp_leads_to_heap((uintptr_t)ephemeron) || sp_shape(sp_header(object)) != SP_SHAPE_EPHEMERON)
    sp_fatal("%p is not a weak reference or an ephemeron", ephemeron);
  return (void *)fields_of(object)[index];
}

void *sp_ephemeron_key(const void *ephemeron) {
  return read_field(ephemeron, 0);
}

void *sp_ephemeron_value(const void *ephemeron) {
  return read_field(ephemeron, 1);
}

void *sp_weak_get(const void *weak) {
  return read_field(weak, 0);
}
