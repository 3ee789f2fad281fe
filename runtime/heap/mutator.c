/* A thread takes a *span* under the heap's lock, and zeroes one chunk of it at a time. Spans are in
 * the nursery, or while the policy is pretenuring in the old space. Nothing passes a safepoint
 * while it holds the lock, so a collection needs none. */
#include "runtime/heap/mutator.h"
#include "runtime/roots/forks.h"

#include "runtime/heap/collector.h"
#include "runtime/heap/handles.h"
#include "runtime/heap/layouts.h"
#include "runtime/heap/remembered.h"
#include "runtime/heap/stats.h"
#include "runtime/support/fatal.h"
#include "runtime/support/public.h"

enum {
  OWN_REGION = SP_CHUNK / 16, /* from this size, an object does not replace the current chunk */
  SHORTEST_OLD_SPAN = SP_CHUNK / 8,
  LONGEST_SPAN = 16 * SP_CHUNK,
};
/* No heap is this large, and sizes below it cannot overflow. */
#define ABSURD_SIZE ((size_t)1 << 44)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool (*_Atomic out_of_memory_hook)(size_t needed);
/* While the hook runs, or after it has left by longjmp: the frame that called it. */
static SP_THREAD_LOCAL uintptr_t hook_frame;
/* The key and value of an ephemeron under way, which must not outlast a longjmp from the hook. */
static SP_THREAD_LOCAL struct sp_handle *awaiting_room[2];

static void leave_chunk(struct sp_mutator *mutator) {
  if (mutator->old_chunk_end)
    sp_old_note_starts(mutator->cursor - SP_HEADER_SIZE, mutator->old_chunk_end);
  mutator->old_chunk_end = 0;
}

static void leave_span(const struct sp_mutator *mutator) {
  if (!sp_policy.pretenuring)
    sp_nursery_zero(mutator->span_start, mutator->span_end);
}

static void retire(struct sp_mutator *mutator) {
  leave_chunk(mutator);
  leave_span(mutator);
  mutator->cursor = mutator->chunk_limit = 0;
  mutator->span_start = mutator->span_end = mutator->span_total = 0;
}

void sp_retire_chunks(void) {
  SP_EACH (sp_thread, thread, sp_world.threads)
    retire(thread->mutator);
}

static void set_up_heap(void) {
  sp_collector_init();
  sp_hold_across_fork(&lock);
  sp_hold_across_fork(&sp_handles_lock);
}

void sp_collector_attach(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_up_heap);
  sp_mutator.heap_base = sp_old.start;
  sp_mutator.young_start = sp_nursery.start;
  sp_mutator.young_start_compressed = sp_compress(sp_nursery.start);
}

/* Only the child of a fork detaches a thread other than the caller. */
void sp_collector_detach(struct sp_mutator *mutator) {
  retire(mutator);
  if (mutator != &sp_mutator)
    sp_collector_distrust_barriers();
}

void sp_on_out_of_memory(bool (*hook)(size_t needed)) {
  out_of_memory_hook = hook;
  bool was_left = hook_frame && hook_frame < (uintptr_t)__builtin_frame_address(0);
  for (unsigned i = 0; i < 2 && was_left; i++) {
    sp_handle_free(awaiting_room[i]);
    awaiting_room[i] = NULL;
  }
  hook_frame = 0;
}

static void *run_hook(void *needed) {
  bool (*hook)(size_t) = out_of_memory_hook;
  hook_frame = (uintptr_t)__builtin_frame_address(0);
  bool again = hook && hook(*(size_t *)needed);
  hook_frame = 0;
  return again ? needed : NULL;
}

static bool hook_makes_room(size_t needed, struct sp_context *caller) {
  return !hook_frame && sp_bridge(run_hook, &needed, caller);
}

static uintptr_t take_large(uintptr_t header, size_t size, size_t refs, bool admitted) {
  pthread_mutex_lock(&lock);
  uintptr_t object =
      admitted || sp_policy_admit_large(size) ? sp_old_allocate_large(header, size, refs) : 0;
  sp_stats.allocated += object ? size : 0;
  pthread_mutex_unlock(&lock);
  return object;
}

/* The thread has its span before a fork can happen, so that the child can leave it parsable. */
static bool take_span(size_t least) {
  size_t most = sp_policy.stress ? least : sp_min(sp_mutator.span_total + SP_CHUNK, LONGEST_SPAN);
  pthread_mutex_lock(&lock);
  struct sp_region span = sp_policy.pretenuring
                              ? sp_policy_take_old_span(sp_max(least, SHORTEST_OLD_SPAN), most)
                              : sp_nursery_take(least, most);
  sp_stats.allocated += sp_policy.pretenuring ? span.end - span.start : 0;
  if (span.start) {
    leave_span(&sp_mutator);
    sp_mutator.span_start = span.start;
    sp_mutator.span_end = span.end;
    sp_mutator.span_total += span.end - span.start;
  }
  pthread_mutex_unlock(&lock);
  return span.start;
}

