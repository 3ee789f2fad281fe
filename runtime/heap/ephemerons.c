#include "runtime/heap/ephemerons.h"

#include "runtime/heap/references.h"
#include "runtime/heap/trace.h"
#include "runtime/support/fatal.h"
#include "runtime/support/public.h"

#include <stdlib.h>

/* The key's header leads to the newest of its waiters, which starts with the key's own header. */
struct waiter {
  uintptr_t header, key, ephemeron;
  struct waiter *older; /* for the same key */
};

static SP_VECTOR(struct waiter *) batches;
static sp_words batch_sizes;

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

/* Each ephemeron either adds its slots, or starts to wait. */
static void sort_out(const sp_words *found, sp_words *slots) {
  struct waiter *batch = sp_zeroed(found->count, sizeof *batch), *waiter = batch;
  for (size_t i = 0; i < found->count; i++) {
    uintptr_t *fields = fields_of(found->items[i]), key = sp_unreached_object(fields[0]);
    if (key) {
      *waiter = (struct waiter){sp_header(key), key, found->items[i], newest_waiter(key)};
      *sp_word(key) = (uintptr_t)waiter++ + SP_HEADER_AWAITED;
    } else {
      SP_PUSH(*slots, (uintptr_t)&fields[0]);
      SP_PUSH(*slots, (uintptr_t)&fields[1]);
    }
  }
  if (waiter == batch) {
    free(batch);
    return;
  }
  SP_PUSH(batches, batch);
  SP_PUSH(batch_sizes, (uintptr_t)(waiter - batch));
}

void sp_trace_ephemerons(void) {
  static sp_words slots;
  for (sp_words *found; (found = sp_trace_found_ephemerons())->count;) {
    slots.count = 0;
    sort_out(found, &slots);
    found->count = 0;
    sp_trace_slots(&slots);
  }
  for (size_t i = 0; i < batches.count; i++) {
    for (struct waiter *waiter = batches.items[i]; waiter < batches.items[i] + batch_sizes.items[i];
         waiter++) {
      if (waiter->ephemeron) {
        *sp_word(waiter->key) = waiter->header;
        memset(fields_of(waiter->ephemeron), 0, 2 * sizeof(uintptr_t));
      }
    }
    free(batches.items[i]);
  }
  batches.count = batch_sizes.count = 0;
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
