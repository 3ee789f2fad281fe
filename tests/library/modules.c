// The compiler on a caller's module: its results, its errors, and what it leaves as it was.
//
// RUN: %cc %s %library -lcmocka -o %t && %t
#include "Inputs/check.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>

static const char keeper[] = "declare void @work()\n"
                             "define i64 @keep(ptr addrspace(1) %box) gc \"stillpoint\" {\n"
                             "  call void @work()\n"
                             "  %value = load i64, ptr addrspace(1) %box\n"
                             "  ret i64 %value\n"
                             "}\n";

static const char forger[] = "define ptr addrspace(1) @forge(i64 %bits) gc \"stillpoint\" {\n"
                             "  %forged = inttoptr i64 %bits to ptr addrspace(1)\n"
                             "  ret ptr addrspace(1) %forged\n"
                             "}\n";

static bool prints_with(LLVMModuleRef module, const char *part) {
  char *text = LLVMPrintModuleToString(module);
  bool has = strstr(text, part);
  LLVMDisposeMessage(text);
  return has;
}

static void ignore(LLVMDiagnosticInfoRef diagnostic, void *argument) {
  (void)diagnostic, (void)argument;
}

static void module_and_text_agree(void **state) {
  (void)state;
  LLVMContextRef context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(context, ignore, context);
  LLVMModuleRef module = parse(context, keeper);
  char *before = LLVMPrintModuleToString(module);
  for (unsigned backend = 0; backend <= STILLPOINT_BACKEND_LLVM; backend++) {
    struct stillpoint_options options = {.optimization = backend, .backend = backend};
    struct stillpoint_result of_module, of_text, maps;
    assert_true(stillpoint_compile_module(module, &options, &of_module));
    assert_true(stillpoint_compile("mine", keeper, strlen(keeper), &options, &of_text));
    assert_int_equal(of_module.size, of_text.size);
    assert_memory_equal(of_module.data, of_text.data, of_text.size);
    stillpoint_result_free(&of_module);
    LLVMModuleRef spare = LLVMCloneModule(module);
    options.in_place = true;
    assert_true(stillpoint_compile_module(spare, &options, &of_module));
    assert_memory_equal(of_module.data, of_text.data, of_text.size);
    assert_int_equal(prints_with(spare, before), backend == STILLPOINT_BACKEND_DEFAULT);
    LLVMDisposeModule(spare);
    assert_true(stillpoint_show_maps("", of_text.data, of_text.size, STILLPOINT_VIEW_TABLE, &maps));
    assert_non_null(strstr(maps.data, "keep: 1 safepoint"));
    stillpoint_result_free(&of_module);
    stillpoint_result_free(&of_text);
    stillpoint_result_free(&maps);
  }
  assert_true(prints_with(module, before));
  assert_true(LLVMContextGetDiagnosticHandler(context) == ignore);
  assert_ptr_equal(LLVMContextGetDiagnosticContext(context), context);
  LLVMDisposeMessage(before);
  LLVMContextDispose(context);
}

static void errors_are_values(void **state) {
  (void)state;
  struct stillpoint_result result;
  assert_false(stillpoint_compile("text.ll", forger, strlen(forger), NULL, &result));
  assert_int_equal(result.error_count, 1);
  const struct stillpoint_error *error = result.error_list;
  assert_string_equal(error->file, "text.ll");
  assert_int_equal(error->line, 2);
  assert_int_equal(error->column, 3);
  assert_string_equal(error->function, "forge");
  assert_string_equal(error->code, "%forged = inttoptr i64 %bits to ptr addrspace(1)");
  assert_non_null(strstr(error->cause, "cannot be traced"));
  fails(false, &result, "text.ll:2:3: error: in @forge: ");

  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = parse(context, forger);
  fails(stillpoint_compile_module(module, NULL, &result), &result, "mine: error: in @forge");
  fails(stillpoint_protect(module, NULL, &result), &result, "cannot be traced");
  fails(stillpoint_compile_module(module, &(struct stillpoint_options){.optimization = 9}, &result),
        &result, "'optimization' is 9");
  LLVMAppendBasicBlockInContext(context, LLVMGetFirstFunction(module), "unfinished");
  fails(stillpoint_rewrite(module, NULL, &result), &result, "in @forge: the module is not valid");
  LLVMContextDispose(context);

  const char *invalid =
      "define void @f() !dbg !1 { %a = add i8 %a, 1 ret void }\n"
      "!llvm.module.flags = !{!0}\n!0 = !{i32 2, !\"Debug Info Version\", i32 3}\n"
      "!1 = distinct !DISubprogram(name: \"f\")\n";
  fails(stillpoint_compile(NULL, invalid, strlen(invalid), NULL, &result), &result, "not valid");
}

