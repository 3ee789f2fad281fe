/* The library's entry points. */
#include "src/driver/native.h"
#include "src/inspect/inspect.h"
#include "src/llvm/backend.h"

#include <llvm-c/BitWriter.h>
#include <stdlib.h>
#include <string.h>

struct job {
  const char *name;
  const void *input;
  size_t size;
  struct stillpoint_options options;
  void (*run)(struct module *module, const struct job *job, struct bytes *out);
  bool keeps_names;
  enum stillpoint_view view;
};

static void write_explicit_ir(struct module *module, struct bytes *out) {
  make_explicit(module, NULL);
  if (module->options->output == STILLPOINT_EXPLICIT_TEXT) {
    char *text = LLVMPrintModuleToString(module->ir);
    put_bytes(out, text, strlen(text));
    LLVMDisposeMessage(text);
    return;
  }
  LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(module->ir);
  put_bytes(out, LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode));
  LLVMDisposeMemoryBuffer(bitcode);
}

static void only_check(struct module *module) {
  EACH_FUNCTION (function, module)
    if (is_managed(function) && !LLVMIsDeclaration(function)) {
      struct flow flow;
      prepare_function(module, function);
      finish_function(module, function, &flow);
      arena_reset(&module->scratch);
    }
  stop_if_reported(module);
}

static void compile(struct module *module, const struct job *job, struct bytes *out) {
  bool through_llvm = job->options.backend == STILLPOINT_BACKEND_LLVM;
  module_read(module, job->input, job->size);
  module_configure(module);
  if (through_llvm || writes_explicit_ir(module))
    move_compressed_space(module);
  prepare_module(module);
  if (job->options.output == STILLPOINT_NO_OUTPUT)
    only_check(module);
  else if (writes_explicit_ir(module))
    write_explicit_ir(module, out);
  else
    (through_llvm ? compile_through_llvm : compile_natively)(module, out);
}

static void show_maps(struct module *module, const struct job *job, struct bytes *out) {
  elf_version(EV_CURRENT);
  char *copy = NEW(&module->arena, char, job->size);
  struct elf_file file = elf_file_open(
      module, elf_memory(job->size ? memcpy(copy, job->input, job->size) : copy, job->size));
  shown_array functions = read_maps(&file);
  if (job->view == STILLPOINT_VIEW_JSON)
    show_as_json(&file, &functions, out);
  else
    show_as_text(&file, &functions, job->view == STILLPOINT_VIEW_DISASSEMBLY, out);
}

static void run(struct module *module, const struct job *job, struct stillpoint_result *result) {
  if (setjmp(module->escape))
    return;
  struct bytes out = {.arena = &module->arena};
  job->run(module, job, &out);
  result->data = calloc(out.count + 1, 1);
  result->size = out.count;
  if (result->data && out.count)
    memcpy(result->data, out.at, out.count);
}

/* Changes the job if a failed attempt calls for another: with LLVM's back end, or, to make the
 * errors clear, with the names that were not read. */
static bool should_try_again(const struct module *module, struct job *job) {
  if (module->lacks_native_support && job->options.backend == STILLPOINT_BACKEND_DEFAULT &&
      job->options.output != STILLPOINT_MACHINE_IR) {
    job->options.backend = STILLPOINT_BACKEND_LLVM;
    return true;
  }
  job->keeps_names = true;
  return module->refused && LLVMContextShouldDiscardValueNames(module->context);
}

static bool finish(struct job *job, struct stillpoint_result *result) {
  *result = (struct stillpoint_result){0};
  struct module module;
  for (;;) {
    module_open(&module, job->name, &job->options);
    module.keeps_names = job->keeps_names;
    run(&module, job, result);
    if (result->data || !should_try_again(&module, job))
      break;
    module_close(&module);
  }
  if (!result->data)
    result->errors =
        strdup(module.refused ? (const char *)module.errors.at : "error: out of memory\n");
  if (module.notes.count)
    result->notes = strdup((const char *)module.notes.at);
  if (!job->options.exits_next)
    module_close(&module);
  return result->data;
}

bool stillpoint_compile(const char *name, const void *input, size_t size,
                        const struct stillpoint_options *options,
                        struct stillpoint_result *result) {
  struct job job = {name, input, size, *options, compile};
  job.keeps_names =
      options->output >= STILLPOINT_EXPLICIT_BITCODE || options->print_bases || options->print_live;
  return finish(&job, result);
}

bool stillpoint_show_maps(const char *name, const void *input, size_t size,
                          enum stillpoint_view view, struct stillpoint_result *result) {
  return finish(&(struct job){name, input, size, .run = show_maps, .view = view}, result);
}

void stillpoint_result_free(struct stillpoint_result *result) {
  free(result->data);
  free(result->errors);
  free(result->notes);
  *result = (struct stillpoint_result){0};
}
