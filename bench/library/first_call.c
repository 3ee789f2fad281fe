/* Times small.ll from IR to the return of its first call, through our JIT and through LLVM's
 * rewriter and LLJIT, in turns. Both JITs are made beforehand, and removal is not timed. Prints a
 * line of seconds for each way that the IR arrives, and then the memory during many rounds. */
#include "timing.h"

#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <unistd.h>

enum { TURNS = 501, ROUNDS = 10000, COUNT = 10, SUM = COUNT * (COUNT - 1) / 2 };

static LLVMMemoryBufferRef text;

static void call(uintptr_t function) {
  require(((long (*)(long))function)(COUNT) == SUM, "the function gave a wrong sum");
}

static double time_ours(struct stillpoint_jit *jit, bool from_text) {
  struct stillpoint_result result;
  struct stillpoint_source source = {NULL, "small", LLVMGetBufferStart(text),
                                     LLVMGetBufferSize(text)};
  LLVMContextRef context = LLVMContextCreate();
  if (!from_text)
    source.module = parse(context, text);
  double start = now();
  struct stillpoint_code *code = stillpoint_jit_add(jit, &source, 1, &result);
  check(code, &result);
  call((uintptr_t)stillpoint_jit_lookup(jit, "small"));
  double seconds = now() - start;
  check(stillpoint_jit_remove(jit, code, &result), &result);
  LLVMContextDispose(context);
  return seconds;
}

static void check_llvm(LLVMErrorRef error) {
  require(!error, error ? LLVMGetErrorMessage(error) : "");
}

/* LLVM has no runtime that could walk its frames, so its code gets cells that never move. */
static void *still_cell(size_t references, size_t bytes) {
  (void)references, (void)bytes;
  static long cells[COUNT][2];
  static unsigned next;
  return cells[next++ % COUNT];
}

static LLVMOrcLLJITRef open_lljit(LLVMCodeGenOptLevel level) {
  char *triple = LLVMGetDefaultTargetTriple(), *message = NULL;
  LLVMTargetRef target = NULL;
  require(!LLVMGetTargetFromTriple(triple, &target, &message), "LLVM lacks the host's target");
  LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
  LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(
      builder, LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(LLVMCreateTargetMachine(
                   target, triple, "", "", level, LLVMRelocPIC, LLVMCodeModelSmall)));
  LLVMDisposeMessage(triple);
  LLVMOrcLLJITRef jit = NULL;
  check_llvm(LLVMOrcCreateLLJIT(&jit, builder));
  LLVMOrcCSymbolMapPair allocator = {
      LLVMOrcLLJITMangleAndIntern(jit, "sp_alloc"),
      {(uintptr_t)still_cell, {LLVMJITSymbolGenericFlagsExported, 0}}};
  check_llvm(LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit),
                                   LLVMOrcAbsoluteSymbols(&allocator, 1)));
  return jit;
}

static double time_llvm(LLVMOrcLLJITRef jit, bool from_text) {
  double start = now();
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = parse(context, text);
  if (!from_text)
    start = now();
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  check_llvm(LLVMRunPasses(module, "rewrite-statepoints-for-gc", NULL, options));
  LLVMDisposePassBuilderOptions(options);
  LLVMOrcThreadSafeContextRef shared = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
  LLVMOrcResourceTrackerRef tracker =
      LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit));
  check_llvm(LLVMOrcLLJITAddLLVMIRModuleWithRT(jit, tracker,
                                               LLVMOrcCreateNewThreadSafeModule(module, shared)));
  LLVMOrcExecutorAddress function = 0;
  check_llvm(LLVMOrcLLJITLookup(jit, &function, "small"));
  call(function);
  double seconds = now() - start;
  check_llvm(LLVMOrcResourceTrackerRemove(tracker));
  LLVMOrcReleaseResourceTracker(tracker);
  LLVMOrcDisposeThreadSafeContext(shared);
  return seconds;
}

static long resident_kilobytes(void) {
  char line[128] = "", *rest;
  FILE *file = fopen("/proc/self/statm", "r");
  require(file && fgets(line, sizeof line, file), "cannot read /proc/self/statm");
  fclose(file);
  strtol(line, &rest, 10);
  return strtol(rest, NULL, 10) * sysconf(_SC_PAGESIZE) / 1024;
}

int main(int count, char **words) {
  require(count == 2, "usage: first_call small.ll");
  text = read_input(words[1]);
  struct stillpoint_result result;
  struct stillpoint_jit *ours = stillpoint_jit_new(&sp_jit_runtime, NULL, &result);
  check(ours, &result);
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  LLVMOrcLLJITRef usual = open_lljit(LLVMCodeGenLevelDefault),
                  quick = open_lljit(LLVMCodeGenLevelNone);
  for (int from_text = 0; from_text < 2; from_text++) {
    static double times[3][TURNS];
    for (int turn = 0; turn < TURNS; turn++) {
      times[0][turn] = time_ours(ours, from_text);
      times[1][turn] = time_llvm(usual, from_text);
      times[2][turn] = time_llvm(quick, from_text);
    }
    printf("%g %g %g\n", median(times[0], TURNS), median(times[1], TURNS), median(times[2], TURNS));
  }

  for (int round = 1; round <= 3 * ROUNDS; round++) {
    time_ours(ours, round % 2);
    if (round % ROUNDS == 0)
      printf("%ld ", resident_kilobytes());
  }
  puts("");
}
