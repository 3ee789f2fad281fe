/* What a protected module remembers while the caller's own optimizer has it.
 *
 * Each function that was protected carries an attribute that says whether it was managed. A pass
 * that clones a function copies both that and the strategy. One that outlines a part of it copies
 * no strategy, and has made arguments of values that may not leave their function. */
#include "src/passes/passes.h"

#include <string.h>

#define PROTECTED_ATTRIBUTE "stillpoint-protected"

/* All that the steps before the optimizer take from the options. */
static const char *settings_of(struct module *module) {
  const char *tagging = name_of_tagging(module);
  return arena_format(&module->arena, "the %s collector and %s tagging",
                      uses_builtin_collector(module) ? "builtin" : "external",
                      tagging ? tagging : "no");
}

void mark_protected(struct module *module) {
  const char *settings = settings_of(module);
  LLVMMetadataRef text = LLVMMDStringInContext2(module->context, settings, strlen(settings));
  LLVMAddNamedMetadataOperand(
      module->ir, PROTECTED_MARK,
      LLVMMetadataAsValue(module->context, LLVMMDNodeInContext2(module->context, &text, 1)));
  EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function))
      add_string_attribute(module, function, PROTECTED_ATTRIBUTE,
                           is_managed(function) ? "managed" : "plain");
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

void check_protected_functions(struct module *module) {
  EACH_FUNCTION (function, module) {
    const char *mark = string_attribute(module, function, PROTECTED_ATTRIBUTE);
    if (LLVMIsDeclaration(function) || (mark && (is_managed(function) || !strcmp(mark, "plain"))) ||
        !handles_references(module, function))
      continue;
    report(module, function,
           "this function was outlined or linked in after the module was protected, so its "
           "references may be hidden; outline and link before you protect");
  }
  stop_if_reported(module);
}

/* A pass such as reg2mem may have put derived pointers in allocas. */
void take_up_protected(struct module *module) {
  check_settings(module);
  if (module->is_managed && !strstr(LLVMGetDataLayoutStr(module->ir), "ni:1"))
    refuse(module, NULL,
           "the data layout has changed since the module was protected, and no longer keeps the "
           "optimizer from making integers of references");
  EACH_FUNCTION (function, module)
    module->asks_for_bases |= known_function(module, function) == KNOWN_BASE_OF;
  module_run_passes(module, NULL, "mem2reg");
}
