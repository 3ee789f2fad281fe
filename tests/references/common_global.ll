; A common symbol has no section to which the linker could tie its table of roots, and takes the
; largest size that any module gives it.
;
; RUN: sed -n 's/^; ELSEWHERE: //p' %s > %t.ll
; RUN: %everywhere %s %t.ll %boxes | FileCheck %s --match-full-lines
; RUN: stillpoint build --backend=llvm %s %t.ll %boxes -o %t
; RUN: env SP_STRESS=1 %t | FileCheck %s --match-full-lines
; RUN: stillpoint build --backend=native %s %t.ll %boxes -o %t
; RUN: env SP_STRESS=1 %t | FileCheck %s --match-full-lines
; CHECK: 42
; CHECK-NEXT: 43
@kept = common global ptr addrspace(1) null, align 8

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))
declare ptr @last_slot()

; ELSEWHERE: @kept = common global [5000 x ptr addrspace(1)] zeroinitializer, align 8
; ELSEWHERE: define ptr @last_slot() {
; ELSEWHERE:   ret ptr getelementptr (ptr addrspace(1), ptr @kept, i64 4999)
; ELSEWHERE: }

define i32 @main() gc "stillpoint" {
  %first = call ptr addrspace(1) @box(i64 42)
  store ptr addrspace(1) %first, ptr @kept
  %last = call ptr addrspace(1) @box(i64 43)
  %slot = call ptr @last_slot()
  store ptr addrspace(1) %last, ptr %slot
  call void @move()
  %found = load ptr addrspace(1), ptr @kept
  call void @show(ptr addrspace(1) %found)
  %found.last = load ptr addrspace(1), ptr %slot
  call void @show(ptr addrspace(1) %found.last)
  ret i32 0
}
