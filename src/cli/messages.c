/* Prints errors: with their place, their source line, and colour on a terminal. */
#include "src/cli/cli.h"
#include "src/ir/file_kinds.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WIDEST_QUOTE = 200 };

#define BOLD "\033[1m"
#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define PLAIN "\033[0m"

static const char *colour(const char *code) {
  const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
  bool is_wanted = !(refusal && *refusal) && !(terminal && !strcmp(terminal, "dumb"));
  return is_wanted && isatty(STDERR_FILENO) ? code : "";
}

/* The input's text must not steer the terminal. */
static void print_text(const char *text, size_t length) {
  for (const unsigned char *at = (const unsigned char *)text; length--; at++)
    fputc((*at < ' ' && *at != '\t' && *at != '\n') || *at == 0x7f ? '?' : *at, stderr);
}

static void print_heading(const char *file, unsigned line, unsigned column) {
  fputs(colour(BOLD), stderr);
  print_text(file, strlen(file));
  if (line)
    fprintf(stderr, ":%u:%u", line, column);
  fprintf(stderr, ": %serror:%s ", colour(RED), colour(PLAIN));
}

void fail(int status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_heading("stillpoint", 0, 0);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(status);
}

static const struct input *find_input(const input_array *inputs, const char *name) {
  EACH (input, *inputs)
    if (input->source.name && !strcmp(input->source.name, name))
      return input;
  return NULL;
}

/* Debug info may name any path, so only an ordinary source file is opened. */
static struct bytes text_of(struct arena *arena, const struct input *input, const char *path) {
  enum { LARGEST_SOURCE = 1 << 24 };
  struct stat status;
  if (input)
    return input->contents;
  if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size ||
      status.st_size > LARGEST_SOURCE || access(path, R_OK))
    return (struct bytes){0};
  return read_file(arena, path);
}

static bool print_source_line(struct bytes text, unsigned number, unsigned column) {
  const char *line = (const char *)text.at, *end = line + text.count;
  line += start_of_text(text.at, text.count);
  for (unsigned i = 1; i < number; i++, line++) {
    line = memchr(line, '\n', end - line);
    if (!line)
      return false;
  }
  size_t length = 0, before = column ? column - 1 : 0;
  while (line + length < end && line[length] != '\n' && line[length] != '\r')
    length++;
  before = MIN(before, length);
  size_t skipped = before > WIDEST_QUOTE ? before - WIDEST_QUOTE / 2 : 0;
  fprintf(stderr, "%5u | ", number);
  print_text(line + skipped, MIN(length - skipped, (size_t)2 * WIDEST_QUOTE));
  fprintf(stderr, "\n%*s | ", MAX(5, snprintf(NULL, 0, "%u", number)), "");
  for (size_t i = skipped; i < before; i++)
    if ((line[i] & 0xc0) != 0x80)
      fputc(line[i] == '\t' ? '\t' : ' ', stderr);
  fprintf(stderr, "%s^%s\n", colour(GREEN), colour(PLAIN));
  return true;
}

static void print_error(struct arena *arena, const struct stillpoint_error *error,
                        const input_array *inputs) {
  print_heading(error->file, error->line, error->column);
  const char *cause = error->function
                          ? arena_format(arena, "in @%s: %s", error->function, error->cause)
                          : error->cause;
  print_text(cause, strlen(cause));
  fputc('\n', stderr);
  const struct input *input = find_input(inputs, error->file);
  struct bytes text = error->line ? text_of(arena, input, error->file) : (struct bytes){0};
  bool is_quoted = text.count && print_source_line(text, error->line, error->column);
  if (error->code && !(is_quoted && input && input->kind == INPUT_IR)) {
    fputs("  ", stderr);
    print_text(error->code, strlen(error->code));
    fputc('\n', stderr);
  }
}

void check_result(struct arena *arena, const struct stillpoint_result *result, bool succeeded,
                  const input_array *inputs) {
  if (result->notes)
    fputs(result->notes, stderr);
  if (succeeded)
    return;
  if (!result->error_count)
    fail(EXIT_BAD_INPUT, "out of memory");
  for (size_t i = 0; i < result->error_count; i++)
    print_error(arena, &result->error_list[i], inputs);
  exit(EXIT_BAD_INPUT);
}
