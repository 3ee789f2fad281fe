#include "runtime/heap/mutator.h"

#include "runtime/heap/collector.h"
#include "runtime/heap/policy.h"
#include "runtime/heap/references.h"
#include "runtime/heap/stats.h"
#include "runtime/support/fatal.h"

#include <stdatomic.h>

/* From this size, an object that does not fit the current chunk gets a region of its own. */
enum { OWN_REGION = SP_CHUNK / 16 };
/* No heap is this large, and sizes below it cannot overflow. */
#define ABSURD_SIZE ((size_t)1 << 44)

_Thread_local struct sp_mutator sp_mutator __attribute__((tls_model("initial-exec")));

static void attach(void) {
  static atomic_flag taken = ATOMIC_FLAG_INIT;
  if (sp_mutator.young_start)
    return;
  if (atomic_flag_test_and_set(&taken))
    sp_fatal("a second thread used the heap; the built-in collector supports one thread");
  sp_collector_init();
  sp_mutator.heap_base = sp_old.start;
  sp_mutator.young_start = sp_nursery.start;
  sp_mutator.young_start_compressed = sp_compress(sp_nursery.start);
}

static void collect(enum sp_cause cause, size_t request, struct sp_context *caller) {
  sp_mutator.cursor = sp_mutator.limit = 0;
  sp_collector_run(cause, request, caller);
}

static uintptr_t allocate_large(size_t size, struct sp_context *caller) {
  uintptr_t object = sp_policy_admit_large(size) ? sp_old_allocate_large(size) : 0;
  if (!object) {
    collect(SP_CAUSE_LARGE, size, caller);
    object = sp_old_allocate_large(size);
  }
  if (!object)
    sp_fatal("out of memory: the heap has no free run of %zu bytes for one object", size);
  sp_stats.allocated += size;
  return object;
}

/* Under stress there is never a current chunk, so that every allocation comes here. */
static uintptr_t allocate_small(size_t size, struct sp_context *caller) {
  bool exact = size >= OWN_REGION || sp_policy.stress;
  struct sp_region region = {0};
  if (sp_nursery.used + size <= sp_nursery.budget)
    region = sp_nursery_take(size, exact);
  if (!region.start) {
    collect(SP_CAUSE_NURSERY, 0, caller);
    region = sp_nursery_take(size, exact);
  }
  if (!region.start)
    sp_fatal("out of memory: objects that foreign code has pinned fill the young generation");
  uintptr_t object = region.end - size;
  if (!exact) {
    sp_mutator.cursor = (intptr_t)(object + SP_HEADER_SIZE);
    sp_mutator.limit = (intptr_t)(region.start + SP_HEADER_SIZE);
  }
  return object;
}

/* `header` lacks the size. */
static uintptr_t allocate_slowly(uintptr_t header, size_t size, struct sp_context *caller) {
  static size_t since_stress;
  attach();
  if (header & SP_HEADER_COMPRESSED)
    sp_collector_allow_compressed();
  if (sp_policy.stress && ++since_stress == sp_policy.stress) {
    since_stress = 0;
    collect(SP_CAUSE_STRESS, 0, caller);
  }
  bool large = size > SP_LARGEST_SMALL;
  uintptr_t object = large ? allocate_large(size, caller) : allocate_small(size, caller);
  *sp_word(object) = large ? header : header | size;
  return object + SP_HEADER_SIZE;
}

SP_INLINE uintptr_t allocate(size_t refs, size_t bytes, uintptr_t flags,
                             struct sp_context *caller) {
  if (SP_RARELY((refs | bytes) >= ABSURD_SIZE))
    sp_fatal("out of memory: an object of %zu references and %zu bytes is larger than any heap",
             refs, bytes);
  uintptr_t header = SP_HEADER_MARK | flags | refs << SP_HEADER_REFS_SHIFT;
  size_t size =
      SP_HEADER_SIZE + sp_round_up(refs * sp_reference_width(flags), 8) + sp_round_up(bytes, 8);
  intptr_t address = sp_mutator.cursor - (intptr_t)size;
  if (SP_RARELY(address < sp_mutator.limit || (flags && !sp_compressed_in_use)))
    return allocate_slowly(header, size, caller);
  sp_mutator.cursor = address;
  sp_word(address)[-1] = header | size;
  return address;
}

uintptr_t sp_enter_alloc(size_t refs, size_t bytes, struct sp_context *caller) {
  uintptr_t address = allocate(refs, bytes, 0, caller);
  return address + sp_encoding.tag;
}

uintptr_t sp_enter_alloc_compressed(size_t refs, size_t bytes, struct sp_context *caller) {
  uintptr_t address = allocate(refs, bytes, SP_HEADER_COMPRESSED, caller);
  return address + sp_encoding.tag;
}

void sp_enter_collect(size_t unused, size_t unused_too, struct sp_context *caller) {
  (void)unused;
  (void)unused_too;
  attach();
  collect(SP_CAUSE_REQUEST, 0, caller);
}

uintptr_t sp_enter_slow_alloc(uintptr_t header, struct sp_context *caller) {
  return allocate_slowly(header & ~(uintptr_t)SP_HEADER_SIZE_MASK, header & SP_HEADER_SIZE_MASK,
                         caller);
}

uintptr_t sp_enter_slow_alloc_sized(uintptr_t unused, struct sp_context *caller) {
  (void)unused;
  return allocate(sp_mutator.request_refs, sp_mutator.request_bytes, 0, caller);
}

uintptr_t sp_enter_slow_alloc_compressed(uintptr_t unused, struct sp_context *caller) {
  (void)unused;
  return allocate(sp_mutator.request_refs, sp_mutator.request_bytes, SP_HEADER_COMPRESSED, caller);
}

/* With one thread, the only reason to stop at a poll is that the program asked for a collection
 * there by setting the flag. */
uintptr_t sp_enter_slow_poll(uintptr_t scratch, struct sp_context *caller) {
  sp_mutator.poll = 0;
  attach();
  collect(sp_policy.stress ? SP_CAUSE_STRESS : SP_CAUSE_NURSERY, 0, caller);
  return scratch;
}

void sp_enter_poll(size_t unused, size_t unused_too, struct sp_context *caller) {
  (void)unused_too;
  sp_enter_slow_poll(unused, caller);
}

void *sp_blocking(void *(*function)(void *), void *argument) {
  return function(argument);
}

int sp_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                      void *argument) {
  return pthread_create(thread, attributes, start, argument);
}
