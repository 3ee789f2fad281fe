/* The order of the passes. */
#include "abi/unit.h"
#include "src/ir/observe.h"
#include "src/passes/passes.h"

#include <string.h>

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
  retype_atomics(module, function);
  protect_copies(module, function);
  flatten_aggregates(module, function);
  clear_allocas(module, function);
}

/* C keeps interior pointers in local variables, so allocas are promoted at every level. Starting
 * LLVM's passes for one function costs as much as passing over several. */
static void promote_allocas(struct module *module) {
  enum { COST_OF_STARTING = 8 };
  value_array promotable = {0}, spared = {0};
  uint32_t count = 0;

  EACH_FUNCTION (function, module) {
    if (LLVMIsDeclaration(function))
      continue;
    count++;
    /* A rewriter leaves other functions as they are. */
    if (!is_managed(function) && writes_explicit_ir(module)) {
      if (!find_attribute(function, ON_FUNCTION, "optnone"))
        PUSH(&module->arena, spared, function);
      continue;
    }
    if (is_managed(function) || !meets_optimizer(module))
      remove_attribute(function, ON_FUNCTION, "optnone");
    if (may_promote_allocas(module, function))
      PUSH(&module->arena, promotable, function);
  }
  bool all_at_once = meets_optimizer(module) || promotable.count * COST_OF_STARTING >
                                                    (RUNS_PASSES_ON_ONE_FUNCTION ? count : 0);
  EACH_FUNCTION (function, module)
    if (is_managed_definition(function) && (all_at_once || may_promote_allocas(module, function))) {
      protect_memory(module, function);
      table_add(&module->protected_functions, function);
      arena_reset(&module->scratch);
    }
  const char *pass = module->is_managed ? "sroa<preserve-cfg>" : "mem2reg";
  EACH (function, spared)
    add_attribute(module, *function, ON_FUNCTION, "optnone", 0);
  if (all_at_once)
    module_run_passes(module, NULL, pass);
  else
    EACH (function, promotable)
      module_run_passes(module, *function, pass);
  EACH (function, spared)
    remove_attribute(*function, ON_FUNCTION, "optnone");
}

static void make_references_visible(struct module *module, LLVMValueRef function) {
  widen_pointers(module, function, true);
  prove_integers(module, function);
  if (trace_addresses(module, function))
    widen_pointers(module, function, true);
  check_memory(module, function, true);
}

/* A function that is not managed may be inlined into one that is. */
static void protect_from_optimizer(struct module *module) {
  EACH_FUNCTION (function, module) {
    if (module->is_managed)
      limit_assumptions(module, function);
    if (!module->is_managed || LLVMIsDeclaration(function))
      continue;
    if (is_managed(function)) {
      make_references_visible(module, function);
      note_doubtful_escapes(module, function);
      avoid_scalable_vectors(module, function);
    }
    protect_addresses(module, function);
    arena_reset(&module->scratch);
  }
  stop_if_reported(module);
  describe_allocators(module);
  if (uses_builtin_collector(module))
    keep_global_roots(module);
  after_pass(module, PASS_PROTECT, NULL);
}

static void follow_optimizer(struct module *module) {
  /* It makes atomic copies of loops. */
  if (uses_builtin_collector(module))
    lower_gc_intrinsics(module);
  EACH_FUNCTION (function, module)
    if (module->is_managed && !is_managed(function))
      unprotect(module, function);
}

static LLVMValueRef find_hook(struct module *module, const char *name, unsigned references) {
  LLVMValueRef hook = LLVMGetNamedFunction(module->ir, name);
  LLVMTypeRef parameters[] = {module->reference, module->reference};
  if (hook && (LLVMIsDeclaration(hook) ||
               LLVMGlobalGetValueType(hook) !=
                   LLVMFunctionType(module->nothing, parameters, references, false)))
    refuse(module, hook, "this function must have a body, return void and take %s",
           references ? "two pointers in addrspace(1)" : "nothing");
  return hook;
}

static LLVMValueRef own_poll(struct module *module) {
  if (module->options->polls != STILLPOINT_POLLS_OF_MODULE)
    return NULL;
  LLVMValueRef poll = find_hook(module, OWN_POLL, 0);
  if (!poll)
    refuse(module, NULL, "polls were asked for, but the module does not define @" OWN_POLL);
  return poll;
}

static LLVMValueRef own_barrier(struct module *module) {
  return uses_builtin_collector(module) ? NULL : find_hook(module, OWN_BARRIER, 2);
}

static bool has_builtin_polls(const struct module *module) {
  return module->is_managed && uses_builtin_collector(module) &&
         module->options->polls == STILLPOINT_POLLS_OF_COLLECTOR;
}

/* The optimizer would delete a hook that nothing calls yet, and a weak one it leaves as it is. */
static void keep_hook(LLVMValueRef hook) {
  if (hook && LLVMGetLinkage(hook) != LLVMExternalLinkage)
    LLVMSetLinkage(hook, LLVMWeakODRLinkage);
}

/* Its calls come after the optimizer, and are leaves. */
static void keep_range_barrier(struct module *module) {
  LLVMValueRef barrier = LLVMGetNamedFunction(module->ir, OWN_RANGE_BARRIER);
  if (!barrier || !own_barrier(module))
    return;
  add_string_attribute(module, barrier, "gc-leaf-function", "");
  if (meets_optimizer(module))
    mark_as_used(module, "llvm.compiler.used", (value_array){&barrier, 1, 1});
}

