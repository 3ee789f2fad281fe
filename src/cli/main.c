#include "src/cli/cli.h"

#include <llvm-c/ErrorHandling.h>
#include <llvm-c/Support.h>

static void stop_for_llvm(const char *reason) {
  fail(EXIT_BAD_INPUT, "LLVM cannot go on: %s", reason);
}

int main(int count, char **words) {
  /* What it holds is still in use while the process exits. */
  static jmp_buf when_exhausted;
  static struct arena arena = {.when_exhausted = &when_exhausted};
  if (setjmp(when_exhausted))
    fail(EXIT_BAD_INPUT, "out of memory");
  struct invocation invocation = parse_command_line(&arena, count, words);
  /* Otherwise LLVM's reader verifies a module with debug info itself, and aborts on a fault. */
  const char *const llvm_options[] = {"stillpoint", "-disable-auto-upgrade-debug-info"};
  LLVMParseCommandLineOptions(COUNT_OF(llvm_options), llvm_options, NULL);
  LLVMInstallFatalErrorHandler(stop_for_llvm);
  return run_command(&invocation);
}
