#include "cell.h"

/* Not static: the optimizer would keep it in a register. */
Cell kept;

long extend(Cell list) {
  kept = range(3);
  list->next = range(4);
  sp_collect();
  return sum(kept);
}
