/* How the runtime stops a program that cannot go on safely. */
#ifndef SP_RUNTIME_SUPPORT_FATAL_H
#define SP_RUNTIME_SUPPORT_FATAL_H

enum { SP_FATAL_STATUS = 70 };

/* Flushes the program's output, prints one line and exits. Exit handlers do not run: they may be
 * managed code, and the heap may be in the middle of a collection. */
_Noreturn void sp_fatal(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

#endif
