#include "runtime/roots/signals.h"

#include "runtime/roots/threads.h"

SP_THREAD_LOCAL bool sp_must_not_stop;

void sp_restore_stopping(void *must_not_stop) {
  sp_must_not_stop = must_not_stop;
}

/* Foreign code may save the function that it finds installed, and call it later. So each of a
 * signal's last few handlers has a relay of its own. */
enum { RELAYS = 8 };
static _Atomic sighandler_t handlers[NSIG][RELAYS];
static atomic_uint next_relays[NSIG];
static _Atomic uint64_t relayed_signals; /* a bit for each that has had a relay, from signal 1 */

/* A handler that takes only the number ignores the other two registers. */
SP_OWN_FRAME static void run_handler(unsigned relay, int number, siginfo_t *details,
                                     void *interrupted) {
  SP_WITHOUT_STOPPING;
  struct sigaction action = {.sa_handler = handlers[number][relay]};
  action.sa_sigaction(number, details, interrupted);
}

#define EACH_RELAY(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define DEFINE_RELAY(relay)                                                                        \
  static void relay_##relay(int number, siginfo_t *details, void *interrupted) {                   \
    run_handler(relay, number, details, interrupted);                                              \
  }
#define LIST_RELAY(relay) (sighandler_t)(void (*)(void)) relay_##relay,
EACH_RELAY(DEFINE_RELAY)
static const sighandler_t relays[RELAYS] = {EACH_RELAY(LIST_RELAY)};

static bool is_signal(int number) {
  return number > 0 && number < NSIG;
}

/* What the system is to call in place of `handler`. */
static sighandler_t relay_for(int number, sighandler_t handler) {
  if (!is_signal(number) || handler == SIG_DFL || handler == SIG_IGN || handler == SIG_ERR)
    return handler;
  for (unsigned relay = 0; relay < RELAYS; relay++)
    if (handler == handlers[number][relay] || handler == relays[relay])
      return relays[relay];
  unsigned relay = next_relays[number]++ % RELAYS;
  handlers[number][relay] = handler;
  relayed_signals |= UINT64_C(1) << (number - 1);
  return relays[relay];
}

static sighandler_t handler_behind(int number, sighandler_t installed) {
  for (unsigned relay = 0; relay < RELAYS; relay++)
    if (installed == relays[relay] && is_signal(number))
      return handlers[number][relay];
  return installed;
}

int sp_sigaction(int number, const struct sigaction *action, struct sigaction *before) {
  struct sigaction relayed = action ? *action : (struct sigaction){0};
  relayed.sa_handler = relay_for(number, relayed.sa_handler);
  int result = sigaction(number, action ? &relayed : NULL, before);
  if (result == 0 && before)
    before->sa_handler = handler_behind(number, before->sa_handler);
  return result;
}

sighandler_t sp_signal(int number, sighandler_t handler) {
  return handler_behind(number, signal(number, relay_for(number, handler)));
}

sighandler_t sp_sysv_signal(int number, sighandler_t handler) {
  return handler_behind(number, sysv_signal(number, relay_for(number, handler)));
}

/* glibc compares addresses to tell which frames a jump leaves, which fails if the alternate stack
 * is a local variable. A jump from there is taken to leave the handler and the call it interrupted.
 */
void sp_longjmp(sigjmp_buf target, int value) {
  stack_t stack;
  if (sp_must_not_stop && sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_ONSTACK) {
    sp_leaving *leaving;
    while (leaving = sp_innermost_leaving(),
           (uintptr_t)leaving - (uintptr_t)stack.ss_sp < stack.ss_size)
      sp_leave(leaving);
    if (leaving && sp_self && leaving->__arg == sp_self->wait)
      sp_leave(leaving);
  }
  siglongjmp(target, value);
}

struct sp_held_signals sp_hold_signals(void) {
  uint64_t bits = relayed_signals;
  struct sp_held_signals held;
  held.any = bits != 0;
  if (held.any) {
    sigset_t signals;
    sigemptyset(&signals);
    for (; bits; bits &= bits - 1)
      sigaddset(&signals, __builtin_ctzll(bits) + 1);
    pthread_sigmask(SIG_BLOCK, &signals, &held.before);
  }
  return held;
}

void sp_release_signals(const struct sp_held_signals *held) {
  if (held->any)
    pthread_sigmask(SIG_SETMASK, &held->before, NULL);
}
