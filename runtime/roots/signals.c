#include "runtime/roots/signals.h"

SP_THREAD_LOCAL bool sp_in_signal_handler;

static _Atomic sighandler_t handlers[NSIG]; /* the program's, by signal */

static void leave_handler(const bool *was_in_handler) {
  sp_in_signal_handler = *was_in_handler;
}

/* A handler that takes only the number ignores the other two registers. */
static void run_handler(int number, siginfo_t *details, void *interrupted) {
  /* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the clean-up reads it */
  __attribute__((cleanup(leave_handler))) bool was_in_handler = sp_in_signal_handler;
  sp_in_signal_handler = true;
  struct sigaction action = {.sa_handler = handlers[number]};
  action.sa_sigaction(number, details, interrupted);
}

/* What the system is to call in place of `handler`. The program's last one goes to `last`. */
static sighandler_t stand_in(int number, sighandler_t handler, sighandler_t *last) {
  if (number <= 0 || number >= NSIG)
    return handler;
  *last = handlers[number];
  sighandler_t ours = (struct sigaction){.sa_sigaction = run_handler}.sa_handler;
  if (handler == SIG_DFL || handler == SIG_IGN || handler == SIG_ERR || handler == ours)
    return handler;
  handlers[number] = handler;
  return ours;
}

static sighandler_t as_installed(sighandler_t handler, sighandler_t last) {
  return (struct sigaction){.sa_handler = handler}.sa_sigaction == run_handler ? last : handler;
}

int sp_sigaction(int number, const struct sigaction *action, struct sigaction *before) {
  sighandler_t last = NULL;
  struct sigaction wrapped = action ? *action : (struct sigaction){0};
  wrapped.sa_handler = stand_in(number, wrapped.sa_handler, &last);
  int result = sigaction(number, action ? &wrapped : NULL, before);
  if (result == 0 && before)
    before->sa_handler = as_installed(before->sa_handler, last);
  return result;
}

static sighandler_t install(sighandler_t (*installer)(int, sighandler_t), int number,
                            sighandler_t handler) {
  sighandler_t last = NULL;
  sighandler_t before = installer(number, stand_in(number, handler, &last));
  return as_installed(before, last);
}

sighandler_t sp_signal(int number, sighandler_t handler) {
  return install(signal, number, handler);
}

sighandler_t sp_sysv_signal(int number, sighandler_t handler) {
  return install(sysv_signal, number, handler);
}

/* A jump out of a handler also leaves any blocking call that the signal interrupted. */
void sp_longjmp(sigjmp_buf target, int value) {
  if (sp_in_signal_handler && sp_self)
    sp_ensure_running();
  sp_in_signal_handler = false;
  siglongjmp(target, value);
}
