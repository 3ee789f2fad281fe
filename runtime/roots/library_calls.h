/* What managed code's calls of the C library become; abi/fast_path.h describes them. */
#ifndef SP_RUNTIME_ROOTS_LIBRARY_CALLS_H
#define SP_RUNTIME_ROOTS_LIBRARY_CALLS_H

#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <threads.h>

#pragma GCC visibility push(default)
void *sp_library_call(void *(*function)(void *), void *argument);
int sp_thrd_create(thrd_t *thread, thrd_start_t start, void *argument);
int sp_pthread_key_create(pthread_key_t *key, void (*destructor)(void *));
int sp_tss_create(tss_t *key, tss_dtor_t destructor);
int sp_key_delete(pthread_key_t key);
int sp_once(pthread_once_t *control, void (*routine)(void));
void sp_tss_delete(tss_t key);
void sp_call_once(once_flag *flag, void (*routine)(void));
FILE *sp_fopencookie(void *cookie, const char *mode, cookie_io_functions_t functions);
int sp_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument);
void sp_end_library_call(void);
#pragma GCC visibility pop

/* On a thread that is ending, runs the last rounds of the destructors of managed code's keys ahead
 * of the C library, and leaves it none of them to call. */
void sp_finish_keys(unsigned rounds);

/* What sp_library_call and sp_once call. */
struct sp_context;
void *sp_enter_library_call(void *(*function)(void *), void *argument, struct sp_context *caller);
int sp_enter_once(pthread_once_t *control, void (*routine)(void), struct sp_context *caller);

#endif
