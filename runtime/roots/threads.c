#include "runtime/roots/threads.h"

#include "runtime/roots/forks.h"
#include "runtime/roots/library_calls.h"
#include "runtime/roots/overflow.h"
#include "runtime/roots/signals.h"
#include "runtime/support/event.h"
#include "runtime/support/fatal.h"
#include "runtime/support/public.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 5 };

SP_THREAD_LOCAL struct sp_mutator sp_mutator;
SP_THREAD_LOCAL struct sp_thread *sp_self;
struct sp_world sp_world;

/* Guards the list of threads. It is held while the world is stopped, but not while it stops. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sp_event arrived, resumed;
static pthread_key_t exit_key;
static unsigned processors;
static atomic_bool crowded; /* more threads want to run than can, so spinning only delays them */

/* Sends the thread to a slow path at its next poll or allocation. */
static void interrupt(struct sp_mutator *mutator) {
  __atomic_store_n(&mutator->poll, 1, __ATOMIC_RELAXED);
  __atomic_store_n(&mutator->limit, INTPTR_MAX, __ATOMIC_RELAXED);
}

void sp_publish_limit(void) {
  __atomic_store_n(&sp_mutator.poll, 0, __ATOMIC_RELAXED);
  __atomic_store_n(&sp_mutator.limit, sp_mutator.chunk_limit, __ATOMIC_RELAXED);
  atomic_thread_fence(memory_order_seq_cst);
  if (sp_world.stopping)
    interrupt(&sp_mutator);
}

/* Others have to find their thread-locals while a library's destructor stops this thread. */
static void prepare_to_stop(void) {
  if (sp_self->is_unloading)
    sp_set_unloading(false);
  sp_find_thread_locals(&sp_self->locals);
}

static void go_on(void) {
  if (sp_self->is_unloading)
    sp_set_unloading(true);
  sp_publish_limit();
}

static void leave(enum sp_thread_state state) {
  sp_self->state = state;
  if (sp_world.stopping)
    sp_event_signal(&arrived);
}

/* The thread that resumes the world sets the parked ones running, so that they get to their next
 * safepoint even if it stops the world again at once. */
static void wait_while_parked(void) {
  for (unsigned seen; seen = sp_event_count(&resumed), sp_self->state == SP_PARKED;)
    sp_event_wait(&resumed, seen, !crowded, 0);
  go_on();
}

/* A collection may be reading them, but then they do not change. */
static void set_top(struct sp_context *top, bool lends) {
  if (sp_self->stack.top != top || sp_self->stack.lends != lends) {
    sp_self->stack.top = top;
    sp_self->stack.lends = lends;
  }
}

static void block(const struct sp_wait *wait) {
  if (sp_self->is_unloading ||
      (sp_world.takes_code && !sp_has_found_thread_locals(&sp_self->locals))) {
    SP_WITHOUT_SIGNALS;
    prepare_to_stop();
  }
  sp_self->wait = wait;
  set_top(wait->caller, wait->lends);
  interrupt(&sp_mutator);
  leave(SP_BLOCKED);
}

static void unblock(void) {
  sp_self->state = SP_RUNNING;
  if (!sp_world.stopping) {
    go_on();
    return;
  }
  SP_WITHOUT_SIGNALS;
  leave(SP_BLOCKED);
  pthread_mutex_lock(&lock);
  sp_self->state = sp_world.stopping ? SP_PARKED : SP_RUNNING;
  pthread_mutex_unlock(&lock);
  wait_while_parked();
}

static void park(struct sp_context *top) {
  SP_WITHOUT_SIGNALS;
  prepare_to_stop();
  set_top(top, false);
  leave(SP_PARKED);
  wait_while_parked();
}

static const struct sp_thread *other_running_thread(void) {
  SP_EACH (sp_thread, thread, sp_world.threads)
    if (thread != sp_self && thread->state == SP_RUNNING)
      return thread;
  return NULL;
}

static void name_late_thread(const struct sp_thread *thread) {
  char name[16] = "";
  if (thread->mutator)
    pthread_getname_np(thread->handle, name, sizeof name);
  dprintf(STDERR_FILENO,
          "stillpoint: a collection has waited %d seconds for thread %d (%s) to reach a safepoint; "
          "make calls that may block through sp_blocking, and compile loops with polls\n",
          PATIENCE_SECONDS, thread->id, name);
}

