/* One compilation: the LLVM module, its options, its memory and its errors.
 *
 * Everything that a compilation owns hangs from this structure, so `refuse` can jump out of any
 * depth without a leak. */
#ifndef STILLPOINT_IR_MODULE_H
#define STILLPOINT_IR_MODULE_H

#include "src/ir/llvm_versions.h"
#include "src/support/bytes.h"
#include "src/support/table.h"

#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <stillpoint/compiler.h>

typedef ARRAY(LLVMValueRef) value_array;

/* Named metadata of a module on which the steps before the optimizer have run. */
#define PROTECTED_MARK "stillpoint.protected"

enum pass {
#define PASS(identifier, name) PASS_##identifier,
#include "src/ir/passes.def"
  PASSES
};

/* Printing an instruction numbers its whole function, so the number of errors has a bound. */
enum { MOST_ERRORS = 100 };

struct module {
  const char *name;
  const struct stillpoint_options *options;

  const char *text; /* the input, if it is text */
  size_t text_size;

  LLVMContextRef context; /* null in a job that reads no IR */
  struct {
    LLVMModuleRef ir; /* null if the context is our own */
    bool discarded_names;
    LLVMDiagnosticHandler handler;
    void *argument;
  } borrowed; /* how to give the context back */
  LLVMModuleRef ir;
  LLVMBuilderRef builder;
  LLVMDIBuilderRef debug_builder; /* once needed */
  LLVMTargetMachineRef machine;   /* likewise */
  LLVMTargetDataRef layout;
  LLVMTypeRef nothing, i1, i8, i32, i64, pointer, reference;

  struct arena arena;   /* lasts as long as the compilation */
  struct arena scratch; /* reset between functions */

  bool keeps_names;  /* of local values, which only errors and IR output show */
  bool is_managed;   /* some function is */
  bool is_prepared;  /* `prepare_function` has already run on all of them */
  bool is_protected; /* the steps before the optimizer had run on the input */
  bool is_for_jit;
  bool asks_for_bases;
  bool has_compressed, has_looked_for_compressed;
  uint32_t unit_flags; /* enum sp_unit_flag */
  struct table known_functions, markers, aggregates_with_references, protected_functions,
      recursive_calls, functions_without_polls, borrowers, kept_parameters;

  ARRAY(struct resource {
    void (*release)(void *);
    void *handle;
  })
  resources;
  struct stillpoint_error *errors; /* once there is one, with room for the most that are kept */
  unsigned error_count;
  struct bytes notes;
  double pass_seconds[PASSES], last_pass_ended;
  bool refused, lacks_native_support;
  jmp_buf escape; /* where `refuse` and exhausted arenas go */
};

void module_open(struct module *module, const char *name, const struct stillpoint_options *options);
void module_close(struct module *module);

/* Has `module_close` release something, after what is handed over later. */
void at_close(struct module *module, void (*release)(void *), void *resource);

/* Any thread may call this, any number of times. */
void register_llvm_targets(void);

/* Works in the caller's context, or with null in a new one. */
void module_use_context(struct module *module, LLVMContextRef context);

/* The two ways to get a module: from text or bitcode, or from the caller, which `module_verify`
 * then copies. */
void module_read(struct module *module, const void *input, size_t size);
void module_borrow(struct module *module, LLVMModuleRef original);

/* Requires: a context, and no module. */
void module_parse(struct module *module, const char *input, size_t size, bool as_bitcode);

/* Ensures: the module is valid, and ours to change. */
void module_verify(struct module *module);

/* Settles the target, the data layout, the tagging scheme and which
 * functions are managed. */
void module_configure(struct module *module);

/* Null without tagging. */
const char *name_of_tagging(const struct module *module);

/* Runs LLVM's verifier. `subject` starts the error. */
void report_invalid_ir(struct module *module, const char *subject);

/* Runs LLVM's passes, named as for `opt -passes=`, on one function or, if that is null, on all. */
void module_run_passes(struct module *module, LLVMValueRef function, const char *pipeline);

/* Whether the function's calls are safepoints. */
bool is_managed(LLVMValueRef function);

/* Whether any argument, instruction or alloca of the function holds a reference. */
bool handles_references(struct module *module, LLVMValueRef function);

