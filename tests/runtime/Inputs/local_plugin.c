#include "cell.h"

static _Thread_local Cell own;

long add_to_own(long value) {
  own = cons(value, own);
  return sum(own);
}
