/* Threads that take numbered jobs in order. The thread that posts the jobs works on them too while
 * it waits, so with no other thread all is still done. */
#ifndef STILLPOINT_SUPPORT_WORKERS_H
#define STILLPOINT_SUPPORT_WORKERS_H

#include "src/support/arena.h"

#include <pthread.h>

/* At most JOB_WINDOW jobs may have been posted and not yet awaited. */
enum { MOST_HELPERS = 3, JOB_WINDOW = 5 };

/* Starts with its first three fields set, and the rest zero. */
struct workers {
  /* `scratch` is the running thread's own. */
  void (*run)(void *context, uint32_t job, struct arena *scratch);
  void *context;
  unsigned most_helpers;

  uint32_t posted, taken;
  bool done[JOB_WINDOW], closing;
  unsigned helper_count;
  pthread_t helpers[MOST_HELPERS];
  pthread_mutex_t lock;
  pthread_cond_t has_work, has_result;
  struct arena scratch; /* the posting thread's */
};

/* Posts the job numbered `posted`. A helper is started only once jobs are waiting for one. */
void workers_post(struct workers *workers);
void workers_await(struct workers *workers, uint32_t job);

/* Waits for the jobs that are running, and drops the others. */
void workers_close(struct workers *workers);

#endif
