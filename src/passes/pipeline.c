/* The order of the passes. */
#include "src/passes/passes.h"

static bool has_allocas(LLVMValueRef function) {
  EACH_INSTRUCTION (instruction, LLVMGetEntryBasicBlock(function))
    if (LLVMGetInstructionOpcode(instruction) == LLVMAlloca)
      return true;
  return false;
}

static bool is_managed_definition(LLVMValueRef function) {
  return !LLVMIsDeclaration(function) && is_managed(function);
}

/* C keeps interior pointers in local variables, so allocas are promoted at every level. */
static void promote_allocas(struct module *module) {
  bool any = false;
  EACH_FUNCTION (function, module) {
    if (LLVMIsDeclaration(function))
      continue;
    if (is_managed(function) || !module->options->optimization)
      remove_attribute(function, ON_FUNCTION, "optnone");
    if (is_managed(function)) {
      tidy_function(module, function);
      protect_copies(module, function);
      flatten_aggregates(module, function);
      clear_allocas(module, function);
      arena_reset(&module->scratch);
    }
    any = any || has_allocas(function);
  }
  if (any)
    module_run_passes(module, module->is_managed ? "sroa<preserve-cfg>" : "mem2reg");
}

static void make_references_visible(struct module *module, LLVMValueRef function) {
  widen_pointers(module, function, true);
  prove_integers(module, function);
  if (trace_addresses(module, function))
    widen_pointers(module, function, true);
  check_memory(module, function, true);
}

/* These attributes let LLVM delete dead allocations and forward stores. It must not learn that the
 * memory is zeroed or how large it is: it would then hoist guarded loads, and an integer field
 * could become a root. */
static void describe_allocators(struct module *module) {
  enum { ALLOCATES = 1 };
  const enum known allocators[] = {KNOWN_ALLOC, KNOWN_ALLOC_COMPRESSED};
  for (size_t i = 0; i < COUNT_OF(allocators) && uses_builtin_collector(module); i++) {
    LLVMValueRef function = LLVMGetNamedFunction(module->ir, known_name(allocators[i]));
    if (!function || !LLVMIsDeclaration(function) ||
        LLVMGetReturnType(LLVMGlobalGetValueType(function)) != module->reference)
      continue;
    add_attribute(module, function, LLVMAttributeReturnIndex, "noalias", 0);
    add_attribute(module, function, LLVMAttributeReturnIndex, "nonnull", 0);
    add_attribute(module, function, ON_FUNCTION, "nounwind", 0);
    add_attribute(module, function, ON_FUNCTION, "willreturn", 0);
    add_attribute(module, function, ON_FUNCTION, "allockind", ALLOCATES);
    add_attribute(module, function, ON_FUNCTION, "memory",
                  READS_HIDDEN_MEMORY | WRITES_HIDDEN_MEMORY);
    add_string_attribute(module, function, "alloc-family", "gc");
  }
}

void prepare_module(struct module *module) {
  promote_allocas(module);
  unsigned level = module->options->optimization;
  EACH_FUNCTION (function, module)
    if (is_managed_definition(function)) {
      make_references_visible(module, function);
      if (level)
        protect_addresses(module, function);
      arena_reset(&module->scratch);
    }
  stop_if_reported(module);
  if (level) {
    describe_allocators(module);
    module_run_passes(module, arena_format(&module->arena, "default<O%u>", level));
  }
}

void prepare_function(struct module *module, LLVMValueRef function) {
  tidy_function(module, function);
  if (!is_managed(function))
    return;
  unprotect(module, function);
  if (module->options->optimization) {
    flatten_aggregates(module, function);
    widen_pointers(module, function, false);
    check_memory(module, function, false);
    clear_allocas(module, function);
  }
  root_stack_memory(module, function);
  if (uses_builtin_collector(module))
    place_barriers(module, function);
}
