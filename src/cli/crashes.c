/* Turns a crash, or a fatal error of LLVM's, into an error about the file that was being read. */
#include "src/cli/cli.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { SIGNAL_STACK = 1 << 16 };

static const char *blamed;

/* LLVM's reader trusts bitcode, and recurses on types, constants and metadata. */
static void explain_crash(int number) {
  const char *parts[] = {blamed, ": error: reading or compiling this ended in SIG",
                         sigabbrev_np(number),
                         ". Either it is damaged, or its definitions nest too deeply, or this is a "
                         "fault in Stillpoint or LLVM\n"};
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0)
      break;
  _exit(EXIT_BAD_INPUT);
}

void blame_crashes_on(const char *name) {
  static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP};
  static struct sigaction earlier[COUNT_OF(crashes)];
  static stack_t earlier_stack;
  static char stack[SIGNAL_STACK];
  bool changes = !name != !blamed;
  blamed = name;
  if (!changes)
    return;
  sigaltstack(name ? &(stack_t){.ss_sp = stack, .ss_size = sizeof stack} : &earlier_stack,
              name ? &earlier_stack : NULL);
  struct sigaction ours = {.sa_handler = explain_crash, .sa_flags = SA_ONSTACK};
  for (size_t i = 0; i < COUNT_OF(crashes); i++)
    sigaction(crashes[i], name ? &ours : &earlier[i], name ? &earlier[i] : NULL);
}

void stop_for_llvm(const char *reason) {
  fail(EXIT_BAD_INPUT, "LLVM cannot go on with %s: %s", blamed ? blamed : "the input", reason);
}
