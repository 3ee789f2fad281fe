/* A chained hash table that grows, and whose old entries keep getting young values. SIZE is the
 * number of operations. */
#include "common.h"

typedef struct Entry SP_GC *Entry;
struct Entry {
  Entry next;
  long SP_GC *value;
  long key;
};

typedef struct Table SP_GC *Table;
struct Table {
  Entry SP_GC *buckets;
  long capacity, count;
};

static long bucket_of(Table table, long key) {
  return (long)(mix(key, 0) >> 32) & (table->capacity - 1);
}

static void link_entry(Table table, Entry entry) {
  long bucket = bucket_of(table, entry->key);
  entry->next = table->buckets[bucket];
  table->buckets[bucket] = entry;
}

static void resize(Table table, long capacity) {
  Entry SP_GC *old = table->buckets;
  long old_capacity = table->capacity;
  table->buckets = sp_alloc(capacity, 0);
  table->capacity = capacity;
  for (long i = 0; i < old_capacity; i++) {
    for (Entry entry = old[i], next; entry; entry = next) {
      next = entry->next;
      link_entry(table, entry);
    }
  }
}

static Entry find(Table table, long key) {
  Entry entry = table->buckets[bucket_of(table, key)];
  while (entry && entry->key != key)
    entry = entry->next;
  return entry;
}

static void put(Table table, long key, long SP_GC *value) {
  Entry entry = find(table, key);
  if (!entry) {
    if (++table->count > table->capacity)
      resize(table, 2 * table->capacity);
    entry = sp_alloc(2, sizeof(long));
    entry->key = key;
    link_entry(table, entry);
  }
  entry->value = value;
}

static void erase(Table table, long key) {
  Entry SP_GC *link = &table->buckets[bucket_of(table, key)];
  while (*link && (*link)->key != key)
    link = &(*link)->next;
  if (*link) {
    *link = (*link)->next;
    table->count--;
  }
}

int main(int argc, char **argv) {
  long operations = size_argument(argc, argv, 6000000);
  Table table = sp_alloc(1, 2 * sizeof(long));
  resize(table, 8);
  uint64_t checksum = 0;
  for (long i = 0; i < operations; i++) {
    long key = random_below(operations / 10 + 1);
    long action = random_below(8);
    if (action < 5) {
      long SP_GC *value = sp_alloc(0, 2 * sizeof(long));
      value[0] = i;
      value[1] = action;
      put(table, key, value);
    } else if (action == 5) {
      erase(table, key);
    } else {
      Entry entry = find(table, key);
      checksum = mix(checksum, entry ? entry->value[0] + entry->value[1] : 0);
    }
  }
  return report(mix(checksum, table->count));
}
