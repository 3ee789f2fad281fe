// Weak references, ephemerons and finalizers.
//
// RUN: stillpoint build -O2 %s -o %t && %t 300000 | FileCheck %s
// RUN: env SP_STRESS=1 %t 100 | FileCheck %s
// RUN: stillpoint build -O0 %s -o %t && env SP_STRESS=2 SP_WORKERS=2 %t 100 | FileCheck %s
#include "Inputs/cell.h"

#include <stdlib.h>

typedef void SP_GC *Value;

static void weak_references(void) {
  Cell kept = range(3);
  Value strong = sp_weak_new(kept), lost = sp_weak_new(range(4));
  for (long i = 0; i < 1000000 && sp_weak_get(lost); i++)
    sp_keep_alive(range(4));
  // CHECK: young: 6 0
  printf("young: %ld %ld\n", sum(sp_weak_get(strong)), sum(sp_weak_get(lost)));
  sp_collect();
  // CHECK-NEXT: same: 1
  printf("same: %d\n", sp_weak_get(strong) == kept);
  sp_collect();
  // CHECK-NEXT: old: 0
  printf("old: %ld\n", sum(sp_weak_get(strong)));
}

static long count_values(Value SP_GC *table, long length) {
  long count = 0;
  for (long i = 0; i < length; i++) {
    Cell key = sp_ephemeron_key(table[i]), value = sp_ephemeron_value(table[i]);
    count += key ? value->value == key->value + 1 : value != NULL;
  }
  return count;
}

// Each value is the next key, and the table is shuffled, so passes over it would take too long.
static void chain(long length) {
  Value SP_GC *table = sp_alloc(length, 0);
  Cell first = cons(0, NULL), key = first;
  for (long i = 0; i < length; i++) {
    Cell value = cons(i + 1, key);
    table[i * 7919 % length] = sp_ephemeron_new(key, value);
    key = value;
  }
  sp_collect();
  // CHECK-NEXT: chain: 1
  printf("chain: %d\n", count_values(table, length) == length);
  sp_keep_alive(first);
  sp_collect();
  // CHECK-NEXT: values that refer to their keys: 0
  printf("values that refer to their keys: %ld\n", count_values(table, length));
}

static void add_sum(Value object, void *total) {
  sp_collect();
  *(long *)total += sum(object);
}

static void *finalize_once(void *unused) {
  sp_await_finalizers();
  sp_run_finalizers();
  return unused;
}

static void finalizers(void) {
  long total = 0;
  Cell kept = range(2), dropped = range(10);
  Value weak = sp_weak_new(dropped);
  sp_finalize(kept, add_sum, &total);
  sp_finalize(dropped, add_sum, &total);
  sp_collect();
  sp_collect();
  size_t count = sp_run_finalizers();
  // CHECK-NEXT: finalized: 1 55 0
  printf("finalized: %zu %ld %ld\n", count, total, sum(sp_weak_get(weak)));
  pthread_t thread;
  pthread_create(&thread, NULL, finalize_once, NULL);
  sp_keep_alive(kept);
  sp_collect();
  pthread_join(thread, NULL);
  sp_collect();
  // CHECK-NEXT: on a thread: 58 0
  printf("on a thread: %ld %zu\n", total, sp_run_finalizers());
}

static void look_inside(Value object, void *unused) {
  (void)unused;
  Value SP_GC *fields = object;
  printf("from inside: %d %d %ld %ld\n", sp_weak_get(fields[0]) != NULL,
         sp_ephemeron_value(fields[1]) != NULL, sum(sp_weak_get(fields[2])),
         sum(sp_weak_get(fields[3])));
}

// Only the finalizer's object leads to these: two to itself, one to a part of it, one to a live list.
static __attribute__((noinline)) void drop_owner(Cell kept) {
  Value SP_GC *owner = sp_alloc(5, 0);
  owner[0] = sp_weak_new(owner);
  owner[1] = sp_ephemeron_new(owner, kept);
  owner[4] = range(2);
  owner[2] = sp_weak_new(owner[4]);
  owner[3] = sp_weak_new(kept);
  sp_finalize(owner, look_inside, NULL);
}

static void revived_weak_references(void) {
  Cell kept = range(3);
  drop_owner(kept);
  sp_collect();
  // CHECK-NEXT: from inside: 0 0 3 6
  sp_run_finalizers();
  sp_keep_alive(kept);
}

int main(int argc, char **argv) {
  weak_references();
  chain(strtol(argv[argc - 1], NULL, 10));
  finalizers();
  revived_weak_references();
}
