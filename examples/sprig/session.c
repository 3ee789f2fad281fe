/* All use of the JIT. It finds the functions of runtime/ among the names that we export. */
#include "session.h"

#include <setjmp.h>
#include <stdio.h>
#include <stillpoint.h>

bool report(struct stillpoint_result *result) {
  bool succeeded = result->error_count == 0;
  if (result->notes)
    fputs(result->notes, stderr);
  if (!succeeded)
    fputs(result->errors, stderr);
  stillpoint_result_free(result);
  return succeeded;
}

struct stillpoint_jit *session_new(const struct stillpoint_options *options) {
  struct stillpoint_result result;
  struct stillpoint_jit *jit = stillpoint_jit_new(&sp_jit_runtime, options, &result);
  report(&result);
  return jit;
}

/* Only two things can lead to a module after its entry has returned: a closure of one of its
 * functions, and a later use of a global that it was the first to name. */
static bool is_one_shot(struct stillpoint_jit *jit, LLVMModuleRef module) {
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    if (LLVMGetLinkage(f) == LLVMInternalLinkage)
      return false;
  size_t length;
  for (LLVMValueRef g = LLVMGetFirstGlobal(module); g; g = LLVMGetNextGlobal(g))
    if (LLVMGetLinkage(g) == LLVMWeakAnyLinkage &&
        !stillpoint_jit_lookup(jit, LLVMGetValueName2(g, &length)))
      return false;
  return true;
}

/* An allocation cannot throw, so running out of memory abandons the whole entry. */
static jmp_buf out_of_memory;

static bool abandon(size_t needed) {
  (void)needed;
  longjmp(out_of_memory, 1);
}

static bool enter(int (*entry)(void)) {
  if (setjmp(out_of_memory)) {
    fputs("sprig: out of memory\n", stderr);
    return false;
  }
  sp_on_out_of_memory(abandon);
  return entry() == 0;
}

bool session_run(struct stillpoint_jit *jit, LLVMModuleRef module, const char *entry) {
  bool one_shot = is_one_shot(jit, module);
  struct stillpoint_result result;
  struct stillpoint_source source = {.module = module};
  struct stillpoint_code *code = stillpoint_jit_add(jit, &source, 1, &result);
  if (!report(&result))
    return false;
  bool succeeded = enter((int (*)(void))stillpoint_jit_lookup(jit, entry));
  if (one_shot) {
    stillpoint_jit_remove(jit, code, &result);
    succeeded &= report(&result);
  }
  return succeeded;
}
