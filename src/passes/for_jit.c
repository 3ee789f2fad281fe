/* Makes a module's references to other code such that the JIT's loader can satisfy them. The rest
 * of the process may be further away than 32 bits reach, and new thread-locals have no fixed place.
 */
#include "abi/fast_path.h"
#include "src/passes/for_linker.h"
#include "src/passes/passes.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>
#include <string.h>

static void copy_attributes(struct module *module, LLVMValueRef to, LLVMValueRef from) {
  for (int index = -1; index <= (int)LLVMCountParams(from); index++) {
    unsigned count = LLVMGetAttributeCountAtIndex(from, (LLVMAttributeIndex)index);
    LLVMAttributeRef *attributes = NEW(&module->scratch, LLVMAttributeRef, count);
    LLVMGetAttributesAtIndex(from, (LLVMAttributeIndex)index, attributes);
    for (unsigned i = 0; i < count; i++)
      LLVMAddAttributeAtIndex(to, (LLVMAttributeIndex)index, attributes[i]);
  }
}

static void copy_definition(LLVMValueRef to, LLVMValueRef from) {
  LLVMSetInitializer(to, LLVMGetInitializer(from));
  LLVMSetGlobalConstant(to, LLVMIsGlobalConstant(from));
  LLVMSetComdat(to, LLVMGetComdat(from));
  size_t count;
  LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(from, &count);
  for (unsigned i = 0; i < count; i++)
    LLVMGlobalSetMetadata(to, LLVMValueMetadataEntriesGetKind(entries, i),
                          LLVMValueMetadataEntriesGetMetadata(entries, i));
  LLVMDisposeValueMetadataEntries(entries);
}

/* Earlier code may have the definition that counts. */
static bool is_shared_thread_local(LLVMValueRef global) {
  return LLVMIsAGlobalVariable(global) && LLVMIsThreadLocal(global) && is_emitted(global) &&
         LLVMGetLinkage(global) != LLVMExternalLinkage && !has_local_linkage(global);
}

/* LLVM's code generator obeys `dso_local`, which the C API cannot clear. */
static void declare_again(struct module *module, LLVMValueRef old) {
  LLVMTypeRef type = LLVMGlobalGetValueType(old);
  LLVMValueRef new;
  if (LLVMIsAFunction(old)) {
    new = LLVMAddFunction(module->ir, "", type);
    LLVMSetFunctionCallConv(new, LLVMGetFunctionCallConv(old));
    copy_attributes(module, new, old);
  } else {
    new = LLVMAddGlobalInAddressSpace(module->ir, type, "", space_of(LLVMTypeOf(old)));
    LLVMSetAlignment(new, LLVMGetAlignment(old));
    LLVMSetThreadLocalMode(new, LLVMGetThreadLocalMode(old));
  }
  if (!LLVMIsDeclaration(old))
    copy_definition(new, old);
  LLVMSetLinkage(new, LLVMGetLinkage(old));
  const char *name = arena_format(&module->scratch, "%s", name_of(old));
  LLVMReplaceAllUsesWith(old, new);
  (LLVMIsAFunction(old) ? LLVMDeleteFunction : LLVMDeleteGlobal)(old);
  LLVMSetValueName2(new, name, strlen(name));
}

struct changed_flag {
  LLVMValueRef flag;
  LLVMMetadataRef value;
};

enum { FLAG_NAME = 1, FLAG_VALUE = 2 };

static void restore_flag(void *argument) {
  const struct changed_flag *changed = argument;
  LLVMReplaceMDNodeOperandWith(changed->flag, FLAG_VALUE, changed->value);
}

/* In a PIE, LLVM's code generator overrides the model of thread-locals. The C API cannot remove the
 * flag, and its node may be shared with the caller's module, so it changes only for the while. */
