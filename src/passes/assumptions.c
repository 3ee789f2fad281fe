/* What LLVM's optimizer may and may not assume of calls and of references. */
#include "src/passes/passes.h"

#include <string.h>

/* These attributes let LLVM delete dead allocations and forward stores. It must not learn that the
 * memory is zeroed or how large it is: it would then hoist guarded loads, and an integer field
 * could become a root. Nor may it take the call to leave memory alone, or to return: that is up to
 * the hook for running out of memory. */
void describe_allocators(struct module *module) {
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
    add_attribute(module, function, ON_FUNCTION, "allockind", ALLOCATES);
    add_string_attribute(module, function, "alloc-family", "gc");
  }
}

static const char *const sizes[] = {"dereferenceable", "dereferenceable_or_null"};

/* `holder` is a function or a call. */
static void forget_sizes(LLVMValueRef holder, LLVMTypeRef signature) {
  bool is_function = !is_call(holder);
  unsigned count = is_function ? LLVMCountParams(holder) : LLVMGetNumArgOperands(holder);
  for (unsigned index = 0; index <= count; index++) {
    LLVMTypeRef type =
        !index ? LLVMGetReturnType(signature)
               : LLVMTypeOf((is_function ? LLVMGetParam : LLVMGetOperand)(holder, index - 1));
    for (size_t i = 0; i < COUNT_OF(sizes) && space_of(type) != NONE; i++)
      remove_attribute(holder, index, sizes[i]);
  }
  if (is_traced(LLVMGetReturnType(signature)))
    remove_attribute(holder, ON_FUNCTION, "allocsize");
}

static bool may_hold_references(struct module *module, LLVMValueRef pointer) {
  LLVMTypeRef type = target_of(module, pointer).type;
  return !type || holds_references(module, type);
}

static bool has_compressed(struct module *module) {
  if (!module->has_looked_for_compressed)
    EACH_FUNCTION (function, module)
      EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block) {
          LLVMValueRef stored = stored_value(instruction);
          module->has_compressed |= is_compressed(LLVMTypeOf(stored ? stored : instruction));
        }
  module->has_looked_for_compressed = true;
  return module->has_compressed;
}

static bool may_be_one_reference(struct module *module, LLVMValueRef size) {
  int64_t bytes;
  return !is_small_constant(size, &bytes) || bytes == 8 || (bytes == 4 && has_compressed(module));
}

/* LLVM would replace the call by one of another function, with arguments in the wrong address
 * space, or by a copy or by loads that no pass has protected. */
static bool must_stay_as_written(struct module *module, LLVMValueRef call) {
  static const char *const copies[] = {"mempcpy",      "bcopy",         "memccpy",
                                       "__memcpy_chk", "__memmove_chk", "__mempcpy_chk",
                                       "__memccpy_chk"};
  enum known known = known_callee(module, call);
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  if (!callee || !LLVMIsDeclaration(callee) || known > KNOWN_LIBRARY_BLOCKS)
    return false;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (is_traced(LLVMTypeOf(LLVMGetOperand(call, i))))
      return true;
  if (!strcmp(name_of(callee), "memcmp") || !strcmp(name_of(callee), "bcmp"))
    return LLVMGetNumArgOperands(call) > 2 &&
           may_be_one_reference(module, LLVMGetOperand(call, 2)) &&
           may_hold_references(module, LLVMGetOperand(call, 0)) &&
           may_hold_references(module, LLVMGetOperand(call, 1));
  for (size_t i = 0; i < COUNT_OF(copies); i++)
    if (!strcmp(name_of(callee), copies[i]))
      return true;
  return false;
}

static void forbid_inlining(struct module *module, LLVMValueRef call) {
  remove_attribute(call, ON_FUNCTION, "alwaysinline");
  add_attribute(module, call, ON_FUNCTION, "noinline", 0);
}

static void limit_call(struct module *module, LLVMValueRef call) {
  forget_sizes(call, LLVMGetCalledFunctionType(call));
  if (must_stay_as_written(module, call))
    add_attribute(module, call, ON_FUNCTION, "nobuiltin", 0);
  /* The inliner copies a byval argument with a memcpy of its own. */
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (byval_type(call, i) && holds_references(module, byval_type(call, i)))
      forbid_inlining(module, call);
  if (known_callee(module, call) == KNOWN_ASSUME &&
      find_bundle(module, call, sizes[0], &(value_array){0}))
    LLVMInstructionEraseFromParent(call);
}

