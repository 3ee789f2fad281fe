// qsort moves a young reference about in an old array, and is left by longjmp.
//
// RUN: stillpoint build -O2 %s %boxes -o %t
// RUN: env SP_STRESS=40 %t | FileCheck %s --match-full-lines
// CHECK: 0
#include "../Inputs/boxes.h"

#include <setjmp.h>
#include <stdlib.h>

enum { COUNT = 8 };

static jmp_buf back;
static Box SP_GC *sorted;

static int compare(const void *left, const void *right) {
  if (*sorted[0] != 2)
    longjmp(back, 1);
  return (int)(**(const Box *)left - **(const Box *)right);
}

__attribute__((noinline)) static void begin_sorting(Box SP_GC *array) {
  sorted = array;
  if (!setjmp(back))
    qsort((void *)array, COUNT, sizeof(Box), compare);
}

int main(void) {
  long wrong = 0;
  for (int round = 0; round < 20; round++) {
    Box SP_GC *array = sp_alloc(COUNT, 0);
    for (int i = 0; i < COUNT; i++)
      array[i] = box(1);
    sp_collect();
    array[0] = box(2);
    begin_sorting(array);
    sorted = NULL;
    for (int i = 0; i < 100 + round; i++)
      box(-1);
    int twos = 0;
    for (int i = 1; i < COUNT; i++) {
      twos += *array[i] == 2;
      wrong += *array[i] != 1 && *array[i] != 2;
    }
    wrong += !twos;
  }
  show_number(wrong);
  return 0;
}
