/* The memory and the errors of a unit. */
#include "unit.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct allocation {
  struct allocation *next;
  max_align_t data[];
};

void *unit_allocate(struct unit *unit, size_t size) {
  struct allocation *allocation = calloc(1, sizeof *allocation + size);
  if (!allocation)
    unit_fail(unit, 1, "out of memory");
  allocation->next = unit->allocations;
  unit->allocations = allocation;
  return allocation->data;
}

void unit_free(struct unit *unit) {
  while (unit->allocations) {
    struct allocation *first = unit->allocations;
    unit->allocations = first->next;
    free(first);
  }
}

void unit_fail(struct unit *unit, int line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "%s:%d: error: ", unit->file, line);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  longjmp(unit->failed, 1);
}
