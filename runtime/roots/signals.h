/* The signal handlers that managed code installs. A signal may interrupt any instruction, where no
 * map says what is live, or the runtime itself. So in a handler no poll or blocking call stops. */
#ifndef SP_RUNTIME_ROOTS_SIGNALS_H
#define SP_RUNTIME_ROOTS_SIGNALS_H

#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>

#pragma GCC visibility push(default)
int sp_sigaction(int number, const struct sigaction *action, struct sigaction *before);
sighandler_t sp_signal(int number, sighandler_t handler);
sighandler_t sp_sysv_signal(int number, sighandler_t handler);
_Noreturn void sp_longjmp(sigjmp_buf target, int value);
#pragma GCC visibility pop

struct sp_held_signals {
  bool any;
  sigset_t before;
};
struct sp_held_signals sp_hold_signals(void);
void sp_release_signals(const struct sp_held_signals *held);

/* For the rest of the scope, none of these handlers runs on this thread. One might jump out, which
 * must leave neither a lock held nor the thread parked. */
#define SP_WITHOUT_SIGNALS                                                                         \
  __attribute__((cleanup(sp_release_signals), unused)) struct sp_held_signals held =               \
      sp_hold_signals()

#endif
