/* The library's entry points. */
#include "src/driver/native.h"
#include "src/passes/passes.h"

#include <stdlib.h>
#include <string.h>

static void run(struct module *module, const void *input, size_t size,
                struct stillpoint_result *result) {
  module_read(module, input, size);
  module_configure(module);
  prepare_module(module);
  struct bytes out = {.arena = &module->arena};
  compile_natively(module, &out);
  result->data = malloc(out.count + 1);
  result->size = out.count;
  if (result->data && out.count)
    memcpy(result->data, out.at, out.count);
}

/* Returns whether the errors would be clearer if values kept their names. */
static bool attempt(struct module *module, const void *input, size_t size,
                    struct stillpoint_result *result) {
  if (!setjmp(module->escape))
    run(module, input, size, result);
  bool lacks_names =
      !result->data && module->refused && LLVMContextShouldDiscardValueNames(module->context);
  if (!result->data && !lacks_names)
    result->errors =
        strdup(module->refused ? (const char *)module->errors.at : "error: out of memory\n");
  if (!module->options->exits_next || lacks_names)
    module_close(module);
  return lacks_names;
}

bool stillpoint_compile(const char *name, const void *input, size_t size,
                        const struct stillpoint_options *options,
                        struct stillpoint_result *result) {
  *result = (struct stillpoint_result){0};
  struct module module;
  module_open(&module, name, options);
  if (attempt(&module, input, size, result)) {
    module_open(&module, name, options);
    module.keeps_names = true;
    attempt(&module, input, size, result);
  }
  return result->data;
}

void stillpoint_result_free(struct stillpoint_result *result) {
  free(result->data);
  free(result->errors);
  *result = (struct stillpoint_result){0};
}