/* For an object that finds no gap between the nursery's survivors. The stores that initialize it
 * may have no barrier. */
static uintptr_t take_in_old_space(uintptr_t header, size_t size) {
  pthread_mutex_lock(&lock);
  uintptr_t object =
      !sp_policy.pretenuring && sp_nursery_charge(size) ? sp_old_allocate_small(header, size) : 0;
  pthread_mutex_unlock(&lock);
  if (object)
    sp_remember_all_of(object + SP_HEADER_SIZE);
  return object;
}

/* Another thread may fork at any point, and the child then leaves the chunk in this one's stead. */
static void enter_chunk(uintptr_t start, uintptr_t end) {
  leave_chunk(&sp_mutator);
  atomic_signal_fence(memory_order_release);
  sp_mutator.cursor = (intptr_t)(end + SP_HEADER_SIZE);
  sp_mutator.chunk_limit = (intptr_t)(start + SP_HEADER_SIZE);
  sp_publish_limit();
  sp_mutator.old_chunk_end = sp_policy.pretenuring ? end : 0;
}

/* Chunks go downwards through a span, as objects do through a chunk, which suits prefetching.
 * Under stress there is never a current chunk, so that every allocation comes here. */
static uintptr_t take_small(uintptr_t header, size_t size) {
  if (sp_mutator.cursor - (intptr_t)size >= sp_mutator.chunk_limit) {
    sp_mutator.cursor -= (intptr_t)size;
    *sp_word(sp_mutator.cursor - SP_HEADER_SIZE) = header | size;
    return sp_mutator.cursor - SP_HEADER_SIZE;
  }
  if (sp_mutator.span_end - sp_mutator.span_start < size && !take_span(size))
    return take_in_old_space(header, size);
  bool exact = size >= OWN_REGION || sp_policy.stress;
  uintptr_t end = sp_mutator.span_end, object = end - size;
  uintptr_t start = exact ? object : sp_max(object & -(uintptr_t)SP_CHUNK, sp_mutator.span_start);
  if (sp_policy.pretenuring) {
    memset((void *)start, 0, end - start);
    sp_bitmap_set(sp_old.starts, object);
  } else {
    sp_nursery_zero(start, end);
  }
  *sp_word(object) = header | size;
  sp_mutator.span_end = start;
  if (!exact)
    enter_chunk(start, object);
  return object;
}

/* Only a whole-heap collection may end in failure. A thread allocates before it resumes the world,
 * so that others cannot take the room first. */
static uintptr_t collect_and_take(uintptr_t header, size_t size, size_t refs,
                                  struct sp_context *caller) {
  bool large = size > SP_LARGEST_SMALL;
  if (!sp_collector_stop(caller))
    return 0;
  bool fits = large || sp_collector_run(SP_CAUSE_NURSERY, 0);
  uintptr_t object = fits && !large ? take_small(header, size) : 0;
  if (fits && !object) {
    fits = sp_collector_run(SP_CAUSE_NO_ROOM, large ? size : 0);
    if (fits)
      object = large ? take_large(header, size, refs, true) : take_small(header, size);
  }
  size_t used = sp_policy_in_use();
  sp_resume_world();
  if (object || hook_makes_room(size, caller))
    return object;
  if (!fits)
    sp_collector_out_of_memory(used, size);
  sp_fatal("out of memory: the heap has no free run of %zu bytes for one object", size);
}

static void collect(enum sp_cause cause, struct sp_context *caller) {
  while (!sp_collector_stop(caller))
    ;
  sp_collector_run(cause, 0);
  sp_resume_world();
}

/* `header` lacks the size. `refs` matters only for the shape SP_SHAPE_LONG. */
static uintptr_t allocate_slowly(uintptr_t header, size_t size, size_t refs,
                                 struct sp_context *caller) {
  static atomic_size_t allocations;
  sp_yield(caller);
  if (header & SP_HEADER_COMPRESSED && !sp_compressed_in_use)
    sp_collector_allow_compressed();
  if (sp_policy.stress && ++allocations % sp_policy.stress == 0)
    collect(SP_CAUSE_STRESS, caller);
  uintptr_t object = 0;
  while (!object) {
    object =
        size > SP_LARGEST_SMALL ? take_large(header, size, refs, false) : take_small(header, size);
    if (!object)
      object = collect_and_take(header, size, refs, caller);
  }
  return object + SP_HEADER_SIZE;
}

SP_INLINE uintptr_t allocate(uintptr_t header, size_t size, size_t refs,
                             struct sp_context *caller) {
  intptr_t address = sp_mutator.cursor - (intptr_t)size;
  if (SP_RARELY(address < SP_PEEK(&sp_mutator.limit) ||
                (header & SP_HEADER_COMPRESSED && !sp_compressed_in_use)))
    return allocate_slowly(header, size, refs, caller);
  sp_mutator.cursor = address;
  sp_word(address)[-1] = header | size;
  return address;
}

