/* Compiled by clang alone, so these frames have no stack maps. */
#include <setjmp.h>

static jmp_buf handler;

long call_back(long (*callback)(long), long argument) {
  return callback(argument) + 1;
}

int try_call(void (*body)(void)) {
  if (setjmp(handler))
    return 1;
  body();
  return 0;
}

void throw_out(void) {
  longjmp(handler, 1);
}
