/* Takes each function from LLVM IR to machine code, and gathers the results in an object. */
#include "src/driver/native.h"

#include "src/lower/lower.h"
#include "src/passes/passes.h"
#include "src/x64/x64.h"

#include <string.h>

struct native {
  struct module *module;
  struct object object;
  struct bytes *out;
  unsigned drop_root;
};

static const char *symbol_name(const void *object, uint32_t symbol) {
  return ((const struct object *)object)->symbols.at[symbol].name;
}

static void check(struct module *module, const struct x64_function *function) {
  const char *fault = mir_verify(&function->mir);
  if (fault)
    refuse(module, function->code.function, "internal fault, found by the machine verifier: %s",
           fault);
  fault = mir_check(&function->mir);
  if (fault)
    refuse(module, function->code.function, "internal fault, found by the symbolic checker: %s",
           fault);
}

/* Attributes that ask for code which only LLVM's back end adds. */
static void check_attributes(struct module *module, LLVMValueRef ir) {
  static const char *const flags[] = {"naked",  "ssp",       "sspstrong",
                                      "sspreq", "safestack", "shadowcallstack"};
  static const char *const strings[] = {
      "split-stack",         "patchable-function-entry",          "fentry-call",
      "function-instrument", "instrument-function-entry-inlined", "zero-call-used-regs",
      "stackrealign",        "no_caller_saved_registers"};
  if (LLVMHasPrefixData(ir) || LLVMHasPrologueData(ir))
    refuse_natively(module, ir, "prefix or prologue data");
  for (size_t i = 0; i < COUNT_OF(flags); i++)
    if (find_attribute(ir, ON_FUNCTION, flags[i]))
      refuse_natively(module, ir, arena_format(&module->arena, "the attribute %s", flags[i]));
  for (size_t i = 0; i < COUNT_OF(strings); i++)
    if (string_attribute(module, ir, strings[i]))
      refuse_natively(module, ir, arena_format(&module->arena, "the attribute %s", strings[i]));
}

static void compile_function(struct native *native, LLVMValueRef ir) {
  struct module *module = native->module;
  struct arena *arena = &module->scratch;
  check_attributes(module, ir);
  unsigned features = x64_features(module, ir);
  prepare_function(module, ir);
  lower_function(module, ir, x64_is_native, features);
  struct flow flow;
  struct bases bases = finish_function(module, ir, &flow);
  if (module->error_count)
    return;
  struct x64_function function = {
      .mir = {.arena = arena,
              .target = &x64_target,
              .name = name_of(ir),
              .drop_root = &native->drop_root,
              .always_has_frame = writes_version_3(module),
              .roots_on_stack = module->options->roots == STILLPOINT_ROOTS_STACK},
      .object = &native->object,
      .code = {.function = ir, .bytes.arena = arena, .unwind.arena = arena, .map = map_open(arena)},
      .literals.arena = arena,
  };
  x64_select(&function, &flow, &bases, features);
  mir_lay_out(&function.mir);
  mir_allocate(&function.mir);
  if (module->options->check)
    check(module, &function);
  if (module->options->output == STILLPOINT_MACHINE_IR) {
    mir_print(&function.mir, &(struct mir_printer){native->out, symbol_name, &native->object});
    return;
  }
  x64_encode(&function);
  emit_code(&native->object, &function.code);
}

static void compile_from(struct native *native, LLVMValueRef first) {
  for (LLVMValueRef function = first; function; function = LLVMGetNextFunction(function))
    if (is_emitted(function)) {
      compile_function(native, function);
      arena_reset(&native->module->scratch);
    }
}

static void check_module(struct module *module) {
  const char *triple = LLVMGetTarget(module->ir);
  if (strncmp(triple, "x86_64-", strlen("x86_64-")) != 0 || !strstr(triple, "-linux") ||
      strstr(triple, "x32"))
    refuse_natively(
        module, NULL,
        arena_format(&module->arena, "the target '%s'; it compiles for x86-64 Linux", triple));
  size_t length;
  const char *assembly = LLVMGetModuleInlineAsm(module->ir, &length);
  if (length && strspn(assembly, " \t\r\n") < length)
    refuse_natively(module, NULL, "assembly at the level of the module");
}

void compile_natively(struct module *module, struct bytes *out) {
  check_module(module);
  struct native native = {module, object_open(module, EM_X86_64), out, module->options->drop_root};
  compile_from(&native, LLVMGetFirstFunction(module->ir));
  stop_if_reported(module);
  if (module->options->output == STILLPOINT_MACHINE_IR)
    return;
  if (module->is_managed) {
    LLVMValueRef last = LLVMGetLastFunction(module->ir);
    describe_unit(module);
    compile_from(&native, last ? LLVMGetNextFunction(last) : LLVMGetFirstFunction(module->ir));
  }
  emit_version_3(&native.object);
  emit_globals(&native.object);
  (module->options->output == STILLPOINT_ASSEMBLY ? write_assembly : write_elf)(&native.object,
                                                                                out);
}
