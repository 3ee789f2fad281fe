/* The help of each command, and the manual page. */
#include "src/cli/tables.h"

void print_overview(FILE *out) {
  fputs("Precise, moving garbage collection for LLVM IR. A FILE is .ll, .bc or .c.\n\n", out);
  for (size_t i = 0; i < COMMANDS; i++)
    fprintf(out, "  stillpoint %-7s %-20s %s\n", commands[i].name, commands[i].operands,
            commands[i].purpose);
  fputs("\nEach has --help. stillpoint --version shows the version.\n", out);
}

static const char *usage_of(struct arena *arena, const struct option_row *row) {
  const char *joint = row->name ? "=" : " ";
  return arena_format(arena, "%s%s%s", spelling(arena, row),
                      row->value && row->key != 'O' ? joint : "", row->value ? row->value : "");
}

void print_help(struct arena *arena, enum command_name command) {
  printf("usage: stillpoint %s [OPTION...] %s\n%s.\n\n", commands[command].name,
         commands[command].operands, commands[command].purpose);
  EACH_ROW (row)
    if (row->commands >> command & 1)
      printf("  %-30s %s\n", usage_of(arena, row), row->purpose);
  if (COMPILING >> command & 1)
    printf("\npasses: %s\n", passes);
  printf("\nexample: %s\n", commands[command].example);
}

/* In roff a bare hyphen is not the minus that a shell takes. A line may break after a bar. */
static void print_roff(const char *text) {
  for (; *text; text++)
    printf("%s%c%s", *text == '-' ? "\\" : "", *text, *text == '|' ? "\\:" : "");
}

void print_manual(struct arena *arena) {
  static const char ending[] =
      ".SH ENVIRONMENT\n"
      ".TP\n.B STILLPOINT_CHECK=1\nAs --check.\n"
      ".TP\n.B STILLPOINT_PERF=1\nrun names its functions to perf, in /tmp/perf-PID.map.\n"
      ".TP\n.B NO_COLOR\nNo colour in errors, even on a terminal.\n"
      ".TP\n.B SP_STRESS=N\nA program collects at every Nth allocation, to expose lost "
      "references.\n"
      ".TP\n.B SP_HEAP_MAX=SIZE\nThe limit on a program's heap, such as 512M.\n"
      ".TP\n.B SP_STATS=1\nA program sums up its collections at exit.\n"
      ".SH EXIT STATUS\n0 when done, 1 for bad input and 2 for bad usage.\n"
      ".SH SEE ALSO\nThe whole manual is in share/doc/stillpoint, below the installation's "
      "prefix.\n";
  printf(".TH STILLPOINT 1 \"\" \"Stillpoint %s\"\n.nh\n.ad l\n.SH NAME\n"
         "stillpoint \\- precise, moving garbage collection for LLVM IR\n.SH SYNOPSIS\n"
         ".B stillpoint\nCOMMAND [OPTION...] FILE...\n.PP\n"
         "A FILE is LLVM IR as text or bitcode, or C.\n.SH COMMANDS\n",
         stillpoint_version());
  for (size_t i = 0; i < COMMANDS; i++)
    print_roff(arena_format(arena, ".TP\n\\fB%s\\fR %s\n%s. For example:\n.br\n%s\n",
                            commands[i].name, commands[i].operands, commands[i].purpose,
                            commands[i].example));
  puts(".SH OPTIONS");
  EACH_ROW (row) {
    print_roff(
        arena_format(arena, ".TP\n\\fB%s\\fR\n%s\n.br\nFor:", usage_of(arena, row), row->purpose));
    EACH_BIT (command, row->commands)
      printf(" %s", commands[command].name);
    puts("");
  }
  print_roff(arena_format(arena, ".SH PASSES\n%s\n%s", passes, ending));
}
