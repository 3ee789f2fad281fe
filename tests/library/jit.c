// Adding and removing code while its objects move.
//
// RUN: %cc %s %library %runtime -lcmocka -o %t && env SP_STRESS=1 %t
#include "Inputs/check.h"

#define SP_GC
#include <malloc.h>
#include <stdio.h>
#include <stillpoint.h>
#include <sys/wait.h>
#include <unistd.h>

/* Keeps a number in a box, from a constructor on, and another for each thread. */
static const char counter[] =
    "declare ptr addrspace(1) @sp_alloc(i64, i64)\n"
    "declare void @note(i64)\n"
    "@box = global ptr addrspace(1) null\n"
    "@own = thread_local global ptr addrspace(1) null\n"
    "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 1, ptr "
    "@start, ptr null}]\n"
    "@llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 1, ptr "
    "@stop, ptr null}]\n"
    "define internal void @start() {\n"
    "  %new = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)\n"
    "  store ptr addrspace(1) %new, ptr @box\n"
    "  ret void\n"
    "}\n"
    "define i64 @count() {\n"
    "  %old = load ptr addrspace(1), ptr @box\n"
    "  %new = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)\n"
    "  store ptr addrspace(1) %new, ptr @own\n"
    "  %number = load i64, ptr addrspace(1) %old\n"
    "  %next = add i64 %number, 1\n"
    "  store i64 %next, ptr addrspace(1) %new\n"
    "  %spare = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)\n"
    "  %moved = load ptr addrspace(1), ptr @own\n"
    "  store ptr addrspace(1) %moved, ptr @box\n"
    "  ret i64 %next\n"
    "}\n"
    "define internal void @stop() {\n"
    "  %last = call i64 @count()\n"
    "  call void @note(i64 %last)\n"
    "  ret void\n"
    "}\n";

static const char client[] = "declare i64 @count()\n"
                             "define i64 @twice() {\n"
                             "  call i64 @count()\n"
                             "  %second = call i64 @count()\n"
                             "  ret i64 %second\n"
                             "}\n";

static _Thread_local struct stillpoint_result result;
static _Thread_local long noted;

static void note(long number) {
  noted = number;
}

static struct stillpoint_jit *open_jit(enum stillpoint_backend backend) {
  struct stillpoint_options options = {.backend = backend, .check = true};
  struct stillpoint_jit *jit = stillpoint_jit_new(&sp_jit_runtime, &options, &result);
  succeeds(jit, &result);
  succeeds(stillpoint_jit_define(jit, "note", (void *)note, &result), &result);
  return jit;
}

static struct stillpoint_code *add(struct stillpoint_jit *jit, const char *text) {
  return stillpoint_jit_add(jit, &(struct stillpoint_source){NULL, "text", text, strlen(text)}, 1,
                            &result);
}

static long call(struct stillpoint_jit *jit, const char *name) {
  return ((long (*)(void))stillpoint_jit_lookup(jit, name))();
}

static void code_comes_and_goes(void **state) {
  (void)state;
  for (unsigned backend = STILLPOINT_BACKEND_NATIVE; backend <= STILLPOINT_BACKEND_LLVM;
       backend++) {
    struct stillpoint_jit *jit = open_jit(backend);
    fails(add(jit, client), &result, "in @twice: undefined reference to 'count'");
    assert_null(stillpoint_jit_lookup(jit, "twice"));
    struct stillpoint_code *first = add(jit, counter);
    succeeds(first, &result);
    fails(add(jit, counter), &result, "already defined");
    fails(stillpoint_jit_define(jit, "count", NULL, &result), &result, "already defined");

    LLVMContextRef context = LLVMContextCreate();
    struct stillpoint_code *second =
        stillpoint_jit_add(jit, &(struct stillpoint_source){parse(context, client)}, 1, &result);
    succeeds(second, &result);
    LLVMContextDispose(context);
    assert_int_equal(call(jit, "twice"), 2);
    sp_collect();
    assert_int_equal(**(long **)stillpoint_jit_lookup(jit, "own"), 2);
    struct sp_handle *weak =
        sp_handle_new(sp_weak_new(*(void **)stillpoint_jit_lookup(jit, "box")));

    fails(stillpoint_jit_remove(jit, first, &result), &result, "refers to this");
    succeeds(stillpoint_jit_remove(jit, second, &result), &result);
    succeeds(stillpoint_jit_remove(jit, first, &result), &result);
    assert_int_equal(noted, 3);
    assert_null(stillpoint_jit_lookup(jit, "count"));
    sp_collect();
    assert_null(sp_weak_get(sp_handle_get(weak)));
    sp_handle_free(weak);

    succeeds(add(jit, counter), &result);
    assert_null(*(void **)stillpoint_jit_lookup(jit, "own"));
    stillpoint_jit_free(jit);
    assert_int_equal(noted, 1);
  }
}

