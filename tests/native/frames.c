// setjmp, dynamic and over-aligned frames, and variadic definitions, while objects move.
//
// RUN: env SP_STRESS=1 stillpoint run --backend=native -O0 %s | FileCheck %s
// RUN: env SP_STRESS=1 stillpoint run --backend=native -O2 %s | FileCheck %s
#include "../runtime/Inputs/cell.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

static jmp_buf back;

__attribute__((noinline)) static void leave(int depth) {
  Cell list = range(depth);
  if (!depth)
    longjmp(back, 7);
  leave(depth - 1);
  printf("unreached %ld\n", sum(list));
}

__attribute__((noinline)) static long in_large_frames(int count, ...) {
  _Alignas(128) volatile char aligned[5000];
  Cell list = range(count);
  long total = (long)((uintptr_t)aligned % 128);
  va_list arguments;
  va_start(arguments, count);
  for (int i = 1; i <= count; i++) {
    volatile long numbers[i * 700];
    numbers[i * 700 - 1] = (long)va_arg(arguments, double) + sum(range(i));
    total += numbers[i * 700 - 1];
  }
  va_end(arguments);
  return total + sum(list);
}

int main(void) {
  Cell list = range(10);
  int code = setjmp(back);
  if (!code)
    leave(5);
  // CHECK: 7 55 330
  printf("%d %ld %ld\n", code, sum(list),
         in_large_frames(10, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.));
  return 0;
}
