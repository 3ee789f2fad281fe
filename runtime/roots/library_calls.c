#include "runtime/roots/library_calls.h"

#include "runtime/roots/threads.h"
#include "runtime/support/public.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/single_threaded.h>

void *sp_enter_library_call(void *(*function)(void *), void *argument, struct sp_context *caller) {
  return __libc_single_threaded ? function(argument) : sp_wait_in(function, argument, caller);
}

/* The call has pinned the references among the arguments. */
void sp_end_library_call(void) {
  if (sp_self && !sp_must_not_stop)
    sp_ensure_running();
}

/* The callback runs under a lock that collections take. */
SP_OWN_FRAME int sp_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *),
                                    void *argument) {
  SP_WITHOUT_STOPPING;
  return dl_iterate_phdr(visit, argument);
}

/* In glibc a C11 thread is a POSIX one, and its result is the low half of that one's. */
__attribute__((weak)) int sp_thrd_create(thrd_t *thread, thrd_start_t start, void *argument) {
  int error = sp_pthread_create(thread, NULL, (void *(*)(void *))(void (*)(void))start, argument);
  return !error ? thrd_success : error == ENOMEM ? thrd_nomem : thrd_error;
}

static void (*_Atomic destructors[PTHREAD_KEYS_MAX])(void *); /* by key */

int sp_pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
  int error = pthread_key_create(key, destructor);
  if (!error)
    destructors[*key] = destructor;
  return error;
}

__attribute__((weak)) int sp_tss_create(tss_t *key, tss_dtor_t destructor) {
  return sp_pthread_key_create(key, destructor) ? thrd_error : thrd_success;
}

int sp_key_delete(pthread_key_t key) {
  if (key < PTHREAD_KEYS_MAX)
    destructors[key] = NULL;
  return pthread_key_delete(key);
}

__attribute__((weak)) void sp_tss_delete(tss_t key) {
  sp_key_delete(key);
}

void sp_finish_keys(unsigned rounds) {
  for (bool any = true; any; rounds--) {
    any = false;
    for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; key++) {
      void (*destructor)(void *) = destructors[key];
      void *value = destructor ? pthread_getspecific(key) : NULL;
      if (value)
        pthread_setspecific(key, NULL);
      if (value && rounds) {
        destructor(value);
        any = true;
      }
    }
  }
}

struct once {
  pthread_once_t *control;
  void (*routine)(void);
  bool was_running;
};

static SP_THREAD_LOCAL const struct once *current_once;

/* The C library has nothing to wait for after the routine, so the thread goes on running. */
static void run_routine(void) {
  if (current_once->was_running)
    sp_ensure_running();
  current_once->routine();
}

static void *await_once(void *once) {
  current_once = once;
  return (void *)(intptr_t)pthread_once(current_once->control, run_routine);
}

_Static_assert(sizeof(once_flag) == sizeof(pthread_once_t), "call_once is pthread_once");

__attribute__((weak)) void sp_call_once(once_flag *flag, void (*routine)(void)) {
  sp_once((pthread_once_t *)flag, routine);
}

int sp_enter_once(pthread_once_t *control, void (*routine)(void), struct sp_context *caller) {
  if (__libc_single_threaded)
    return pthread_once(control, routine);
  struct once once = {control, routine, sp_is_running()};
  return (int)(intptr_t)sp_wait_in(await_once, &once, caller);
}

/* The functions of such a stream are called from within blocking calls. */
struct stream {
  void *cookie;
  cookie_io_functions_t functions;
};

static ssize_t read_stream(void *cookie, char *bytes, size_t size) {
  const struct stream *stream = cookie;
  const struct sp_wait *wait = sp_begin_callback();
  ssize_t result = stream->functions.read(stream->cookie, bytes, size);
  sp_end_callback(wait);
  return result;
}

static ssize_t write_stream(void *cookie, const char *bytes, size_t size) {
  const struct stream *stream = cookie;
  const struct sp_wait *wait = sp_begin_callback();
  ssize_t result = stream->functions.write(stream->cookie, bytes, size);
  sp_end_callback(wait);
  return result;
}

static int seek_stream(void *cookie, off64_t *position, int whence) {
  const struct stream *stream = cookie;
  const struct sp_wait *wait = sp_begin_callback();
  int result = stream->functions.seek(stream->cookie, position, whence);
  sp_end_callback(wait);
  return result;
}

static int close_stream(void *cookie) {
  struct stream stream = *(struct stream *)cookie;
  free(cookie);
  const struct sp_wait *wait = sp_begin_callback();
  int result = stream.functions.close ? stream.functions.close(stream.cookie) : 0;
  sp_end_callback(wait);
  return result;
}

FILE *sp_fopencookie(void *cookie, const char *mode, cookie_io_functions_t functions) {
  struct stream *stream = malloc(sizeof *stream);
  if (!stream)
    return NULL;
  *stream = (struct stream){cookie, functions};
  FILE *file =
      fopencookie(stream, mode,
                  (cookie_io_functions_t){functions.read ? read_stream : NULL,
                                          functions.write ? write_stream : NULL,
                                          functions.seek ? seek_stream : NULL, close_stream});
  if (!file)
    free(stream);
  return file; /* NOLINT(clang-analyzer-unix.Malloc): close_stream frees it */
}
