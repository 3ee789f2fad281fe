/* The `sprig` command: a file or the REPL, through the JIT or ahead of time. */
#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emit.h"
#include "ir.h"
#include "session.h"

static const char usage[] = "usage: sprig [OPTION...] [FILE]\n"
                            "Runs the file, or without one a REPL.\n\n"
                            "  -O0|1|2|3           how much of LLVM's optimizer runs; default 0\n"
                            "  -g                  add a line table, for gdb\n"
                            "  -o OBJECT           compile the file to an object, not run it\n"
                            "  --emit-ir           print its LLVM IR, not run it\n"
                            "  --time-passes       show the time of each of Stillpoint's passes\n"
                            "  --print-after=PASS  show the code after one\n"
                            "  --function=NAME     show only this function\n";

struct command {
  const char *file, *object;
  bool emit_ir, debug;
  struct stillpoint_options options;
};

static struct command read_command(int argc, char **argv) {
  static const struct option names[] = {{"emit-ir", no_argument, NULL, 'i'},
                                        {"time-passes", no_argument, NULL, 't'},
                                        {"print-after", required_argument, NULL, 'p'},
                                        {"function", required_argument, NULL, 'f'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};
  struct command command = {0};
  for (int c; (c = getopt_long(argc, argv, "O:go:", names, NULL)) != -1;) {
    if (c == 'O' && strlen(optarg) == 1 && strchr("0123", *optarg))
      command.options.optimization = *optarg - '0';
    else if (c == 'g')
      command.debug = true;
    else if (c == 'o')
      command.object = optarg;
    else if (c == 'i')
      command.emit_ir = true;
    else if (c == 't')
      command.options.time_passes = true;
    else if (c == 'p')
      command.options.print_after = optarg;
    else if (c == 'f')
      command.options.function = optarg;
    else {
      fputs(usage, c == 'h' ? stdout : stderr);
      exit(c == 'h' ? 0 : 2);
    }
  }
  command.file = argv[optind];
  if (argc - optind > 1 || (!command.file && (command.object || command.emit_ir)))
    errx(2, "expected one file; see --help");
  return command;
}

/* Translates one form for the REPL, or else all. Returns null at the REPL's end or on an error. */
static LLVMModuleRef translate(struct reader *reader, struct unit *unit,
                               struct emit_options options) {
  if (setjmp(unit->failed))
    return NULL;
  struct form *forms = options.echo ? read_form(reader, unit) : read_forms(reader, unit);
  return forms || !options.echo ? emit_unit(unit, parse_unit(unit, forms), options) : NULL;
}

static bool print_ir(LLVMModuleRef module) {
  char *text = LLVMPrintModuleToString(module);
  fputs(text, stdout);
  LLVMDisposeMessage(text);
  return true;
}

static bool write_object(const struct command *command, LLVMModuleRef module) {
  struct stillpoint_result result;
  if (stillpoint_compile_module(module, &command->options, &result)) {
    FILE *object = fopen(command->object, "wb");
    if (!object || fwrite(result.data, 1, result.size, object) != result.size || fclose(object))
      err(1, "%s", command->object);
  }
  return report(&result);
}

static bool run_file(const struct command *command, struct stillpoint_jit *jit) {
  struct reader reader = {.stream = fopen(command->file, "rb"), .line = 1};
  if (!reader.stream)
    err(1, "%s", command->file);
  skip_byte_order_mark(&reader);
  struct unit unit = {.file = command->file};
  struct emit_options options = {.entry = "main", .debug = command->debug};
  LLVMModuleRef module = translate(&reader, &unit, options);
  unit_free(&unit);
  fclose(reader.stream);
  if (!module)
    return false;
  bool succeeded = command->emit_ir  ? print_ir(module)
                   : command->object ? write_object(command, module)
                                     : session_run(jit, module, options.entry);
  dispose_module(module);
  return succeeded;
}

static bool run_repl(const struct command *command, struct stillpoint_jit *jit) {
  struct reader reader = {.stream = stdin, .line = 1};
  bool typed = isatty(STDIN_FILENO);
  if (!typed)
    skip_byte_order_mark(&reader);
  for (long number = 1; !feof(stdin) && !ferror(stdin); number++) {
    if (typed)
      fputs("> ", stderr);
    char entry[32];
    snprintf(entry, sizeof entry, "entry.%ld", number);
    struct unit unit = {.file = "repl"};
    struct emit_options options = {.entry = entry, .echo = true, .debug = command->debug};
    LLVMModuleRef module = translate(&reader, &unit, options);
    unit_free(&unit);
    if (module) {
      session_run(jit, module, entry);
      dispose_module(module);
    } else {
      skip_line(&reader);
    }
    fflush(stdout);
  }
  return !ferror(stdin);
}

int main(int argc, char **argv) {
  struct command command = read_command(argc, argv);
  struct stillpoint_jit *jit = session_new(&command.options);
  if (!jit)
    return 1;
  bool succeeded = command.file ? run_file(&command, jit) : run_repl(&command, jit);
  stillpoint_jit_free(jit);
  if (fflush(stdout) || ferror(stdout))
    err(1, "standard output");
  return succeeded ? 0 : 1;
}
