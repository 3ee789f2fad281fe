/* What each command does: clang before the library for C, and the linker after it for programs. */
#include "abi/llvm_map.h"
#include "src/cli/cli.h"

#include <ar.h>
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
  const char *bitcode = temporary_file(arena, path, ".bc");
  string_array words = clang_command(invocation);
  ADD_WORDS(arena, words, "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes",
            "-fomit-frame-pointer", "-fms-extensions",
            arena_format(arena, "-O%u", invocation->options.optimization));
  add_words(arena, &words, invocation->for_clang.at, invocation->for_clang.count);
  ADD_WORDS(arena, words, "-isystem", beside_command(arena, STILLPOINT_HEADERS), path, "-o",
            bitcode);
  run_tool(arena, words);
  return read_file(arena, bitcode);
}

static const char *shown_name(const char *path) {
  return strcmp(path, "-") == 0 ? "<stdin>" : path;
}

static void deliver(const struct invocation *invocation, struct stillpoint_result *result,
                    const char *output) {
  if (result->notes)
    fputs(result->notes, stderr);
  if (!result->data) {
    fputs(result->errors ? result->errors : "stillpoint: error: out of memory\n", stderr);
    exit(EXIT_BAD_INPUT);
  }
  if (output)
    write_file(invocation->arena, output, result->data, result->size, false);
  stillpoint_result_free(result);
}

static void compile(const struct invocation *invocation, const char *path, struct bytes input,
                    const char *output) {
  struct stillpoint_result result;
  stillpoint_compile(shown_name(path), input.at, input.count, &invocation->options, &result);
  deliver(invocation, &result, output);
}

static struct bytes read_module(const struct invocation *invocation, const char *path) {
  return ends_with(path, ".c") ? translate_c(invocation, path) : read_file(invocation->arena, path);
}

/* What the objects ask of the link. */
struct needs {
  bool aarch64, version_3_maps;
};

static bool note_needs(struct bytes contents, struct needs *needs) {
  Elf64_Ehdr header;
  if (contents.count < sizeof header)
    return false;
  memcpy(&header, contents.at, sizeof header);
  bool is_elf = !memcmp(header.e_ident, ELFMAG, SELFMAG);
  if (!is_elf && memcmp(header.e_ident, ARMAG, SARMAG) != 0)
    return false;
  needs->aarch64 |= is_elf && header.e_machine == EM_AARCH64;
  needs->version_3_maps |=
      memmem(contents.at, contents.count, SP_LLVM_MAP_SECTION, sizeof SP_LLVM_MAP_SECTION) != NULL;
  return true;
}

/* Returns what the linker gets in the input's place. */
static const char *prepare_for_linker(const struct invocation *invocation, const char *input,
                                      struct needs *needs) {
  if ((input[0] == '-' && input[1]) || ends_with(input, ".so"))
    return input;
  struct bytes contents = read_module(invocation, input);
  if (note_needs(contents, needs))
    return input;
  const char *object = temporary_file(invocation->arena, input, ".o");
  compile(invocation, input, contents, object);
  note_needs(read_file(invocation->arena, object), needs);
  return object;
}

/* Returns the program's bytes. */
static struct bytes link_program(struct invocation *invocation) {
  struct arena *arena = invocation->arena;
  string_array words = {0};
  struct needs needs = {0};
  ADD_WORDS(arena, words, STILLPOINT_CLANG);
  invocation->options.executable = true;
  EACH (input, invocation->inputs)
    PUSH(arena, words, prepare_for_linker(invocation, *input, &needs));
  const char *runtime =
      beside_command(arena, needs.aarch64 ? STILLPOINT_AARCH64_RUNTIME : STILLPOINT_RUNTIME);
  if (access(runtime, R_OK))
    fail(EXIT_BAD_INPUT, "the runtime for this target is missing: %s%s", runtime,
         needs.aarch64 ? "; install aarch64-linux-gnu-gcc, and build Stillpoint again" : "");
  if (needs.aarch64)
    ADD_WORDS(arena, words, "-target", "aarch64-linux-gnu");
  if (needs.version_3_maps)
    ADD_WORDS(arena, words, "-T", beside_command(arena, STILLPOINT_LINKER_SCRIPT));
  const char *program = temporary_file(arena, "program", "");
  ADD_WORDS(arena, words, runtime, "-pie", "-lm", "-pthread", "-Wl,--gc-sections",
            "-Wl,-z,start-stop-gc", "-Wl,-z,text", "-o", program);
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
  remove_temporary_files();
  execv(path, (char *const *)words.at);
  fail(EXIT_BAD_INPUT, "cannot run the program: %s", strerror(errno));
}

int run_command(struct invocation *invocation) {
  const char *first = invocation->inputs.at[0];
  invocation->options.exits_next = invocation->inputs.count == 1;
  if (invocation->command == COMMAND_MAPS) {
    struct bytes file = read_file(invocation->arena, first);
    struct stillpoint_result result;
    stillpoint_show_maps(shown_name(first), file.at, file.count, invocation->view, &result);
    deliver(invocation, &result, "-");
    return EXIT_SUCCESS;
  }
  if (invocation->command == COMMAND_REWRITE && ends_with(invocation->output, ".ll"))
    invocation->options.output = STILLPOINT_EXPLICIT_TEXT;
  if (invocation->command != COMMAND_RUN && invocation->command != COMMAND_BUILD) {
    compile(invocation, first, read_module(invocation, first), invocation->output);
    return EXIT_SUCCESS;
  }
  struct bytes program = link_program(invocation);
  if (invocation->command == COMMAND_RUN)
    run_program(invocation, program);
  write_file(invocation->arena, invocation->output, program.at, program.count, true);
  return EXIT_SUCCESS;
}
