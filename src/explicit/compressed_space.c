/* The C API cannot change a type, so the address space is changed in the module's text. */
#include "src/explicit/explicit.h"

#include <string.h>

static bool has_space(struct module *module, LLVMTypeRef type) {
  if (!is_aggregate(type))
    return space_of(type) == COMPRESSED_SPACE;
  run_array runs = runs_of(module, type, 1);
  EACH (run, runs)
    if (run->compressed)
      return true;
  return false;
}

static bool mentions_space(struct module *module, LLVMValueRef instruction) {
  LLVMTypeRef type =
      LLVMTypeOf(stored_value(instruction) ? stored_value(instruction) : instruction);
  return has_space(module, type) ||
         (LLVMIsAAllocaInst(instruction) && has_space(module, LLVMGetAllocatedType(instruction))) ||
         (LLVMIsAGetElementPtrInst(instruction) &&
          has_space(module, LLVMGetGEPSourceElementType(instruction)));
}

static bool uses_compressed_space(struct module *module) {
  EACH_GLOBAL (global, module)
    if (has_space(module, LLVMGlobalGetValueType(global)))
      return true;
  EACH_FUNCTION (function, module) {
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
      if (has_space(module, byval_type(function, i) ? byval_type(function, i)
                                                    : LLVMTypeOf(LLVMGetParam(function, i))))
        return true;
    EACH_BLOCK (block, function)
      EACH_INSTRUCTION (instruction, block)
        if (mentions_space(module, instruction))
          return true;
    arena_reset(&module->scratch);
  }
  return false;
}

void move_compressed_space(struct module *module) {
  static const char old_space[] = "addrspace(2)";
  if (!module->is_managed || LLVMPointerSizeForAS(module->layout, COMPRESSED_SPACE) != 4 ||
      !uses_compressed_space(module))
    return;
  const char *text = adopt_message(module, LLVMPrintModuleToString(module->ir));
  struct bytes changed = {.arena = &module->scratch};
  for (bool is_quoted = false; *text;) {
    if (!is_quoted && *text == *old_space && !strncmp(text, old_space, strlen(old_space))) {
      put_text(&changed, "addrspace(%d)", COMPRESSED_SPACE_OF_C);
      text += strlen(old_space);
      continue;
    }
    is_quoted = *text != '\n' && is_quoted != (*text == '"');
    put_byte(&changed, (unsigned char)*text++);
  }
  const char *layout = arena_format(&module->arena, "%s-p%d:32:32",
                                    LLVMGetDataLayoutStr(module->ir), COMPRESSED_SPACE_OF_C);
  if (module->ir != module->borrowed.ir)
    LLVMDisposeModule(module->ir);
  module->known_functions = module->markers = (struct table){.arena = &module->arena};
  module->ir = NULL;
  module_parse(module, (const char *)changed.at, changed.count, false);
  LLVMSetDataLayout(module->ir, layout);
  module->layout = LLVMGetModuleDataLayout(module->ir);
}
