#include <llvm-c/Core.h>
#include <stdint.h>
#include <stdio.h>
#include <stillpoint/jit.h>

int main(void) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = LLVMModuleCreateWithNameInContext("built", context);
  LLVMTypeRef number = LLVMInt32TypeInContext(context);
  LLVMValueRef function = LLVMAddFunction(module, "answer", LLVMFunctionType(number, NULL, 0, 0));
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
  LLVMBuildRet(builder, LLVMConstInt(number, 7, 0));
  LLVMDisposeBuilder(builder);

  struct stillpoint_result result;
  struct stillpoint_jit *jit = stillpoint_jit_new(&sp_jit_runtime, NULL, &result);
  if (!jit || !stillpoint_jit_add(jit, &(struct stillpoint_source){.module = module}, 1, &result))
    return 1;
  printf("added %d\n", ((int (*)(void))(uintptr_t)stillpoint_jit_lookup(jit, "answer"))());
  stillpoint_jit_free(jit);
  LLVMContextDispose(context);
}
