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
    [COMMAND_REWRITE] = {"rewrite", "FILE -o OUT", "Make safepoints explicit, for stock LLVM",
                         "stillpoint rewrite module.bc -o - | llc -O2 -o module.s"},
    [COMMAND_VERIFY] = {"verify", "FILE", "Report each place where a reference could be lost",
                        "stillpoint verify module.ll"},
    [COMMAND_MAPS] = {"maps", "FILE", "Show the stack maps of an object, library or program",
                      "stillpoint maps --disassemble module.o"},
};

enum {
  LINKING = 1 << COMMAND_RUN | 1 << COMMAND_BUILD,
  GENERATING = LINKING | 1 << COMMAND_COMPILE,
  COMPILING = GENERATING | 1 << COMMAND_REWRITE | 1 << COMMAND_VERIFY,
  WRITING = 1 << COMMAND_BUILD | 1 << COMMAND_COMPILE | 1 << COMMAND_REWRITE,
  EVERY_COMMAND = (1 << COMMANDS) - 1,
};

/* Options without a letter. */
enum {
  EMIT = 256,
  BACKEND,
  COLLECTOR,
  STACKMAP,
  ROOTS,
  TAGGING,
  TARGET,
  CPU,
  POLLS,
  NO_POLLS,
  PRINT_BASES,
  PRINT_LIVE,
  JSON,
  DISASSEMBLE,
  CHECK,
  DROP_ROOT
};

static const struct option_row {
  int key;
  unsigned commands;
  const char *name;  /* null for a letter alone */
  const char *value; /* null for a flag; choices are in the order of their enum, between bars */
  const char *purpose;
} rows[] = {
    {'o', WRITING, NULL, "FILE", "the output; - is standard output"},
    {'S', 1 << COMMAND_REWRITE, NULL, NULL, "write text, as for an output that ends in .ll"},
    {'O', COMPILING, NULL, "0|1|2|3", "how much of LLVM's optimizer runs first; default 0"},
    {'g', COMPILING, NULL, NULL, "debug info, for C"},
    {'I', COMPILING, NULL, "DIR", "a folder of headers, for C"},
    {'D', COMPILING, NULL, "NAME[=VALUE]", "a macro, for C"},
    {'l', LINKING, NULL, "NAME", "a library to link"},
    {'L', LINKING, NULL, "DIR", "a folder of libraries"},
    {'j', GENERATING, NULL, "N", "the most threads to compile on"},
    {EMIT, 1 << COMMAND_COMPILE, "emit", "obj|asm|mir",
     "an object (default), assembly, or machine IR"},
    {BACKEND, GENERATING, "backend", "native|llvm", "default: native where it can, else LLVM's"},
    {COLLECTOR, COMPILING, "collector", "builtin|external",
     "whether to add our polls, barriers and allocation"},
    {STACKMAP, GENERATING, "stackmap", "compact|llvm", "our format, or LLVM's version 3"},
    {ROOTS, GENERATING, "roots", "registers|stack", "where references may be during a call"},
    {TAGGING, COMPILING, "tagging", "even-ints|odd-ints", "the lowest bit that marks an integer"},
    {POLLS, COMPILING, "polls", NULL,
     "inline the module's gc.safepoint_poll at entries and in loops"},
    {NO_POLLS, COMPILING, "no-polls", NULL, "leave polls out, for a program with one thread"},
    {TARGET, COMPILING, "target", "TRIPLE", "default: the module's, else the host's"},
    {CPU, COMPILING, "cpu", "NAME", "default: each function's, else the target's baseline"},
    {PRINT_BASES, COMPILING, "print-bases", NULL,
     "show each derived pointer's base on standard error"},
    {PRINT_LIVE, 1 << COMMAND_REWRITE, "print-live", NULL,
     "show what each safepoint relocates, likewise"},
    {JSON, 1 << COMMAND_MAPS, "json", NULL, "as JSON"},
    {DISASSEMBLE, 1 << COMMAND_MAPS, "disassemble", NULL,
     "as code, with the roots beside each call"},
    {CHECK, COMPILING, "check", NULL, "check what the compiler makes, as STILLPOINT_CHECK=1 does"},
    {DROP_ROOT, GENERATING, "drop-root", "N",
     "leave the Nth root out of the maps, to test the checks"},
    {'h', EVERY_COMMAND, "help", NULL, "show this"},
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

static void apply_flag(struct invocation *invocation, int key) {
  struct stillpoint_options *options = &invocation->options;
  options->print_bases |= key == PRINT_BASES;
  options->print_live |= key == PRINT_LIVE;
  options->check |= key == CHECK;
  if (key == 'S')
    options->output = STILLPOINT_EXPLICIT_TEXT;
  else if (key == POLLS || key == NO_POLLS)
    options->polls = key == POLLS ? STILLPOINT_POLLS_OF_MODULE : STILLPOINT_POLLS_NONE;
  else if (key == JSON || key == DISASSEMBLE)
    invocation->view = key == JSON ? STILLPOINT_VIEW_JSON : STILLPOINT_VIEW_DISASSEMBLY;
  else if (key == 'h')
    print_help(invocation);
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
  case 'j':
    options->jobs = positive_number(value);
    break;
  case DROP_ROOT:
    options->drop_root = positive_number(value);
    break;
  default:
    apply_flag(invocation, row->key);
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
  if (invocation.command == COMMAND_REWRITE) {
    invocation.options.collector = STILLPOINT_COLLECTOR_EXTERNAL;
    invocation.options.output = STILLPOINT_EXPLICIT_BITCODE;
  } else if (invocation.command == COMMAND_VERIFY) {
    invocation.options.output = STILLPOINT_NO_OUTPUT;
  }
  parse_options(&invocation, count - 1, words + 1);
  bool links = LINKING >> invocation.command & 1;
  if (!invocation.inputs.count || (!links && invocation.inputs.count > 1))
    fail(EXIT_BAD_USAGE, "%s takes %s", words[1], links ? "at least one file" : "one file");
  if (!invocation.output && WRITING >> invocation.command & 1)
    fail(EXIT_BAD_USAGE, "%s needs an output: -o FILE", words[1]);
  return invocation;
}