static void run_first_steps(struct module *module) {
  check_intrinsics_of_control(module);
  check_saved_registers(module);
  keep_inline_bodies(module);
  keep_range_barrier(module);
  fold_statepoints(module);
  lower_gc_intrinsics(module);
  EACH_FUNCTION (function, module)
    if (is_managed(function))
      keep_promised_tail_calls(module, function);
  after_pass(module, PASS_FOLD, NULL);
  promote_allocas(module);
  after_pass(module, PASS_PROMOTE, NULL);
  if (meets_optimizer(module))
    protect_from_optimizer(module);
}

void protect_module(struct module *module) {
  keep_hook(own_poll(module));
  keep_hook(own_barrier(module));
  if (module->is_protected)
    refuse(module, NULL, "the module is already protected");
  run_first_steps(module);
  mark_protected(module);
}

static void optimize(struct module *module, LLVMValueRef hooks[2]) {
  LLVMLinkage linkages[2] = {0};
  for (unsigned i = 0; i < 2; i++) {
    linkages[i] = hooks[i] ? LLVMGetLinkage(hooks[i]) : LLVMExternalLinkage;
    keep_hook(hooks[i]);
  }
  module_run_passes(module, NULL,
                    arena_format(&module->arena, "default<O%u>", module->options->optimization));
  for (unsigned i = 0; i < 2; i++)
    if (hooks[i])
      LLVMSetLinkage(hooks[i], linkages[i]);
  after_pass(module, PASS_OPTIMIZE, NULL);
}

/* No back end has these intrinsics, and LLVM's passes remove them only when asked. */
static void expand_intrinsics(struct module *module) {
  static const char *const passes[][2] = {
      {"llvm.coro.", "coro-early,cgscc(coro-split),coro-cleanup"},
      {"llvm.matrix.", "lower-matrix-intrinsics"}};
  bool is_used[COUNT_OF(passes)] = {0};
  EACH_FUNCTION (function, module)
    for (size_t i = 0; i < COUNT_OF(passes) && LLVMGetIntrinsicID(function); i++)
      is_used[i] |= !strncmp(name_of(function), passes[i][0], strlen(passes[i][0])) &&
                    LLVMGetFirstUse(function);
  for (size_t i = 0; i < COUNT_OF(passes); i++)
    if (is_used[i])
      module_run_passes(module, NULL, passes[i][1]);
}

void prepare_module(struct module *module) {
  LLVMValueRef hooks[] = {own_poll(module), own_barrier(module)};
  (module->is_protected ? take_up_protected : run_first_steps)(module);
  if (module->options->optimization)
    optimize(module, hooks);
  if (!writes_explicit_ir(module))
    expand_intrinsics(module);
  if (meets_optimizer(module))
    follow_optimizer(module);
  simplify_masked_accesses(module);
  if (uses_builtin_collector(module))
    redirect_to_stand_ins(module);
  if (module->is_managed && (uses_builtin_collector(module) || hooks[0]))
    study_call_graph(module);
  if (has_builtin_polls(module))
    module->unit_flags |= SP_UNIT_POLLS;
  if (!hooks[0] && !hooks[1])
    return;
  EACH_FUNCTION (function, module)
    if (is_managed_definition(function)) {
      prepare_function(module, function);
      arena_reset(&module->scratch);
    }
  module_run_passes(module, NULL, "always-inline");
  module->is_prepared = true;
}

static void make_safe(struct module *module, LLVMValueRef function) {
  LLVMValueRef poll = own_poll(module), barrier = own_barrier(module);
  bool is_hook = function == poll || function == barrier, is_optimized = meets_optimizer(module);
  if (!targets_x86_64_linux(module))
    check_scalable_vectors(module, function);
  (is_optimized || table_get(&module->protected_functions, function)
       ? tidy_function
       : protect_memory)(module, function);
  after_pass(module, PASS_TIDY, function);
  /* Polls come first, so that none falls between an address and its use. */
  if (!is_hook && (poll || has_builtin_polls(module)))
    place_polls(module, function, poll);
  after_pass(module, PASS_POLLS, function);
  if (!is_optimized)
    make_references_visible(module, function);
  unprotect(module, function);
  if (is_optimized) {
    flatten_aggregates(module, function);
    widen_pointers(module, function, false);
    check_memory(module, function, false);
    clear_allocas(module, function);
  }
  anchor_foreign_results(module, function);
  after_pass(module, PASS_TRACE, function);
  root_stack_memory(module, function);
  if (uses_builtin_collector(module))
    wrap_blocking_calls(module, function);
  after_pass(module, PASS_ROOTS, function);
  if (!is_hook && (barrier || uses_builtin_collector(module)))
    place_barriers(module, function, barrier);
  after_pass(module, PASS_BARRIERS, function);
}

/* Without the optimizer, all that can wait is done here, while the function is in the cache. */
void prepare_function(struct module *module, LLVMValueRef function) {
  (is_managed(function) && !module->is_prepared ? make_safe : tidy_function)(module, function);
}

static void print_bases(struct module *module, const struct flow *flow, const struct bases *bases) {
  value_array instructions = instructions_in_order(module, flow);
  put_text(&module->notes, "bases in @%s:\n", name_of(function_of(instructions.at[0])));
  EACH (value, instructions)
    if (base_of(bases, *value) != *value)
      put_text(&module->notes, "  derived %s base %s\n", spelling_of(module, *value),
               spelling_of(module, base_of(bases, *value)));
}

struct bases finish_function(struct module *module, LLVMValueRef function, struct flow *flow) {
  *flow = flow_of(module, function);
  if (!is_managed(function))
    return (struct bases){0};
  struct bases bases = find_bases(module, flow);
  if (resolve_bases(module, flow, &bases)) {
    erase_unused_bases(module, &bases);
    bases = find_bases(module, flow);
  }
  check_escapes(module, flow, &bases);
  if (module->options->print_bases)
    print_bases(module, flow, &bases);
  after_pass(module, PASS_BASES, function);
  return bases;
}
