/* The child of a fork has one thread, and a runtime that it can go on using. */
#ifndef SP_RUNTIME_ROOTS_FORKS_H
#define SP_RUNTIME_ROOTS_FORKS_H

#include <pthread.h>

/* Keeps the lock usable in the child. No thread may pass a safepoint while it holds it. */
void sp_hold_across_fork(pthread_mutex_t *other);

#endif
