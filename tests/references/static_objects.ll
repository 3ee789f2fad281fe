; Objects on the stack and in static memory may be named from address space 1, and stay where they are.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; CHECK: 8
; CHECK-NEXT: 9

declare void @move()
declare void @show(ptr addrspace(1))

@fixed = global i64 8

define i32 @main() gc "stillpoint" {
  %local = alloca i64
  store i64 9, ptr %local
  %static = addrspacecast ptr @fixed to ptr addrspace(1)
  %stacked = addrspacecast ptr %local to ptr addrspace(1)
  call void @move()
  call void @show(ptr addrspace(1) %static)
  call void @show(ptr addrspace(1) %stacked)
  ret i32 0
}
