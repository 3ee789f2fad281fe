/* Settles what the input may leave open: target, data layout, tagging, and what is managed. */
#include "abi/unit.h"
#include "src/ir/calls.h"
#include "src/ir/observe.h"
#include "src/ir/types.h"

#include <pthread.h>
#include <string.h>

/* Managed functions all get this one: LLVM knows it, and inlines only between equal strategies. */
#define COMPRESSED_LAYOUT "p2:32:32"
#define COMMON_STRATEGY "statepoint-example"

#define TAGGING_FLAG "stillpoint.tagging"

enum { STRATEGIES_OF_LLVM = 2 }; /* the first ones here */
static const char *const our_strategies[] = {COMMON_STRATEGY, "coreclr", "stillpoint",
                                             "compressed-pointer"};
static const char *const other_strategies[] = {"shadow-stack", "erlang", "ocaml"};

static bool is_among(const char *name, const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!strcmp(name, names[i]))
      return true;
  return false;
}

bool is_managed(LLVMValueRef function) {
  const char *strategy = LLVMGetGC(function);
  return strategy && is_among(strategy, our_strategies, COUNT_OF(our_strategies));
}

static void register_targets(void) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeX86AsmParser();
  LLVMInitializeX86Disassembler();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeAArch64AsmParser();
  LLVMInitializeAArch64Disassembler();
}

void register_llvm_targets(void) {
  static pthread_once_t registered = PTHREAD_ONCE_INIT;
  pthread_once(&registered, register_targets);
}

bool targets(const struct module *module, const char *part) {
  return strstr(LLVMGetTarget(module->ir), part);
}

bool targets_x86_64_linux(const struct module *module) {
  return !strncmp(LLVMGetTarget(module->ir), "x86_64-", strlen("x86_64-")) &&
         targets(module, "-linux") && !targets(module, "x32");
}

LLVMTargetMachineRef target_machine(struct module *module) {
  if (module->machine)
    return module->machine;
  register_llvm_targets();
  LLVMTargetRef target;
  char *message = NULL;
  if (!LLVMGetTargetFromTriple(LLVMGetTarget(module->ir), &target, &message))
    module->machine =
        LLVMCreateTargetMachine(target, LLVMGetTarget(module->ir), "", "", LLVMCodeGenLevelDefault,
                                LLVMRelocPIC, LLVMCodeModelDefault);
  LLVMDisposeMessage(message);
  return module->machine;
}

static void choose_target(struct module *module) {
  const char *triple =
      module->options->target ? module->options->target : LLVMGetTarget(module->ir);
  if (!*triple)
    triple = adopt_message(module, LLVMGetDefaultTargetTriple());
  triple = adopt_message(module, LLVMNormalizeTargetTriple(triple));
  LLVMSetTarget(module->ir, triple);
  /* IR can be checked and rewritten for a target whose code generator is not here. */
  bool needs_no_generator = module->options->output >= STILLPOINT_EXPLICIT_BITCODE &&
                            (*LLVMGetDataLayoutStr(module->ir) || strstr(triple, "64"));
  if (!targets_x86_64_linux(module) && !needs_no_generator && !target_machine(module))
    refuse(module, NULL, "unsupported target '%s'; x86-64 and AArch64 Linux are supported", triple);
}

/* Making a target machine takes longer than compiling a small function. */
static const char *standard_layout(struct module *module) {
  if (targets_x86_64_linux(module))
    return "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128";
  if (!target_machine(module))
    return "e-i64:64-i128:128-n32:64-S128";
  LLVMTargetDataRef standard = LLVMCreateTargetDataLayout(module->machine);
  char *text = LLVMCopyStringRepOfTargetData(standard);
  LLVMDisposeTargetData(standard);
  return adopt_message(module, text);
}

/* The optimizer must not turn references into integers, which "non-integral" spaces forbid. */
static void choose_layout(struct module *module) {
  const char *layout = LLVMGetDataLayoutStr(module->ir);
  if (!*layout)
    layout = arena_format(&module->arena, "%s-" COMPRESSED_LAYOUT, standard_layout(module));
  /* Linking keeps the layout of the first module, even if that has no references. */
  if ((module->is_managed || writes_protected_ir(module)) && !module->is_protected &&
      (meets_optimizer(module) || !strstr(layout, "ni:1") || !writes_explicit_ir(module)))
    layout = arena_format(&module->arena, "%s-ni:%d:%d:%d", layout, REFERENCE_SPACE,
                          COMPRESSED_SPACE, COMPRESSED_SPACE_OF_C);
  if (layout != LLVMGetDataLayoutStr(module->ir))
    LLVMSetDataLayout(module->ir, layout);
  module->layout = LLVMGetModuleDataLayout(module->ir);
  if (LLVMPointerSize(module->layout) != 8 || LLVMByteOrder(module->layout) != LLVMLittleEndian ||
      LLVMPointerSizeForAS(module->layout, REFERENCE_SPACE) != 8)
    refuse(module, NULL,
           "unsupported target '%s' or data layout: pointers and references must be 64 bits wide "
           "and little-endian",
           LLVMGetTarget(module->ir));
}

