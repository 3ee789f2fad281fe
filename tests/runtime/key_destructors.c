// The destructors of keys run on a thread that is still attached, in every round.
//
// RUN: %everywhere %s | FileCheck %s
// RUN: stillpoint build -O2 %s -o %t && env SP_STRESS=1 %t | FileCheck %s
// CHECK: C11: 6
// CHECK-NEXT: POSIX: 6
// CHECK-NEXT: POSIX: 16
// CHECK-NEXT: POSIX: 26
// CHECK-NEXT: POSIX: 36
// CHECK-NEXT: kept: 46
#include "Inputs/cell.h"

#include <threads.h>

static _Thread_local Cell own;
static Cell kept;
static pthread_key_t key;
static tss_t c11_key;

static void finish_c11(void *name) {
  printf("%s: %ld\n", (char *)name, sum(own));
}

static void finish(void *name) {
  printf("%s: %ld\n", (char *)name, sum(own));
  kept = own = cons(10, own);
  sp_collect();
  pthread_setspecific(key, name);
}

static void *work(void *unused) {
  own = range(3);
  tss_set(c11_key, "C11");
  pthread_setspecific(key, "POSIX");
  return unused;
}

int main(void) {
  sp_collect(); // So the runtime's key is the oldest.
  tss_create(&c11_key, finish_c11);
  pthread_key_create(&key, finish);
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
  tss_delete(c11_key);
  pthread_key_delete(key);
  sp_collect();
  printf("kept: %ld\n", sum(kept));
}
