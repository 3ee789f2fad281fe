/* Values as text. */
#include <inttypes.h>
#include <stdlib.h>

#include "value.h"

enum { DEEPEST_PRINTED = 100 };

/* The vectors that are being printed. Its type shows the references, so they are roots. */
struct path {
  int depth;
  Value vectors[DEEPEST_PRINTED];
};

static void display(FILE *stream, Value value, struct path *path);

static void display_vector(FILE *stream, Value vector, struct path *path) {
  bool elided = path->depth == DEEPEST_PRINTED;
  for (int i = 0; i < path->depth; i++)
    elided |= path->vectors[i] == vector;
  if (elided) {
    fputs("[...]", stream);
    return;
  }
  path->vectors[path->depth++] = vector;
  fputc('[', stream);
  for (int64_t i = 0; i < size_of(vector); i++) {
    if (i)
      fputc(' ', stream);
    display(stream, vector->elements[i], path);
  }
  fputc(']', stream);
  path->depth--;
}

static void display(FILE *stream, Value value, struct path *path) {
  if (is_integer(value))
    fprintf(stream, "%" PRId64, integer_of(value));
  else if (is_kind(value, STRING))
    fwrite((char *)bytes_of(value), 1, size_of(value), stream); /* lent for the call */
  else if (is_kind(value, VECTOR))
    display_vector(stream, value, path);
  else if (is_kind(value, CLOSURE))
    fputs("<function>", stream);
  else if (value == sp_from_bits(NIL))
    fputs("nil", stream);
  else
    fputs(value == sp_from_bits(TRUE) ? "true" : "false", stream);
}

void sprig_display(FILE *stream, Value value) {
  struct path path = {0};
  display(stream, value, &path);
}

static void display_each(FILE *stream, Value values) {
  for (int64_t i = 0; i < size_of(values); i++)
    sprig_display(stream, values->elements[i]);
}

Value sprig_print(int64_t line UNUSED, Value values) {
  display_each(stdout, values);
  putchar('\n');
  return sp_from_bits(NIL);
}

/* The text outlives the call, so that it is not lost if sprig_text runs out of memory. */
Value sprig_string(int64_t line, Value values) {
  static char *text;
  static size_t length;
  free(text);
  text = NULL;
  FILE *stream = open_memstream(&text, &length);
  if (!stream)
    sprig_fail(line, "out of memory");
  display_each(stream, values);
  bool failed = ferror(stream);
  if (fclose(stream) || failed)
    sprig_fail(line, "out of memory");
  return sprig_text(text, (int64_t)length);
}

void sprig_echo(Value value) {
  if (value == sp_from_bits(NIL))
    return;
  sprig_display(stdout, value);
  putchar('\n');
}