void limit_assumptions(struct module *module, LLVMValueRef function) {
  forget_sizes(function, LLVMGlobalGetValueType(function));
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      for (size_t i = 0; i < COUNT_OF(sizes) && LLVMHasMetadata(instruction); i++)
        LLVMSetMetadata(
            instruction,
            LLVMGetMDKindIDInContext(module->context, sizes[i], (unsigned)strlen(sizes[i])), NULL);
      if (is_call(instruction))
        limit_call(module, instruction);
    }
}

/* The optimizer may take addresses to count a loop's turns, or to simplify a call. */
static bool may_take_addresses(struct module *module, LLVMValueRef function) {
  struct table earlier = {.arena = &module->scratch};
  EACH_BLOCK (block, function) {
    LLVMValueRef end = LLVMGetBasicBlockTerminator(block);
    table_add(&earlier, block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(end); i++)
      if (table_get(&earlier, LLVMGetSuccessor(end, i)))
        return true;
    EACH_INSTRUCTION (instruction, block)
      if (LLVMIsAPtrToIntInst(instruction) ||
          (is_call(instruction) && !LLVMIsAIntrinsicInst(instruction) &&
           known_callee(module, instruction) != KNOWN_LIBRARY_LEAF))
        return true;
  }
  return false;
}

/* The callee relies on the call to pin the object. Its result may depend on the address, so it must
 * not be taken for pure, nor be worked out from addresses as that of sprintf can be. */
void keep_loan_in_place(struct module *module, LLVMValueRef call) {
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  bool has_body = callee && !LLVMIsDeclaration(callee);
  if (!is_safepoint(module, call) &&
      (has_body ? !may_take_addresses(module, callee)
                : known_callee(module, call) == KNOWN_LIBRARY_LEAF || LLVMIsAIntrinsicInst(call)))
    return;
  forbid_inlining(module, call);
  add_attribute(module, call, ON_FUNCTION, "nobuiltin", 0);
  if (!has_body || !table_add(&module->borrowers, callee))
    return;
  remove_attribute(callee, ON_FUNCTION, "memory");
  build_at_entry(module, callee);
  build_intrinsic(module, KNOWN_SIDE_EFFECT, NULL, 0, NULL, 0);
}

/* A front end expects no call of such a function to remain, so it may have no definition elsewhere.
 * But calls remain without the optimizer, and where they are lent bytes. They get the body. */
void keep_inline_bodies(struct module *module) {
  EACH_FUNCTION (function, module) {
    if (LLVMGetLinkage(function) != LLVMAvailableExternallyLinkage ||
        !find_attribute(function, ON_FUNCTION, "alwaysinline"))
      continue;
    value_array calls = {0};
    EACH_USE (use, function) {
      LLVMValueRef call = LLVMGetUser(use);
      if (is_call(call) && LLVMGetCalledValue(call) == function && function_of(call) != function)
        PUSH(&module->scratch, calls, call);
    }
    if (!calls.count)
      continue;
    const char *name = arena_format(&module->scratch, "%s", name_of(function));
    const char *own_name = arena_format(&module->scratch, "%s.inline", name);
    LLVMSetValueName2(function, own_name, strlen(own_name));
    LLVMValueRef external = LLVMAddFunction(module->ir, name, LLVMGlobalGetValueType(function));
    LLVMSetFunctionCallConv(external, LLVMGetFunctionCallConv(function));
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMReplaceAllUsesWith(function, external);
    EACH (call, calls)
      LLVMSetOperand(*call, LLVMGetNumOperands(*call) - 1, function);
  }
  arena_reset(&module->scratch);
}

/* A global keeps its object alive even if nothing reads it. */
void keep_global_roots(struct module *module) {
  value_array roots = {0};
  EACH_GLOBAL (global, module)
    if (has_local_linkage(global) && !LLVMIsGlobalConstant(global) &&
        holds_references(module, LLVMGlobalGetValueType(global)))
      PUSH(&module->scratch, roots, global);
  mark_as_used(module, "llvm.compiler.used", roots);
}