static const char *tagging_of_module(struct module *module) {
  LLVMMetadataRef flag = LLVMGetModuleFlag(module->ir, TAGGING_FLAG, strlen(TAGGING_FLAG));
  if (!flag)
    return NULL;
  unsigned length = 0;
  const char *name = LLVMGetMDString(LLVMMetadataAsValue(module->context, flag), &length);
  return arena_format(&module->arena, "%.*s", (int)length, name ? name : "");
}

static const char *const taggings[] = {[STILLPOINT_TAGGING_EVEN_INTS] = "even-ints",
                                       [STILLPOINT_TAGGING_ODD_INTS] = "odd-ints"};

const char *name_of_tagging(const struct module *module) {
  if (module->unit_flags & SP_UNIT_EVEN_INTS)
    return taggings[STILLPOINT_TAGGING_EVEN_INTS];
  return module->unit_flags & SP_UNIT_ODD_INTS ? taggings[STILLPOINT_TAGGING_ODD_INTS] : NULL;
}

static void choose_tagging(struct module *module) {
  const char *asked = taggings[module->options->tagging];
  const char *declared = tagging_of_module(module);
  if (asked && !declared && writes_protected_ir(module))
    LLVMAddModuleFlag(module->ir, LLVMModuleFlagBehaviorError, TAGGING_FLAG, strlen(TAGGING_FLAG),
                      LLVMMDStringInContext2(module->context, asked, strlen(asked)));
  if (asked && declared && strcmp(asked, declared) != 0)
    refuse(module, NULL, "the module's tagging is \"%s\", but \"%s\" was asked for", declared,
           asked);
  const char *name = asked ? asked : declared;
  if (!name)
    return;
  if (!strcmp(name, taggings[STILLPOINT_TAGGING_EVEN_INTS]))
    module->unit_flags |= SP_UNIT_EVEN_INTS;
  else if (!strcmp(name, taggings[STILLPOINT_TAGGING_ODD_INTS]))
    module->unit_flags |= SP_UNIT_ODD_INTS;
  else
    refuse(module, NULL, "unknown tagging \"%s\"; the schemes are \"even-ints\" and \"odd-ints\"",
           name);
}

bool handles_references(struct module *module, LLVMValueRef function) {
  for (LLVMValueRef argument = LLVMGetFirstParam(function); argument;
       argument = LLVMGetNextParam(argument))
    if (holds_references(module, LLVMTypeOf(argument)))
      return true;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      bool is_alloca = LLVMGetInstructionOpcode(instruction) == LLVMAlloca;
      if (holds_references(module, LLVMTypeOf(instruction)) ||
          (is_alloca && holds_references(module, LLVMGetAllocatedType(instruction))))
        return true;
    }
  return false;
}

static bool has_references(struct module *module) {
  EACH_GLOBAL (global, module)
    if (holds_references(module, LLVMGlobalGetValueType(global)))
      return true;
  EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function) && handles_references(module, function))
      return true;
  return false;
}

static void check_strategies(struct module *module) {
  EACH_FUNCTION (function, module) {
    const char *strategy = LLVMGetGC(function);
    if (is_managed(function))
      module->is_managed = true;
    else if (strategy && !is_among(strategy, other_strategies, COUNT_OF(other_strategies)))
      report(module, function,
             "unknown GC strategy \"%s\"; the known ones are \"statepoint-example\", \"coreclr\", "
             "\"stillpoint\", \"compressed-pointer\", \"shadow-stack\", \"erlang\" and \"ocaml\"",
             strategy);
  }
  stop_if_reported(module);
}

/* One of ours that LLVM does not know, or null. */
static const char *new_strategy_of(LLVMValueRef function) {
  for (size_t i = STRATEGIES_OF_LLVM; LLVMGetGC(function) && i < COUNT_OF(our_strategies); i++)
    if (!strcmp(LLVMGetGC(function), our_strategies[i]))
      return our_strategies[i];
  return NULL;
}

