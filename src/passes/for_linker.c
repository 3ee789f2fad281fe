/* Spells out what the linker must do with a module's variables, alike for both back ends. */
#include "src/passes/for_linker.h"
#include "src/passes/passes.h"

#include <llvm-c/Comdat.h>
#include <string.h>

bool is_bounded_section(const char *name) {
  return *name &&
         !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")];
}

/* Each entry has a priority, a function, and perhaps a global without which it must not run.
 * Through the C API, LLVM's code generator would put them in `.ctors`, which lld ignores. */
static void lower_list(struct module *module, const char *name, const char *section) {
  LLVMValueRef list = LLVMGetNamedGlobal(module->ir, name);
  LLVMValueRef entries = list ? LLVMGetInitializer(list) : NULL;
  for (int i = 0; entries && i < LLVMGetNumOperands(entries); i++) {
    LLVMValueRef entry = LLVMGetOperand(entries, i);
    LLVMValueRef function = LLVMIsAGlobalValue(LLVMGetAggregateElement(entry, 1));
    LLVMValueRef key = LLVMIsAGlobalObject(LLVMGetAggregateElement(entry, 2));
    if (!function || (key && !is_emitted(key)))
      continue;
    unsigned priority = (unsigned)LLVMConstIntGetZExtValue(LLVMGetAggregateElement(entry, 0));
    LLVMValueRef slot = LLVMAddGlobal(module->ir, LLVMTypeOf(function), "stillpoint.structor");
    LLVMSetInitializer(slot, function);
    LLVMSetLinkage(slot, LLVMPrivateLinkage);
    LLVMSetAlignment(slot, 8);
    LLVMSetComdat(slot, key ? LLVMGetComdat(key) : NULL);
    LLVMSetSection(slot, priority == DEFAULT_PRIORITY
                             ? section
                             : arena_format(&module->scratch, "%s.%05u", section, priority));
  }
  if (list)
    LLVMDeleteGlobal(list);
}

/* A program is linked with `-z start-stop-gc`, so that a dead function's map is dropped. That must
 * not empty the program's own tables, which it reaches only through `__start_` and `__stop_`. */
static void keep_tables(struct module *module) {
  value_array kept = {0};
  EACH_GLOBAL (global, module)
    if (is_emitted(global) && LLVMGetSection(global) && is_bounded_section(LLVMGetSection(global)))
      PUSH(&module->scratch, kept, global);
  mark_as_used(module, "llvm.used", kept);
}

void prepare_for_linker(struct module *module) {
  lower_list(module, "llvm.global_ctors", ".init_array");
  lower_list(module, "llvm.global_dtors", ".fini_array");
  if (module->options->executable)
    keep_tables(module);
}
