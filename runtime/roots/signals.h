/* The signal handlers that managed code installs. A signal may interrupt any instruction, where no
 * map says what is live, or the runtime itself. So in a handler no poll or blocking call stops. */
#ifndef SP_RUNTIME_ROOTS_SIGNALS_H
#define SP_RUNTIME_ROOTS_SIGNALS_H

#include <signal.h>

#pragma GCC visibility push(default)
int sp_sigaction(int number, const struct sigaction *action, struct sigaction *before);
sighandler_t sp_signal(int number, sighandler_t handler);
sighandler_t sp_sysv_signal(int number, sighandler_t handler);
#pragma GCC visibility pop

#endif
