// What C programs do with pointers as a matter of course.
//
// RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
#include "../Inputs/boxes.h"

#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline)) static

struct record {
  long before;
  Box boxes[3];
  double after;
};

static struct record in_global;
static _Thread_local Box in_thread;

APART struct record pass_on(struct record record) {
  move();
  record.boxes[0] = record.boxes[2];
  return record;
}

APART void copy_structs(void) {
  struct record first = {1, {box(1), box(2), box(3)}, 2}, second;
  Box SP_GC *heap = sp_alloc(3, 0);
  move();
  second = pass_on(first);
  in_global = second;
  __builtin_memcpy((void *)heap, in_global.boxes, sizeof in_global.boxes);
  in_thread = box(4);
  move();
  show(heap[0]);            // CHECK: 3
  show(in_global.boxes[1]); // CHECK-NEXT: 2
  show(in_thread);          // CHECK-NEXT: 4
}

APART void make(Box *out) {
  *out = box(5);
  move();
}

APART Box last_of(Box first) {
  move();
  return first + 2;
}

APART void point_inside(void) {
  Box whole;
  make(&whole);
  Box last = last_of(whole);
  Box SP_GC *holder = sp_alloc(1, 0);
  *holder = last - 1;
  move();
  show_number(last - whole); // CHECK-NEXT: 2
  show(last);                // CHECK-NEXT: 15
  show(*holder);             // CHECK-NEXT: 10
}

APART void lend_bytes(void) {
  char SP_GC *text = sp_alloc(0, 16);
  char source[] = "from a file";
  FILE *file = fmemopen(source, sizeof source, "r");
  move();
  show_number((long)fread((char *)text, 1, sizeof source, file)); // CHECK-NEXT: 12
  fclose(file);
  move();
  memcpy((char *)text, "into", 4 * sizeof *text); // NOLINT(bugprone-not-null-terminated-result)
  move();
  printf("%s\n", (char *)text); // CHECK-NEXT: into a file
}

APART void use_atomics(void) {
  Box SP_GC *cell = sp_alloc(1, 0);
  move();
  __atomic_store_n(cell, box(6), __ATOMIC_RELEASE);
  Box fresh = box(7);
  Box old = __atomic_exchange_n(cell, fresh, __ATOMIC_ACQ_REL);
  Box next = box(8);
  show(old); // CHECK-NEXT: 6
  show_number(__atomic_compare_exchange_n(cell, &fresh, next, 0, __ATOMIC_SEQ_CST,
                                          __ATOMIC_SEQ_CST)); // CHECK-NEXT: 1
  box(0);
  Box loaded = __atomic_load_n(cell, __ATOMIC_ACQUIRE);
  move();
  show(loaded); // CHECK-NEXT: 8
}

int main(void) {
  copy_structs();
  point_inside();
  lend_bytes();
  use_atomics();
  return 0;
}
