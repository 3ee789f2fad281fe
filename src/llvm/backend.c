#include "src/llvm/backend.h"

#include "abi/unit.h"
#include "src/ir/limits.h"
#include "src/ir/observe.h"

#include <llvm-c/Support.h>
#include <pthread.h>
#include <string.h>

/* A section for each function lets the linker drop it with its map. Its frame rule is read from its
 * unwind table, which it must therefore have. */
static void prepare_for_maps(struct module *module) {
  enum { ASYNCHRONOUS = 2 };
  EACH_FUNCTION (function, module) {
    if (LLVMIsDeclaration(function))
      continue;
    add_attribute(module, function, ON_FUNCTION, "uwtable", ASYNCHRONOUS);
    if (!LLVMGetSection(function) || !*LLVMGetSection(function))
      LLVMSetSection(function, arena_format(&module->scratch, ".text.%s", name_of(function)));
  }
  EACH_GLOBAL (global, module)
    if (has_static_thread_locals(module) && LLVMIsThreadLocal(global) && !LLVMIsDeclaration(global))
      LLVMSetThreadLocalMode(global, LLVMLocalExecTLSModel);
}

static unsigned alignment_of_arguments(struct module *module, LLVMValueRef call) {
  unsigned most = 0;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(call, i));
    if (byval_type(call, i))
      most = MAX(most, (unsigned)byval_alignment(module, call, i));
    else if (LLVMTypeIsSized(type))
      most = MAX(most, MIN(LLVMABIAlignmentOfType(module->layout, type), 64));
  }
  return most;
}

/* After a dynamic alloca, LLVM aligns the stack only for that, and not for wide arguments on it. */
static void align_dynamic_allocas(struct module *module, LLVMValueRef function) {
  value_array allocas = {0};
  unsigned alignment = 0;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      if (LLVMIsAAllocaInst(instruction) && !is_static_alloca(instruction))
        PUSH(&module->scratch, allocas, instruction);
  if (!allocas.count)
    return;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      if (is_call(instruction))
        alignment = MAX(alignment, alignment_of_arguments(module, instruction));
  EACH (alloca, allocas)
    LLVMSetAlignment(*alloca, MAX(LLVMGetAlignment(*alloca), alignment));
}

/* Even a short vector takes 16 aligned bytes of the stack. */
static bool may_align_arguments(struct module *module, LLVMValueRef call) {
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
    leaf_array leaves = leaves_of(module, LLVMTypeOf(LLVMGetOperand(call, i)));
    EACH (leaf, leaves)
      if (is_vector(leaf->type) || size_of(module, leaf->type) > 8)
        return true;
  }
  return alignment_of_arguments(module, call) > 8;
}

/* Under tailcc, LLVM's caller rounds the size of the stack arguments up to their alignment and its
 * callee does not, so the stack pointer would be wrong after the call. The callee is as ours. */
static void check_stack_arguments(struct module *module, LLVMValueRef call, struct table *answers) {
  unsigned convention = LLVMGetInstructionCallConv(call);
  if (promises_tail_calls(convention) && targets(module, "x86_64") &&
      !LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call)) && may_align_arguments(module, call) &&
      !caller_and_callee_agree(module, call, answers))
    report(module, call,
           "LLVM's back end would corrupt the stack at this %s call, because an argument on the "
           "stack is aligned to 16 bytes or more and their total size is no multiple of that; pass "
           "that argument by pointer, or make it the last",
           convention == TAIL_CONVENTION ? "tailcc" : "swifttailcc");
}

/* Whether a root could be left in a register that the walker does not follow. The rewriter changes
 * the conventions that merely preserve more than C's. */
static bool may_preserve_others(unsigned convention) {
  enum { PRESERVE_NONE_CONVENTION = 21 };
  static const unsigned known[] = {
      LLVMCCallConv,     LLVMFastCallConv,      LLVMGHCCallConv,         LLVMHiPECallConv,
      LLVMSwiftCallConv, LLVMX8664SysVCallConv, PRESERVE_NONE_CONVENTION};
  for (size_t i = 0; i < COUNT_OF(known); i++)
    if (convention == known[i])
      return false;
  return !promises_tail_calls(convention) && !preserves_more(convention);
}

