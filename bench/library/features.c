/* Prints the median seconds of each way into the library, for one module. */
#include "timing.h"

#include <string.h>

enum { MOST_RUNS = 201 };

static LLVMMemoryBufferRef input;
static LLVMModuleRef module;
static struct stillpoint_jit *jit;
static struct stillpoint_result result;

static bool from_buffer(enum stillpoint_output output) {
  return stillpoint_compile("input", LLVMGetBufferStart(input), LLVMGetBufferSize(input),
                            &(struct stillpoint_options){.output = output}, &result);
}

static bool dispose(LLVMModuleRef made) {
  if (made)
    LLVMDisposeModule(made);
  return made;
}

static bool add_and_remove(void) {
  struct stillpoint_code *code =
      stillpoint_jit_add(jit, &(struct stillpoint_source){module}, 1, &result);
  return code && stillpoint_jit_remove(jit, code, &result);
}

static bool use(const char *feature) {
  const struct stillpoint_options external = {.collector = STILLPOINT_COLLECTOR_EXTERNAL};
  if (!strcmp(feature, "compile"))
    return from_buffer(STILLPOINT_OBJECT);
  if (!strcmp(feature, "verify"))
    return from_buffer(STILLPOINT_NO_OUTPUT);
  if (!strcmp(feature, "graph"))
    return from_buffer(STILLPOINT_GRAPH);
  if (!strcmp(feature, "compile_module"))
    return stillpoint_compile_module(module, NULL, &result);
  if (!strcmp(feature, "in_place"))
    return stillpoint_compile_module(
        module,
        &(struct stillpoint_options){.backend = STILLPOINT_BACKEND_NATIVE, .in_place = true},
        &result);
  if (!strcmp(feature, "protect"))
    return dispose(stillpoint_protect(module, NULL, &result));
  if (!strcmp(feature, "rewrite"))
    return dispose(stillpoint_rewrite(module, &external, &result));
  if (!strcmp(feature, "jit"))
    return add_and_remove();
  return stillpoint_show_maps("input", LLVMGetBufferStart(input), LLVMGetBufferSize(input),
                              STILLPOINT_VIEW_TABLE, &result);
}

int main(int count, char **words) {
  require(count == 3, "usage: features FEATURE FILE");
  input = read_input(words[2]);
  LLVMContextRef context = LLVMContextCreate();
  if (strcmp(words[1], "maps") != 0)
    module = parse(context, input);
  jit = stillpoint_jit_new(&sp_jit_runtime, NULL, &result);
  check(jit, &result);
  double times[MOST_RUNS], began = now();
  size_t runs = 0;
  while (runs < 3 || (runs < MOST_RUNS && now() - began < 0.3)) {
    double start = now();
    check(use(words[1]), &result);
    times[runs++] = now() - start;
    if (!strcmp(words[1], "in_place") && dispose(module))
      module = parse(context, input);
  }
  printf("%g\n", median(times, runs));
}
