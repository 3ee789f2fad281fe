/* Sends uses of the C library's functions that call back to the runtime's versions, which keep
 * track of the state of the thread that they call back on. */
#include "abi/fast_path.h"
#include "src/passes/passes.h"

/* A language may well have a `signal` of its own. */
static bool has_library_form(LLVMValueRef function, unsigned parameters) {
  LLVMTypeRef type = LLVMGlobalGetValueType(function);
  LLVMValueRef first = LLVMGetFirstParam(function);
  return LLVMIsDeclaration(function) && !is_traced(LLVMGetReturnType(type)) &&
         !(first && is_traced(LLVMTypeOf(first))) &&
         (LLVMIsFunctionVarArg(type) || LLVMCountParams(function) == parameters);
}

void redirect_to_stand_ins(struct module *module) {
  static const struct {
    const char *name, *stand_in;
    unsigned parameters;
    bool is_for_signals;
  } table[] = {
      {"pthread_create", SP_PTHREAD_CREATE, 4},
      {"thrd_create", SP_THRD_CREATE, 3},
      {"pthread_key_create", SP_PTHREAD_KEY_CREATE, 2},
      {"tss_create", SP_TSS_CREATE, 2},
      {"pthread_key_delete", SP_KEY_DELETE, 1},
      {"tss_delete", SP_KEY_DELETE, 1},
      {"pthread_once", SP_ONCE, 2},
      {"call_once", SP_ONCE, 2},
      {"fopencookie", SP_FOPENCOOKIE, 3},
      {"sigaction", SP_SIGACTION, 3, true},
      {"signal", SP_SIGNAL, 2, true},
      {"bsd_signal", SP_SIGNAL, 2, true},
      {"sysv_signal", SP_SYSV_SIGNAL, 2, true},
      {"__sysv_signal", SP_SYSV_SIGNAL, 2, true},
      {"longjmp", SP_LONGJMP, 2},
      {"_longjmp", SP_LONGJMP, 2},
      {"siglongjmp", SP_LONGJMP, 2},
      {"__longjmp_chk", SP_LONGJMP, 2},
      {"dl_iterate_phdr", SP_DL_ITERATE_PHDR, 2},
  };
  for (size_t i = 0; i < COUNT_OF(table); i++) {
    LLVMValueRef original = LLVMGetNamedFunction(module->ir, table[i].name);
    /* A plain module may install the handler of a managed one. */
    bool applies = module->is_managed || (table[i].is_for_signals && module->options->executable);
    if (original && applies && has_library_form(original, table[i].parameters))
      LLVMReplaceAllUsesWith(
          original, declare_function(module, table[i].stand_in, LLVMGlobalGetValueType(original)));
  }
}
