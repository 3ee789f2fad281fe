/* Makes a program: compiles each module to an object, and has clang run the linker. */
#include "abi/llvm_map.h"
#include "src/cli/cli.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

/* What the objects ask of the link. */
struct needs {
  bool aarch64, version_3_maps, opens_libraries;
};

static void note_needs(const void *contents, size_t size, struct needs *needs) {
  Elf64_Ehdr header = {0};
  memcpy(&header, contents, MIN(size, sizeof header));
  needs->aarch64 |= !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == EM_AARCH64;
  needs->opens_libraries |=
      header.e_type != ET_DYN && memmem(contents, size, "dlopen", sizeof "dlopen");
  needs->version_3_maps |= header.e_type != ET_DYN && memmem(contents, size, SP_LLVM_MAP_SECTION,
                                                             sizeof SP_LLVM_MAP_SECTION) != NULL;
}

/* clang would take an object for a source file if its name were that of one. */
static void add_input(struct invocation *invocation, struct input *input, string_array *words,
                      struct needs *needs) {
  struct arena *arena = invocation->arena;
  if (input->kind == INPUT_LINKER_OPTION) {
    ADD_WORDS(arena, *words, input->path);
  } else if (input->kind == INPUT_BINARY) {
    note_needs(input->contents.at, input->contents.count, needs);
    ADD_WORDS(arena, *words, "-Xlinker", input->path);
  } else {
    const char *object = temporary_file(arena, input->path, ".o");
    struct stillpoint_result result = compile_input(invocation, input);
    write_file(arena, object, result.data, result.size, false);
    note_needs(result.data, result.size, needs);
    stillpoint_result_free(&result);
    ADD_WORDS(arena, *words, object);
  }
}

struct bytes link_program(struct invocation *invocation, const input_array *inputs) {
  struct arena *arena = invocation->arena;
  string_array words = {0};
  struct needs needs = {0};
  ADD_WORDS(arena, words, STILLPOINT_CLANG);
  invocation->options.exits_next = inputs->count == 1 && !FREES_EVERYTHING;
  EACH (input, *inputs)
    add_input(invocation, input, &words, &needs);
  const char *runtime =
      installed_file(arena, needs.aarch64 ? STILLPOINT_AARCH64_RUNTIME : STILLPOINT_RUNTIME);
  if (access(runtime, R_OK))
    fail(EXIT_BAD_INPUT, "the runtime for this target is missing: %s%s", runtime,
         needs.aarch64 ? "; install aarch64-linux-gnu-gcc, and build Stillpoint again" : "");
  if (needs.aarch64)
    ADD_WORDS(arena, words, "-target", "aarch64-linux-gnu");
  if (needs.opens_libraries && invocation->options.collector != STILLPOINT_COLLECTOR_EXTERNAL)
    ADD_WORDS(arena, words, "-Wl,-u,sp_alloc", "-Wl,--export-dynamic-symbol=sp_*");
  if (needs.version_3_maps)
    ADD_WORDS(arena, words, "-T", installed_file(arena, STILLPOINT_LINKER_SCRIPT));
#ifdef STILLPOINT_SANITIZED
  if (!needs.aarch64)
    ADD_WORDS(arena, words, STILLPOINT_SANITIZED);
#endif
  const char *program = temporary_file(arena, "program", "");
  ADD_WORDS(arena, words, runtime, "-pie", "-lm", "-pthread", "-Wl,--gc-sections",
            "-Wl,-z,start-stop-gc", "-Wl,-z,text", "-o", program);
  run_tool(arena, words, NULL);
  return read_file(arena, program);
}
