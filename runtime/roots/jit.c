/* The runtime as abi/jit.h presents it. */
#include "runtime/roots/exports.h"
#include "runtime/roots/library_calls.h"
#include "runtime/roots/loader.h"
#include "runtime/roots/signals.h"
#include "runtime/roots/threads.h"
#include "runtime/support/public.h"

static const struct sp_export exports[] = {SP_EXPORT(sp_attach),
                                           SP_EXPORT(sp_blocking),
                                           SP_EXPORT(sp_detach),
                                           SP_EXPORT(sp_pthread_create),
                                           SP_EXPORT(sp_safepoint),
                                           SP_EXPORT(sp_stack_base),
                                           SP_EXPORT(sp_stack_free),
                                           SP_EXPORT(sp_stack_new),
                                           SP_EXPORT(sp_suspend),
                                           SP_EXPORT(sp_library_call),
                                           SP_EXPORT(sp_end_library_call),
                                           SP_EXPORT(sp_loading),
                                           SP_EXPORT(sp_unloading),
                                           SP_EXPORT(sp_once),
                                           SP_EXPORT(sp_call_once),
                                           SP_EXPORT(sp_tss_delete),
                                           SP_EXPORT(sp_thrd_create),
                                           SP_EXPORT(sp_fopencookie),
                                           SP_EXPORT(sp_pthread_key_create),
                                           SP_EXPORT(sp_tss_create),
                                           SP_EXPORT(sp_key_delete),
                                           SP_EXPORT(sp_sigaction),
                                           SP_EXPORT(sp_signal),
                                           SP_EXPORT(sp_longjmp),
                                           SP_EXPORT(sp_sysv_signal),
                                           SP_EXPORT(sp_dl_iterate_phdr),
                                           {0}};

static ptrdiff_t mutator_offset(void) {
  return (char *)&sp_mutator - (char *)__builtin_thread_pointer();
}

static const char *add(const struct sp_added_code *code) {
  if (code->flags & SP_UNIT_COMPRESSED && !sp_collector_reaches_compressed())
    return "the heap was laid out beyond the reach of compressed references; make the JIT with the "
           "option `compressed` before anything uses the heap";
  sp_lock_out_collections();
  if (sp_has_thread_locals(code))
    sp_world.takes_code = true;
  bool agrees = sp_units_add(code);
  sp_allow_collections();
  return agrees ? NULL
                : "mixed tagging: the process has another scheme; give all managed code the same, "
                  "and make the JIT with it before anything uses the heap";
}

/* Other code may get the same address, so no thread may go on knowing of its thread-locals. */
static void remove_code(const struct sp_added_code *code) {
  sp_lock_out_collections();
  sp_units_remove(code);
  SP_EACH (sp_thread, thread, sp_world.threads)
    sp_forget_thread_locals(&thread->locals, code);
  sp_allow_collections();
}

static bool is_attached(void) {
  return sp_self;
}

__attribute__((visibility("default"))) const struct sp_jit_runtime sp_jit_runtime = {
    SP_JIT_VERSION, {exports, sp_collector_exports}, mutator_offset, add, remove_code, is_attached};
