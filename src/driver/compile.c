/* The entry points of compiler.h, and the way that each output takes. */
#include "abi/unit.h"
#include "src/driver/job.h"
#include "src/driver/native.h"
#include "src/inspect/graphviz.h"
#include "src/inspect/inspect.h"
#include "src/ir/observe.h"
#include "src/llvm/backend.h"
#include "src/passes/for_linker.h"
#include "src/x64/x64.h"

#include <llvm-c/BitWriter.h>
#include <string.h>

static void write_ir(struct module *module, struct bytes *out) {
  if (module->options->output == STILLPOINT_EXPLICIT_TEXT ||
      module->options->output == STILLPOINT_PROTECTED_TEXT) {
    char *text = LLVMPrintModuleToString(module->ir);
    put_bytes(out, text, strlen(text));
    LLVMDisposeMessage(text);
    return;
  }
  LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(module->ir);
  put_bytes(out, LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode));
  LLVMDisposeMemoryBuffer(bitcode);
}

static void check_and_draw(struct module *module, struct bytes *out) {
  bool draws = module->options->output == STILLPOINT_GRAPH;
  struct table live = {.arena = &module->arena};
  EACH_FUNCTION (function, module)
    if (is_managed(function) && !LLVMIsDeclaration(function)) {
      struct flow flow;
      prepare_function(module, function);
      struct bases bases = finish_function(module, function, &flow);
      if (draws && is_shown(module, function))
        note_safepoints(module, &flow, &bases, &live);
      arena_reset(&module->scratch);
    }
  stop_if_reported(module);
  if (draws && !live.count)
    refuse(module, NULL, "there is no managed function to draw");
  if (draws)
    draw_functions(module, &live, out);
}

/* LLVM's code generator would end the process. */
static void check_cpu(struct module *module) {
  const char *cpu = module->options->cpu;
  if (cpu && *cpu && strcmp(cpu, "native") != 0 && targets_x86_64_linux(module) &&
      !x64_knows_cpu(cpu))
    refuse(module, NULL, "there is no x86-64 CPU '%s'; llc -mcpu=help lists them", cpu);
}

/* A function may name a later CPU, and the baseline's code runs on that as well. */
static void forget_unknown_cpus(struct module *module) {
  static const char *const keys[] = {"target-cpu", "tune-cpu"};
  EACH_FUNCTION (function, module)
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
      const char *cpu = string_attribute(module, function, keys[i]);
      if (cpu && *cpu && !x64_knows_cpu(cpu))
        add_string_attribute(module, function, keys[i], "x86-64");
    }
}

static void take_source(struct module *module, const struct stillpoint_source *source) {
  if (source->module)
    module_borrow(module, source->module);
  else
    module_read(module, source->data, source->size);
  module_verify(module);
  if (module->is_protected)
    check_protected_functions(module);
  module_configure(module);
  check_cpu(module);
  if (targets_x86_64_linux(module) &&
      (module->options->optimization || module->options->backend == STILLPOINT_BACKEND_LLVM))
    forget_unknown_cpus(module);
  const char *shown = module->options->function;
  if (shown && !LLVMGetNamedFunction(module->ir, shown) && !module->is_for_jit)
    refuse(module, NULL, "there is no function @%s", shown);
}

static void generate(struct module *module, struct bytes *out) {
  prepare_for_linker(module);
  if (module->is_for_jit)
    prepare_for_jit(module);
  if (module->options->backend == STILLPOINT_BACKEND_LLVM)
    compile_through_llvm(module, out);
  else
    compile_natively(module, out);
}

/* Returns whether the output is the module itself. */
static bool transform(struct module *module, struct bytes *out) {

  if (writes_protected_ir(module)) {
    protect_module(module);
    return true;
  }
  if (module->options->output < STILLPOINT_NO_OUTPUT &&
      LLVMGetNamedGlobal(module->ir, "__start_" SP_MAP_SECTION))
    refuse(module, NULL,
           "the module has already been rewritten for the built-in collector; give it to llc, or "
           "compile the original");
  if (module->options->backend == STILLPOINT_BACKEND_LLVM || writes_explicit_ir(module))
    move_compressed_space(module);
  prepare_module(module);

  if (writes_explicit_ir(module))
    make_explicit(module, NULL);
  else if (module->options->output >= STILLPOINT_NO_OUTPUT)
    check_and_draw(module, out);
  else
    generate(module, out);
  return writes_explicit_ir(module);
}

