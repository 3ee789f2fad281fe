/* What LLVM's code generator does can depend on the CPU, its features and two hints, by tables that
 * the C API does not show. So it is given a small example to compile, and its assembly is read. */
#include "src/explicit/explicit.h"

#include <stdlib.h>
#include <string.h>

static const char *const deciding[] = {"target-cpu", "target-features", "prefer-vector-width",
                                       "min-legal-vector-width"};

void copy_cpu(struct module *module, LLVMValueRef to, LLVMValueRef from) {
  for (size_t i = 0; i < COUNT_OF(deciding); i++)
    if (string_attribute(module, from, deciding[i]))
      add_string_attribute(module, to, deciding[i], string_attribute(module, from, deciding[i]));
}

/* A function for the model's CPU in a module of its own, with the builder in its only block. */
static LLVMValueRef open_example(struct module *module, LLVMValueRef model, LLVMTypeRef signature) {
  LLVMModuleRef ir = LLVMModuleCreateWithNameInContext("", module->context);
  LLVMSetTarget(ir, LLVMGetTarget(module->ir));
  LLVMSetModuleDataLayout(ir, module->layout);
  LLVMValueRef example = LLVMAddFunction(ir, "f", signature);
  copy_cpu(module, example, model);
  LLVMPositionBuilderAtEnd(module->builder,
                           LLVMAppendBasicBlockInContext(module->context, example, ""));
  LLVMSetCurrentDebugLocation2(module->builder, NULL);
  return example;
}

/* Disposes of the example. */
static const char *assembly_of(struct module *module, LLVMValueRef example, LLVMValueRef place) {
  LLVMModuleRef ir = LLVMGetGlobalParent(example);
  LLVMMemoryBufferRef code = NULL;
  char *message = NULL;
  LLVMClearInsertionPosition(module->builder);
  LLVMTargetMachineEmitToMemoryBuffer(target_machine(module), ir, LLVMAssemblyFile, &message,
                                      &code);
  LLVMDisposeModule(ir);
  if (message)
    refuse(module, place, "LLVM's code generator failed: %s", adopt_message(module, message));
  const char *text = arena_format(&module->scratch, "%.*s", (int)LLVMGetBufferSize(code),
                                  LLVMGetBufferStart(code));
  LLVMDisposeMemoryBuffer(code);
  return text;
}

unsigned vector_register_bits(struct module *module, LLVMValueRef function) {
  if (!targets(module, "x86_64") || !target_machine(module) ||
      !(string_attribute(module, function, "target-cpu") ||
        string_attribute(module, function, "target-features")))
    return 128;
  LLVMTypeRef wide = LLVMVectorType(LLVMFloatTypeInContext(module->context), 16);
  LLVMValueRef example = open_example(module, function, LLVMFunctionType(wide, NULL, 0, false));
  LLVMBuildRet(module->builder,
               LLVMConstBitCast(constant_like(module, LLVMVectorType(module->i32, 16), 1), wide));
  const char *text = assembly_of(module, example, function);
  if (strstr(text, "zmm0"))
    return 512;
  return strstr(text, "ymm0") ? 256 : 128;
}

static const char *const placing[] = {"byval",     "align",      "sret",      "nest",
                                      "swiftself", "swiftasync", "swifterror"};

/* Equal for calls whose arguments LLVM places alike. Types and attributes are unique. */
static const void *key_of_call(LLVMValueRef call) {
  uint64_t hash =
      hash_mix((uintptr_t)LLVMGetCalledFunctionType(call), LLVMGetInstructionCallConv(call));
  for (size_t i = 0; i < COUNT_OF(deciding); i++)
    hash = hash_mix(hash, (uintptr_t)LLVMGetStringAttributeAtIndex(function_of(call), ON_FUNCTION,
                                                                   deciding[i],
                                                                   (unsigned)strlen(deciding[i])));
  for (unsigned index = 1; index <= LLVMGetNumArgOperands(call); index++)
    for (size_t i = 0; i < COUNT_OF(placing); i++)
      hash = hash_mix(hash, (uintptr_t)find_attribute(call, index, placing[i]));
  return (const void *)(hash | 1);
}

/* Calls itself twice, so that the stack's repair after the first call stands alone. */
static LLVMValueRef example_of_call(struct module *module, LLVMValueRef model) {
  LLVMTypeRef signature = LLVMGetCalledFunctionType(model);
  LLVMValueRef example = open_example(module, function_of(model), signature), call = NULL;
  unsigned count = LLVMCountParams(example);
  LLVMValueRef *arguments = NEW(&module->scratch, LLVMValueRef, count);
  LLVMGetParams(example, arguments);
  LLVMSetFunctionCallConv(example, LLVMGetInstructionCallConv(model));
  add_attribute(module, example, ON_FUNCTION, "noinline", 0);
  add_attribute(module, example, ON_FUNCTION, "optnone", 0);
  for (unsigned index = 1; index <= count; index++)
    for (size_t i = 0; i < COUNT_OF(placing); i++)
      if (find_attribute(model, index, placing[i]))
        LLVMAddAttributeAtIndex(example, index, find_attribute(model, index, placing[i]));
  for (unsigned turn = 0; turn < 2; turn++) {
    call = LLVMBuildCall2(module->builder, signature, example, arguments, count, "");
    LLVMSetInstructionCallConv(call, LLVMGetInstructionCallConv(model));
    for (unsigned index = 1; index <= count; index++)
      copy_value_attributes(call, index, model, index);
  }
  LLVMBuildRet(module->builder, LLVMTypeOf(call) == module->nothing ? NULL : call);
  return example;
}

/* The number that follows the first `before` after `mark`; or 0. */
static unsigned long number_after(const char *text, const char *mark, const char *before) {
  text = strstr(text, mark);
  text = text ? strstr(text, before) : NULL;
  return text ? strtoul(text + strlen(before), NULL, 10) : 0;
}

bool caller_and_callee_agree(struct module *module, LLVMValueRef call, struct table *answers) {
  const void *key = key_of_call(call);
  if (table_get_index(answers, key) == NONE) {
    const char *text = assembly_of(module, example_of_call(module, call), call);
    unsigned long removed = number_after(text, "\tcallq\tf", "\tretq\t$");
    /* What `ret` cannot hold, the callee adds to rsp while it has its return address in rcx. */
    removed = removed ? removed : number_after(text, "\tpopq\t%rcx", "\taddq\t$");
    table_set_index(answers, key,
                    removed && removed == number_after(text, "\tcallq\tf", "\tsubq\t$"));
  }
  return table_get_index(answers, key);
}