static void steps_run_apart(void **state) {
  (void)state;
  struct stillpoint_result result;
  struct stillpoint_options options = {.collector = STILLPOINT_COLLECTOR_EXTERNAL};
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef safe = stillpoint_protect(parse(context, keeper), &options, &result);
  succeeds(safe, &result);
  LLVMPassBuilderOptionsRef settings = LLVMCreatePassBuilderOptions();
  assert_null(LLVMRunPasses(safe, "default<O3>", NULL, settings));
  LLVMDisposePassBuilderOptions(settings);
  LLVMModuleRef rewritten = stillpoint_rewrite(safe, &options, &result);
  succeeds(rewritten, &result);
  assert_false(LLVMVerifyModule(rewritten, LLVMPrintMessageAction, NULL));
  assert_true(prints_with(rewritten, "gc.relocate"));
  assert_false(prints_with(safe, "gc.relocate"));
  fails(stillpoint_protect(safe, &options, &result), &result, "already protected");
  LLVMContextDispose(context);
}

static LLVMMemoryBufferRef generate_with_llvm(void) {
  struct stillpoint_result result;
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = stillpoint_rewrite(
      parse(context, keeper),
      &(struct stillpoint_options){.collector = STILLPOINT_COLLECTOR_EXTERNAL}, &result);
  succeeds(module, &result);
  LLVMTargetMachineRef machine =
      LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), LLVMGetTarget(module), "", "",
                              LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
  LLVMMemoryBufferRef code = NULL;
  assert_false(LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, NULL, &code));
  LLVMDisposeTargetMachine(machine);
  LLVMContextDispose(context);
  return code;
}

/* Its walker may be unable to find a root in a register. */
static void callers_code_generator_keeps_its_defaults(void **state) {
  (void)state;
  struct stillpoint_result result;
  succeeds(stillpoint_compile("", keeper, strlen(keeper),
                              &(struct stillpoint_options){.backend = STILLPOINT_BACKEND_LLVM},
                              &result),
           &result);
  LLVMMemoryBufferRef code = generate_with_llvm();
  assert_true(stillpoint_show_maps("", LLVMGetBufferStart(code), LLVMGetBufferSize(code),
                                   STILLPOINT_VIEW_TABLE, &result));
  assert_non_null(strstr(result.data, "reference [rsp"));
  stillpoint_result_free(&result);
  LLVMDisposeMemoryBuffer(code);
}

static void unusable_modules_are_refused(void **state) {
  (void)state;
  struct stillpoint_result result;
  fails(stillpoint_protect(NULL, NULL, &result), &result, "null");
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef lazy;
  assert_false(LLVMGetBitcodeModuleInContext2(
      context, LLVMWriteBitcodeToMemoryBuffer(parse(context, keeper)), &lazy));
  fails(stillpoint_compile_module(lazy, NULL, &result), &result, "not lazily");
  LLVMContextDispose(context);
}

enum { THREADS = 4, WAYS = 4, TURNS = 20 };
static struct stillpoint_result expected[WAYS];

static bool compile_one_way(unsigned way, struct stillpoint_result *result) {
  struct stillpoint_options options = {.backend = STILLPOINT_BACKEND_NATIVE + way % 2,
                                       .roots = way / 2};
  return stillpoint_compile("mine", keeper, strlen(keeper), &options, result);
}

static void *count_differences(void *argument) {
  uintptr_t differences = 0;
  for (unsigned turn = 0; turn < TURNS; turn++) {
    unsigned way = (turn + (uintptr_t)argument) % WAYS;
    struct stillpoint_result result;
    differences += !compile_one_way(way, &result) || result.size != expected[way].size ||
                   memcmp(result.data, expected[way].data, result.size) != 0;
    stillpoint_result_free(&result);
  }
  return (void *)differences;
}

static void threads_do_not_interfere(void **state) {
  (void)state;
  pthread_t threads[THREADS];
  for (unsigned way = 0; way < WAYS; way++)
    assert_true(compile_one_way(way, &expected[way]));
  for (uintptr_t i = 0; i < THREADS; i++)
    pthread_create(&threads[i], NULL, count_differences, (void *)i);
  for (unsigned i = 0; i < THREADS; i++) {
    void *differences;
    pthread_join(threads[i], &differences);
    assert_null(differences);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(module_and_text_agree),
                                     cmocka_unit_test(errors_are_values),
                                     cmocka_unit_test(steps_run_apart),
                                     cmocka_unit_test(callers_code_generator_keeps_its_defaults),
                                     cmocka_unit_test(unusable_modules_are_refused),
                                     cmocka_unit_test(threads_do_not_interfere)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
