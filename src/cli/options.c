/* Reads the command line. */
#include "src/cli/tables.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static unsigned choice_among(struct arena *arena, const struct option_row *row, const char *choices,
                             const char *value) {
  string_array names = {0};
  for (const char *at = choices; *at; at += *at == '|') {
    int length = (int)strcspn(at, "|");
    PUSH(arena, names, arena_format(arena, "%.*s", length, at));
    if (!strcmp(LAST(names), value))
      return names.count - 1;
    at += length;
  }
  fail(EXIT_BAD_USAGE, "%s takes %s, not '%s'%s", spelling(arena, row), choices, value,
       suggestion(arena, value, names, ""));
}

static unsigned choice(struct arena *arena, const struct option_row *row, const char *value) {
  return choice_among(arena, row, row->value, value);
}

static unsigned positive_number(const char *value) {
  char *end;
  unsigned long number = strtoul(value, &end, 10);
  if (*end || !number || number > UINT32_MAX)
    fail(EXIT_BAD_USAGE, "'%s' is not a positive number", value);
  return (unsigned)number;
}

static void write_text(struct invocation *invocation) {
  invocation->options.output =
      invocation->command == COMMAND_PROTECT ? STILLPOINT_PROTECTED_TEXT : STILLPOINT_EXPLICIT_TEXT;
}

static void apply_flag(struct invocation *invocation, int key) {
  struct stillpoint_options *options = &invocation->options;
  options->print_bases |= key == PRINT_BASES;
  options->print_live |= key == PRINT_LIVE;
  options->check |= key == CHECK;
  options->executable |= key == EXECUTABLE;
  options->time_passes |= key == TIME_PASSES;
  if (key == 'S')
    write_text(invocation);
  else if (key == POLLS || key == NO_POLLS)
    options->polls = key == POLLS ? STILLPOINT_POLLS_OF_MODULE : STILLPOINT_POLLS_NONE;
  else if (key == JSON || key == DISASSEMBLE)
    invocation->view = key == JSON ? STILLPOINT_VIEW_JSON : STILLPOINT_VIEW_DISASSEMBLY;
  if (key == 'h') {
    print_help(invocation->arena, invocation->command);
    exit(EXIT_SUCCESS);
  }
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
    options->debug_text |= row->key == 'g';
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
  case PRINT_AFTER:
    choice_among(arena, row, passes, value);
    options->print_after = value;
    break;
  case FUNCTION:
    options->function = value + (*value == '@');
    break;
  case DEPFILE:
    invocation->depfile = value;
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

/* A file's name must not look like an option, or a file of options, to clang or the linker. */
static void add_file(struct invocation *invocation, const char *path) {
  PUSH(invocation->arena, invocation->inputs,
       (path[0] == '-' && path[1]) || path[0] == '@' ? arena_format(invocation->arena, "./%s", path)
                                                     : path);
}

static _Noreturn void refuse_option(const struct invocation *invocation, const char *word) {
  struct arena *arena = invocation->arena;
  const char *command = commands[invocation->command].name;
  string_array names = {0};
  EACH_ROW (row)
    if (row->commands >> invocation->command & 1)
      PUSH(arena, names, spelling(arena, row));
  fail(EXIT_BAD_USAGE, "%s has no option %s%s", command, word,
       suggestion(arena, arena_format(arena, "%.*s", (int)strcspn(word, "="), word), names,
                  arena_format(arena, "; see stillpoint %s --help", command)));
}

static void parse_options(struct invocation *invocation, int count, char **words) {
  ARRAY(struct option) long_options = {0};
  struct bytes letters = {.arena = invocation->arena};
  put_text(&letters, "-:");
  EACH_ROW (row) {
    if (row->name)
      PUSH(invocation->arena, long_options,
           {row->name, row->value ? required_argument : no_argument, NULL, row->key});
    if (row->key < EMIT)
      put_text(&letters, "%c%s", row->key, row->value ? ":" : "");
  }
  PUSH(invocation->arena, long_options, {0});
  for (int key, word = 1;
       (key = getopt_long(count, words, (char *)letters.at, long_options.at, NULL)) != -1;
       word = optind) {
    const struct option_row *row = rows;
    while (row->key && row->key != key)
      row++;
    if (key == 1)
      add_file(invocation, optarg);
    else if (key == ':')
      fail(EXIT_BAD_USAGE, "%s needs a value", words[word]);
    else if (key == '?' || !(row->commands >> invocation->command & 1))
      refuse_option(invocation, words[word]);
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

static enum command_name find_command(struct arena *arena, const char *word) {
  string_array names = {0};
  ADD_WORDS(arena, names, "--help", "--version");
  for (unsigned i = 0; i < COMMANDS; i++) {
    if (!strcmp(word, commands[i].name))
      return (enum command_name)i;
    PUSH(arena, names, commands[i].name);
  }
  if (!strcmp(word, "--version"))
    printf("stillpoint %s\n", stillpoint_version());
  else if (!strcmp(word, "--manual"))
    print_manual(arena);
  else if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help"))
    print_overview(stdout);
  else
    fail(EXIT_BAD_USAGE, "there is no command '%s'%s", word,
         suggestion(arena, word, names, "; see stillpoint --help"));
  exit(EXIT_SUCCESS);
}

struct invocation parse_command_line(struct arena *arena, int count, char **words) {
  if (count < 2) {
    print_overview(stderr);
    exit(EXIT_BAD_USAGE);
  }
  const char *check = getenv("STILLPOINT_CHECK");
  enum command_name command = find_command(arena, words[1]);
  struct invocation invocation = {
      arena,
      command,
      {.output = commands[command].output,
       .collector = command == COMMAND_REWRITE ? STILLPOINT_COLLECTOR_EXTERNAL
                                               : STILLPOINT_COLLECTOR_BUILTIN,
       .check = check && !strcmp(check, "1")},
      .output = command == COMMAND_GRAPH || command == COMMAND_MAPS ? "-" : NULL,
      .dependencies.arena = arena};
  parse_options(&invocation, count - 1, words + 1);
  bool links = LINKING >> invocation.command & 1;
  if (!invocation.inputs.count || (!links && invocation.inputs.count > 1))
    fail(EXIT_BAD_USAGE, "%s takes %s", words[1], links ? "at least one file" : "one file");
  if (!invocation.output && WRITING >> invocation.command & 1)
    fail(EXIT_BAD_USAGE, "%s needs an output: -o FILE", words[1]);
  if (WRITING_IR >> command & 1 && ends_with(invocation.output, ".ll"))
    write_text(&invocation);
  if (invocation.depfile && invocation.output && !strcmp(invocation.depfile, invocation.output))
    fail(EXIT_BAD_USAGE, "-o and --depfile name the same file");
  return invocation;
}
