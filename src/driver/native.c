/* Takes each function from LLVM IR to machine code, and gathers the results in an object.
 *
 * Only the calling thread touches LLVM and the object. It selects functions in batches, which any
 * thread may then allocate and encode. It adds a batch to the object when it needs the batch's
 * memory again, however early that was ready, so the output does not depend on the threads. */
#include "src/driver/native.h"

#include "src/debug/debug.h"
#include "src/ir/observe.h"
#include "src/lower/lower.h"
#include "src/passes/passes.h"
#include "src/support/workers.h"
#include "src/x64/x64.h"

#include <llvm-c/DebugInfo.h>
#include <sched.h>
#include <string.h>

/* In machine instructions: enough to outweigh waking a thread, and few enough to stay in a cache.
 */
enum { BATCH_SIZE = 1000 };

struct batch {
  struct arena arena;
  ARRAY(struct x64_function *) functions;
  uint32_t size;
  bool is_exhausted;
};

struct native {
  struct module *module;
  struct object object;
  struct bytes *out;
  unsigned drop_root;
  struct workers workers;
  struct batch batches[JOB_WINDOW];
  uint32_t emitted; /* batches */
  struct debug *debug;
};

static const char *symbol_name(const void *object, uint32_t symbol) {
  return ((const struct object *)object)->symbols.at[symbol].name;
}

static void after_machine_pass(struct native *native, enum pass pass,
                               const struct x64_function *function) {
  struct module *module = native->module;
  if (observes_passes(module) && observe_pass(module, pass, function->code.function))
    mir_print(&function->mir, &(struct mir_printer){&module->notes, symbol_name, &native->object});
}

static const char *find_fault(struct arena *arena, const struct mir_function *mir) {
  const char *fault = mir_verify(mir), *finder = fault ? "machine verifier" : "symbolic checker";
  fault = fault ? fault : mir_check(mir);
  return fault ? arena_format(arena, "internal fault, found by the %s: %s", finder, fault) : NULL;
}

/* Only the function's code and fault outlast the scratch memory. */
static void generate(struct native *native, struct x64_function *function, struct arena *scratch) {
  const struct stillpoint_options *options = native->module->options;
  function->mir.arena = scratch;
  mir_lay_out(&function->mir);
  mir_allocate(&function->mir);
  after_machine_pass(native, PASS_ALLOCATE, function);
  if (options->check)
    function->fault = find_fault(function->code.bytes.arena, &function->mir);
  if (options->output == STILLPOINT_MACHINE_IR)
    mir_print(&function->mir, &(struct mir_printer){native->out, symbol_name, &native->object});
  else if (!function->fault)
    x64_encode(function);
  after_machine_pass(native, PASS_ENCODE, function);
  arena_reset(scratch);
}

static void generate_batch(void *context, uint32_t number, struct arena *scratch) {
  struct native *native = context;
  struct batch *batch = &native->batches[number % JOB_WINDOW];
  jmp_buf when_exhausted;
  batch->arena.when_exhausted = scratch->when_exhausted = &when_exhausted;
  if (setjmp(when_exhausted))
    batch->is_exhausted = true;
  else
    EACH (function, batch->functions)
      generate(native, *function, scratch);
  batch->arena.when_exhausted = scratch->when_exhausted = NULL;
}

