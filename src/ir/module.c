/* A compilation's life: opening, reading the input, running LLVM's passes, closing. */
#include "src/ir/module.h"

#include "src/ir/types.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

/* Without a handler, LLVM prints its diagnostics and exits on an error. */
static void note_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *context) {
  struct module *module = context;
  if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError)
    return;
  const char *text = adopt_message(module, LLVMGetDiagInfoDescription(diagnostic));
  put_text(&module->errors, "%s: error: %s\n", module->name, text);
  module->error_count++;
}

void module_open(struct module *module, const char *name,
                 const struct stillpoint_options *options) {
  LLVMContextRef context = LLVMContextCreate();
  *module = (struct module){
      .name = name,
      .options = options,
      .context = context,
      .builder = LLVMCreateBuilderInContext(context),
      .nothing = LLVMVoidTypeInContext(context),
      .i1 = LLVMInt1TypeInContext(context),
      .i8 = LLVMInt8TypeInContext(context),
      .i32 = LLVMInt32TypeInContext(context),
      .i64 = LLVMInt64TypeInContext(context),
      .pointer = LLVMPointerTypeInContext(context, 0),
      .reference = LLVMPointerTypeInContext(context, REFERENCE_SPACE),
      .arena.when_exhausted = &module->escape,
      .scratch.when_exhausted = &module->escape,
      .known_functions.arena = &module->arena,
      .markers.arena = &module->arena,
      .protected_functions.arena = &module->arena,
      .aggregates_with_references.arena = &module->arena,
      .recursive_calls.arena = &module->arena,
      .errors.arena = &module->arena,
      .notes.arena = &module->arena,
  };
  LLVMContextSetDiagnosticHandler(context, note_diagnostic, module);
}

void at_close(struct module *module, void (*release)(void *), void *resource) {
  PUSH(&module->arena, module->resources, {release, resource});
}

void module_close(struct module *module) {
  for (uint32_t i = module->resources.count; i-- > 0;)
    module->resources.at[i].release(module->resources.at[i].handle);
  if (module->machine)
    LLVMDisposeTargetMachine(module->machine);
  if (module->debug_builder)
    LLVMDisposeDIBuilder(module->debug_builder);
  LLVMDisposeBuilder(module->builder);
  LLVMContextDispose(module->context);
  arena_free(&module->scratch);
  arena_free(&module->arena);
}

void module_read(struct module *module, const void *input, size_t size) {
  static const char byte_order_mark[] = {'\xef', '\xbb', '\xbf'};
  size_t skipped = 0;
  if (size >= sizeof byte_order_mark && !memcmp(input, byte_order_mark, sizeof byte_order_mark))
    skipped = sizeof byte_order_mark;
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
      (const char *)input + skipped, size - skipped, module->name);
  /* Names take a fifth of the time to read. Text cannot be read without them. */
  bool is_bitcode = size >= 2 && !memcmp(input, "BC", 2);
  LLVMContextSetDiscardValueNames(module->context, is_bitcode && !module->keeps_names);
  char *message = NULL;
  bool failed = LLVMParseIRInContext2(module->context, buffer, &module->ir, &message);
  LLVMDisposeMemoryBuffer(buffer);
  if (failed) {
    put_text(&module->errors, "%s\n", adopt_message(module, message));
    module->error_count++;
  }
  stop_if_reported(module);
}

void module_verify(struct module *module, const char *subject) {
  char *message = NULL;
  bool failed = LLVMVerifyModule(module->ir, LLVMReturnStatusAction, &message);
  const char *faults = adopt_message(module, message);
  if (failed)
    refuse(module, NULL, "%s is not valid LLVM IR:\n%s", subject, faults);
}

void module_run_passes(struct module *module, LLVMValueRef function, const char *pipeline) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  bool vectorize = module->options->optimization >= 2;
  LLVMPassBuilderOptionsSetLoopVectorization(options, vectorize);
  LLVMPassBuilderOptionsSetSLPVectorization(options, vectorize);
  LLVMErrorRef error = function
                           ? LLVMRunPassesOnFunction(function, pipeline, module->machine, options)
                           : LLVMRunPasses(module->ir, pipeline, module->machine, options);
  LLVMDisposePassBuilderOptions(options);
  if (error) {
    char *message = LLVMGetErrorMessage(error);
    report(module, NULL, "LLVM's optimizer failed: %s", message);
    LLVMDisposeErrorMessage(message);
  }
  stop_if_reported(module);
  /* The passes free functions, and new ones may get their addresses. */
  if (!function)
    module->known_functions = module->markers = (struct table){.arena = &module->arena};
}
