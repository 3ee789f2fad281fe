// After longjmp, the references of the function that called setjmp, and of its callers, are
// current.
//
// RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
#include "../Inputs/boxes.h"

#include <setjmp.h>

static jmp_buf back;

__attribute__((noinline)) static void leave(Box passing) {
  move();
  longjmp(back, (int)*passing);
}

__attribute__((noinline)) static void attempt(void) {
  Box unchanged = box(1), inside = unchanged + 1;
  volatile Box changed = NULL;
  if (!setjmp(back)) {
    changed = box(3);
    leave(box(9));
  }
  show(unchanged); // CHECK: 1
  show(inside);    // CHECK-NEXT: 2
  show(changed);   // CHECK-NEXT: 3
}

int main(void) {
  Box first = box(4), second = box(5);
  attempt();
  show(first);  // CHECK-NEXT: 4
  show(second); // CHECK-NEXT: 5
  return 0;
}
