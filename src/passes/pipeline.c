/* The order of the passes. */
#include "src/passes/passes.h"

/* Whether an alloca's own uses already show that its address is passed on. */
static bool evidently_escapes(struct module *module, LLVMValueRef alloca) {
  EACH_USE (use, alloca) {
    LLVMValueRef user = LLVMGetUser(use);
    if (is_call(user) && is_external(known_callee(module, user)) &&
        !is_copy(user, known_callee(module, user)))
      return true;
  }
  return false;
}

static bool may_promote_allocas(struct module *module, LLVMValueRef function) {
  EACH_INSTRUCTION (instruction, LLVMGetEntryBasicBlock(function))
    if (LLVMIsAAllocaInst(instruction) && !evidently_escapes(module, instruction))
      return true;
  return false;
}

static bool is_managed_definition(LLVMValueRef function) {
  return !LLVMIsDeclaration(function) && is_managed(function);
}

static void protect_memory(struct module *module, LLVMValueRef function) {
  tidy_function(module, function);
  protect_copies(module, function);
  flatten_aggregates(module, function);
  clear_allocas(module, function);
}

/* C keeps interior pointers in local variables, so allocas are promoted at every level. Starting
 * LLVM's passes for one function costs as much as passing over several. */
static void promote_allocas(struct module *module) {
  enum { COST_OF_STARTING = 8 };
  value_array promotable = {0};
  uint32_t count = 0;
  EACH_FUNCTION (function, module) {
    if (LLVMIsDeclaration(function))
      continue;
    count++;
    if (is_managed(function) || !module->options->optimization)
      remove_attribute(function, ON_FUNCTION, "optnone");
    if (may_promote_allocas(module, function))
      PUSH(&module->arena, promotable, function);
  }
  bool all_at_once = module->options->optimization || promotable.count * COST_OF_STARTING > count;
  EACH_FUNCTION (function, module)
    if (is_managed_definition(function) && (all_at_once || may_promote_allocas(module, function))) {
      protect_memory(module, function);
      table_add(&module->protected_functions, function);
      arena_reset(&module->scratch);
    }
  const char *pass = module->is_managed ? "sroa<preserve-cfg>" : "mem2reg";
  if (all_at_once)
    module_run_passes(module, NULL, pass);
  else
    EACH (function, promotable)
      module_run_passes(module, *function, pass);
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
  if (!level)
    return;
  EACH_FUNCTION (function, module)
    if (is_managed_definition(function)) {
      make_references_visible(module, function);
      protect_addresses(module, function);
      arena_reset(&module->scratch);
    }
  stop_if_reported(module);
  describe_allocators(module);
  module_run_passes(module, NULL, arena_format(&module->arena, "default<O%u>", level));
}

/* Without the optimizer, all that can wait is done here, while the function is in the cache. */
void prepare_function(struct module *module, LLVMValueRef function) {
  if (!is_managed(function)) {
    tidy_function(module, function);
    return;
  }
  if (module->options->optimization) {
    tidy_function(module, function);
    unprotect(module, function);
    flatten_aggregates(module, function);
    widen_pointers(module, function, false);
    check_memory(module, function, false);
    clear_allocas(module, function);
  } else {
    (table_get(&module->protected_functions, function) ? tidy_function : protect_memory)(module,
                                                                                         function);
    make_references_visible(module, function);
    unprotect(module, function);
  }
  root_stack_memory(module, function);
  if (uses_builtin_collector(module))
    place_barriers(module, function);
}

struct bases finish_function(struct module *module, LLVMValueRef function, struct flow *flow) {
  *flow = flow_of(module, function);
  struct bases bases = {0};
  if (is_managed(function)) {
    bases = find_bases(module, flow);
    check_escapes(module, flow, &bases);
  }
  return bases;
}
