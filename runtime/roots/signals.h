/* The signal handlers that managed code installs. A signal may interrupt any instruction, where no
 * map says what is live, or the runtime itself. So in a handler no poll or blocking call stops. */
#ifndef SP_RUNTIME_ROOTS_SIGNALS_H
#define SP_RUNTIME_ROOTS_SIGNALS_H

#include "runtime/roots/threads.h"

#include <setjmp.h>
#include <signal.h>

extern SP_THREAD_LOCAL bool sp_in_signal_handler;

#pragma GCC visibility push(default)
int sp_sigaction(int number, const struct sigaction *action, struct sigaction *before);
sighandler_t sp_signal(int number, sighandler_t handler);
sighandler_t sp_sysv_signal(int number, sighandler_t handler);
_Noreturn void sp_longjmp(sigjmp_buf target, int value);
#pragma GCC visibility pop

#endif
