/* Gives a fault its place: the source line, the function, the instruction. */
#include "src/ir/text.h"

#include <string.h>

enum { LONGEST_QUOTE = 400 };

char *adopt_message(struct module *module, char *message) {
  char *copy = arena_format(&module->arena, "%s", message ? message : "");
  LLVMDisposeMessage(message);
  for (size_t length = strlen(copy); length && copy[length - 1] == '\n';)
    copy[--length] = '\0';
  return copy;
}

const char *code_of(struct module *module, LLVMValueRef instruction) {
  char *text = adopt_message(module, LLVMPrintValueToString(instruction));
  char *position = strstr(text, ", !dbg !");
  if (position)
    *position = '\0';
  return text + strspn(text, " ");
}

void add_error(struct module *module, struct stillpoint_error error) {
  if (!module->errors)
    module->errors = NEW(&module->arena, struct stillpoint_error, MOST_ERRORS + 1);
  if (error.code)
    error.code = arena_format(&module->arena, "%.*s", LONGEST_QUOTE, error.code);
  if (module->error_count <= MOST_ERRORS)
    module->errors[module->error_count++] = error;
}

static bool take_source_position(struct module *module, LLVMValueRef place,
                                 struct stillpoint_error *error) {
  bool can_have_one =
      LLVMIsAInstruction(place) || LLVMIsAFunction(place) || LLVMIsAGlobalVariable(place);
  unsigned length = 0;
  const char *file = can_have_one ? LLVMGetDebugLocFilename(place, &length) : NULL;
  if (!length || !LLVMGetDebugLocLine(place))
    return false;
  error->file = arena_format(&module->arena, "%.*s", (int)length, file);
  error->line = LLVMGetDebugLocLine(place);
  error->column = LLVMIsAInstruction(place) ? LLVMGetDebugLocColumn(place) : 1;
  return true;
}

static void put_error(struct module *module, LLVMValueRef place, const char *cause) {
  struct stillpoint_error error = {module->name, .cause = cause};
  LLVMValueRef owner = place;
  if (LLVMIsAInstruction(place))
    owner = LLVMGetBasicBlockParent(LLVMGetInstructionParent(place));
  else if (LLVMIsAArgument(place))
    owner = LLVMGetParamParent(place);
  if (LLVMIsAGlobalValue(owner))
    error.function = arena_format(&module->arena, "%s", name_of(owner));
  if (place && !LLVMIsAGlobalValue(place))
    error.code = code_of(module, place);
  if (!take_source_position(module, place, &error) &&
      !take_source_position(module, owner, &error) && error.function && module->text) {
    struct text_line line = find_global(module, error.function);
    error.line = line.number;
    error.column = line.column;
  }
  add_error(module, error);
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