/* LLVM's verifier aborts on a strategy that it does not know, and under its own it refuses to
 * relocate a compressed reference. So ours go by the name of one that has no opinion meanwhile. */
static void verify(struct module *module) {
  ARRAY(struct renaming {
    LLVMValueRef function;
    const char *strategy;
  })
  renamed = {0};
  EACH_FUNCTION (function, module)
    if (new_strategy_of(function))
      PUSH(&module->arena, renamed, {function, new_strategy_of(function)});
  EACH (each, renamed)
    LLVMSetGC(each->function, other_strategies[0]);
  /* What is valid depends on the width of a compressed reference. */
  bool lacks_layout = !*LLVMGetDataLayoutStr(module->ir);
  if (lacks_layout)
    LLVMSetDataLayout(module->ir, COMPRESSED_LAYOUT);
  report_invalid_ir(module, "the module");
  if (lacks_layout)
    LLVMSetDataLayout(module->ir, "");
  EACH (each, renamed)
    LLVMSetGC(each->function, each->strategy);
  stop_if_reported(module);
}

/* Such code may hold up a collection even if it has no references of its own. */
static bool works_with_threads(struct module *module) {
  static const char *const families[] = {"pthread_", "thrd_", "mtx_", "cnd_", "sem_"};
  EACH_FUNCTION (function, module)
    for (size_t i = 0; i < COUNT_OF(families) && LLVMIsDeclaration(function); i++)
      if (!strncmp(name_of(function), families[i], strlen(families[i])))
        return true;
  return false;
}

/* LLVM gives such a call a record whether or not its function has a strategy. */
static bool has_call_with_deopt_values(struct module *module, LLVMValueRef function) {
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      if (is_call(instruction) && has_deopt_values(module, instruction))
        return true;
  return false;
}

/* With the built-in collector, a module is managed as a whole. A function without references then
 * costs a few bytes of map, and spares the walker a slow step through its unwind table. With
 * another collector the strategies decide, unless there are none, as in what clang emits. */
static void choose_managed_functions(struct module *module) {
  if ((module->is_managed || writes_explicit_ir(module)) && !uses_builtin_collector(module)) {
    EACH_FUNCTION (function, module)
      if (!writes_explicit_ir(module) && !LLVMGetGC(function) &&
          has_call_with_deopt_values(module, function))
        LLVMSetGC(function, COMMON_STRATEGY);
    return;
  }
  module->is_managed = module->is_managed || has_references(module) ||
                       (uses_builtin_collector(module) && works_with_threads(module));
  if (!module->is_managed)
    return;
  if (uses_builtin_collector(module))
    module->unit_flags |= SP_UNIT_BARRIERS;
  EACH_FUNCTION (function, module) {
    if (LLVMIsDeclaration(function))
      continue;
    if (!LLVMGetGC(function) || is_managed(function))
      LLVMSetGC(function, COMMON_STRATEGY);
    else if (handles_references(module, function))
      refuse(
          module, function,
          "a function with the strategy \"%s\" cannot hold references of the built-in collector; "
          "use gc \"stillpoint\"",
          LLVMGetGC(function));
  }
}

static void choose_cpu(struct module *module) {
  const char *cpu = module->options->cpu, *features = "";
  if (!cpu)
    return;
  if (!strcmp(cpu, "native")) {
    cpu = adopt_message(module, LLVMGetHostCPUName());
    features = adopt_message(module, LLVMGetHostCPUFeatures());
  }
  EACH_FUNCTION (function, module) {
    add_string_attribute(module, function, "target-cpu", cpu);
    add_string_attribute(module, function, "target-features", features);
  }
}

void module_verify(struct module *module) {
  after_pass(module, PASS_READ, NULL);
  module->is_protected = LLVMGetNamedMetadataNumOperands(module->ir, PROTECTED_MARK);
  check_strategies(module);
  verify(module);
  /* Only a valid module can be copied. The default back end may need the original for a second try.
   */
  bool needs_copy =
      !module->options->in_place || module->options->backend == STILLPOINT_BACKEND_DEFAULT;
  if (module->ir == module->borrowed.ir && needs_copy)
    module->ir = LLVMCloneModule(module->ir);
  EACH_FUNCTION (function, module)
    if (new_strategy_of(function))
      LLVMSetGC(function, COMMON_STRATEGY);
}

void module_configure(struct module *module) {
  choose_target(module);
  choose_cpu(module);
  choose_tagging(module);
  choose_managed_functions(module);
  choose_layout(module);
  after_pass(module, PASS_VERIFY, NULL);
}
