/* Only running threads take the lock, and they pass no safepoint while they hold it, so a
 * collection needs none. */
#include "runtime/heap/handles.h"

#include "runtime/heap/references.h"
#include "runtime/heap/trace.h"
#include "runtime/roots/threads.h"
#include "runtime/support/event.h"
#include "runtime/support/public.h"

#include <stdlib.h>

enum kind { STRONG, PINNING, RANGE, FINALIZABLE, DUE, KINDS };

struct sp_handle {
  struct sp_link link;
  uintptr_t value;
  size_t count; /* of a range, whose start is `data` */
  void (*finalizer)(void *object, void *data);
  void *data;
};

pthread_mutex_t sp_handles_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sp_link *fresh[KINDS], *aged[KINDS]; /* no young collection affects an aged one */
static struct sp_event finalizers_due;

static struct sp_handle *add(enum kind kind, struct sp_handle contents) {
  sp_ensure_running();
  struct sp_handle *handle = sp_zeroed(1, sizeof *handle);
  *handle = contents;
  pthread_mutex_lock(&sp_handles_lock);
  sp_link(&fresh[kind], &handle->link);
  pthread_mutex_unlock(&sp_handles_lock);
  return handle;
}

struct sp_handle *sp_handle_new(const void *object) {
  return add(STRONG, (struct sp_handle){.value = (uintptr_t)object});
}

struct sp_handle *sp_pin(const void *object) {
  return add(PINNING, (struct sp_handle){.value = (uintptr_t)object});
}

struct sp_handle *sp_add_roots(void *slots, size_t count) {
  return add(RANGE, (struct sp_handle){.data = slots, .count = count});
}

void sp_finalize(const void *object, void (*finalizer)(void *object, void *data), void *data) {
  add(FINALIZABLE,
      (struct sp_handle){.value = (uintptr_t)object, .finalizer = finalizer, .data = data});
}

void *sp_handle_get(const struct sp_handle *handle) {
  sp_ensure_running();
  return (void *)handle->value;
}

/* Foreign code may well free a handle on a thread that is not attached. */
void sp_handle_free(struct sp_handle *handle) {
  if (!handle)
    return;
  sp_attach();
  pthread_mutex_lock(&sp_handles_lock);
  sp_unlink(&handle->link);
  pthread_mutex_unlock(&sp_handles_lock);
  sp_detach();
  free(handle);
}

void sp_keep_alive(const void *object) {
  __asm__ volatile("" : : "r"(object) : "memory");
}

static void add_list(struct sp_roots *roots, struct sp_link *list, enum kind kind) {
  SP_EACH (sp_handle, handle, list) {
    struct sp_root_run run = {.start = kind == RANGE ? handle->data : &handle->value,
                              .count = kind == RANGE ? handle->count : 1,
                              .stride = 8};
    sp_roots_add_run(roots, run, kind == PINNING || (kind == RANGE && roots->in_callback));
  }
}

void sp_handles_add_roots(struct sp_roots *roots, bool whole) {
  for (enum kind kind = 0; kind < KINDS; kind++) {
    if (kind == FINALIZABLE)
      continue;
    add_list(roots, fresh[kind], kind);
    add_list(roots, whole ? aged[kind] : NULL, kind);
  }
}

static void move(struct sp_handle *handle, struct sp_link **list) {
  sp_unlink(&handle->link);
  sp_link(list, &handle->link);
}

static void find_finalizable(struct sp_link *list, sp_words *due, sp_words *slots) {
  SP_EACH (sp_handle, handle, list) {
    uintptr_t object = sp_unreached_object(handle->value);
    if (object) {
      SP_PUSH(*due, object);
      move(handle, &fresh[DUE]);
    }
    SP_PUSH(*slots, (uintptr_t)&handle->value);
  }
}

void sp_handles_find_finalizable(bool whole, sp_words *due, sp_words *slots) {
  find_finalizable(fresh[FINALIZABLE], due, slots);
  find_finalizable(whole ? aged[FINALIZABLE] : NULL, due, slots);
  if (fresh[DUE])
    sp_event_signal(&finalizers_due);
}

void sp_handles_age(void) {
  for (enum kind kind = 0; kind < KINDS; kind++)
    SP_EACH (sp_handle, handle, kind == RANGE ? NULL : fresh[kind])
      move(handle, &aged[kind]);
}

static struct sp_handle *first_due(bool take) {
  pthread_mutex_lock(&sp_handles_lock);
  struct sp_link *first = aged[DUE] ? aged[DUE] : fresh[DUE];
  if (first && take)
    sp_unlink(first);
  pthread_mutex_unlock(&sp_handles_lock);
  return (struct sp_handle *)first;
}

static void *run_finalizers(void *count) {
  for (struct sp_handle *due; (due = first_due(true)); ++*(size_t *)count) {
    struct sp_handle taken = *due;
    free(due);
    taken.finalizer((void *)taken.value, taken.data);
  }
  return NULL;
}

size_t sp_enter_run_finalizers(struct sp_context *caller) {
  size_t count = 0;
  sp_ensure_running();
  sp_bridge(run_finalizers, &count, caller);
  return count;
}

static void *wait_for_due(void *seen) {
  sp_event_wait(&finalizers_due, *(unsigned *)seen, false, 0);
  return NULL;
}

void sp_enter_await_finalizers(struct sp_context *caller) {
  sp_ensure_running();
  for (unsigned seen; seen = sp_event_count(&finalizers_due), !first_due(false);)
    sp_wait_in(wait_for_due, &seen, caller);
}
