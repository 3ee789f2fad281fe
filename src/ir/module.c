/* A compilation's life: opening, running LLVM's passes, closing. */
#include "src/ir/module.h"

#include "src/ir/types.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Transforms/PassBuilder.h>

/* Without a handler, LLVM prints its diagnostics and exits on an error. */
static void note_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *context) {
  struct module *module = context;
  if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError)
    return;
  const char *cause = adopt_message(module, LLVMGetDiagInfoDescription(diagnostic));
  add_error(module, (struct stillpoint_error){module->name, .cause = cause});
}

void module_open(struct module *module, const char *name,
                 const struct stillpoint_options *options) {
  *module = (struct module){
      .name = name,
      .options = options,
      .arena.when_exhausted = &module->escape,
      .scratch.when_exhausted = &module->escape,
      .known_functions.arena = &module->arena,
      .markers.arena = &module->arena,
      .protected_functions.arena = &module->arena,
      .aggregates_with_references.arena = &module->arena,
      .recursive_calls.arena = &module->arena,
      .functions_without_polls.arena = &module->arena,
      .borrowers.arena = &module->arena,
      .kept_parameters.arena = &module->arena,
      .notes.arena = &module->arena,
  };
}

void module_use_context(struct module *module, LLVMContextRef context) {
  if (context) {

    module->borrowed.discarded_names = LLVMContextShouldDiscardValueNames(context);
    module->borrowed.handler = LLVMContextGetDiagnosticHandler(context);
    module->borrowed.argument = LLVMContextGetDiagnosticContext(context);
  } else {
    context = LLVMContextCreate();
  }
  module->context = context;
  module->builder = LLVMCreateBuilderInContext(context);
  module->nothing = LLVMVoidTypeInContext(context);
  module->i1 = LLVMInt1TypeInContext(context);
  module->i8 = LLVMInt8TypeInContext(context);
  module->i32 = LLVMInt32TypeInContext(context);
  module->i64 = LLVMInt64TypeInContext(context);
  module->pointer = LLVMPointerTypeInContext(context, 0);
  module->reference = LLVMPointerTypeInContext(context, REFERENCE_SPACE);
  LLVMContextSetDiagnosticHandler(context, note_diagnostic, module);
}

void at_close(struct module *module, void (*release)(void *), void *resource) {
  PUSH(&module->arena, module->resources, {release, resource});
}

static void leave_context(struct module *module) {
  LLVMDisposeBuilder(module->builder);
  if (!module->borrowed.ir) {
    LLVMContextDispose(module->context);
    return;
  }
  if (module->ir && module->ir != module->borrowed.ir)
    LLVMDisposeModule(module->ir);
  LLVMContextSetDiscardValueNames(module->context, module->borrowed.discarded_names);
  LLVMContextSetDiagnosticHandler(module->context, module->borrowed.handler,
                                  module->borrowed.argument);
}

void module_close(struct module *module) {
  for (uint32_t i = module->resources.count; i-- > 0;)
    module->resources.at[i].release(module->resources.at[i].handle);
  if (module->machine)
    LLVMDisposeTargetMachine(module->machine);
  if (module->debug_builder)
    LLVMDisposeDIBuilder(module->debug_builder);
  if (module->context)
    leave_context(module);
  arena_free(&module->scratch);
  arena_free(&module->arena);
}

void module_run_passes(struct module *module, LLVMValueRef function, const char *pipeline) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  bool vectorize = module->options->optimization >= 2;
  LLVMPassBuilderOptionsSetLoopVectorization(options, vectorize);
  LLVMPassBuilderOptionsSetSLPVectorization(options, vectorize);
  /* Promoting allocas and inlining hooks ask nothing of the target. */
  LLVMTargetMachineRef machine = module->options->optimization ? target_machine(module) : NULL;
  LLVMErrorRef error = function ? LLVMRunPassesOnFunction(function, pipeline, machine, options)
                                : LLVMRunPasses(module->ir, pipeline, machine, options);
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
