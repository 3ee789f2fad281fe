/* What managed code's calls of the C library become; abi/fast_path.h describes them. */
#ifndef SP_RUNTIME_ROOTS_LIBRARY_CALLS_H
#define SP_RUNTIME_ROOTS_LIBRARY_CALLS_H

#include <pthread.h>
#include <stdio.h>
#include <threads.h>

#pragma GCC visibility push(default)
void *sp_library_call(void *(*function)(void *), void *argument);
int sp_thrd_create(thrd_t *thread, thrd_start_t start, void *argument);
int sp_once(pthread_once_t *control, void (*routine)(void));
FILE *sp_fopencookie(void *cookie, const char *mode, cookie_io_functions_t functions);
#pragma GCC visibility pop

/* What sp_once calls. */
struct sp_context;
int sp_enter_once(pthread_once_t *control, void (*routine)(void), struct sp_context *caller);

#endif
