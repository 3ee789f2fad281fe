/* A hash table from addresses or 64-bit numbers to pointers or indices. It cannot be iterated, so
 * no output can depend on where LLVM happened to allocate a value. */
#ifndef STILLPOINT_SUPPORT_TABLE_H
#define STILLPOINT_SUPPORT_TABLE_H

#include "src/support/arena.h"

struct table_entry {
  uintptr_t key; /* 0 in a free entry, and so not a valid key */
  uintptr_t value;
};

/* Starts as {.arena = ...}. */
struct table {
  struct arena *arena;
  struct table_entry *entries;
  uint32_t count, capacity;
};

static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
  return hash ^ hash >> 32;
}

static inline struct table_entry *table_probe(const struct table *table, uintptr_t key) {
  uint32_t mask = table->capacity - 1;
  for (uint32_t i = (uint32_t)hash_mix(0, key) & mask;; i = (i + 1) & mask)
    if (table->entries[i].key == key || !table->entries[i].key)
      return &table->entries[i];
}

void table_reserve(struct table *table, size_t count);

/* The value's cell, which is 0 for a new key. It is valid until the next insertion. */
static inline uintptr_t *table_cell(struct table *table, uintptr_t key) {
  if (table->count * 2 >= table->capacity)
    table_reserve(table, (size_t)table->count * 2);
  struct table_entry *entry = table_probe(table, key);
  table->count += !entry->key;
  entry->key = key;
  return &entry->value;
}

/* Null if absent. */
static inline void *table_get(const struct table *table, const void *key) {
  return table->count ? (void *)table_probe(table, (uintptr_t)key)->value : NULL;
}

static inline void table_set(struct table *table, const void *key, const void *value) {
  *table_cell(table, (uintptr_t)key) = (uintptr_t)value;
}

/* NONE if absent. */
static inline uint32_t table_get_index(const struct table *table, const void *key) {
  return (uint32_t)(uintptr_t)table_get(table, key) - 1;
}

static inline void table_set_index(struct table *table, const void *key, uint32_t index) {
  *table_cell(table, (uintptr_t)key) = (uintptr_t)index + 1;
}

/* Uses the table as a set: returns whether the key is new. */
static inline bool table_add(struct table *table, const void *key) {
  uintptr_t *cell = table_cell(table, (uintptr_t)key);
  bool is_new = !*cell;
  *cell = 1;
  return is_new;
}

#endif
