#include "src/jit/thread_exits.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

int add_library_thread_exit(void (*destructor)(void *), void *object,
                            void *file) __asm__("__cxa_thread_atexit_impl");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread_exit {
  struct thread_exit *older;
  void (*destructor)(void *);
  void *object, *handle;
  pthread_t thread;
} *newest;
static _Thread_local bool is_awaited; /* the C library will call `end_thread` */

/* The newest of the code with this handle, or if that is null, of the calling thread. */
static struct thread_exit *take(const void *handle) {
  pthread_mutex_lock(&lock);
  struct thread_exit **link = &newest;
  while (*link &&
         !(handle ? (*link)->handle == handle : pthread_equal((*link)->thread, pthread_self())))
    link = &(*link)->older;
  struct thread_exit *found = *link;
  if (found)
    *link = found->older;
  pthread_mutex_unlock(&lock);
  return found;
}

void finish_thread_exits(const void *handle) {
  for (struct thread_exit *entry; (entry = take(handle)); free(entry))
    if (pthread_equal(entry->thread, pthread_self()))
      entry->destructor(entry->object);
}

static void end_thread(void *unused) {
  finish_thread_exits(unused);
  is_awaited = false;
}

int add_thread_exit(void (*destructor)(void *), void *object, void *handle) {
  if (!is_awaited && add_library_thread_exit(end_thread, NULL, &lock))
    return -1;
  is_awaited = true;
  struct thread_exit *entry = malloc(sizeof *entry);
  if (!entry)
    return -1;
  pthread_mutex_lock(&lock);
  *entry = (struct thread_exit){newest, destructor, object, handle, pthread_self()};
  newest = entry;
  pthread_mutex_unlock(&lock);
  return 0;
}
