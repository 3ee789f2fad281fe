#include "src/cli/tables.h"

const struct command_row commands[COMMANDS] = {
    [COMMAND_RUN] = {"run", "FILE... [-- ARG...]",
                     "Compile and run; exits with the program's status",
                     "stillpoint run -O2 trees.c -- 18"},
    [COMMAND_BUILD] = {"build", "FILE... -o PROGRAM", "Compile, and link with the runtime",
                       "stillpoint build -O2 main.ll helpers.c -lz -o program"},
    [COMMAND_COMPILE] = {"compile", "FILE -o OUT", "Compile one module to an object",
                         "stillpoint compile -O2 module.ll -o module.o"},
    [COMMAND_REWRITE] = {"rewrite", "FILE -o OUT", "Make safepoints explicit, for stock LLVM",
                         "stillpoint rewrite module.bc -o - | llc -O2 -o module.s",
                         STILLPOINT_EXPLICIT_BITCODE},
    [COMMAND_PROTECT] =
        {"protect", "FILE -o OUT", "Make a module safe for your own LLVM passes",
         "stillpoint protect module.ll -o - | opt -O2 | stillpoint compile - -o module.o",
         STILLPOINT_PROTECTED_BITCODE},
    [COMMAND_VERIFY] = {"verify", "FILE", "Report each place where a reference could be lost",
                        "stillpoint verify module.ll", STILLPOINT_NO_OUTPUT},
    [COMMAND_GRAPH] = {"graph", "FILE", "Draw safepoints and live references, for Graphviz",
                       "stillpoint graph --function=main module.ll | dot -Tsvg -o main.svg",
                       STILLPOINT_GRAPH},
    [COMMAND_MAPS] = {"maps", "FILE", "Show the stack maps of an object, library or program",
                      "stillpoint maps --disassemble module.o"},
};

const struct option_row rows[] = {
    {'o', WRITING | 1 << COMMAND_GRAPH, NULL, "FILE", "the output; - is standard output"},
    {'S', WRITING_IR, NULL, NULL, "write text, as for an output that ends in .ll"},
    {'O', FINISHING, NULL, "0|1|2|3", "how much of LLVM's optimizer runs first; default 0"},
    {'g', COMPILING, NULL, NULL, "debug info for C, or a line table for IR text"},
    {'I', COMPILING, NULL, "DIR", "a folder of headers, for C"},
    {'D', COMPILING, NULL, "NAME[=VALUE]", "a macro, for C"},
    {'l', LINKING, NULL, "NAME", "a library to link"},
    {'L', LINKING, NULL, "DIR", "a folder of libraries"},
    {'j', GENERATING, NULL, "N", "the most threads to compile on"},
    {DEPFILE, WRITING, "depfile", "FILE", "write what the output depends on, for make or Ninja"},
    {EMIT, 1 << COMMAND_COMPILE, "emit", "obj|asm|mir",
     "an object (default), assembly, or machine IR"},
    {EXECUTABLE, 1 << COMMAND_COMPILE, "executable", NULL,
     "faster code that cannot go into a shared library"},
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
    {PRINT_BASES, FINISHING, "print-bases", NULL,
     "show each derived pointer's base on standard error"},
    {PRINT_LIVE, 1 << COMMAND_REWRITE, "print-live", NULL,
     "show what each safepoint relocates, likewise"},
    {PRINT_AFTER, COMPILING, "print-after", "PASS",
     "show the code after a pass, or after all, likewise"},
    {TIME_PASSES, COMPILING, "time-passes", NULL, "show the time of each pass, likewise"},
    {FUNCTION, COMPILING, "function", "NAME", "the only function to draw or print"},
    {JSON, 1 << COMMAND_MAPS, "json", NULL, "as JSON"},
    {DISASSEMBLE, 1 << COMMAND_MAPS, "disassemble", NULL,
     "as code, with the roots beside each call"},
    {CHECK, COMPILING, "check", NULL, "check what the compiler makes, as STILLPOINT_CHECK=1 does"},
    {DROP_ROOT, GENERATING, "drop-root", "N",
     "leave the Nth root out of the maps, to test the checks"},
    {'h', EVERY_COMMAND, "help", NULL, "show this"},
    {0},
};

const char passes[] = "all"
#define PASS(identifier, name) "|" name
#define SILENT_PASS(identifier, name)
#include "src/ir/passes.def"
    ;

const char *spelling(struct arena *arena, const struct option_row *row) {
  return row->name ? arena_format(arena, "--%s", row->name) : arena_format(arena, "-%c", row->key);
}
