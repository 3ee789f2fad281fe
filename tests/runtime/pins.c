// Objects that were pinned while young: they count toward the limit, may fill any part of it, and
// keep what is stored in them. Globals are pinned while qsort calls back.
//
// RUN: stillpoint build -O2 %s -o %t
// RUN: env SP_HEAP_MAX=256M %t table 50000 | FileCheck %s
// RUN: env SP_HEAP_MAX=8M not %t table 5000 2>&1 | FileCheck %s --check-prefix=FULL
// RUN: env SP_HEAP_MAX=16M %t sparse 40000 | FileCheck %s
// RUN: env SP_HEAP_MAX=16M %t replace 3000000 | FileCheck %s
// RUN: env SP_STRESS=7 %t replace 20000 | FileCheck %s
// RUN: env SP_STRESS=50 SP_WORKERS=2 %t sparse 300 | FileCheck %s
// CHECK: {{^}}0 wrong
// FULL: out of memory: the heap is limited to 8388608 bytes
#include "Inputs/cell.h"

#include <stdlib.h>

enum { MOST = 50000 };

static Cell table[MOST];
static long count, wrong;

static Cell padded(long value, size_t bytes) {
  Cell cell = sp_alloc(1, bytes);
  cell->value = value;
  return cell;
}

static void fill_table(void) {
  for (long i = 0; i < count; i++)
    table[i] = padded(i, 4096);
  for (long i = 0; i < count; i++)
    wrong += table[i]->value != i;
}

/* The pins leave no gap for the longer objects, whose first stores have no barrier. */
static void pin_sparsely(void) {
  for (long i = 0; i < count; i++) {
    Cell list = range(100), buffer = sp_alloc(1, 504);
    buffer->next = list;
    Cell longer = padded(0, i % 10 ? 8 : 40000);
    longer->next = buffer;
    table[i] = cons(i, NULL);
    sp_keep_alive(range(100));
    wrong += sum(longer) != 5050;
  }
  for (long i = 0; i < count; i++)
    wrong += table[i]->value != i;
}

/* Most of what was pinned dies, and no barrier records the stores into what lives. */
static void replace_entries(void) {
  enum { ENTRIES = 500 };
  for (long i = 0; i < count; i++) {
    long entry = random() % ENTRIES;
    Cell cell = table[entry];
    wrong += cell && cell->next && cell->next->value != cell->value;
    if (!cell || random() % 4 == 0) {
      table[entry] = padded(i, 8 + random() % 800);
    } else {
      Cell copy = cons(cell->value, NULL);
      cell->next = copy;
    }
    for (int k = 0; k < 3; k++)
      sp_keep_alive(padded(-1, 100));
  }
}

static void (*job)(void);

static int call_back(const void *left, const void *right) {
  job();
  return left != right;
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  job = *argv[1] == 't' ? fill_table : *argv[1] == 's' ? pin_sparsely : replace_entries;
  count = strtol(argv[2], NULL, 10);
  qsort((int[2]){0}, 2, sizeof(int), call_back);
  printf("%ld wrong\n", wrong);
}