/* Returns whether every call can keep roots in registers. */
static bool check_instructions(struct module *module) {
  struct table answers = {.arena = &module->arena};
  bool suits_registers = true;
  EACH_FUNCTION (function, module) {
    EACH_BLOCK (block, function)
      EACH_INSTRUCTION (instruction, block) {
        check_value_sizes(module, instruction);
        if (!is_call(instruction))
          continue;
        check_stack_arguments(module, instruction, &answers);
        suits_registers &= !may_preserve_others(LLVMGetInstructionCallConv(instruction));
      }
    arena_reset(&module->scratch);
  }
  stop_if_reported(module);
  return suits_registers;
}

/* LLVM's settings for roots in registers belong to the process, so one compilation at a time has
 * them. It leaves the defaults behind, since the caller may use LLVM's code generator too. */
static LLVMMemoryBufferRef generate(struct module *module, bool in_registers, char **message) {
  static pthread_mutex_t settings = PTHREAD_MUTEX_INITIALIZER;
  const char *const options[] = {
      "stillpoint",
      in_registers ? "-max-registers-for-gc-values=64" : "-max-registers-for-gc-values=0",
      "-fixup-allow-gcptr-in-csr",
      /* It sinks a relocated register's copy into a landing pad, over the exception. */
      "-disable-postra-machine-sink"};
  const char *const defaults[] = {"stillpoint", "-max-registers-for-gc-values=0",
                                  "-fixup-allow-gcptr-in-csr=false",
                                  "-disable-postra-machine-sink=false"};
  LLVMMemoryBufferRef code = NULL;
  LLVMTargetMachineRef machine = target_machine(module);
  pthread_mutex_lock(&settings);
  LLVMParseCommandLineOptions(COUNT_OF(options), options, NULL);
  LLVMTargetMachineEmitToMemoryBuffer(
      machine, module->ir,
      module->options->output == STILLPOINT_ASSEMBLY ? LLVMAssemblyFile : LLVMObjectFile, message,
      &code);
  LLVMParseCommandLineOptions(COUNT_OF(defaults), defaults, NULL);
  pthread_mutex_unlock(&settings);
  return code;
}

void compile_through_llvm(struct module *module, struct bytes *out) {
  if (!targets_x86_64_linux(module) && !(targets(module, "aarch64-") && targets(module, "-linux")))
    refuse(module, NULL,
           "unsupported target '%s'; x86-64 and AArch64 Linux are supported, and `stillpoint "
           "rewrite` serves others",
           LLVMGetTarget(module->ir));
  if (module->options->output == STILLPOINT_MACHINE_IR)
    refuse(module, NULL, "only the native back end has machine IR to show");
  bool in_registers =
      check_instructions(module) && module->options->roots == STILLPOINT_ROOTS_REGISTERS;
  statepoint_notes notes = {0};
  /* Compact maps are made from the finished object, so assembly keeps LLVM's own. */
  bool is_compact = !writes_version_3(module) && module->options->output == STILLPOINT_OBJECT;
  repair_cold_results(module);
  make_explicit(module, is_compact ? &notes : NULL);
  if (!HAS_NARROW_POINTERS_ON_AARCH64 && module->unit_flags & SP_UNIT_COMPRESSED &&
      targets(module, "aarch64-"))
    refuse(module, NULL,
           "compressed references on AArch64 need a Stillpoint that is built against LLVM 22");
  EACH_FUNCTION (function, module)
    align_dynamic_allocas(module, function);
  prepare_for_maps(module);
  char *message = NULL;
  LLVMMemoryBufferRef code = generate(module, in_registers, &message);
  if (code) {
    put_bytes(out, LLVMGetBufferStart(code), LLVMGetBufferSize(code));
    LLVMDisposeMemoryBuffer(code);
  }
  if (message)
    refuse(module, NULL, "LLVM's code generator failed: %s", adopt_message(module, message));
  stop_if_reported(module);
  after_pass(module, PASS_GENERATE, NULL);
  if (notes.count)
    convert_maps(module, &notes, out);
}
