/* The `stillpoint` command. Unlike the library, its parts print their errors and exit. */
#ifndef STILLPOINT_CLI_CLI_H
#define STILLPOINT_CLI_CLI_H

#include "src/support/bytes.h"

#include <stillpoint/jit.h>

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2 };

/* Otherwise a last compilation leaves its memory to the end of the process, which is faster. */
#ifdef STILLPOINT_SANITIZED
#define FREES_EVERYTHING true
#else
#define FREES_EVERYTHING false
#endif

typedef ARRAY(const char *) string_array;

#define ADD_WORDS(arena, array, ...)                                                               \
  add_words(arena, &(array), (const char *const[]){__VA_ARGS__},                                   \
            COUNT_OF(((const char *const[]){__VA_ARGS__})))

enum command_name {
  COMMAND_RUN,
  COMMAND_BUILD,
  COMMAND_COMPILE,
  COMMAND_REWRITE,
  COMMAND_PROTECT,
  COMMAND_VERIFY,
  COMMAND_GRAPH,
  COMMAND_MAPS,
  COMMANDS
};

struct invocation {
  struct arena *arena;
  enum command_name command;
  struct stillpoint_options options;
  enum stillpoint_view view;
  const char *output, *depfile;
  string_array inputs;    /* files, and the linker's -l and -L among them, in their order */
  string_array for_clang; /* -I, -D and -g */
  string_array for_program;
  struct bytes dependencies; /* rules for make */
};

/* What a file holds, whatever it is called. */
enum input_kind { INPUT_IR, INPUT_C, INPUT_BINARY, INPUT_LINKER_OPTION };

struct input {
  enum input_kind kind;
  const char *path;                /* that a tool can open; or the option */
  struct bytes contents;           /* as read */
  struct stillpoint_source source; /* the module; for C, what clang made of it */
  bool was_stream;                 /* and so cannot be read again; `path` is that of a copy */
};
typedef ARRAY(struct input) input_array;

/* options.c */
struct invocation parse_command_line(struct arena *arena, int count, char **words);

/* suggest.c. "; did you mean X?" if one of the names is near the word, and else `otherwise`. */
const char *suggestion(struct arena *arena, const char *word, string_array names,
                       const char *otherwise);

/* inputs.c */
input_array read_inputs(struct invocation *invocation);
/* Translates C again, with source positions. Returns whether that is a change. */
bool add_positions_to_c(struct invocation *invocation, input_array *inputs);
void write_depfile(const struct invocation *invocation);

/* messages.c */
_Noreturn void fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Prints the result's notes. If it has failed, prints its errors too, and exits. */
void check_result(struct arena *arena, const struct stillpoint_result *result, bool succeeded,
                  const input_array *inputs);
/* crashes.c. While a name is set, a crash is an error about that file. Null gives the signals back.
 */
void blame_crashes_on(const char *name);

_Noreturn void stop_for_llvm(const char *reason);

/* system.c */
void add_words(struct arena *arena, string_array *array, const char *const *words, size_t count);
bool ends_with(const char *text, const char *suffix);
/* "-" is standard input, or output. A file is replaced only once all of it has been written. */
struct bytes read_file(struct arena *arena, const char *path);
void write_file(struct arena *arena, const char *path, const void *data, size_t size,
                bool is_program);
/* A new path, named after `model` so that a tool's errors make sense. It is removed at exit. */
const char *temporary_file(struct arena *arena, const char *model, const char *suffix);
void remove_temporary_files(void);
/* The path of a new file in memory, which lasts for as long as it is in use. */
const char *anonymous_file(struct arena *arena);
/* Exits if the tool fails, which has then said why. `input`, if set, is its standard input. */
void run_tool(struct arena *arena, string_array words, const char *input);
/* A path in the build folder or the installation that this command belongs to. */
const char *installed_file(struct arena *arena, const char *relative);

/* commands.c */
int run_command(struct invocation *invocation);
/* Exits on an error. The caller frees the result. */
struct stillpoint_result compile_input(struct invocation *invocation, struct input *input);

/* link.c. Returns the program's bytes. */
struct bytes link_program(struct invocation *invocation, const input_array *inputs);

/* run.c */
_Noreturn void run_program(struct invocation *invocation, input_array *inputs);

#endif