/* `job->extra`, if set, is where the caller wants the module. */
static void compile(struct module *module, struct job *job, struct stillpoint_result *result) {
  struct bytes out = {.arena = &module->arena};
  take_source(module, &job->source);
  if (transform(module, &out) && !job->extra)
    write_ir(module, &out);
  end_observing(module);
  job->unit_flags = module->is_managed ? module->unit_flags : NONE;
  if (!job->extra) {
    set_output(module, result, &out);
    return;
  }
  *(LLVMModuleRef *)job->extra = module->ir;
  module->ir = NULL;
}

static struct job job_for(struct stillpoint_source source, const struct stillpoint_options *given) {
  struct stillpoint_options options = given ? *given : (struct stillpoint_options){0};
  return (struct job){compile, source, options,
                      .keeps_names = (options.output >= STILLPOINT_EXPLICIT_BITCODE &&
                                      options.output != STILLPOINT_NO_OUTPUT) ||
                                     options.print_bases || options.print_live ||
                                     options.print_after};
}

bool stillpoint_compile(const char *name, const void *input, size_t size,
                        const struct stillpoint_options *options,
                        struct stillpoint_result *result) {
  struct job job = job_for((struct stillpoint_source){NULL, name, input, size}, options);
  return run_job(&job, result);
}

static bool run_on_module(struct job *job, struct stillpoint_result *result) {
  return job->source.module ? run_job(job, result)
                            : fail_at_once("<module>", "the module is null", result);
}

bool stillpoint_compile_module(LLVMModuleRef module, const struct stillpoint_options *options,
                               struct stillpoint_result *result) {
  struct job job = job_for((struct stillpoint_source){module}, options);
  return run_on_module(&job, result);
}

static LLVMModuleRef derive_module(LLVMModuleRef module, const struct stillpoint_options *options,
                                   enum stillpoint_output output,
                                   struct stillpoint_result *result) {
  LLVMModuleRef derived = NULL;
  struct job job = job_for((struct stillpoint_source){module}, options);
  job.options.output = output;
  job.options.in_place = false;
  job.extra = &derived;
  run_on_module(&job, result);
  return derived;
}

LLVMModuleRef stillpoint_protect(LLVMModuleRef module, const struct stillpoint_options *options,
                                 struct stillpoint_result *result) {
  return derive_module(module, options, STILLPOINT_PROTECTED_BITCODE, result);
}

LLVMModuleRef stillpoint_rewrite(LLVMModuleRef module, const struct stillpoint_options *options,
                                 struct stillpoint_result *result) {
  return derive_module(module, options, STILLPOINT_EXPLICIT_BITCODE, result);
}

bool compile_for_jit(const struct stillpoint_source *source,
                     const struct stillpoint_options *options, uint32_t *unit_flags,
                     struct stillpoint_result *result) {
  struct job job = job_for(*source, options);
  job.is_for_jit = job.options.executable = true;
  bool compiled = run_job(&job, result);
  *unit_flags = job.unit_flags;
  return compiled;
}

static void show_maps(struct module *module, struct job *job, struct stillpoint_result *result) {
  enum stillpoint_view view = *(enum stillpoint_view *)job->extra;
  size_t size = job->source.size;
  elf_version(EV_CURRENT);
  char *copy = NEW_UNSET(&module->arena, char, size);
  struct elf_file file =
      elf_file_open(module, elf_memory(size ? memcpy(copy, job->source.data, size) : copy, size));
  shown_array functions = read_maps(&file);
  struct bytes out = {.arena = &module->arena};
  if (view == STILLPOINT_VIEW_JSON)
    show_as_json(&file, &functions, &out);
  else
    show_as_text(&file, &functions, view == STILLPOINT_VIEW_DISASSEMBLY, &out);
  set_output(module, result, &out);
}

bool stillpoint_show_maps(const char *name, const void *input, size_t size,
                          enum stillpoint_view view, struct stillpoint_result *result) {
  return run_job(&(struct job){show_maps, {NULL, name, input, size}, .extra = &view}, result);
}

const char *stillpoint_version(void) {
  return STILLPOINT_VERSION " (LLVM " LLVM_VERSION_STRING ")";
}
