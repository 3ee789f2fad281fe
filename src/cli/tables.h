/* The commands and the options. These tables drive the parser, the help and the manual page. */
#ifndef STILLPOINT_CLI_TABLES_H
#define STILLPOINT_CLI_TABLES_H

#include "src/cli/cli.h"

#include <stdio.h>

extern const struct command_row {
  const char *name, *operands, *purpose, *example;
  enum stillpoint_output output;
} commands[COMMANDS];

/* Sets of commands. */
enum {
  LINKING = 1 << COMMAND_RUN | 1 << COMMAND_BUILD,
  GENERATING = LINKING | 1 << COMMAND_COMPILE,
  WRITING_IR = 1 << COMMAND_REWRITE | 1 << COMMAND_PROTECT,
  FINISHING = GENERATING | 1 << COMMAND_REWRITE | 1 << COMMAND_VERIFY | 1 << COMMAND_GRAPH,
  COMPILING = FINISHING | 1 << COMMAND_PROTECT,
  WRITING = 1 << COMMAND_BUILD | 1 << COMMAND_COMPILE | WRITING_IR,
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
  PRINT_AFTER,
  TIME_PASSES,
  FUNCTION,
  DEPFILE,
  EXECUTABLE,
  JSON,
  DISASSEMBLE,
  CHECK,
  DROP_ROOT
};

/* The last row has no key. */
extern const struct option_row {
  int key;
  unsigned commands;
  const char *name;  /* null for a letter alone */
  const char *value; /* null for a flag; choices are in the order of their enum, between bars */
  const char *purpose;
} rows[];

#define EACH_ROW(row) for (const struct option_row *(row) = rows; (row)->key; (row)++)

/* What --print-after takes, between bars. */
extern const char passes[];

/* As in "-o" and "--target". */
const char *spelling(struct arena *arena, const struct option_row *row);

/* help.c */
void print_overview(FILE *out);
void print_help(struct arena *arena, enum command_name command);
void print_manual(struct arena *arena);

#endif
