/* Gets a compilation its LLVM module, and checks that the module is valid. */
#include "src/ir/file_kinds.h"
#include "src/ir/limits.h"
#include "src/ir/text.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Support.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Otherwise LLVM's reader verifies a module with debug info itself, and aborts on a fault. */
static void leave_verifying_to_us(void) {
  const char *const options[] = {"stillpoint", "-disable-auto-upgrade-debug-info"};
  LLVMParseCommandLineOptions(COUNT_OF(options), options, NULL);
}

/* LLVM's message is "NAME:LINE:COLUMN: error: CAUSE", with the line and a caret below it, or for
 * bitcode "NAME: error: CAUSE". The buffer's name is "_", so that the parts are plain to find. */
static void add_reader_error(struct module *module, char *message, bool as_bitcode) {
  struct stillpoint_error error = {module->name};
  char *rest = message + strlen("_");
  if (*message == '_' && rest[0] == ':' && rest[1] != ' ') {
    error.line = (unsigned)strtoul(rest + 1, &rest, 10) - 1; /* see `first_line` */
    error.column = (unsigned)strtoul(rest + 1, &rest, 10);
  }
  char *cause = strstr(message, "error: ");
  cause = cause ? cause + strlen("error: ") : message;
  char *line = strchr(cause, '\n');
  if (line && error.line) {
    *line++ = '\0';
    line[strcspn(line, "\n")] = '\0';
    error.code = line + strspn(line, " ");
  }
  error.cause = as_bitcode
                    ? arena_format(&module->arena,
                                   "the bitcode is damaged, or from an LLVM newer than %d: %s",
                                   LLVM_VERSION_MAJOR, cause)
                    : cause;
  add_error(module, error);
}

/* The parser takes the alignments that the text leaves out from the data layout. So it is given
 * this line first, which the text's own layout overrides. The alignments are those of every target.
 */
#define TRIAL_LAYOUT "e-p2:32:32-i64:64-i128:128-f80:128-n7"
static const char first_line[] = "target datalayout = \"" TRIAL_LAYOUT "\"\n";

void module_parse(struct module *module, const char *input, size_t size, bool as_bitcode) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, leave_verifying_to_us);
  char *text = as_bitcode ? NULL : malloc(sizeof first_line + size);
  if (!as_bitcode && !text)
    longjmp(module->escape, 1);
  if (text)
    *(char *)mempcpy(stpcpy(text, first_line), input, size) = '\0';
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
      text ? text : input, text ? strlen(first_line) + size : size, "_", !as_bitcode);
  /* Names take a fifth of the time to read. Text cannot be read without them. */
  LLVMContextSetDiscardValueNames(module->context, as_bitcode && !module->keeps_names);
  char *message = NULL;
  bool failed = parse_and_free(module->context, buffer, &module->ir, &message);
  free(text);
  if (failed)
    add_reader_error(module, adopt_message(module, message), as_bitcode);
  stop_if_reported(module);
  if (!strcmp(LLVMGetDataLayoutStr(module->ir), TRIAL_LAYOUT))
    LLVMSetDataLayout(module->ir, "");
  size_t length;
  LLVMSetModuleIdentifier(module->ir, module->name, strlen(module->name));
  if (!strcmp(LLVMGetSourceFileName(module->ir, &length), "_"))
    LLVMSetSourceFileName(module->ir, module->name, strlen(module->name));
}

void module_read(struct module *module, const void *input, size_t size) {

  if (size > LARGEST_INPUT)
    refuse(module, NULL, "the module is larger than 1 GB, which is the limit");
  module_use_context(module, NULL);
  if (is_bitcode(input, size)) {
    module_parse(module, input, size, true);
    return;
  }
  size_t skipped = start_of_text(input, size);
  module->text = size ? (const char *)input + skipped : "";
  module->text_size = size - skipped;
  if (memchr(module->text, 0, MIN(module->text_size, 16)))
    refuse(module, NULL, "this is neither LLVM bitcode nor text in UTF-8");
  check_nesting(module);
  module_parse(module, module->text, module->text_size, false);
  if (module->options->debug_text)
    add_text_positions(module);
}

void module_borrow(struct module *module, LLVMModuleRef original) {
  module_use_context(module, LLVMGetModuleContext(original));
  module->ir = module->borrowed.ir = original;
  EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function) && !LLVMGetFirstBasicBlock(function))
      refuse(module, function, "its body has not been read; load the module whole, not lazily");
}

/* The verifier quotes the instructions that it objects to, the culprit last. Printing one numbers
 * its whole function, so a long function is not searched. */
static LLVMValueRef find_culprit(struct module *module, const char *faults) {
  enum { MOST_TRIES = 2000 };
  EACH_FUNCTION (function, module) {
    if (LLVMIsDeclaration(function) || !LLVMVerifyFunction(function, LLVMReturnStatusAction))
      continue;
    LLVMValueRef culprit = function;
    const char *latest = faults;
    unsigned tries = 0;
    EACH_BLOCK (block, function)
      EACH_INSTRUCTION (instruction, block) {
        const char *quoted =
            tries++ < MOST_TRIES ? strstr(faults, code_of(module, instruction)) : NULL;
        if (quoted && quoted > latest) {
          latest = quoted;
          culprit = instruction;
        }
      }
    return culprit;
  }
  return NULL;
}

void report_invalid_ir(struct module *module, const char *subject) {
  char *message = NULL;
  bool failed = LLVMVerifyModule(module->ir, LLVMReturnStatusAction, &message);
  char *faults = adopt_message(module, message);
  if (!failed)
    return;
  /* Each fault starts a line with a capital letter. Later ones often follow from the first. */
  for (char *end = strchr(faults, '\n'); end; end = strchr(end + 1, '\n'))
    if (end[1] >= 'A' && end[1] <= 'Z') {
      *end = '\0';
      break;
    }
  LLVMValueRef culprit = find_culprit(module, faults);
  if (LLVMIsAInstruction(culprit))
    faults[strcspn(faults, "\n")] = '\0';
  report(module, culprit, "%s is not valid LLVM IR: %s", subject, faults);
}
