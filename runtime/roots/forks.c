#include "runtime/roots/forks.h"

#include "runtime/roots/loader.h"
#include "runtime/roots/threads.h"
#include "runtime/support/fatal.h"

static SP_VECTOR(pthread_mutex_t *) fork_locks;

void sp_hold_across_fork(pthread_mutex_t *other) {
  sp_lock_out_collections();
  SP_PUSH(fork_locks, other);
  sp_allow_collections();
}

/* In this order, since the thread that has stopped the world may take any of the others. */
static void lock_threads(void) {
  sp_lock_out_collections();
  for (size_t i = 0; i < fork_locks.count; i++)
    pthread_mutex_lock(fork_locks.items[i]);
}

static void unlock_threads(void) {
  for (size_t i = 0; i < fork_locks.count; i++)
    pthread_mutex_unlock(fork_locks.items[i]);
  sp_allow_collections();
}

/* A thread that vanished may have been anywhere, so its record is left as it is. */
static void keep_only_this_thread(void) {
  static struct sp_link *vanished;
  while (sp_world.threads) {
    struct sp_thread *thread = (struct sp_thread *)sp_world.threads;
    sp_unlink(&thread->link);
    if (thread == sp_self)
      continue;
    sp_link(&vanished, &thread->link);
    if (thread->mutator)
      sp_collector_detach(thread->mutator);
  }
  sp_world.thread_count = sp_self != NULL;
  sp_world.stopping = false;
  if (sp_self)
    sp_link(&sp_world.threads, &sp_self->link);
  unlock_threads();
  sp_loader_after_fork();
  if (sp_is_running())
    sp_publish_limit();
}

/* It comes early, so that the program's handlers for fork run while the runtime holds no lock. */
__attribute__((constructor(101))) static void watch_for_forks(void) {
  if (pthread_atfork(lock_threads, unlock_threads, keep_only_this_thread))
    sp_fatal("the system has no room for the collector's handlers of fork");
}