static void options_must_fit(void **state) {
  (void)state;
  fails(stillpoint_jit_new(&sp_jit_runtime, &(struct stillpoint_options){.print_after = "nope"},
                           &result),
        &result, "no pass 'nope'");
  sp_collect();
  struct stillpoint_options options = {.tagging = STILLPOINT_TAGGING_ODD_INTS};
  fails(stillpoint_jit_new(&sp_jit_runtime, &options, &result), &result, "mixed tagging");
  struct stillpoint_jit *jit = open_jit(STILLPOINT_BACKEND_DEFAULT);
  fails(add(jit, "@root = global ptr addrspace(1) null\n!llvm.module.flags = !{!0}\n"
                 "!0 = !{i32 1, !\"stillpoint.tagging\", !\"even-ints\"}"),
        &result, "mixed tagging");
  stillpoint_jit_free(jit);
}

static void handlers_go_with_their_code(void **state) {
  (void)state;
  struct stillpoint_jit *jit = open_jit(STILLPOINT_BACKEND_DEFAULT);
  struct stillpoint_code *code =
      add(jit, "declare void @note(i64)\n"
               "declare i32 @atexit(ptr)\n"
               "declare i32 @pthread_atfork(ptr, ptr, ptr)\n"
               "define void @handler() { call void @note(i64 77) ret void }\n"
               "define i64 @register() {\n"
               "  call i32 @atexit(ptr @handler)\n"
               "  call i32 @pthread_atfork(ptr @handler, ptr null, ptr null)\n"
               "  ret i64 0\n"
               "}\n");
  succeeds(code, &result);
  call(jit, "register");
  succeeds(stillpoint_jit_remove(jit, code, &result), &result);
  assert_int_equal(noted, 77);
  pid_t child = fork();
  if (!child)
    _exit(0);
  assert_int_equal(waitpid(child, NULL, 0), child);
  stillpoint_jit_free(jit);
}

static long run_rounds(struct stillpoint_jit *jit, int rounds) {
  long wrong = 0;
  for (int round = 0; round < rounds; round++) {
    struct stillpoint_code *code = add(jit, counter);
    wrong += !code || call(jit, "count") != 1 || call(jit, "count") != 2 ||
             !stillpoint_jit_remove(jit, code, &result) || noted != 3;
  }
  return wrong;
}

static size_t count_mappings(void) {
  size_t lines = 0;
  FILE *file = fopen("/proc/self/maps", "r");
  for (int letter; file && (letter = fgetc(file)) != EOF;)
    lines += letter == '\n';
  assert_true(file && !fclose(file));
  return lines;
}

/* One leaked block in each round would be 320 KB. */
static void memory_stays_flat(void **state) {
  (void)state;
  struct stillpoint_jit *jit = open_jit(STILLPOINT_BACKEND_DEFAULT);
  assert_int_equal(run_rounds(jit, 200), 0);
  size_t bytes = mallinfo2().uordblks, mappings = count_mappings();
  assert_int_equal(run_rounds(jit, 10000), 0);
  assert_in_range(mallinfo2().uordblks, 0, bytes + 100000);
  assert_in_range(count_mappings(), 0, mappings + 100);
  stillpoint_jit_free(jit);
}

static void mappings_merge(void **state) {
  (void)state;
  struct stillpoint_jit *jit = open_jit(STILLPOINT_BACKEND_DEFAULT);
  size_t mappings = count_mappings();
  for (int i = 0; i < 1000; i++)
    succeeds(add(jit, "@own = internal global ptr addrspace(1) null"), &result);
  assert_in_range(count_mappings(), 0, mappings + 100);
  stillpoint_jit_free(jit);
}

