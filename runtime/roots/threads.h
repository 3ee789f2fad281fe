/* The threads that may hold references, and how one of them stops the others.
 *
 * An attached thread is *running*, or else its roots are all reachable from `stack.top` and it will
 * not touch them until the world resumes. So while a thread runs and passes no safepoint, no
 * collection can be under way. */
#ifndef SP_RUNTIME_ROOTS_THREADS_H
#define SP_RUNTIME_ROOTS_THREADS_H

#include "abi/fast_path.h"
#include "runtime/roots/stacks.h"
#include "runtime/roots/units.h"
#include "runtime/support/leaving.h"

#include <pthread.h>
#include <stdatomic.h>

enum sp_thread_state { SP_RUNNING, SP_BLOCKED, SP_PARKED };

/* A blocking call. */
struct sp_wait {
  struct sp_context *caller;
  bool lends; /* the callee may follow references that are in memory */
};

struct sp_thread {
  struct sp_link link;
  _Atomic enum sp_thread_state state;
  struct sp_mutator *mutator; /* null until a new thread has started */
  struct sp_stack stack;
  struct sp_thread_locals locals;
  const struct sp_wait *wait;                    /* the last one */
  SP_VECTOR(const struct sp_wait *) attachments; /* `wait` for each open sp_attach, or null */
  void *signal_stack;
  pthread_t handle;
  pid_t id;
  bool wakes;
  bool is_unloading; /* it is within dlclose */
};

#define SP_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

extern SP_THREAD_LOCAL struct sp_mutator sp_mutator __attribute__((visibility("default")));
extern SP_THREAD_LOCAL struct sp_thread *sp_self; /* null if not attached */

struct sp_world {
  struct sp_link *threads; /* to be read only while the world is stopped */
  size_t thread_count;     /* likewise */
  atomic_bool stopping;
  atomic_bool takes_code; /* thread-local roots may arrive after a thread has started */
  atomic_bool shared; /* two threads have been attached at once; it changes only at safepoints */
};
extern struct sp_world sp_world __attribute__((visibility("hidden")));

static inline bool sp_is_running(void) {
  return sp_self && sp_self->state == SP_RUNNING;
}

/* A collector may define these two. No collection is under way during either. The first runs on
 * the new thread. The second runs on the one that leaves, or after a fork on the one that is left.
 */
void sp_collector_attach(void);
void sp_collector_detach(struct sp_mutator *mutator);

/* A safepoint: attaches the thread if need be, and waits while another one has the world stopped.
 * Returns false if there was nothing to do. */
bool sp_yield(struct sp_context *caller);

/* The same for a poll, at which a blocked thread stays blocked. */
bool sp_answer_poll(struct sp_context *caller);

/* For the rest of the scope, the thread stops at no poll and blocks in no call. */
#define SP_WITHOUT_STOPPING                                                                        \
  SP_ON_LEAVING(sp_restore_stopping, (void *)(uintptr_t)sp_must_not_stop);                         \
  sp_must_not_stop = true
extern SP_THREAD_LOCAL bool sp_must_not_stop;
void sp_restore_stopping(void *must_not_stop);

/* Attaches the thread, or ends its being blocked. For a running thread it is no safepoint. */
void sp_ensure_running(void);

/* Between these a blocked thread runs. The second takes the result of the first. */
const struct sp_wait *sp_begin_callback(void);
void sp_end_callback(const struct sp_wait *wait);

/* Returns true once no other thread runs. If another one asked first, it waits for that one to
 * finish and returns false. */
bool sp_stop_world(struct sp_context *caller);
void sp_resume_world(void);

/* Between these the world is not stopped, and the list of threads stays as it is. Neither is a
 * safepoint, and there may be none between them. */
void sp_lock_out_collections(void);
void sp_allow_collections(void);

/* Makes `sp_mutator.chunk_limit` the limit of inline allocation, unless the thread has to stop. */
void sp_publish_limit(void);

/* A blocking call of a function that reaches the heap only through its arguments. */
void *sp_wait_in(void *(*function)(void *), void *argument, struct sp_context *caller);

/* What sp_blocking calls. */
void *sp_enter_blocking(void *(*function)(void *), void *argument, struct sp_context *caller);

#endif
