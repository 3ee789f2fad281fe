/* Reads the command line, and prints the help. One table drives both. */
#include "src/cli/cli.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  const char *name, *operands, *purpose, *example;
} commands[COMMANDS] = {
    [COMMAND_RUN] = {"run", "FILE... [-- ARG...]",
                     "Compile and run; exits with the program's status",
                     "stillpoint run -O2 trees.c -- 18"},
    [COMMAND_BUILD] = {"build", "FILE... -o PROGRAM", "Compile, and link with the runtime",
                       "stillpoint build -O2 main.ll helpers.c -lz -o program"},
    [COMMAND_COMPILE] = {"compile", "FILE -o OUT", "Compile one module to an object",
                         "stillpoint compile -O2 module.ll -o module.o"},
};

enum {
  LINKING = 1 << COMMAND_RUN | 1 << COMMAND_BUILD,
  COMPILING = LINKING | 1 << COMMAND_COMPILE,
  EVERY_COMMAND = (1 << COMMANDS) - 1,
};

/* Options without a letter. */
enum { EMIT = 256, BACKEND, COLLECTOR, STACKMAP, ROOTS, TAGGING, TARGET, CPU, CHECK, DROP_ROOT };

static const struct option_row {
  int key;
  const char *name;  /* null for a letter alone */
  const char *value; /* null for a flag; choices are in the order of their enum, between bars */
  unsigned commands;
  const char *purpose;
} rows[] = {
    {'o', NULL, "FILE", EVERY_COMMAND & ~(1 << COMMAND_RUN), "the output; - is standard output"},
    {'O', NULL, "0|1|2|3", COMPILING, "how much of LLVM's optimizer runs first; default 0"},
    {'g', NULL, NULL, COMPILING, "debug info, for C"},
    {'I', NULL, "DIR", COMPILING, "a folder of headers, for C"},
    {'D', NULL, "NAME[=VALUE]", COMPILING, "a macro, for C"},
    {'l', NULL, "NAME", LINKING, "a library to link"},
    {'L', NULL, "DIR", LINKING, "a folder of libraries"},
    {EMIT, "emit", "obj|asm|mir", 1 << COMMAND_COMPILE,
     "an object (default), assembly, or machine IR"},
    {BACKEND, "backend", "native", COMPILING, "the code generator"},
    {COLLECTOR, "collector", "builtin|external", COMPILING,
     "whether to add barriers and inline allocation"},
    {STACKMAP, "stackmap", "compact|llvm", COMPILING, "our format, or LLVM's version 3"},
    {ROOTS, "roots", "registers|stack", COMPILING, "where references may be during a call"},
    {TAGGING, "tagging", "even-ints|odd-ints", COMPILING, "the lowest bit that marks an integer"},
    {TARGET, "target", "TRIPLE", COMPILING, "default: the module's, else the host's"},
    {CPU, "cpu", "NAME", COMPILING, "default: each function's, else the target's baseline"},
    {CHECK, "check", NULL, COMPILING,
     "check the machine code and its maps, as STILLPOINT_CHECK=1 does"},
    {DROP_ROOT, "drop-root", "N", COMPILING,
     "leave the Nth root out of the maps, to test the checks"},
    {'h', "help", NULL, EVERY_COMMAND, "show this"},
};

static void print_overview(FILE *out) {
  fputs("Precise, moving garbage collection for LLVM IR. A FILE is .ll, .bc or .c.\n\n", out);
  for (size_t i = 0; i < COMMANDS; i++)
    fprintf(out, "  stillpoint %-7s %-20s %s\n", commands[i].name, commands[i].operands,
            commands[i].purpose);
  fputs("\nEach has --help. stillpoint --version shows the version.\n", out);
}

static const char *spelling(struct arena *arena, const struct option_row *row) {
  return row->name ? arena_format(arena, "--%s", row->name) : arena_format(arena, "-%c", row->key);
}

static _Noreturn void print_help(const struct invocation *invocation) {
  printf("usage: stillpoint %s [OPTION...] %s\n%s.\n\n", commands[invocation->command].name,
         commands[invocation->command].operands, commands[invocation->command].purpose);
  for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
    const char *joint = row->name ? "=" : " ";
    if (row->commands >> invocation->command & 1)
      printf("  %-30s %s\n",
             arena_format(invocation->arena, "%s%s%s", spelling(invocation->arena, row),
                          row->value && row->key != 'O' ? joint : "", row->value ? row->value : ""),
             row->purpose);
  }
  printf("\nexample: %s\n", commands[invocation->command].example);
  exit(EXIT_SUCCESS);
}

static unsigned choice(struct arena *arena, const struct option_row *row, const char *value) {
  unsigned index = 0;
  for (const char *at = row->value; *at; at += *at == '|', index++) {
    size_t length = strcspn(at, "|");
    if (length == strlen(value) && !strncmp(at, value, length))
      return index;
    at += length;
  }
  fail(EXIT_BAD_USAGE, "%s takes %s, not '%s'", spelling(arena, row), row->value, value);
}

