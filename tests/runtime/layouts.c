// Objects with layouts keep their references, leave their data alone, and keep type and hash.
//
// RUN: stillpoint build -O2 %s -o %t && %t 100000 | FileCheck %s
// RUN: env SP_STRESS=1 %t 300 | FileCheck %s
// RUN: env SP_STRESS=50 SP_WORKERS=2 %t 5000 | FileCheck %s
// RUN: not %t -1 2>&1 | FileCheck %s --check-prefix=ABSURD
// ABSURD: stillpoint: out of memory: {{.*}} elements {{.*}} larger than any heap
#include "Inputs/cell.h"

#include <stdlib.h>
#include <string.h>

struct Entry {
  intptr_t lookalike;
  Cell key;
  long index;
  Cell value;
};

struct Table {
  long length;
  Cell name;
  struct Entry entries[];
};

struct Narrow {
  int number;
  struct Cell *SP_COMPRESSED cell;
};

static void table_of_structs(long length) {
  sp_layout_id layout = sp_define_layout(&(struct sp_layout){
      .type = 77,
      .size = sizeof(struct Table),
      .references = (const uint64_t[]){1 << 1},
      .element_size = sizeof(struct Entry),
      .element_references = (const uint64_t[]){1 << 1 | 1 << 3},
  });
  struct Table SP_GC *table = sp_alloc_layout(layout, length);
  uint32_t hash = sp_identity_hash(table);
  table->name = range(4);
  intptr_t expected = 0, found = 0;
  for (long i = 0; i < length; i++) {
    struct Entry SP_GC *scratch = sp_alloc_layout(layout, 1);
    Cell key = cons(i, NULL), value = cons(2 * i, key);
    scratch = ((struct Table SP_GC *)scratch)->entries;
    *scratch = (struct Entry){address_of(key), key, i, value};
    expected ^= scratch->lookalike;
    table->entries[i] = *scratch;
  }
  sp_collect();
  long right = 0;
  for (long i = 0; i < length; i++) {
    struct Entry SP_GC *entry = &table->entries[i];
    right += entry->index == i && entry->value->next == entry->key && sum(entry->value) == 3 * i;
    found ^= entry->lookalike;
  }
  // CHECK: 1 1 10 77 0 1
  printf("%d %d %ld %zu %zu %d\n", right == length, found == expected, sum(table->name),
         sp_type_of(table), sp_type_of(table->name), hash == sp_identity_hash(table));
}

static void other_shapes(void) {
  uint64_t alternate[16];
  memset(alternate, 0xAA, sizeof alternate);
  Cell SP_GC *wide = sp_alloc_layout(
      sp_define_layout(&(struct sp_layout){.size = 8000, .references = alternate}), 0);
  struct Narrow SP_GC *narrow = sp_alloc_layout(
      sp_define_layout(&(struct sp_layout){.size = 8, .references = alternate, .compressed = true}),
      0);
  narrow->number = -1;
  narrow->cell = (struct Cell *SP_COMPRESSED)range(5);
  for (long i = 1; i < 1000; i += 2)
    wide[i] = cons(i, NULL);
  sp_collect();
  long total = 0;
  for (long i = 1; i < 1000; i += 2)
    total += sum(wide[i]);
  // CHECK-NEXT: 250000 -1 15
  printf("%ld %d %ld\n", total, narrow->number, sum((Cell)narrow->cell));
}

static void hashes(void) {
  static bool taken[4096];
  Cell list = range(1000);
  for (Cell cell = list; cell; cell = cell->next)
    cell->value = sp_identity_hash(cell);
  sp_collect();
  long same = 0, buckets = 0;
  for (Cell cell = list; cell; cell = cell->next) {
    same += cell->value == sp_identity_hash(cell);
    buckets += !taken[cell->value % 4096];
    taken[cell->value % 4096] = true;
  }
  // CHECK-NEXT: 1000 1
  printf("%ld %d\n", same, buckets > 850);
}

int main(int argc, char **argv) {
  table_of_structs(strtol(argv[argc - 1], NULL, 10));
  other_shapes();
  hashes();
}
