/* What each command does: clang before the library for C, and the linker after it for programs. */
#include "src/cli/cli.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ADD_WORDS(arena, array, ...)                                                               \
  add_words(arena, &(array), (const char *const[]){__VA_ARGS__},                                   \
            COUNT_OF(((const char *const[]){__VA_ARGS__})))

static void add_words(struct arena *arena, string_array *array, const char *const *words,
                      size_t count) {
  for (size_t i = 0; i < count; i++)
    PUSH(arena, *array, words[i]);
}

static bool ends_with(const char *text, const char *suffix) {
  return strlen(text) >= strlen(suffix) && !strcmp(text + strlen(text) - strlen(suffix), suffix);
}

static string_array clang_command(const struct invocation *invocation) {
  string_array words = {0};
  ADD_WORDS(invocation->arena, words, STILLPOINT_CLANG);
  if (invocation->options.target)
    ADD_WORDS(invocation->arena, words, "-target", invocation->options.target);
  return words;
}

/* clang's own passes would lose references, so it only translates. */
static struct bytes translate_c(const struct invocation *invocation, const char *path) {
  struct arena *arena = invocation->arena;
  const char *bitcode = anonymous_file(arena);
  string_array words = clang_command(invocation);
  ADD_WORDS(arena, words, "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes",
            "-fomit-frame-pointer", "-fno-temp-file", "-fms-extensions",
            arena_format(arena, "-O%u", invocation->options.optimization));
  add_words(arena, &words, invocation->for_clang.at, invocation->for_clang.count);
  ADD_WORDS(arena, words, "-isystem", beside_command(arena, STILLPOINT_HEADERS), path, "-o",
            bitcode);
  run_tool(arena, words);
  return read_file(arena, bitcode);
}

static void compile(const struct invocation *invocation, const char *path, struct bytes input,
                    const char *output) {
  struct stillpoint_result result;
  const char *name = strcmp(path, "-") == 0 ? "<stdin>" : path;
  if (!stillpoint_compile(name, input.at, input.count, &invocation->options, &result)) {
    fputs(result.errors ? result.errors : "stillpoint: error: out of memory\n", stderr);
    exit(EXIT_BAD_INPUT);
  }
  write_file(invocation->arena, output, result.data, result.size, false);
  stillpoint_result_free(&result);
}

static struct bytes read_module(const struct invocation *invocation, const char *path) {
  return ends_with(path, ".c") ? translate_c(invocation, path) : read_file(invocation->arena, path);
}

static bool starts_with(struct bytes contents, const char *magic) {
  return contents.count >= strlen(magic) && !memcmp(contents.at, magic, strlen(magic));
}

/* Returns what the linker gets in the input's place. */
static const char *prepare_for_linker(const struct invocation *invocation, const char *input) {
  if ((input[0] == '-' && input[1]) || ends_with(input, ".a") || ends_with(input, ".so"))
    return input;
  struct bytes contents = read_module(invocation, input);
  if (starts_with(contents, ELFMAG))
    return input;
  const char *object = anonymous_file(invocation->arena);
  compile(invocation, input, contents, object);
  return object;
}

/* Returns the program's bytes. */
static struct bytes link_program(struct invocation *invocation) {
  struct arena *arena = invocation->arena;
  string_array words = clang_command(invocation);
  invocation->options.executable = true;
  EACH (input, invocation->inputs)
    PUSH(arena, words, prepare_for_linker(invocation, *input));
  const char *program = anonymous_file(arena);
  ADD_WORDS(arena, words, beside_command(arena, STILLPOINT_RUNTIME), "-pie", "-lm", "-pthread",
            "-Wl,--gc-sections", "-Wl,-z,start-stop-gc", "-Wl,-z,text", "-o", program);
  run_tool(arena, words);
  return read_file(arena, program);
}

static _Noreturn void run_program(const struct invocation *invocation, struct bytes program) {
  struct arena *arena = invocation->arena;
  const char *path = anonymous_file(arena);
  write_file(arena, path, program.at, program.count, true);
  string_array words = {0};
  ADD_WORDS(arena, words, invocation->inputs.at[0]);
  add_words(arena, &words, invocation->for_program.at, invocation->for_program.count);
  PUSH(arena, words, NULL);
  execv(path, (char *const *)words.at);
  fail(EXIT_BAD_INPUT, "cannot run the program: %s", strerror(errno));
}

int run_command(struct invocation *invocation) {
  const char *first = invocation->inputs.at[0];
  invocation->options.exits_next = invocation->inputs.count == 1;
  if (invocation->command == COMMAND_COMPILE) {
    compile(invocation, first, read_module(invocation, first), invocation->output);
    return EXIT_SUCCESS;
  }
  struct bytes program = link_program(invocation);
  if (invocation->command == COMMAND_RUN)
    run_program(invocation, program);
  write_file(invocation->arena, invocation->output, program.at, program.count, true);
  return EXIT_SUCCESS;
}
