#include "src/support/table.h"

void table_reserve(struct table *table, size_t count) {
  struct table old = *table;
  size_t capacity = 16;
  while (capacity < count * 2)
    capacity *= 2;
  if (capacity <= old.capacity)
    return;
  table->entries = NEW(table->arena, struct table_entry, capacity);
  table->capacity = (uint32_t)capacity;
  for (uint32_t i = 0; i < old.capacity; i++)
    if (old.entries[i].key)
      *table_probe(table, old.entries[i].key) = old.entries[i];
}
