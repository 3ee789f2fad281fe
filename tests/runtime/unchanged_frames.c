// Young collections skip a million frames that have not run, but not the variables in them that a
// callee writes. The marks that this takes leave returns, unwinders and longjmp working.
//
// RUN: stillpoint build -O2 %s -o %t && env SP_TRACE=%t.json %t 1000000 | FileCheck %s
// RUN: %python %S/Inputs/read_trace.py %t.json | FileCheck %s --check-prefix=TRACE
// RUN: env SP_STRESS=97 %t 2000 | FileCheck %s
// CHECK-COUNT-2: unwinds: 1, sums: 1 1
// TRACE: phases: roots, stop threads, sweep, trace, weak references
// TRACE: most frames in a young collection over the deep stack: {{[0-9]?[0-9]?[0-9]$}}
#include "Inputs/cell.h"

#include <setjmp.h>
#include <stdlib.h>
#include <unwind.h>

static long length, frames;
static jmp_buf escape;
static bool escapes;

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *frame, void *unused) {
  (void)frame, (void)unused;
  frames++;
  return _URC_NO_REASON;
}

static void churn(Cell *outer) {
  sp_collect();
  for (long i = 0; i < length; i++) {
    *outer = cons(sum(*outer) + 1, NULL);
    sp_keep_alive(sp_alloc(0, 200));
  }
  sp_collect();
  frames = 0;
  _Unwind_Backtrace(count_frame, NULL);
  if (escapes)
    longjmp(escape, 1);
}

static __attribute__((noinline)) long descend(long depth, Cell *outer) {
  Cell mine = cons(depth, NULL);
  long deeper = depth ? descend(depth - 1, outer) : (churn(outer), 0);
  sp_keep_alive(mine);
  return deeper + sum(mine);
}

static void *run(void *unused) {
  for (int round = 0; round < 3; round++) {
    Cell counter = NULL;
    escapes = round == 1;
    if (setjmp(escape))
      continue;
    long total = descend(length, &counter);
    printf("unwinds: %d, sums: %d %d\n", frames > length, total == length * (length + 1) / 2,
           sum(counter) == length);
  }
  return unused;
}

int main(int argc, char **argv) {
  length = strtol(argv[argc - 1], NULL, 10);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 20);
  pthread_t thread;
  return pthread_create(&thread, &attributes, run, NULL) || pthread_join(thread, NULL);
}
