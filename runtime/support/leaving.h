/* Work to be done however a scope is left: by a return, an exception, a cancellation or longjmp.
 * glibc's longjmp runs the clean-up handlers of the frames that it is about to drop, if they were
 * pushed by the functions below, which its headers no longer declare. Compile with -fexceptions. */
#ifndef SP_RUNTIME_SUPPORT_LEAVING_H
#define SP_RUNTIME_SUPPORT_LEAVING_H

#include <pthread.h>

typedef struct _pthread_cleanup_buffer sp_leaving;
void sp_push_leaving(sp_leaving *leaving, void (*routine)(void *),
                     void *argument) __asm__("_pthread_cleanup_push");
void sp_pop_leaving(sp_leaving *leaving, int run) __asm__("_pthread_cleanup_pop");

static inline void sp_leave(sp_leaving *leaving) {
  leaving->__routine(leaving->__arg);
  sp_pop_leaving(leaving, 0);
}

/* The thread's innermost handler, or null. */
static inline sp_leaving *sp_innermost_leaving(void) {
  sp_leaving probe;
  sp_push_leaving(&probe, NULL, NULL);
  sp_pop_leaving(&probe, 0);
  return probe.__prev;
}

static inline void sp_set_innermost_leaving(sp_leaving *leaving) {
  sp_pop_leaving(&(sp_leaving){.__prev = leaving}, 0);
}

/* For a function whose variables must lie in its frame. AddressSanitizer would move them to memory
 * that belongs to the thread. */
#define SP_OWN_FRAME __attribute__((no_sanitize_address))

/* It needs SP_OWN_FRAME. If a signal handler jumps out of the routine, that is run again. */
#define SP_ON_LEAVING(routine, argument)                                                           \
  __attribute__((cleanup(sp_leave))) sp_leaving leaving;                                           \
  sp_push_leaving(&leaving, routine, argument)

#endif