static void emit_oldest_batch(struct native *native) {
  struct module *module = native->module;
  struct batch *batch = &native->batches[native->emitted % JOB_WINDOW];
  workers_await(&native->workers, native->emitted++);
  if (batch->is_exhausted)
    longjmp(module->escape, 1);
  batch->arena.when_exhausted = &module->escape;
  EACH (function, batch->functions) {
    if ((*function)->fault)
      refuse(module, (*function)->code.function, "%s", (*function)->fault);
    if (module->options->output != STILLPOINT_MACHINE_IR)
      emit_code(&native->object, &(*function)->code);
    if ((*function)->debug)
      describe_function(native->debug, &(*function)->code);
    arena_reset(&module->scratch);
  }
  after_pass(module, PASS_WRITE, NULL);
  arena_reset(&batch->arena);
  *batch = (struct batch){.arena = batch->arena};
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

static void select_function(struct native *native, LLVMValueRef ir, struct batch *batch) {
  struct module *module = native->module;
  struct arena *arena = &batch->arena;
  arena->when_exhausted = &module->escape;
  check_attributes(module, ir);
  unsigned features = x64_features(module, ir);
  prepare_function(module, ir);
  pack_references(module, ir);
  lower_function(module, ir, x64_is_native, features);
  after_pass(module, PASS_LOWER, ir);
  struct flow flow;
  struct bases bases = finish_function(module, ir, &flow);
  if (module->error_count)
    return;
  struct x64_function *function = NEW(arena, struct x64_function, 1);
  *function = (struct x64_function){
      .mir = {.arena = arena,
              .target = &x64_target,
              .name = name_of(ir),
              .drop_root = &native->drop_root,
              .always_has_frame = writes_version_3(module),
              .roots_on_stack = module->options->roots == STILLPOINT_ROOTS_STACK},
      .object = &native->object,
      .debug = LLVMGetSubprogram(ir) ? native->debug : NULL,
      .code = {.function = ir, .bytes.arena = arena, .unwind.arena = arena, .map = map_open(arena)},
      .literals.arena = arena,
  };
  x64_select(function, &flow, &bases, features);
  after_machine_pass(native, PASS_SELECT, function);
  PUSH(arena, batch->functions, function);
  batch->size += function->mir.instructions.count;
}

static void compile_from(struct native *native, LLVMValueRef next) {
  while (next) {
    if (native->workers.posted == native->emitted + JOB_WINDOW)
      emit_oldest_batch(native);
    struct batch *batch = &native->batches[native->workers.posted % JOB_WINDOW];
    for (; next && batch->size < BATCH_SIZE; next = LLVMGetNextFunction(next))
      if (is_emitted(next)) {
        select_function(native, next, batch);
        arena_reset(&native->module->scratch);
      }
    workers_post(&native->workers);
  }
  while (native->emitted < native->workers.posted)
    emit_oldest_batch(native);
  stop_if_reported(native->module);
}

static void check_module(struct module *module) {
  const char *triple = LLVMGetTarget(module->ir);
  if (!targets_x86_64_linux(module))
    refuse_natively(
        module, NULL,
        arena_format(&module->arena, "the target '%s'; it compiles for x86-64 Linux", triple));
  size_t length;
  const char *assembly = LLVMGetModuleInlineAsm(module->ir, &length);
  if (length && strspn(assembly, " \t\r\n") < length)
    refuse_natively(module, NULL, "assembly at the level of the module");
}

static void compile_functions(struct native *native) {
  struct module *module = native->module;
  if (module->options->output != STILLPOINT_MACHINE_IR)
    native->debug = debug_open(&native->object);
  compile_from(native, LLVMGetFirstFunction(module->ir));
  if (module->options->output == STILLPOINT_MACHINE_IR)
    return;
  if (module->is_managed) {
    LLVMValueRef last = LLVMGetLastFunction(module->ir);
    describe_unit(module);
    compile_from(native, last ? LLVMGetNextFunction(last) : LLVMGetFirstFunction(module->ir));
  }
}

/* Printing, timing, and counting down to a dropped root need the functions in their order. */
static unsigned count_helpers(const struct module *module) {
  const struct stillpoint_options *options = module->options;
  cpu_set_t processors;
  if (options->output == STILLPOINT_MACHINE_IR || options->drop_root || observes_passes(module))
    return 0;
  if (options->jobs)
    return options->jobs - 1;
  return sched_getaffinity(0, sizeof processors, &processors) ? 0 : CPU_COUNT(&processors) - 1;
}

/* Catches the module's escape on its way out, since the threads must stop before memory is freed.
 */
static bool try_functions(struct native *native) {
  if (setjmp(native->module->escape))
    return false;
  compile_functions(native);
  return true;
}

void compile_natively(struct module *module, struct bytes *out) {
  check_module(module);
  struct native native = {module,
                          object_open(module, EM_X86_64),
                          out,
                          module->options->drop_root,
                          {generate_batch, &native, count_helpers(module)}};
  jmp_buf outer;
  memcpy(outer, module->escape, sizeof outer);
  bool succeeded = try_functions(&native);
  memcpy(module->escape, outer, sizeof outer);
  workers_close(&native.workers);
  for (size_t i = 0; i < JOB_WINDOW; i++)
    arena_free(&native.batches[i].arena);
  if (!succeeded)
    longjmp(module->escape, 1);
  if (module->options->output == STILLPOINT_MACHINE_IR)
    return;
  emit_version_3(&native.object);
  emit_globals(&native.object);
  if (native.debug)
    debug_close(native.debug);
  (module->options->output == STILLPOINT_ASSEMBLY ? write_assembly : write_elf)(&native.object,
                                                                                out);
}
