/* How wide LLVM takes a function's vector registers to be. That depends on the CPU, its features
 * and two hints, by tables that the C API does not show, so LLVM is asked to compile an example. */
#include "src/explicit/explicit.h"

#include <string.h>

static LLVMModuleRef example_like(struct module *module, LLVMValueRef model) {
  static const char *const deciding[] = {"target-cpu", "target-features", "prefer-vector-width",
                                         "min-legal-vector-width"};
  LLVMModuleRef example = LLVMModuleCreateWithNameInContext("", module->context);
  LLVMSetTarget(example, LLVMGetTarget(module->ir));
  LLVMTypeRef wide = LLVMVectorType(LLVMFloatTypeInContext(module->context), 16);
  LLVMValueRef function = LLVMAddFunction(example, "f", LLVMFunctionType(wide, NULL, 0, false));
  for (size_t i = 0; i < COUNT_OF(deciding); i++)
    if (string_attribute(module, model, deciding[i]))
      add_string_attribute(module, function, deciding[i],
                           string_attribute(module, model, deciding[i]));
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(module->context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(module->context, function, ""));
  LLVMBuildRet(builder,
               LLVMConstBitCast(constant_like(module, LLVMVectorType(module->i32, 16), 1), wide));
  LLVMDisposeBuilder(builder);
  return example;
}

unsigned vector_register_bits(struct module *module, LLVMValueRef function) {
  if (!targets(module, "x86_64") || !target_machine(module) ||
      !(string_attribute(module, function, "target-cpu") ||
        string_attribute(module, function, "target-features")))
    return 128;
  LLVMModuleRef example = example_like(module, function);
  LLVMMemoryBufferRef code = NULL;
  char *message = NULL;
  LLVMTargetMachineEmitToMemoryBuffer(module->machine, example, LLVMAssemblyFile, &message, &code);
  LLVMDisposeModule(example);
  if (message)
    refuse(module, function, "LLVM's code generator failed: %s", adopt_message(module, message));
  const char *text = LLVMGetBufferStart(code);
  size_t size = LLVMGetBufferSize(code);
  unsigned bits = memmem(text, size, "ymm0", 4) ? 256 : 128;
  bits = memmem(text, size, "zmm0", 4) ? 512 : bits;
  LLVMDisposeMemoryBuffer(code);
  return bits;
}
