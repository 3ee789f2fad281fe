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
    const char *name;
    unsigned parameters;
    const char *stand_in;
    bool is_for_signals;
  } table[] = {
      {"pthread_create", 4, SP_PTHREAD_CREATE},
      {"thrd_create", 3, SP_THRD_CREATE},
      {"pthread_key_create", 2, SP_PTHREAD_KEY_CREATE},
      {"tss_create", 2, SP_TSS_CREATE},
      {"pthread_key_delete", 1, SP_KEY_DELETE},
      {"tss_delete", 1, SP_KEY_DELETE},
      {"pthread_once", 2, SP_ONCE},
      {"call_once", 2, SP_ONCE},
      {"fopencookie", 3, SP_FOPENCOOKIE},
      {"sigaction", 3, SP_SIGACTION, true},
      {"signal", 2, SP_SIGNAL, true},
      {"bsd_signal", 2, SP_SIGNAL, true},
      {"sysv_signal", 2, SP_SYSV_SIGNAL, true},
      {"__sysv_signal", 2, SP_SYSV_SIGNAL, true},
      {"longjmp", 2, SP_LONGJMP},
      {"_longjmp", 2, SP_LONGJMP},
      {"siglongjmp", 2, SP_LONGJMP},
      {"__longjmp_chk", 2, SP_LONGJMP},
      {"dl_iterate_phdr", 2, SP_DL_ITERATE_PHDR},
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
