/* Turns the fault at the end of a stack into a message, unless the program handles SIGSEGV. */
#ifndef SP_RUNTIME_ROOTS_OVERFLOW_H
#define SP_RUNTIME_ROOTS_OVERFLOW_H

/* Gives the calling thread a stack for signals and returns it, or null if it has one already. */
void *sp_watch_overflow(void);
void sp_unwatch_overflow(void *signal_stack);

#endif
