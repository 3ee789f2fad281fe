/* A library that collects as it comes and as it goes. */
#include "cell.h"

void meet_program(void);

static _Thread_local Cell own;
Cell shared;

__attribute__((constructor)) static void come(void) {
  shared = range(3);
  meet_program();
  sp_collect();
}

__attribute__((destructor)) static void go(void) {
  meet_program();
  sp_collect();
}

long add_to_own(long value) {
  own = cons(value, own);
  return sum(own) + sum(shared);
}
