#include "src/cli/cli.h"

#include <llvm-c/ErrorHandling.h>

int main(int count, char **words) {
  /* What it holds is still in use while the process exits. */
  static jmp_buf when_exhausted;
  static struct arena arena = {.when_exhausted = &when_exhausted};
  if (setjmp(when_exhausted))
    fail(EXIT_BAD_INPUT, "out of memory");
  struct invocation invocation = parse_command_line(&arena, count, words);
  LLVMInstallFatalErrorHandler(stop_for_llvm);
  return run_command(&invocation);
}