static _Noreturn void refuse(size_t count, const char *unit, size_t bytes,
                             struct sp_context *caller) {
  sp_yield(caller);
  hook_makes_room(SIZE_MAX, caller);
  sp_fatal("out of memory: an object of %zu %s and %zu bytes is larger than any heap", count, unit,
           bytes);
}

SP_INLINE uintptr_t allocate_plain(size_t refs, size_t bytes, uintptr_t flags,
                                   struct sp_context *caller) {
  if (SP_RARELY((refs | bytes) >= ABSURD_SIZE))
    refuse(refs, "references", bytes, caller);
  size_t size =
      SP_HEADER_SIZE + sp_round_up(refs * sp_reference_width(flags), 8) + sp_round_up(bytes, 8);
  return allocate(SP_HEADER_MARK | flags | sp_min(refs, SP_SHAPE_LONG) << SP_HEADER_REFS_SHIFT,
                  size, refs, caller);
}

uintptr_t sp_enter_alloc(size_t refs, size_t bytes, struct sp_context *caller) {
  uintptr_t address = allocate_plain(refs, bytes, 0, caller);
  return address + sp_encoding.tag;
}

uintptr_t sp_enter_alloc_compressed(size_t refs, size_t bytes, struct sp_context *caller) {
  uintptr_t address = allocate_plain(refs, bytes, SP_HEADER_COMPRESSED, caller);
  return address + sp_encoding.tag;
}

uintptr_t sp_enter_alloc_layout(uint32_t id, size_t elements, struct sp_context *caller) {
  const struct sp_known_layout *layout = id < SP_SHAPE_END ? sp_layouts[id] : NULL;
  size_t bytes;
  if (!layout)
    sp_fatal("sp_alloc_layout: %u did not come from sp_define_layout", id);
  if (SP_RARELY(__builtin_mul_overflow(elements, layout->element_size, &bytes) ||
                bytes >= ABSURD_SIZE))
    refuse(elements, "elements", layout->size, caller);
  uintptr_t address =
      allocate(layout->header, SP_HEADER_SIZE + sp_round_up(layout->size + bytes, 8), 0, caller);
  return address + sp_encoding.tag;
}

uintptr_t sp_enter_ephemeron_new(uintptr_t key, uintptr_t value, struct sp_context *caller) {
  uintptr_t header = SP_HEADER_MARK | SP_SHAPE_EPHEMERON << SP_HEADER_REFS_SHIFT, address;
  size_t size = SP_HEADER_SIZE + 2 * sizeof key;
  bool fits = sp_mutator.cursor - (intptr_t)size >= SP_PEEK(&sp_mutator.limit);
  uintptr_t start = fits ? take_small(header, size) : 0;
  if (start) {
    address = start + SP_HEADER_SIZE;
    sp_word(address)[0] = key;
    sp_word(address)[1] = value;
  } else {
    struct sp_handle *held[] = {sp_handle_new((void *)key), sp_handle_new((void *)value)};
    bool may_be_left = !hook_frame;
    if (may_be_left)
      memcpy((void *)awaiting_room, (void *)held, sizeof held);
    address = allocate_slowly(header, size, 0, caller);
    if (may_be_left)
      awaiting_room[0] = awaiting_room[1] = NULL;
    for (unsigned i = 0; i < 2; i++) {
      sp_word(address)[i] = (uintptr_t)sp_handle_get(held[i]);
      sp_handle_free(held[i]);
    }
  }
  return address + sp_encoding.tag;
}

uintptr_t sp_enter_weak_new(uintptr_t key, struct sp_context *caller) {
  return sp_enter_ephemeron_new(key, 0, caller);
}

void sp_enter_collect(struct sp_context *caller) {
  sp_ensure_running();
  collect(SP_CAUSE_REQUEST, caller);
}

/* If no thread is waiting, the program asked for a collection here by setting the flag. */
void sp_enter_poll(struct sp_context *caller) {
  if (!sp_answer_poll(caller) && SP_PEEK(&sp_mutator.poll))
    collect(sp_policy.stress ? SP_CAUSE_STRESS : SP_CAUSE_NURSERY, caller);
}

uintptr_t sp_enter_slow_alloc(uintptr_t header, struct sp_context *caller) {
  return allocate_slowly(header & ~(uintptr_t)SP_HEADER_SIZE_MASK, header & SP_HEADER_SIZE_MASK, 0,
                         caller);
}

uintptr_t sp_enter_slow_alloc_sized(uintptr_t unused, struct sp_context *caller) {
  (void)unused;
  return allocate_plain(sp_mutator.request_refs, sp_mutator.request_bytes, 0, caller);
}

uintptr_t sp_enter_slow_alloc_compressed(uintptr_t unused, struct sp_context *caller) {
  (void)unused;
  return allocate_plain(sp_mutator.request_refs, sp_mutator.request_bytes, SP_HEADER_COMPRESSED,
                        caller);
}

uintptr_t sp_enter_slow_poll(uintptr_t scratch, struct sp_context *caller) {
  sp_enter_poll(caller);
  return scratch;
}
