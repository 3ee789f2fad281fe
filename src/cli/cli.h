/* The `stillpoint` command. Unlike the library, its parts print their errors and exit. */
#ifndef STILLPOINT_CLI_CLI_H
#define STILLPOINT_CLI_CLI_H

#include "src/support/bytes.h"

#include <stillpoint/compiler.h>

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2 };

typedef ARRAY(const char *) string_array;

enum command_name {
  COMMAND_RUN,
  COMMAND_BUILD,
  COMMAND_COMPILE,
  COMMAND_REWRITE,
  COMMAND_VERIFY,
  COMMAND_MAPS,
  COMMANDS
};

struct invocation {
  struct arena *arena;
  enum command_name command;
  struct stillpoint_options options;
  enum stillpoint_view view;
  const char *output;
  string_array inputs;    /* files, and the linker's -l and -L among them, in their order */
  string_array for_clang; /* -I, -D and -g */
  string_array for_program;
};

/* options.c */
struct invocation parse_command_line(struct arena *arena, int count, char **words);

/* system.c */
_Noreturn void fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* "-" is standard input, or output. A file is replaced only once all of it has been written. */
struct bytes read_file(struct arena *arena, const char *path);
void write_file(struct arena *arena, const char *path, const void *data, size_t size,
                bool is_program);
/* A new path, named after `model` so that a tool's errors make sense. It is removed at exit. */
const char *temporary_file(struct arena *arena, const char *model, const char *suffix);
void remove_temporary_files(void);
/* The path of a new file in memory, which lasts for as long as it is in use. */
const char *anonymous_file(struct arena *arena);
/* Exits if the tool fails, which has then said why. */
void run_tool(struct arena *arena, string_array words);
/* A path relative to the folder that holds this program. */
const char *beside_command(struct arena *arena, const char *relative);

/* commands.c */
int run_command(struct invocation *invocation);

#endif
