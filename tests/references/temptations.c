// Programs that are right as written, and that invite LLVM's optimizer to make them wrong.
//
// RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
#include "../Inputs/boxes.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline)) static

void *mempcpy(void *to, const void *from, size_t size);

static Box young;

APART Box SP_GC *new_old_cell(void) {
  Box SP_GC *cell = sp_alloc(1, 0);
  move();
  return cell;
}

APART void copy_by_other_names(void) {
  Box SP_GC *first = new_old_cell(), *second = new_old_cell();
  young = box(1);
  mempcpy((void *)first, (void *)&young, sizeof young);
  __builtin___memcpy_chk((void *)second, (void *)&young, sizeof young, sizeof young);
  young = NULL;
  for (int i = 0; i < 20; i++)
    box(-1);
  show(*first);  // CHECK: 1
  show(*second); // CHECK-NEXT: 1
}

APART void swap_through_bytes(void) {
  Box SP_GC *old = new_old_cell(), *fresh = sp_alloc(1, 0);
  Box two = box(2);
  *fresh = two;
  char bytes[sizeof(Box)];
  memcpy(bytes, (void *)fresh, sizeof bytes);
  memcpy((void *)fresh, (void *)old, sizeof bytes);
  memcpy((void *)old, bytes, sizeof bytes);
  for (int i = 0; i < 20; i++)
    box(-1);
  show(*old); // CHECK-NEXT: 2
}

static void save(char *bytes, Box SP_GC *cell) {
  memcpy(bytes, (void *)cell, sizeof(Box));
}

APART void relay_through_helper(void) {
  Box SP_GC *old = new_old_cell(), *fresh = sp_alloc(1, 0);
  Box two = box(2);
  *fresh = two;
  char bytes[sizeof(Box)];
  save(bytes, fresh);
  memcpy((void *)old, bytes, sizeof bytes);
  for (int i = 0; i < 20; i++)
    box(-1);
  show(*old); // CHECK-NEXT: 2
}

APART void compare_as_bytes(Box SP_GC *cell) {
  Box same = *cell;
  long matches = 0;
  for (int i = 0; i < 5; i++) {
    matches += !memcmp((void *)cell, (void *)&same, sizeof same);
    sp_keep_alive(sp_alloc(0, 8));
  }
  show_number(matches); // CHECK-NEXT: 5
}

static uintptr_t address_of(const void *pointer) {
  return (uintptr_t)pointer;
}

APART void lend_for_addresses(Box words) {
  show_number((long)(address_of((void *)(words + 1)) - address_of((void *)words)));
  // CHECK-NEXT: 8
  move();
  show_number((long)(address_of((void *)(words + 2)) - address_of((void *)words)));
  // CHECK-NEXT: 16
}

static Box never_read;

APART void hold_in_global(void) {
  Box held = box(3);
  never_read = held;
  const void SP_GC *weak = sp_weak_new(held);
  move();
  show_number(sp_weak_get(weak) != NULL); // CHECK-NEXT: 1
  never_read = NULL;
  move();
  show_number(sp_weak_get(weak) != NULL); // CHECK-NEXT: 0
}

__attribute__((pure)) APART long seems_pure(long number) {
  return *box(number);
}

APART void read_addresses_again(long three) {
  Box one = box(0), other = sp_alloc(0, 100000);
  Box volatile same = one;
  show_number((uintptr_t)one == (uintptr_t)same && (uintptr_t)one - (uintptr_t)other != 0);
  // CHECK-NEXT: 1
  if (seems_pure(three))
    show_number((uintptr_t)one == (uintptr_t)same); // CHECK-NEXT: 1
  volatile uintptr_t from = (uintptr_t)other, to = (uintptr_t)one;
  show_number((uintptr_t)one - (uintptr_t)other == to - from); // CHECK-NEXT: 1
}

static _Atomic int collections;

static void *collect(void *unused) {
  for (; collections < 20; collections++)
    sp_collect();
  return unused;
}

/* Only the loop's poll lets the other thread move the object. */
APART long count_stale_addresses(Box volatile SP_GC *cell, Box object) {
  long stale = 0;
  while (collections < 20)
    stale += (uintptr_t)*cell != (uintptr_t)object;
  return stale;
}

APART void poll_between_addresses(void) {
  Box SP_GC *cell = sp_alloc(1, 0);
  Box object = box(0);
  *cell = object;
  pthread_t thread;
  pthread_create(&thread, NULL, collect, NULL);
  show_number(count_stale_addresses(cell, object)); // CHECK-NEXT: 0
  pthread_join(thread, NULL);
}

struct link {
  struct link *SP_COMPRESSED next;
};
static struct link end_of_list;

APART void link_unless_end(struct link SP_GC *from, struct link SP_GC *to) {
  if (to == (struct link SP_GC *)&end_of_list)
    from->next = NULL;
  else
    from->next = (struct link *SP_COMPRESSED)to;
}

APART int fill(Box *boxes, int count) {
  for (int i = 0; i < count; i++)
    boxes[i] = box(i + 4);
  return count > 2;
}

APART void leave_arrays_of_any_length(int count) {
  for (;; count++) {
    Box boxes[count];
    if (fill(boxes, count))
      break;
    move();
    show(boxes[count - 1]); // CHECK-NEXT: 4
  } // CHECK-NEXT: 5
}

static void show_third_word_if_there(Box words) {
  if (*words)
    show(words + 2);
}

APART void look_at(Box words) {
  show(words);
}

struct span {
  const char *start;
  long length;
};

APART struct span without_first(const char *start, long length) {
  return (struct span){start + 1, length - 1};
}

struct aligned {
  _Alignas(64) long numbers[2];
  Box box;
};

APART void take_aligned(struct aligned copy) {
  move();
  void *volatile address = &copy;
  show_number((long)((uintptr_t)address % 64) + *copy.box);
}

int main(int argc, char **argv) {
  (void)argv;
  copy_by_other_names();
  swap_through_bytes();
  relay_through_helper();
  Box SP_GC *cell = new_old_cell();
  Box content = box(0);
  *cell = content;
  compare_as_bytes(cell);
  lend_for_addresses(content);
  hold_in_global();
  read_addresses_again(argc + 2);
  poll_between_addresses();
  leave_arrays_of_any_length(argc);

  struct link SP_GC *link = sp_alloc_compressed(1, 0);
  link_unless_end(link, argc > 1 ? link : (struct link SP_GC *)&end_of_list);
  show_number(!link->next); // CHECK-NEXT: 1

  long *SP_COMPRESSED start = (long *SP_COMPRESSED)box(0);
  show_number(&start[2] - start); // CHECK-NEXT: 2

  Box word = sp_alloc(0, sizeof(long));
  look_at(word); // CHECK-NEXT: 0
  show_third_word_if_there(word);

  char SP_GC *text = sp_alloc(0, 8);
  text[0] = '6';
  text[1] = '\n';
  fprintf(stdout, "%s", text); // CHECK-NEXT: 6
  struct span rest = without_first((char *)text, 2);
  move();
  show_number(*rest.start); // CHECK-NEXT: 10

  take_aligned((struct aligned){.box = box(7)}); // CHECK-NEXT: 7
  return 0;
}
