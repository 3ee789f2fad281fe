/* Lists for the runtime's tests. */
#include <stdio.h>
#include <stillpoint.h>

typedef struct Cell SP_GC *Cell;
struct Cell {
  Cell next;
  long value;
};

static inline Cell cons(long value, Cell next) {
  Cell cell = sp_alloc(1, sizeof(long));
  cell->next = next;
  cell->value = value;
  return cell;
}

/* The numbers from 1 to `count`. */
static inline Cell range(long count) {
  Cell list = NULL;
  for (long value = count; value > 0; value--)
    list = cons(value, list);
  return list;
}

static inline long sum(Cell list) {
  long total = 0;
  for (; list; list = list->next)
    total += list->value;
  return total;
}

/* Where the object is now. */
static inline __attribute__((noinline)) intptr_t address_of(const void SP_GC *object) {
  return (intptr_t)object;
}
