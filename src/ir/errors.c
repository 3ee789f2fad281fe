/* Turns a fault into text that names its place: the source line, the function, the instruction. */
#include "src/ir/module.h"

#include <string.h>

/* Printing an instruction numbers its whole function, so the number of errors has a bound. */
enum { MOST_ERRORS = 100, LONGEST_QUOTE = 400 };

char *adopt_message(struct module *module, char *message) {
  char *copy = arena_format(&module->arena, "%s", message ? message : "");
  LLVMDisposeMessage(message);
  for (size_t length = strlen(copy); length && copy[length - 1] == '\n';)
    copy[--length] = '\0';
  return copy;
}

static void put_source_position(struct module *module, LLVMValueRef place) {
  unsigned length = 0;
  bool is_instruction = place && LLVMIsAInstruction(place);
  const char *file = is_instruction ? LLVMGetDebugLocFilename(place, &length) : NULL;
  if (length && LLVMGetDebugLocLine(place))
    put_text(&module->errors, "%.*s:%u:%u: ", (int)length, file, LLVMGetDebugLocLine(place),
             LLVMGetDebugLocColumn(place));
  else
    put_text(&module->errors, "%s: ", module->name);
}

static void put_error(struct module *module, LLVMValueRef place, const char *cause) {
  put_source_position(module, place);
  put_text(&module->errors, "error: ");
  LLVMValueRef owner = place;
  if (place && LLVMIsAInstruction(place))
    owner = LLVMGetBasicBlockParent(LLVMGetInstructionParent(place));
  else if (place && LLVMIsAArgument(place))
    owner = LLVMGetParamParent(place);
  if (owner && LLVMIsAGlobalValue(owner))
    put_text(&module->errors, "in @%s: ", name_of(owner));
  put_text(&module->errors, "%s\n", cause);
  if (place && !LLVMIsAGlobalValue(place)) {
    const char *text = adopt_message(module, LLVMPrintValueToString(place));
    put_text(&module->errors, "  %.*s\n", LONGEST_QUOTE, text + strspn(text, " "));
  }
  module->error_count++;
}

void stop_if_reported(struct module *module) {
  if (!module->error_count)
    return;
  module->refused = true;
  longjmp(module->escape, 1);
}

void report(struct module *module, LLVMValueRef place, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *cause = arena_format_list(&module->arena, format, arguments);
  va_end(arguments);
  put_error(module, place, cause);
  if (module->error_count == MOST_ERRORS)
    refuse(module, NULL, "stopping after %d errors", MOST_ERRORS);
}

void refuse(struct module *module, LLVMValueRef place, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *cause = arena_format_list(&module->arena, format, arguments);
  va_end(arguments);
  put_error(module, place, cause);
  module->refused = true;
  longjmp(module->escape, 1);
}

void refuse_natively(struct module *module, LLVMValueRef place, const char *what) {
  module->lacks_native_support = !module->error_count;
  refuse(module, place, "the native back end does not support %s", what);
}

const char *spelling_of(struct module *module, LLVMValueRef value) {
  if (*name_of(value) && !LLVMIsConstant(value))
    return arena_format(&module->arena, "%%%s", name_of(value));
  char *text = adopt_message(module, LLVMPrintValueToString(value));
  if (LLVMIsConstant(value))
    return LLVMIsAGlobalValue(value) ? arena_format(&module->arena, "@%s", name_of(value)) : text;
  if (LLVMIsAArgument(value))
    return strrchr(text, '%');
  text += strspn(text, " ");
  text[strcspn(text, " ")] = '\0';
  return text;
}
