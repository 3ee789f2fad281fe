// When all survives, objects are born old. The stores that initialize them have no barrier, and must
// stay right as the collector changes back and forth.
//
// RUN: stillpoint build -O2 %s -o %t && env SP_STATS=1 %t 1 2>&1 | FileCheck %s --check-prefixes=CHECK,BORN
// RUN: %t 3 | FileCheck %s
// RUN: stillpoint run --backend=llvm %s -- 1 | FileCheck %s
// CHECK-DAG: {{^}}0 wrong
// Of over 130 MB that survive, under 100 were copied.
// BORN-DAG: allocated {{[0-9][0-9][0-9]\.[0-9]}} MB, promoted {{[0-9]?[0-9]\.[0-9]}} MB
#include <stdio.h>
#include <stdlib.h>
#include <stillpoint.h>

enum { NODES = 3000000, MOST_THREADS = 4 };

typedef struct node SP_GC *Node;
struct node {
  Node next;
  long SP_GC *box;
  long number;
};

static long threads;
static _Atomic long wrong;

static long SP_GC *box(long number) {
  long SP_GC *made = sp_alloc(0, sizeof number);
  *made = number;
  return made;
}

static void *build_and_check(void *unused) {
  Node list = NULL, earlier = NULL;
  for (long number = 0; number < NODES / threads; number++) {
    long SP_GC *contents = box(number);
    Node node = sp_alloc(2, sizeof number);
    *node = (struct node){list, contents, number};
    list = node;
    if (number % 1000 == 0) {
      earlier = earlier && earlier->next ? earlier->next : list;
      earlier->box = box(earlier->number);
    }
  }
  sp_collect();
  long expected = NODES / threads;
  for (; list; list = list->next)
    wrong += *list->box != --expected;
  wrong += expected;
  return unused;
}

int main(int count, char **words) {
  pthread_t others[MOST_THREADS] = {0};
  long asked = count > 1 ? strtol(words[1], NULL, 10) : 1;
  if (asked < 1 || asked > MOST_THREADS)
    return 2;
  threads = asked;
  for (long i = 1; i < asked; i++)
    pthread_create(&others[i], NULL, build_and_check, NULL);
  build_and_check(NULL);
  for (long i = 1; i < asked; i++)
    pthread_join(others[i], NULL);
  printf("%ld wrong\n", (long)wrong);
}
