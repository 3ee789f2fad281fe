/* Managed code's calls of dlopen and dlclose. They cannot be blocking calls: they run constructors
 * and destructors, which may be managed, and a collection must not read a library as it goes. Nor
 * may a running thread wait for the loader's lock, whose holder may collect. So threads take turns,
 * and are blocked only while they wait for theirs. */
#ifndef SP_RUNTIME_ROOTS_LOADER_H
#define SP_RUNTIME_ROOTS_LOADER_H

#pragma GCC visibility push(default)
void *sp_loading(void *(*function)(void *), void *argument);
void *sp_unloading(void *(*function)(void *), void *argument);
#pragma GCC visibility pop

/* What those two call. */
struct sp_context;
void *sp_enter_loading(void *(*function)(void *), void *argument, struct sp_context *caller);
void *sp_enter_unloading(void *(*function)(void *), void *argument, struct sp_context *caller);

/* In the child of a fork, ends the turn of a thread that has vanished. */
void sp_loader_after_fork(void);

#endif