static inline bool uses_builtin_collector(const struct module *module) {
  return module->options->collector == STILLPOINT_COLLECTOR_BUILTIN;
}

static inline bool writes_explicit_ir(const struct module *module) {
  return module->options->output == STILLPOINT_EXPLICIT_BITCODE ||
         module->options->output == STILLPOINT_EXPLICIT_TEXT;
}

static inline bool writes_protected_ir(const struct module *module) {
  return module->options->output == STILLPOINT_PROTECTED_BITCODE ||
         module->options->output == STILLPOINT_PROTECTED_TEXT;
}

/* Whether LLVM's optimizer sees the module, here or in the caller's hands. */
static inline bool meets_optimizer(const struct module *module) {
  return module->options->optimization || module->is_protected || writes_protected_ir(module);
}

/* Whether the module's own thread-locals lie at a distance from the thread pointer that the linker
 * knows. */
static inline bool has_static_thread_locals(const struct module *module) {
  return module->options->executable && !module->is_for_jit;
}

static inline bool writes_version_3(const struct module *module) {
  return module->options->stackmap == STILLPOINT_STACKMAP_LLVM;
}

/* Whether the target's triple contains the text. */
bool targets(const struct module *module, const char *part);
bool targets_x86_64_linux(const struct module *module);

/* Null if LLVM's code generator for the target is not here. */
LLVMTargetMachineRef target_machine(struct module *module);

/* Records an error at an instruction, argument, function or global (or null, for the module) and
 * goes on, so that one run shows every fault. */
void report(struct module *module, LLVMValueRef place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same for an error whose place is already known. Its strings must outlast the module. */
void add_error(struct module *module, struct stillpoint_error error);

/* Records an error and ends the compilation. */
_Noreturn void refuse(struct module *module, LLVMValueRef place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Refuses for a lack of the native back end, and not for a fault of the input. */
_Noreturn void refuse_natively(struct module *module, LLVMValueRef place, const char *what);

/* Ends the compilation if anything has been reported. */
void stop_if_reported(struct module *module);

/* An argument, instruction or constant as an operand: "%name". */
const char *spelling_of(struct module *module, LLVMValueRef value);

/* An instruction's text, without its source position. */
const char *code_of(struct module *module, LLVMValueRef instruction);

/* Moves a string that LLVM allocated into the module's arena. */
char *adopt_message(struct module *module, char *message);

/* Whether the module's object will define the global. */
static inline bool is_emitted(LLVMValueRef global) {
  return !LLVMIsDeclaration(global) && LLVMGetLinkage(global) != LLVMAvailableExternallyLinkage;
}

static inline bool has_local_linkage(LLVMValueRef global) {
  return LLVMGetLinkage(global) == LLVMInternalLinkage ||
         LLVMGetLinkage(global) == LLVMPrivateLinkage;
}

static inline const char *name_of(LLVMValueRef value) {
  size_t length;
  return LLVMGetValueName2(value, &length);
}

#define EACH_FUNCTION(function, module)                                                            \
  for (LLVMValueRef function = LLVMGetFirstFunction((module)->ir); function;                       \
       (function) = LLVMGetNextFunction(function))

#define EACH_GLOBAL(global, module)                                                                \
  for (LLVMValueRef global = LLVMGetFirstGlobal((module)->ir); global;                             \
       (global) = LLVMGetNextGlobal(global))

#define EACH_BLOCK(block, function)                                                                \
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;                          \
       (block) = LLVMGetNextBasicBlock(block))

/* The body may erase the instruction. What it inserts right after it is not visited. */
#define EACH_INSTRUCTION(instruction, block)                                                       \
  for (LLVMValueRef instruction = LLVMGetFirstInstruction(block), instruction##_next;              \
       (instruction) && (instruction##_next = LLVMGetNextInstruction(instruction), true);          \
       (instruction) = instruction##_next)

#define EACH_PHI(phi, block)                                                                       \
  for (LLVMValueRef phi = LLVMGetFirstInstruction(block), phi##_next;                              \
       LLVMIsAPHINode(phi) && (phi##_next = LLVMGetNextInstruction(phi), true);                    \
       (phi) = phi##_next)

#define EACH_USE(use, value)                                                                       \
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; (use) = LLVMGetNextUse(use))

#endif
