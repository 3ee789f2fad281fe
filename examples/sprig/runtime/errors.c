/* Exceptions, and the errors that emitted code throws as strings. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#include "value.h"

struct exception {
  Value thrown;
  int64_t line;
};

/* A global is a root. Every landing pad takes the exception from here before it does anything else,
 * so at most one is between a throw and a pad. A language with threads makes both thread-local. */
static struct exception SP_GC *in_flight;
static struct _Unwind_Exception for_unwinder;

_Noreturn void sprig_raise(struct exception SP_GC *exception) {
  in_flight = exception;
  _Unwind_RaiseException(&for_unwinder);
  abort(); /* each unit's entry catches everything */
}

struct exception SP_GC *sprig_land(void) {
  struct exception SP_GC *exception = in_flight;
  in_flight = NULL;
  return exception;
}

_Noreturn Value sprig_throw(int64_t line, Value thrown) {
  struct exception SP_GC *exception = sp_alloc(1, sizeof(int64_t));
  exception->thrown = thrown;
  exception->line = line;
  sprig_raise(exception);
}

void sprig_report(const char *file, struct exception SP_GC *exception) {
  fflush(stdout);
  fprintf(stderr, "%s:%" PRId64 ": error: ", file, exception->line);
  sprig_display(stderr, exception->thrown);
  fputc('\n', stderr);
}

void sprig_fail(int64_t line, const char *format, ...) {
  char message[200];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  sprig_throw(line, sprig_text(message, (int64_t)strlen(message)));
}

void sprig_expected(int64_t line, const char *wanted, Value got) {
  sprig_fail(line, "expected %s, and got %s", wanted, sprig_type_name(got));
}

void sprig_not_integer(int64_t line, Value got) {
  sprig_expected(line, "an integer", got);
}

void sprig_overflow(int64_t line) {
  sprig_fail(line, "integer overflow");
}

_Noreturn void sprig_undefined(int64_t line, const char *name) {
  sprig_fail(line, "%s is not defined", name);
}

_Noreturn void sprig_bad_call(int64_t line, Value callee, int64_t count) {
  if (!is_kind(callee, CLOSURE))
    sprig_expected(line, "a function", callee);
  sprig_fail(line, "wrong number of arguments: the function takes %" PRId64 ", and got %" PRId64,
             size_of(callee), count);
}

_Noreturn void sprig_too_deep(int64_t line) {
  sprig_fail(line, "stack overflow");
}
