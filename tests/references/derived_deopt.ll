; A deopt value at a constant offset stays derived, though LLVM would rather compute it again.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; CHECK: 14
declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show_number(i64)

define i32 @main() gc "stillpoint" {
  %numbers = call ptr addrspace(1) @box(i64 7)
  %second = getelementptr i8, ptr addrspace(1) %numbers, i64 8
  call void @move() [ "deopt"(ptr addrspace(1) %second, ptr addrspace(1) %second) ]
  %number = load volatile i64, ptr addrspace(1) %second
  call void @show_number(i64 %number)
  ret i32 0
}
