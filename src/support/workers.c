#include "src/support/workers.h"

/* Requires: the lock is held, and a job is waiting. */
static void run_next(struct workers *workers, struct arena *scratch) {
  uint32_t job = workers->taken++;
  pthread_mutex_unlock(&workers->lock);
  workers->run(workers->context, job, scratch);
  pthread_mutex_lock(&workers->lock);
  workers->done[job % JOB_WINDOW] = true;
  pthread_cond_signal(&workers->has_result);
}

static void *help(void *argument) {
  struct workers *workers = argument;
  struct arena scratch = {0};
  pthread_mutex_lock(&workers->lock);
  while (!workers->closing)
    if (workers->taken < workers->posted)
      run_next(workers, &scratch);
    else
      pthread_cond_wait(&workers->has_work, &workers->lock);
  pthread_mutex_unlock(&workers->lock);
  arena_free(&scratch);
  return NULL;
}

void workers_post(struct workers *workers) {
  if (!workers->posted) {
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->has_work, NULL);
    pthread_cond_init(&workers->has_result, NULL);
  }
  pthread_mutex_lock(&workers->lock);
  workers->done[workers->posted++ % JOB_WINDOW] = false;
  uint32_t waiting = workers->posted - workers->taken;
  if (!workers->most_helpers)
    run_next(workers, &workers->scratch);
  pthread_mutex_unlock(&workers->lock);
  pthread_cond_signal(&workers->has_work);
  if (waiting > workers->helper_count + 1 &&
      workers->helper_count < MIN(workers->most_helpers, MOST_HELPERS) &&
      !pthread_create(&workers->helpers[workers->helper_count], NULL, help, workers))
    workers->helper_count++;
}

void workers_await(struct workers *workers, uint32_t job) {
  pthread_mutex_lock(&workers->lock);
  while (!workers->done[job % JOB_WINDOW])
    if (workers->taken < workers->posted)
      run_next(workers, &workers->scratch);
    else
      pthread_cond_wait(&workers->has_result, &workers->lock);
  pthread_mutex_unlock(&workers->lock);
}

void workers_close(struct workers *workers) {
  if (!workers->posted)
    return;
  pthread_mutex_lock(&workers->lock);
  workers->closing = true;
  pthread_cond_broadcast(&workers->has_work);
  pthread_mutex_unlock(&workers->lock);
  for (unsigned i = 0; i < workers->helper_count; i++)
    pthread_join(workers->helpers[i], NULL);
  pthread_cond_destroy(&workers->has_work);
  pthread_cond_destroy(&workers->has_result);
  pthread_mutex_destroy(&workers->lock);
  arena_free(&workers->scratch);
}
