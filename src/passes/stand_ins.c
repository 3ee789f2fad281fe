/* Sends uses of the C library's functions that call back to the runtime's versions, which keep
 * track of the state of the thread that they call back on. */
#include "abi/fast_path.h"
#include "src/passes/passes.h"

#include <string.h>

enum sort {
  OF_POSIX,
  OF_C11,    /* which programs often define themselves, on top of POSIX */
  INSTALLER, /* by which even a plain module may install a managed signal handler */
};

static const struct stand_in {
  const char *name, *shape, *own_name;
  enum sort sort;
} stand_ins[] = {
    {"pthread_create", "wwww", SP_PTHREAD_CREATE},
    {"pthread_key_create", "ww", SP_PTHREAD_KEY_CREATE},
    {"pthread_key_delete", "i", SP_KEY_DELETE},
    {"pthread_once", "ww", SP_ONCE},
    {"thrd_create", "www", SP_THRD_CREATE, OF_C11},
    {"tss_create", "ww", SP_TSS_CREATE, OF_C11},
    {"tss_delete", "i", SP_TSS_DELETE, OF_C11},
    {"call_once", "ww", SP_CALL_ONCE, OF_C11},
    {"fopencookie", "www", SP_FOPENCOOKIE},
    {"dl_iterate_phdr", "ww", SP_DL_ITERATE_PHDR},
    {"sigaction", "ipp", SP_SIGACTION, INSTALLER},
    {"signal", "ip", SP_SIGNAL, INSTALLER},
    {"bsd_signal", "ip", SP_SIGNAL, INSTALLER},
    {"sysv_signal", "ip", SP_SYSV_SIGNAL, INSTALLER},
    {"__sysv_signal", "ip", SP_SYSV_SIGNAL, INSTALLER},
    {"longjmp", "pi", SP_LONGJMP},
    {"_longjmp", "pi", SP_LONGJMP},
    {"siglongjmp", "pi", SP_LONGJMP},
    {"__longjmp_chk", "pi", SP_LONGJMP},
};

/* A language may well have a `signal` of its own. */
static bool has_library_form(LLVMValueRef function, const char *shape) {
  LLVMValueRef first = LLVMGetFirstParam(function);
  return has_shape(function, shape) && !(first && is_traced(LLVMTypeOf(first))) &&
         !is_traced(LLVMGetReturnType(LLVMGlobalGetValueType(function)));
}

/* A plain module may be linked without the runtime. */
static void call_if_linked(struct module *module, LLVMValueRef original, LLVMValueRef own) {
  value_array calls = {0};
  EACH_USE (use, original)
    if (is_call(LLVMGetUser(use)) && LLVMGetCalledValue(LLVMGetUser(use)) == original)
      PUSH(&module->scratch, calls, LLVMGetUser(use));
  if (LLVMIsDeclaration(own))
    LLVMSetLinkage(own, LLVMExternalWeakLinkage);
  EACH (call, calls) {
    build_before(module, *call);
    LLVMValueRef address = LLVMBuildFreeze(module->builder, own, "");
    LLVMValueRef is_missing = LLVMBuildIsNull(module->builder, address, "");
    LLVMSetOperand(*call, LLVMGetNumOperands(*call) - 1,
                   LLVMBuildSelect(module->builder, is_missing, original, address, ""));
  }
}

/* The runtime's version is weak, so other modules get this one's definition. */
static void take_place_of(struct module *module, LLVMValueRef definition, const char *own_name) {
  if (is_emitted(definition) && LLVMGetLinkage(definition) == LLVMExternalLinkage &&
      !LLVMGetNamedGlobalAlias(module->ir, own_name, strlen(own_name)))
    LLVMAddAlias2(module->ir, LLVMGlobalGetValueType(definition), 0, definition, own_name);
}

void redirect_to_stand_ins(struct module *module) {
  for (const struct stand_in *row = stand_ins; row < stand_ins + COUNT_OF(stand_ins); row++) {
    LLVMValueRef original = LLVMGetNamedFunction(module->ir, row->name);
    if (!original || !has_library_form(original, row->shape))
      continue;
    LLVMTypeRef type = LLVMGlobalGetValueType(original);
    if (!LLVMIsDeclaration(original)) {
      if (row->sort == OF_C11)
        take_place_of(module, original, row->own_name);
    } else if (module->is_managed) {
      LLVMReplaceAllUsesWith(original, declare_function(module, row->own_name, type));
    } else if (row->sort == INSTALLER) {
      call_if_linked(module, original, declare_function(module, row->own_name, type));
    }
  }
}