bool sp_stop_world(struct sp_context *caller) {
  prepare_to_stop();
  if (atomic_exchange(&sp_world.stopping, true)) {
    park(caller);
    return false;
  }
  set_top(caller, false);
  pthread_mutex_lock(&lock);
  unsigned running = 0;
  SP_EACH (sp_thread, thread, sp_world.threads) {
    running += thread->state == SP_RUNNING;
    if (thread->mutator)
      interrupt(thread->mutator);
  }
  atomic_store_explicit(&crowded, running > processors, memory_order_relaxed);
  for (bool patient = true, named = false;;) {
    unsigned seen = sp_event_count(&arrived);
    const struct sp_thread *late = other_running_thread();
    if (!late)
      return true;
    if (!patient && !named) {
      name_late_thread(late);
      named = true;
    }
    pthread_mutex_unlock(&lock);
    patient = sp_event_wait(&arrived, seen, !crowded, PATIENCE_SECONDS);
    pthread_mutex_lock(&lock);
  }
}

void sp_resume_world(void) {
  /* Once `stopping` is clear, a thread may park for the next request, and has to stay parked. */
  SP_EACH (sp_thread, thread, sp_world.threads)
    thread->wakes = thread->state == SP_PARKED;
  sp_world.stopping = false;
  SP_EACH (sp_thread, thread, sp_world.threads)
    if (thread->wakes)
      thread->state = SP_RUNNING;
  pthread_mutex_unlock(&lock);
  sp_event_signal(&resumed);
  go_on();
}

void sp_lock_out_collections(void) {
  pthread_mutex_lock(&lock);
}

void sp_allow_collections(void) {
  pthread_mutex_unlock(&lock);
}

static void remove_thread(struct sp_thread *thread) {
  pthread_mutex_lock(&lock);
  sp_unlink(&thread->link);
  sp_world.thread_count--;
  pthread_mutex_unlock(&lock);
  sp_event_signal(&arrived);
  sp_stack_clear(&thread->stack);
  free(thread->locals.runs.items);
  free(thread->attachments.items);
  free(thread);
}

static void detach(void) {
  sp_ensure_running();
  sp_collector_detach(&sp_mutator);
  sp_clear_thread_locals(&sp_self->locals);
  sp_unwatch_overflow(sp_self->signal_stack);
  remove_thread(sp_self);
  sp_self = NULL;
  sp_mutator = (struct sp_mutator){0};
  pthread_setspecific(exit_key, NULL);
}

/* The destructors of other keys may be managed, so the thread stays for as many of their rounds as
 * it can. The last round is left to those that must follow: the JIT's, and a sanitizer's. The JIT
 * makes a copy of its thread-locals when asked, and needs rounds of its own to free that. */
static void detach_at_exit(void *thread) {
  static SP_THREAD_LOCAL unsigned rounds;
  sp_ensure_running();
  if (++rounds >= PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
    sp_finish_keys(2); /* this round and the last */
    detach();
    return;
  }
  sp_find_thread_locals(&sp_self->locals);
  pthread_setspecific(exit_key, thread);
}

static void set_up_process(void) {
  if (pthread_key_create(&exit_key, detach_at_exit))
    sp_fatal("the system has no room for the collector's thread records");
  sp_hold_across_fork(&sp_units_lock);
  sp_hold_across_fork(&sp_stacks_lock);
  processors = sp_processor_count();
  /* A managed library can be loaded only if it can see the runtime. */
  if (dlsym(RTLD_DEFAULT, SP_MUTATOR))
    sp_world.takes_code = true;
  dlerror();
}

/* Returns whether there are others, which may not know yet that the world is shared. */
static bool add_thread(struct sp_thread *thread) {
  pthread_mutex_lock(&lock);
  sp_link(&sp_world.threads, &thread->link);
  bool others = ++sp_world.thread_count > 1;
  pthread_mutex_unlock(&lock);
  return others;
}

