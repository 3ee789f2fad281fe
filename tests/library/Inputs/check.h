/* What the tests of the library share. */
#ifndef TESTS_LIBRARY_CHECK_H
#define TESTS_LIBRARY_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <stillpoint/jit.h>
#include <string.h>

static inline void succeeds(bool succeeded, struct stillpoint_result *result) {
  if (!succeeded)
    fail_msg("%s", result->errors);
  assert_int_equal(result->error_count, 0);
  stillpoint_result_free(result);
}

static inline void fails(bool succeeded, struct stillpoint_result *result, const char *cause) {
  assert_false(succeeded);
  assert_null(result->data);
  if (!result->errors || !strstr(result->errors, cause))
    fail_msg("\"%s\" is not in: %s", cause, result->errors);
  stillpoint_result_free(result);
}

/* This is the parser's one entry that both LLVM 19 and 22 have. */
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
static inline LLVMModuleRef parse(LLVMContextRef context, const char *text) {
  LLVMModuleRef module = NULL;
  char *message = NULL;
  if (LLVMParseIRInContext(context,
                           LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "mine"),
                           &module, &message))
    fail_msg("%s", message);
  return module;
}

#endif
