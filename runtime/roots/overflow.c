#include "runtime/roots/overflow.h"

#include "runtime/roots/units.h"
#include "runtime/support/fatal.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIGNAL_STACK = 128 * 1024, REACH = 64 * 1024 };

static void on_fault(int number, siginfo_t *fault, void *interrupted) {
  const mcontext_t *registers = &((ucontext_t *)interrupted)->uc_mcontext;
#if defined(__x86_64__)
  uintptr_t sp = registers->gregs[REG_RSP], pc = registers->gregs[REG_RIP];
#else
  uintptr_t sp = registers->sp, pc = registers->pc;
#endif
  if (fault->si_code > 0 && (uintptr_t)fault->si_addr - (sp - REACH) < (uintptr_t)2 * REACH)
    sp_fatal("stack overflow in thread %d at %s; recurse less deeply, or raise the limit with "
             "ulimit -s or pthread_attr_setstacksize",
             gettid(), sp_describe_code(pc));
  /* Any other fault happens again on return, with its usual outcome. */
  signal(number, SIG_DFL);
  if (fault->si_code <= 0)
    raise(number);
}

static void install_handler(void) {
  struct sigaction action;
  if (sigaction(SIGSEGV, NULL, &action) != 0 || action.sa_handler != SIG_DFL)
    return;
  action = (struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(SIGSEGV, &action, NULL);
}

void *sp_watch_overflow(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install_handler);
  stack_t stack;
  if (sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
    return NULL;
  stack = (stack_t){.ss_sp = sp_zeroed(1, SIGNAL_STACK), .ss_size = SIGNAL_STACK};
  sigaltstack(&stack, NULL);
  return stack.ss_sp;
}

void sp_unwatch_overflow(void *signal_stack) {
  stack_t current;
  if (signal_stack && sigaltstack(NULL, &current) == 0 && current.ss_sp == signal_stack)
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  free(signal_stack);
}
