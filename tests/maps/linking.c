// Maps link without text relocations, stay under --gc-sections, and go with a dead function.
//
// DEFINE: %{backend} = native
// DEFINE: %{linker} = bfd
// DEFINE: %{link} = %cc -fuse-ld=%{linker} -Wl,-z,text,--gc-sections,-z,start-stop-gc
// DEFINE: %{check} = stillpoint compile --backend=%{backend} %s -o %t.o \
// DEFINE:   && stillpoint compile --backend=%{backend} %boxes -o %t.boxes.o \
// DEFINE:   && %{link} -shared %t.boxes.o -o %t.so \
// DEFINE:   && %{link} -pie -rdynamic %t.o %t.so %runtime -lm -pthread -o %t \
// DEFINE:   && env SP_STRESS=1 %t | FileCheck %s
// RUN: %{check}
// REDEFINE: %{backend} = llvm
// RUN: %{check}
// REDEFINE: %{linker} = lld
// RUN: %{check}
// REDEFINE: %{backend} = native
// RUN: %{check}
// CHECK: 11
//
// RUN: stillpoint maps %t.o | FileCheck %s --check-prefix=COMPILED
// COMPILED: dead: {{[0-9]+}} safepoint
// RUN: stillpoint build %s %boxes -o %t
// RUN: stillpoint maps %t | FileCheck %s --check-prefix=BUILT --implicit-check-not=dead
// RUN: stillpoint build --backend=llvm %s %boxes -o %t
// RUN: stillpoint maps %t | FileCheck %s --check-prefix=BUILT --implicit-check-not=dead
// BUILT: main: {{[0-9]+}} safepoint
#include "../Inputs/boxes.h"

void dead(Box kept) {
  move();
  show(kept);
}

int main(void) {
  Box kept = box(11);
  move();
  show(kept);
  return 0;
}
