// Running out of heap calls the hook, and running out of stack gets a message.
//
// RUN: export ASAN_OPTIONS=handle_segv=0:use_sigaltstack=0:exitcode=99
// RUN: stillpoint build -O2 %s -o %t
// RUN: env SP_HEAP_MAX=8M not %t heap 2>&1 | FileCheck %s
// RUN: env SP_HEAP_MAX=8M %t ephemerons | FileCheck %s --check-prefix=EPHEMERONS
// RUN: env SP_HEAP_MAX=8M %t cache | grep "hook: 6"
// RUN: ulimit -s 1024 && not %t stack 2>&1 | FileCheck %s --check-prefix=STACK
// RUN: not %t thread 2>&1 | FileCheck %s --check-prefix=STACK
// STACK: stillpoint: stack overflow in thread {{[0-9]+}} at {{.*}}+0x
// RUN: not --crash %t wild
#include "Inputs/cell.h"

#include <setjmp.h>

static Cell cache;
static jmp_buf escape;

static bool drop_cache(size_t needed) {
  bool had = cache && needed;
  cache = NULL;
  printf("hook: %ld\n", had ? sum(range(3)) : 0);
  return had;
}

static bool give_up(size_t needed) {
  longjmp(escape, needed == SIZE_MAX ? 2 : 1);
}

static void exhaust_heap(void) {
  sp_on_out_of_memory(drop_cache);
  cache = range(200000);
  // CHECK: hook: 6
  // CHECK-NEXT: 20000100000
  printf("%ld\n", sum(range(200000)));

  int why = setjmp(escape);
  sp_on_out_of_memory(give_up);
  // CHECK-NEXT: left: 0 55
  // CHECK-NEXT: left: 1 55
  // CHECK-NEXT: left: 2 55
  printf("left: %d %ld\n", why, sum(range(10)));
  if (why < 2)
    sp_keep_alive(why ? sp_alloc(0, -1) : range(1000000));

  sp_on_out_of_memory(drop_cache);
  // CHECK-NEXT: hook: 0
  // CHECK-NEXT: stillpoint: out of memory: the heap is limited to 8388608 bytes by SP_HEAP_MAX
  sp_keep_alive(range(1000000));
}

/* The optimizer would keep the variable in a register, where the hook could not clear it. */
static void fill_cache(void) {
  sp_on_out_of_memory(drop_cache);
  for (int i = 0; i < 20000; i++) {
    void SP_GC *SP_GC *link = sp_alloc(1, 500);
    *link = cache;
    cache = (Cell)link;
  }
}

/* Only the arguments of the allocation that fails lead to the chain. */
static void abandon_ephemerons(void) {
  if (!setjmp(escape)) {
    sp_on_out_of_memory(give_up);
    cache = range(1);
    for (const void SP_GC *chain = NULL;;)
      chain = sp_ephemeron_new(cache, chain);
  }
  sp_on_out_of_memory(NULL);
  // EPHEMERONS: 20000100000
  printf("%ld\n", sum(range(200000)));
}

static void *recurse(void *go_on) {
  Cell mine = range(1);
  void *result = go_on ? recurse(go_on) : NULL;
  sp_keep_alive(mine);
  return result;
}

int main(int argc, char **argv) {
  pthread_t thread;
  switch (*argv[argc - 1]) {
  case 'h':
    exhaust_heap();
    break;
  case 'c':
    fill_cache();
    break;
  case 'e':
    abandon_ephemerons();
    break;
  case 's':
    recurse(argv);
    break;
  case 't':
    pthread_create(&thread, NULL, recurse, argv);
    pthread_join(thread, NULL);
    break;
  default:
    sp_collect();
    *(volatile int *)(intptr_t)argc = 0;
  }
}
