// An object from either back end can go into a shared library.
//
// RUN: stillpoint compile --backend=native %s -o %t.o && %cc -shared %t.o -o %t.so
// RUN: stillpoint compile --backend=llvm %s -o %t.o && %cc -shared %t.o -o %t.so
#include <stillpoint.h>

long count;
_Thread_local void SP_GC *last;

long make(void) {
  last = sp_alloc(0, 8);
  return ++count;
}
