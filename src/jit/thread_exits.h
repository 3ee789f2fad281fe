/* The destructors of C++'s thread-locals. The C library would keep them past the removal of their
 * code, so the JIT keeps them itself. */
#ifndef STILLPOINT_JIT_THREAD_EXITS_H
#define STILLPOINT_JIT_THREAD_EXITS_H

/* Stands in for `__cxa_thread_atexit`. `handle` is the code's `__dso_handle`. */
int add_thread_exit(void (*destructor)(void *), void *object, void *handle);

/* Runs the code's destructors for the calling thread, and drops those for other threads. */
void finish_thread_exits(const void *handle);

#endif
