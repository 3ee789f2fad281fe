/* What LLVM's optimizer may and may not assume of calls and of references. */
#include "src/passes/passes.h"

#include <string.h>

/* These attributes let LLVM delete dead allocations and forward stores. It must not learn that the
 * memory is zeroed or how large it is: it would then hoist guarded loads, and an integer field
 * could become a root. A hook for running out of memory may change any variable, or not return. */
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
    if (LLVMGetNamedFunction(module->ir, "sp_on_out_of_memory"))
      continue;
    add_attribute(module, function, ON_FUNCTION, "willreturn", 0);
    add_attribute(module, function, ON_FUNCTION, "memory",
                  READS_HIDDEN_MEMORY | WRITES_HIDDEN_MEMORY);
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
    for (size_t i = 0; i < COUNT_OF(sizes) && is_traced(type); i++)
      remove_attribute(holder, index, sizes[i]);
  }
  if (is_traced(LLVMGetReturnType(signature)))
    remove_attribute(holder, ON_FUNCTION, "allocsize");
}

/* LLVM would replace the call by one of another function, with arguments in the wrong address
 * space, or by a copy that no pass has protected. */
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
  for (size_t i = 0; i < COUNT_OF(copies); i++)
    if (!strcmp(name_of(callee), copies[i]))
      return true;
  return false;
}

void limit_assumptions(struct module *module, LLVMValueRef function) {
  forget_sizes(function, LLVMGlobalGetValueType(function));
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      if (is_call(instruction)) {
        forget_sizes(instruction, LLVMGetCalledFunctionType(instruction));
        if (must_stay_as_written(module, instruction))
          add_attribute(module, instruction, ON_FUNCTION, "nobuiltin", 0);
      }
      for (size_t i = 0; i < COUNT_OF(sizes) && is_traced(LLVMTypeOf(instruction)); i++)
        LLVMSetMetadata(
            instruction,
            LLVMGetMDKindIDInContext(module->context, sizes[i], (unsigned)strlen(sizes[i])), NULL);
    }
}
