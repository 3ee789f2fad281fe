#include "runtime/support/fatal.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void sp_fatal(const char *format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fflush(stdout);
  fprintf(stderr, "stillpoint: %s\n", message);
  fflush(NULL);
  _exit(SP_FATAL_STATUS);
}