static void become(struct sp_thread *thread) {
  sp_self = thread;
  pthread_mutex_lock(&lock);
  thread->mutator = &sp_mutator;
  thread->handle = pthread_self();
  thread->id = gettid();
  pthread_mutex_unlock(&lock);
  pthread_setspecific(exit_key, thread);
  thread->signal_stack = sp_watch_overflow();
}

static void start_running(void) {
  sp_find_thread_locals(&sp_self->locals);
  sp_collector_attach();
  sp_publish_limit();
}

static void attach(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  int program_errno = errno;
  pthread_once(&once, set_up_process);
  struct sp_thread *thread = sp_zeroed(1, sizeof *thread);
  thread->state = SP_BLOCKED;
  become(thread);
  bool others = add_thread(thread);
  unblock();
  while (others && !sp_world.shared) {
    if (sp_stop_world(NULL)) {
      sp_world.shared = true;
      sp_resume_world();
    }
  }
  start_running();
  errno = program_errno;
}

bool sp_yield(struct sp_context *caller) {
  if (!sp_self) {
    attach();
  } else if (sp_self->state != SP_RUNNING) {
    unblock();
  } else if (sp_world.stopping) {
    park(caller);
  } else {
    return false;
  }
  return true;
}

bool sp_answer_poll(struct sp_context *caller) {
  if (sp_must_not_stop)
    return true;
  if (!sp_self || sp_is_running())
    return sp_yield(caller);
  __atomic_store_n(&sp_mutator.poll, 0, __ATOMIC_RELAXED);
  return true;
}

void sp_ensure_running(void) {
  if (!sp_is_running())
    sp_yield(NULL);
}

const struct sp_wait *sp_begin_callback(void) {
  if (!sp_self || sp_is_running())
    return NULL;
  unblock();
  return sp_self->wait;
}

void sp_end_callback(const struct sp_wait *wait) {
  if (wait)
    block(wait);
}

/* What a thread waited in when it attached, if it was not attached at all. */
static const struct sp_wait nowhere;

void sp_attach(void) {
  const struct sp_wait *before = sp_self ? sp_begin_callback() : &nowhere;
  sp_ensure_running();
  SP_PUSH(sp_self->attachments, before);
}

void sp_detach(void) {
  if (!sp_self || !sp_self->attachments.count)
    sp_fatal("sp_detach was called without a matching sp_attach");
  const struct sp_wait *before = sp_self->attachments.items[--sp_self->attachments.count];
  if (before == &nowhere)
    detach();
  else
    sp_end_callback(before);
}

/* A jump may come from a callback, or from a handler that interrupted `block` or `unblock`, so the
 * thread's state says nothing. */
static void end_waiting(void *argument) {
  const struct sp_wait *wait = argument;
  set_top(wait->caller, wait->lends);
  unblock();
}

SP_OWN_FRAME static void *wait_in(void *(*function)(void *), void *argument, struct sp_wait wait) {
  if (!sp_is_running() || sp_must_not_stop)
    return function(argument);
  SP_ON_LEAVING(end_waiting, &wait);
  block(&wait);
  return function(argument);
}

void *sp_wait_in(void *(*function)(void *), void *argument, struct sp_context *caller) {
  return wait_in(function, argument, (struct sp_wait){caller, false});
}

void *sp_enter_blocking(void *(*function)(void *), void *argument, struct sp_context *caller) {
  return wait_in(function, argument, (struct sp_wait){caller, true});
}

struct launch {
  struct sp_thread *thread;
  void *(*start)(void *);
  void *argument;
};

static void *run_thread(void *argument) {
  struct launch launch = *(struct launch *)argument;
  free(argument);
  become(launch.thread);
  start_running();
  return sp_stack_base(launch.start, launch.argument);
}

/* The new thread counts as running from the start, so nothing moves before its first safepoint. */
int sp_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                      void *argument) {
  sp_ensure_running();
  sp_world.shared = true;
  struct launch *launch = sp_zeroed(1, sizeof *launch);
  *launch = (struct launch){sp_zeroed(1, sizeof *launch->thread), start, argument};
  add_thread(launch->thread);
  int error = pthread_create(thread, attributes, run_thread, launch);
  if (error) {
    remove_thread(launch->thread);
    free(launch);
  }
  return error;
}