static unsigned positive_number(const char *value) {
  char *end;
  unsigned long number = strtoul(value, &end, 10);
  if (*end || !number || number > UINT32_MAX)
    fail(EXIT_BAD_USAGE, "'%s' is not a positive number", value);
  return (unsigned)number;
}

static void apply(struct invocation *invocation, const struct option_row *row, const char *value) {
  struct arena *arena = invocation->arena;
  struct stillpoint_options *options = &invocation->options;
  switch (row->key) {
  case 'o':
    invocation->output = value;
    break;
  case 'O':
    options->optimization = choice(arena, row, value);
    break;
  case 'g':
  case 'I':
  case 'D':
    PUSH(arena, invocation->for_clang,
         arena_format(arena, "-%c%s", row->key, row->value ? value : ""));
    break;
  case 'l':
  case 'L':
    PUSH(arena, invocation->inputs, arena_format(arena, "-%c%s", row->key, value));
    break;
  case EMIT:
    options->output = choice(arena, row, value);
    break;
  case BACKEND:
    options->backend = STILLPOINT_BACKEND_NATIVE + choice(arena, row, value);
    break;
  case COLLECTOR:
    options->collector = choice(arena, row, value);
    break;
  case STACKMAP:
    options->stackmap = choice(arena, row, value);
    break;
  case ROOTS:
    options->roots = choice(arena, row, value);
    break;
  case TAGGING:
    options->tagging = STILLPOINT_TAGGING_EVEN_INTS + choice(arena, row, value);
    break;
  case TARGET:
    options->target = value;
    break;
  case CPU:
    options->cpu = value;
    break;
  case CHECK:
    options->check = true;
    break;
  case DROP_ROOT:
    options->drop_root = positive_number(value);
    break;
  default:
    print_help(invocation);
  }
}

/* A file whose name starts with a dash must not look like an option to clang or the linker. */
static void add_file(struct invocation *invocation, const char *path) {
  PUSH(invocation->arena, invocation->inputs,
       path[0] == '-' && path[1] ? arena_format(invocation->arena, "./%s", path) : path);
}

static void parse_options(struct invocation *invocation, int count, char **words) {
  struct option long_options[COUNT_OF(rows) + 1] = {{0}}, *next = long_options;
  struct bytes letters = {.arena = invocation->arena};
  put_text(&letters, "-:");
  for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
    if (row->name)
      *next++ =
          (struct option){row->name, row->value ? required_argument : no_argument, NULL, row->key};
    if (row->key < EMIT)
      put_text(&letters, "%c%s", row->key, row->value ? ":" : "");
  }
  const char *name = commands[invocation->command].name;
  for (int key, word = 1;
       (key = getopt_long(count, words, (char *)letters.at, long_options, NULL)) != -1;
       word = optind) {
    const struct option_row *row = rows;
    while (row < rows + COUNT_OF(rows) && row->key != key)
      row++;
    if (key == 1)
      add_file(invocation, optarg);
    else if (key == ':')
      fail(EXIT_BAD_USAGE, "%s needs a value", words[word]);
    else if (key == '?' || !(row->commands >> invocation->command & 1))
      fail(EXIT_BAD_USAGE, "%s has no option %s; see stillpoint %s --help", name, words[word],
           name);
    else
      apply(invocation, row, optarg);
  }
  for (int word = optind; word < count; word++) {
    if (invocation->command == COMMAND_RUN)
      PUSH(invocation->arena, invocation->for_program, words[word]);
    else
      add_file(invocation, words[word]);
  }
}

static enum command_name find_command(const char *word) {
  for (unsigned i = 0; i < COMMANDS; i++)
    if (!strcmp(word, commands[i].name))
      return (enum command_name)i;
  if (!strcmp(word, "--version"))
    puts("stillpoint " STILLPOINT_VERSION);
  else if (!strcmp(word, "--help") || !strcmp(word, "-h"))
    print_overview(stdout);
  else
    fail(EXIT_BAD_USAGE, "there is no command '%s'; see stillpoint --help", word);
  exit(EXIT_SUCCESS);
}

struct invocation parse_command_line(struct arena *arena, int count, char **words) {
  if (count < 2) {
    print_overview(stderr);
    exit(EXIT_BAD_USAGE);
  }
  const char *check = getenv("STILLPOINT_CHECK");
  struct invocation invocation = {.arena = arena,
                                  .command = find_command(words[1]),
                                  .options.check = check && !strcmp(check, "1")};
  parse_options(&invocation, count - 1, words + 1);
  bool links = LINKING >> invocation.command & 1;
  if (!invocation.inputs.count || (!links && invocation.inputs.count > 1))
    fail(EXIT_BAD_USAGE, "%s takes %s", words[1], links ? "at least one file" : "one file");
  if (!invocation.output && strstr(commands[invocation.command].operands, "-o "))
    fail(EXIT_BAD_USAGE, "%s needs an output: -o FILE", words[1]);
  return invocation;
}