static void *add_while_others_collect(void *jit) {
  sp_attach();
  long wrong = run_rounds(jit, 100);
  sp_detach();
  return (void *)wrong;
}

static void *share_one_jit(void *jit) {
  char text[200], name[20];
  long wrong = 0;
  snprintf(name, sizeof name, "f%lx", (long)pthread_self());
  for (long round = 0; round < 200; round++) {
    snprintf(text, sizeof text,
             "@%s.root = global ptr addrspace(1) null define i64 @%s() { ret i64 %ld }", name, name,
             round);
    struct stillpoint_code *code = add(jit, text);
    wrong += !code || call(jit, name) != round || !stillpoint_jit_remove(jit, code, &result);
  }
  return (void *)wrong;
}

static void *run_threads(void *jits) {
  enum { THREADS = 5 };
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++)
    pthread_create(&threads[i], NULL, i < 2 ? add_while_others_collect : share_one_jit,
                   ((void **)jits)[i < 2 ? i : 2]);
  uintptr_t wrong = 0;
  for (int i = 0; i < THREADS; i++) {
    void *count;
    pthread_join(threads[i], &count);
    wrong += (uintptr_t)count;
  }
  return (void *)wrong;
}

/* Each time, this defines the variable anew and asks for its destructor, as C++ does once. */
static const char own_variable[] =
    "@own = weak dso_local thread_local global i64 0\n"
    "@__dso_handle = external hidden global i8\n"
    "declare void @note(i64)\n"
    "declare i32 @__cxa_thread_atexit(ptr, ptr, ptr)\n"
    "define internal void @destroy(ptr %%own) {\n"
    "  %%last = load i64, ptr %%own\n"
    "  call void @note(i64 %%last)\n"
    "  ret void\n"
    "}\n"
    "define i64 @%s() {\n"
    "  call i32 @__cxa_thread_atexit(ptr @destroy, ptr @own, ptr @__dso_handle)\n"
    "  %%old = atomicrmw add ptr @own, i64 5 monotonic\n"
    "  ret i64 %%old\n"
    "}\n";

static void variables_are_shared_if_they_fit(void **state) {
  (void)state;
  for (int through_llvm = 0; through_llvm < 2; through_llvm++) {
    struct stillpoint_jit *jit =
        open_jit(through_llvm ? STILLPOINT_BACKEND_LLVM : STILLPOINT_BACKEND_NATIVE);
    char text[sizeof own_variable + 8];
    snprintf(text, sizeof text, own_variable, "first");
    succeeds(add(jit, text), &result);
    snprintf(text, sizeof text, own_variable, "second");
    struct stillpoint_code *second = add(jit, text);
    succeeds(second, &result);
    assert_int_equal(call(jit, "first"), 0);
    assert_int_equal(call(jit, "second"), 5);
    fails(add(jit, "@own = weak thread_local global [2 x i64] zeroinitializer"), &result,
          "smaller");
    succeeds(add(jit, "@fixed = weak constant i64 1"), &result);
    fails(add(jit, "@fixed = weak global i64 1"), &result, "constant");

    struct stillpoint_jit *other = open_jit(STILLPOINT_BACKEND_DEFAULT);
    fails(stillpoint_jit_remove(other, second, &result), &result, "another JIT");
    stillpoint_jit_free(other);
    noted = 0;
    succeeds(stillpoint_jit_remove(jit, second, &result), &result);
    assert_int_equal(noted, 10);
    stillpoint_jit_free(jit);
  }
}

static void threads_share_the_heap(void **state) {
  (void)state;
  void *jits[3];
  for (int i = 0; i < 3; i++)
    jits[i] = open_jit(STILLPOINT_BACKEND_DEFAULT);
  assert_null(sp_blocking(run_threads, jits));
  for (int i = 0; i < 3; i++)
    stillpoint_jit_free(jits[i]);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(code_comes_and_goes),
                                     cmocka_unit_test(options_must_fit),
                                     cmocka_unit_test(handlers_go_with_their_code),
                                     cmocka_unit_test(variables_are_shared_if_they_fit),
                                     cmocka_unit_test(memory_stays_flat),
                                     cmocka_unit_test(mappings_merge),
                                     cmocka_unit_test(threads_share_the_heap)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
