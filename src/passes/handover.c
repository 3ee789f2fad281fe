/* What a protected module remembers while the caller's own optimizer has it. Each function that was
 * protected carries an attribute, which LLVM's passes copy to any that they make from it. */
#include "abi/unit.h"
#include "src/passes/passes.h"

#include <string.h>

#define PROTECTED_ATTRIBUTE "stillpoint-protected"

/* All that the steps before the optimizer take from the options. */
static const char *settings_of(struct module *module) {
  const char *tagging = module->unit_flags & SP_UNIT_EVEN_INTS  ? "even-ints"
                        : module->unit_flags & SP_UNIT_ODD_INTS ? "odd-ints"
                                                                : "no";
  return arena_format(&module->arena, "the %s collector and %s tagging",
                      uses_builtin_collector(module) ? "builtin" : "external", tagging);
}

void mark_protected(struct module *module) {
  const char *settings = settings_of(module);
  LLVMMetadataRef text = LLVMMDStringInContext2(module->context, settings, strlen(settings));
  LLVMAddNamedMetadataOperand(
      module->ir, PROTECTED_MARK,
      LLVMMetadataAsValue(module->context, LLVMMDNodeInContext2(module->context, &text, 1)));
  EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function))
      add_string_attribute(module, function, PROTECTED_ATTRIBUTE, "");
}

/* Linking protected modules together gives one mark for each. */
static void check_settings(struct module *module) {
  const char *settings = settings_of(module);
  unsigned count = LLVMGetNamedMetadataNumOperands(module->ir, PROTECTED_MARK);
  LLVMValueRef *marks = NEW(&module->scratch, LLVMValueRef, count);
  LLVMGetNamedMetadataOperands(module->ir, PROTECTED_MARK, marks);
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef text = LLVMGetNumOperands(marks[i]) ? LLVMGetOperand(marks[i], 0) : NULL;
    unsigned length = 0;
    const char *marked = text ? LLVMGetMDString(text, &length) : NULL;
    if (!marked || length != strlen(settings) || memcmp(marked, settings, length) != 0)
      refuse(module, NULL, "the module was protected for %.*s, but is now compiled for %s",
             (int)length, marked ? marked : "", settings);
  }
}

void check_protection(struct module *module) {
  check_settings(module);
  EACH_FUNCTION (function, module) {
    module->asks_for_bases |= known_function(module, function) == KNOWN_BASE_OF;
    if (!LLVMIsDeclaration(function) && is_managed(function) &&
        !string_attribute(module, function, PROTECTED_ATTRIBUTE) &&
        handles_references(module, function))
      report(module, function,
             "this function was added after the module was protected, so the optimizer may have "
             "hidden its references; protect every module before you link or optimize it");
  }
  stop_if_reported(module);
}
