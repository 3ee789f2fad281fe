// A list with 4-byte links is built, reversed and summed.
//
// RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
#include "../Inputs/boxes.h"

struct cell {
  struct cell *SP_COMPRESSED next, *SP_COMPRESSED unused;
  long value;
};
typedef struct cell SP_GC *Cell;
typedef struct cell *SP_COMPRESSED Link;

int main(void) {
  Link list = 0, reversed = 0;
  for (long i = 1; i <= 20; i++) {
    Cell cell = sp_alloc_compressed(2, sizeof(long));
    cell->value = i;
    cell->next = list;
    list = (Link)cell;
  }
  while (list) {
    Link next = list->next;
    list->next = reversed;
    box(0);
    reversed = list;
    list = next;
  }
  long sum = 0, weight = 0;
  for (Cell cell = (Cell)reversed; cell; cell = (Cell)cell->next)
    sum += ++weight * cell->value;
  show_number(sizeof(struct cell)); // CHECK: 16
  show_number(sum);                 // CHECK-NEXT: 2870
  return 0;
}
