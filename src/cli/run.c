/* `stillpoint run`: in this process through the JIT, unless the program needs the linker. */
#include "src/cli/cli.h"
#include "src/jit/jit.h"

#include <errno.h>
#include <fenv.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SP_GC
#include <stillpoint.h>

/* With --collector=external, the program may bring a collector that uses parts of the runtime. */
static bool needs_linker(const struct invocation *invocation, const input_array *inputs) {
  const struct stillpoint_options *options = &invocation->options;
  EACH (input, *inputs)
    if (input->kind != INPUT_IR && input->kind != INPUT_C)
      return true;
  return options->collector == STILLPOINT_COLLECTOR_EXTERNAL ||
         options->stackmap == STILLPOINT_STACKMAP_LLVM ||
         (options->target && !strstr(options->target, "x86_64"));
}

static _Noreturn void link_and_run(struct invocation *invocation, const input_array *inputs,
                                   char **arguments) {
  struct bytes program = link_program(invocation, inputs);
  const char *path = anonymous_file(invocation->arena);
  write_file(invocation->arena, path, program.at, program.count, true);
  remove_temporary_files();
  execv(path, arguments);
  fail(EXIT_BAD_INPUT, "cannot run the program: %s", strerror(errno));
}

static struct stillpoint_code *load(struct arena *arena, struct stillpoint_jit *jit,
                                    const input_array *inputs, struct program_request *request,
                                    struct stillpoint_result *result) {
  struct stillpoint_source *sources = NEW(arena, struct stillpoint_source, inputs->count);
  struct bytes names = {.arena = arena};
  for (uint32_t i = 0; i < inputs->count; i++) {
    sources[i] = inputs->at[i].source;
    put_text(&names, "%s%s", i ? " or " : "", sources[i].name);
  }
  blame_crashes_on((const char *)names.at);
  struct stillpoint_code *code = jit_load(jit, sources, inputs->count, request, result);
  blame_crashes_on(NULL);
  return code;
}

struct program {
  struct stillpoint_jit *jit;
  struct stillpoint_code *code;
  int count;
  char **arguments;
};

static void *start(void *argument) {
  const struct program *program = argument;
  int (*main)(int, char **, char **) =
      (int (*)(int, char **, char **))(uintptr_t)stillpoint_jit_lookup(program->jit, "main");
  errno = 0;
  feclearexcept(FE_ALL_EXCEPT);
  jit_start(program->code, program->count, program->arguments);
  exit(main(program->count, program->arguments, environ));
}

void run_program(struct invocation *invocation, input_array *inputs) {
  struct arena *arena = invocation->arena;
  string_array words = {0};
  ADD_WORDS(arena, words, arena_format(arena, "%s", invocation->inputs.at[0]));
  add_words(arena, &words, invocation->for_program.at, invocation->for_program.count);
  PUSH(arena, words, NULL);
  static struct program program;
  program = (struct program){.count = (int)words.count - 1, .arguments = (char **)words.at};
  if (needs_linker(invocation, inputs))
    link_and_run(invocation, inputs, program.arguments);

  struct stillpoint_result result, located = {0};
  program.jit = stillpoint_jit_new(&sp_jit_runtime, &invocation->options, &result);
  check_result(arena, &result, program.jit, inputs);
  struct program_request request = {"main"};
  program.code = load(arena, program.jit, inputs, &request, &result);
  if (request.needs_linker)
    link_and_run(invocation, inputs, program.arguments);
  if (!program.code && add_positions_to_c(invocation, inputs))
    check_result(arena, &located, load(arena, program.jit, inputs, &request, &located), inputs);
  check_result(arena, &result, program.code, inputs);
  stillpoint_result_free(&result);
  remove_temporary_files();
  malloc_trim(0);
  program_invocation_name = program.arguments[0];
  program_invocation_short_name = basename(program.arguments[0]);
  sp_stack_base(start, &program);
  abort();
}
