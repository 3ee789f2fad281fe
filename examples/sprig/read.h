/* The reader turns text into forms: integers, strings, names, and lists of forms. */
#ifndef SPRIG_READ_H
#define SPRIG_READ_H

#include <stdint.h>
#include <stdio.h>

#include "unit.h"

struct form {
  enum { INTEGER_FORM, STRING_FORM, NAME_FORM, LIST_FORM } kind;
  int line;
  int64_t integer;
  const char *text;   /* of a string or name */
  struct form *first; /* of a list */
  size_t length;      /* of the text or the list */
  struct form *next;  /* in the list that holds it */
};

struct reader {
  FILE *stream;
  int line;
};

void skip_byte_order_mark(struct reader *reader);

/* The next form, or null at the end of the text. */
struct form *read_form(struct reader *reader, struct unit *unit);

/* All forms that are left, as a chain. */
struct form *read_forms(struct reader *reader, struct unit *unit);

/* Drops the rest of the line, as a comment or after an error. */
void skip_line(struct reader *reader);

#endif
