; Compressed references stay right beside full ones, in values, vectors and the heap.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; CHECK: 1
; CHECK-NEXT: 2

target datalayout = "e-m:e-p2:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:1:2"

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))
declare ptr addrspace(1) @sp_alloc_compressed(i64, i64)

define i32 @main() gc "compressed-pointer" {
  %holder = call ptr addrspace(1) @sp_alloc_compressed(i64 2, i64 0)
  %one = call ptr addrspace(1) @box(i64 1)
  %narrow = addrspacecast ptr addrspace(1) %one to ptr addrspace(2)
  %two = call ptr addrspace(1) @box(i64 2)
  %other = addrspacecast ptr addrspace(1) %two to ptr addrspace(2)
  %vector = insertelement <2 x ptr addrspace(2)> zeroinitializer, ptr addrspace(2) %other, i64 1
  call void @move()
  store <2 x ptr addrspace(2)> %vector, ptr addrspace(1) %holder, align 4
  call void @move()
  %wide = addrspacecast ptr addrspace(2) %narrow to ptr addrspace(1)
  call void @show(ptr addrspace(1) %wide)
  %field = getelementptr i8, ptr addrspace(1) %holder, i64 4
  %loaded = load ptr addrspace(2), ptr addrspace(1) %field, align 4
  %widened = addrspacecast ptr addrspace(2) %loaded to ptr addrspace(1)
  call void @show(ptr addrspace(1) %widened)
  ret i32 0
}
