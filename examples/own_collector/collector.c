/* A two-space copying collector for any number of threads, built on libstillpoint_roots.a alone.
 * It takes references to the starts of objects, without tags or compression, and cannot pin.
 *
 *   stillpoint compile --collector=external examples/trees.c -o trees.o
 *   clang-22 -O2 -I. trees.o examples/own_collector/{collector.c,entries.S} \
 *     build/lib/libstillpoint_roots.a -o trees */
#include "runtime/roots/threads.h"
#include "runtime/roots/walk.h"
#include "runtime/support/fatal.h"

#include <stdlib.h>
#include <string.h>

struct object {
  struct object *moved;
  size_t refs, size;
  uintptr_t fields[];
};

static char *space;
static size_t capacity;
static atomic_size_t used; /* it may pass the capacity, which counts as full */
static struct sp_roots roots;

static void forward(uintptr_t *slot) {
  if (!sp_in_range(roots.full.wanted, *slot))
    return;
  struct object *object = (struct object *)*slot - 1;
  if (!object->moved)
    object->moved = memcpy(space + atomic_fetch_add(&used, object->size), object, object->size);
  *slot = (uintptr_t)object->moved->fields;
}

static void visit(enum sp_root_kind kind, void *slot, const void *base, void *data) {
  (void)base, (void)data;
  if (kind == SP_ROOT_REFERENCE)
    forward(slot);
  else if (kind != SP_ROOT_DERIVED)
    sp_fatal("this collector cannot pin, so nothing may allocate in a callback");
}

static void collect(size_t request, struct sp_context *caller) {
  static size_t live;
  if (!sp_stop_world(caller))
    return; /* another thread has just done it */
  char *old = space;
  struct sp_value_range from = {(uintptr_t)old + 1, capacity};
  size_t wanted = 4 * (live + request) + 4096;
  capacity = wanted > capacity ? wanted : capacity;
  space = sp_zeroed(capacity, 1);
  used = 0;

  sp_roots_begin(&roots, from, (struct sp_value_range){0});
  sp_roots_add_world(&roots);
  sp_roots_visit(&roots, visit, NULL);
  for (size_t scanned = 0; scanned < used;) {
    struct object *object = (struct object *)(space + scanned);
    for (size_t i = 0; i < object->refs; i++)
      forward(&object->fields[i]);
    scanned += object->size;
  }
  sp_roots_fix_derived(&roots);

  live = used;
  free(old);
  sp_resume_world();
}

void collect_now(struct sp_context *caller) {
  sp_yield(caller);
  collect(0, caller);
}

void *allocate(size_t refs, size_t bytes, struct sp_context *caller) {
  if ((refs | bytes) > UINT32_MAX)
    sp_fatal("an object is too large");
  size_t size = sizeof(struct object) + 8 * refs + (bytes + 7) / 8 * 8;
  sp_yield(caller);
  for (;; collect(size, caller)) {
    size_t at = atomic_fetch_add(&used, size);
    if (at + size <= capacity) {
      struct object *object = (struct object *)(space + at);
      *object = (struct object){.refs = refs, .size = size};
      return object->fields;
    }
  }
}
