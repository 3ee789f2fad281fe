// In gdb: a breakpoint on a line, a backtrace through an inlined call, and variables of each kind,
// among them a reference whose object has moved.
// REQUIRES: llvm-22
// RUN: stillpoint build --backend=native -g -O0 %s -o %t.0
// RUN: stillpoint build --backend=native -g -O2 %s -o %t.2
// RUN: %if !sanitized %{ llvm-dwarfdump --verify %t.0 %t.2 %}
// RUN: sed -n 's|^ *// GDB: ||p' %s > %t.gdb
// RUN: env SP_STRESS=1 LSAN_OPTIONS=detect_leaks=0 gdb -nx -batch -x %t.gdb %t.0 2>&1 | FileCheck %s
// RUN: env SP_STRESS=1 LSAN_OPTIONS=detect_leaks=0 gdb -nx -batch -x %t.gdb %t.2 2>&1 | FileCheck %s
#include <stillpoint.h>

enum colour { RED, GREEN = -5 };
typedef struct node {
  struct node SP_GC *next;
  long value;
  unsigned bits : 3;
  enum colour colour;
  int grid[2][2];
} Node;
struct pair {
  long first, second;
};

long total = 5;
_Thread_local int calls = 8;

__attribute__((noinline)) void move_objects(void) {
  sp_collect();
  calls++; // line 29
}

__attribute__((always_inline)) static inline long visit(Node SP_GC *node, double weight) {
  move_objects();
  return (long)(weight * (double)node->value); // line 34
}

__attribute__((noinline)) long outer(Node SP_GC *node, struct pair pair, double weight) {
  volatile short local[2] = {3, 4};
  total += visit(node, weight);
  return node->value + pair.first * pair.second + local[1];
}

int main(void) {
  Node SP_GC *node = sp_alloc(1, sizeof(Node) - 8);
  *node = (Node){.value = 42, .bits = 5, .colour = GREEN, .grid = {{1, 2}, {3, 4}}};
  return outer(node, (struct pair){6, total}, 0.5) != 76;
}

// GDB: break outer
// GDB: break debugging.c:29
// GDB: run
// CHECK: Breakpoint 1, outer (node=0x{{[0-9a-f]+}}, pair=..., weight=0.5)
// GDB: set $old = node
// GDB: continue
// GDB: backtrace
// CHECK: #0 move_objects () at {{.*}}debugging.c:29
// CHECK: #1 {{.*}} visit (node=0x{{.*}}, weight=0.5) at {{.*}}debugging.c:33
// CHECK: #2 {{.*}}outer ({{.*}}debugging.c:39
// CHECK: #3 {{.*}} main () at {{.*}}debugging.c:46
// GDB: frame 2
// GDB: print node != $old
// CHECK: $1 = 1
// GDB: print *node
// CHECK: $2 = {next = 0x0, value = 42, bits = 5, colour = GREEN, grid = {{[{][{]}}1, 2}, {3, 4}}}
// GDB: print pair
// CHECK: $3 = {first = 6, second = 5}
// GDB: print local
// CHECK: $4 = {3, 4}
// GDB: print total + calls
// CHECK: $5 = 13
// GDB: continue
// CHECK: exited normally