static void leave_pie(struct module *module) {
  static const char list[] = "llvm.module.flags", key[] = "PIE Level";
  unsigned count = LLVMGetNamedMetadataNumOperands(module->ir, list);
  LLVMValueRef *flags = NEW(&module->scratch, LLVMValueRef, count);
  LLVMGetNamedMetadataOperands(module->ir, list, flags);
  LLVMMetadataRef name = LLVMMDStringInContext2(module->context, key, strlen(key));
  for (unsigned i = 0; i < count; i++) {
    if (LLVMValueAsMetadata(LLVMGetOperand(flags[i], FLAG_NAME)) != name)
      continue;
    struct changed_flag *changed = NEW(&module->arena, struct changed_flag, 1);
    *changed = (struct changed_flag){flags[i], LLVMGetModuleFlag(module->ir, key, strlen(key))};
    at_close(module, restore_flag, changed);
    LLVMReplaceMDNodeOperandWith(flags[i], FLAG_VALUE,
                                 LLVMValueAsMetadata(LLVMConstNull(module->i32)));
  }
}

/* The C library leaves these to its static part, which adds the caller's `__dso_handle` as the last
 * argument. So what code registers goes when the code does. */
static void define_registrars(struct module *module) {
  static const struct {
    const char *name, *real_name;
    unsigned given, passed;
  } rows[] = {{"atexit", "__cxa_atexit", 1, 3},
              {"at_quick_exit", "__cxa_at_quick_exit", 1, 2},
              {"pthread_atfork", "__register_atfork", 3, 4}};
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    LLVMValueRef function = LLVMGetNamedFunction(module->ir, rows[i].name);
    if (!function || !LLVMIsDeclaration(function) || LLVMCountParams(function) != rows[i].given)
      continue;
    LLVMValueRef handle = LLVMGetNamedGlobal(module->ir, "__dso_handle"), arguments[4];
    for (unsigned k = 0; k < rows[i].passed; k++)
      arguments[k] = k < rows[i].given ? LLVMGetParam(function, k) : LLVMConstNull(module->pointer);
    arguments[rows[i].passed - 1] =
        handle ? handle : LLVMAddGlobal(module->ir, module->i8, "__dso_handle");
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMSetSubprogram(function, NULL);
    LLVMPositionBuilderAtEnd(module->builder,
                             LLVMAppendBasicBlockInContext(module->context, function, ""));
    LLVMSetCurrentDebugLocation2(module->builder, NULL);
    LLVMTypeRef type = LLVMGetReturnType(LLVMGlobalGetValueType(function));
    LLVMValueRef status =
        build_leaf_call(module, rows[i].real_name, type, arguments, rows[i].passed);
    LLVMBuildRet(module->builder, type == module->nothing ? NULL : status);
  }
}

void prepare_for_jit(struct module *module) {
  if (!targets_x86_64_linux(module))
    refuse(module, NULL, "the JIT runs code for x86-64 Linux, not for '%s'",
           LLVMGetTarget(module->ir));
  define_registrars(module);
  value_array imports = {0};
  EACH_GLOBAL (global, module) {
    if (LLVMIsThreadLocal(global) && strcmp(name_of(global), SP_MUTATOR) != 0)
      LLVMSetThreadLocalMode(global, LLVMGeneralDynamicTLSModel);
    if (!is_emitted(global) || is_shared_thread_local(global))
      PUSH(&module->scratch, imports, global);
  }
  EACH_FUNCTION (function, module)
    if (!is_emitted(function) && is_external(known_function(module, function)))
      PUSH(&module->scratch, imports, function);
  bool through_llvm = module->options->backend == STILLPOINT_BACKEND_LLVM;
  EACH (global, imports)
    if (through_llvm && (LLVMIsDeclaration(*global) || is_shared_thread_local(*global)))
      declare_again(module, *global);
    else
      LLVMSetVisibility(*global, LLVMDefaultVisibility);
  if (through_llvm) {
    module->known_functions = (struct table){.arena = &module->arena};
    leave_pie(module);
  }
  arena_reset(&module->scratch);
}
