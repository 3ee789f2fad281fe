/* Reads one character ahead at most, so that the REPL can answer as soon as a form is whole. */
#include "read.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "tags.h"

/* The parser and the emitter recurse as deeply as the reader does, so this protects all three. */
enum { DEEPEST_NESTING = 200 };

/* Each way of ending a line reads as '\n'. */
static int peek(struct reader *reader) {
  int c = ungetc(getc(reader->stream), reader->stream);
  return c == '\r' ? '\n' : c;
}

static int take(struct reader *reader) {
  int c = getc(reader->stream);
  if (c == '\r') {
    int after = getc(reader->stream);
    if (after != '\n')
      ungetc(after, reader->stream);
    c = '\n';
  }
  reader->line += c == '\n';
  return c;
}

/* glibc can put back more than the one byte that C promises. */
void skip_byte_order_mark(struct reader *reader) {
  static const unsigned char mark[] = {0xEF, 0xBB, 0xBF};
  size_t matched = 0;
  for (; matched < sizeof mark && peek(reader) == mark[matched]; matched++)
    take(reader);
  while (matched > 0 && matched < sizeof mark)
    ungetc(mark[--matched], reader->stream);
}

void skip_line(struct reader *reader) {
  while (peek(reader) != '\n' && peek(reader) != EOF)
    take(reader);
}

static int peek_past_space(struct reader *reader) {
  for (;;) {
    int c = peek(reader);
    if (c == ';')
      skip_line(reader);
    else if (isspace(c))
      take(reader);
    else
      return c;
  }
}

/* The text's room is always a power of two, with a zero byte at its end. */
static void append(struct unit *unit, struct form *form, int c) {
  if ((form->length & (form->length + 1)) == 0)
    form->text = memcpy(unit_allocate(unit, 2 * (form->length + 1)), form->text, form->length);
  ((char *)form->text)[form->length++] = (char)c;
}

static void read_string(struct reader *reader, struct unit *unit, struct form *form) {
  form->kind = STRING_FORM;
  take(reader);
  for (int c = take(reader); c != '"'; c = take(reader)) {
    if (c == EOF)
      unit_fail(unit, form->line, "this string has no closing quote");
    if (c == '\\') {
      c = take(reader);
      if (c != 'n' && c != '\\' && c != '"')
        unit_fail(unit, reader->line, "a backslash goes before n, \\ or \"");
      c = c == 'n' ? '\n' : c;
    }
    append(unit, form, c);
  }
}

static bool is_in_word(int c) {
  return isgraph(c) && !strchr("()\";", c);
}

static void read_word(struct reader *reader, struct unit *unit, struct form *form) {
  form->kind = NAME_FORM;
  while (is_in_word(peek(reader)))
    append(unit, form, take(reader));
  if (!isdigit(form->text[form->text[0] == '-']))
    return;
  char *end;
  form->kind = INTEGER_FORM;
  form->integer = strtoll(form->text, &end, 10);
  if (*end || form->integer < SMALLEST_INTEGER || form->integer > LARGEST_INTEGER)
    unit_fail(unit, form->line, "%s is not an integer of 62 bits", form->text);
}

static struct form *read_nested(struct reader *reader, struct unit *unit, int depth);

static void read_list(struct reader *reader, struct unit *unit, struct form *list, int depth) {
  if (depth > DEEPEST_NESTING)
    unit_fail(unit, list->line, "lists nest more than %d deep", DEEPEST_NESTING);
  list->kind = LIST_FORM;
  take(reader);
  for (struct form **end = &list->first; peek_past_space(reader) != ')'; end = &(*end)->next) {
    *end = read_nested(reader, unit, depth);
    if (!*end)
      unit_fail(unit, list->line, "this ( is never closed");
    list->length++;
  }
  take(reader);
}

static struct form *read_nested(struct reader *reader, struct unit *unit, int depth) {
  int c = peek_past_space(reader);
  if (ferror(reader->stream))
    unit_fail(unit, reader->line, "%s", strerror(errno));
  if (c == EOF)
    return NULL;
  struct form *form = unit_allocate(unit, sizeof *form);
  *form = (struct form){.line = reader->line, .text = ""};
  if (c == '(')
    read_list(reader, unit, form, depth + 1);
  else if (c == '"')
    read_string(reader, unit, form);
  else if (is_in_word(c))
    read_word(reader, unit, form);
  else if (c == ')')
    unit_fail(unit, form->line, "this ) closes nothing");
  else
    unit_fail(unit, form->line, "the byte 0x%02x belongs in a string or a comment", c);
  return form;
}

struct form *read_form(struct reader *reader, struct unit *unit) {
  return read_nested(reader, unit, 0);
}

struct form *read_forms(struct reader *reader, struct unit *unit) {
  struct form *first = NULL, **end = &first;
  while ((*end = read_form(reader, unit)))
    end = &(*end)->next;
  return first;
}
