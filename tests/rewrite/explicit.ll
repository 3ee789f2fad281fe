; Explicit statepoints keep their declared bases, deopt values, allocas and patch bytes.
;
; RUN: %everywhere --collector=external %s %boxes | FileCheck %s --match-full-lines
; CHECK: 3
; CHECK-NEXT: 5
;
; RUN: stillpoint compile --collector=external %s -o %t.o
; RUN: stillpoint maps --disassemble %t.o | FileCheck %s --check-prefix=MAP
; MAP: call{{.*}}<move>{{.*}}derived {{.*}} from {{.*}}id 1, deopt 0 = 17
; MAP-NOT: call
; MAP: nop{{.*}}id 2

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))

; Nothing but the relocate says that %inside is derived from %object.
define void @later(ptr addrspace(1) %object, ptr addrspace(1) %inside, ptr addrspace(1) %other) noinline gc "statepoint-example" {
  %slot = alloca ptr addrspace(1)
  store ptr addrspace(1) %other, ptr %slot
  %token = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(
      i64 1, i32 0, ptr elementtype(void ()) @move, i32 0, i32 0, i32 0, i32 0)
      [ "deopt"(i32 17), "gc-live"(ptr addrspace(1) %object, ptr addrspace(1) %inside, ptr %slot) ]
  %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 0, i32 1)
  %patched = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(
      i64 2, i32 12, ptr elementtype(void ()) null, i32 0, i32 0, i32 0, i32 0)
      [ "gc-live"(ptr addrspace(1) %moved, ptr %slot) ]
  %again = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %patched, i32 0, i32 0)
  call void @show(ptr addrspace(1) %again)
  %reloaded = load ptr addrspace(1), ptr %slot
  call void @show(ptr addrspace(1) %reloaded)
  ret void
}

define i32 @main() gc "statepoint-example" {
  %one = call ptr addrspace(1) @box(i64 1)
  %five = call ptr addrspace(1) @box(i64 5)
  %three = getelementptr i64, ptr addrspace(1) %one, i64 2
  call void @later(ptr addrspace(1) %one, ptr addrspace(1) %three, ptr addrspace(1) %five)
  ret i32 0
}
