/* A unit is what is compiled at once: a file, or one entry of the REPL. It owns the memory of its
 * trees, and the first error in it ends the work on it. */
#ifndef SPRIG_UNIT_H
#define SPRIG_UNIT_H

#include <setjmp.h>
#include <stddef.h>

struct unit {
  const char *file;
  jmp_buf failed;
  struct allocation *allocations;
};

/* Zeroed memory that lasts until unit_free. */
void *unit_allocate(struct unit *unit, size_t size);
void unit_free(struct unit *unit);

/* Prints the error, and jumps to `unit->failed`. */
__attribute__((noreturn, format(printf, 3, 4))) void unit_fail(struct unit *unit, int line,
                                                               const char *format, ...);

#endif
