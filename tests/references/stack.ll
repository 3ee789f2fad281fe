; The only references to objects are in allocas: address-taken, dynamic and over-aligned ones.
; Each is null until it is first stored.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; CHECK: 1
; CHECK-NEXT: 2
; CHECK-NEXT: 3
; CHECK-NEXT: 4

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))

define void @fill(ptr %slot, i64 %number) noinline gc "stillpoint" {
  call void @move()
  %box = call ptr addrspace(1) @box(i64 %number)
  store ptr addrspace(1) %box, ptr %slot
  ret void
}

define void @print(ptr %slot) noinline gc "stillpoint" {
  call void @move()
  %box = load ptr addrspace(1), ptr %slot
  call void @show(ptr addrspace(1) %box)
  ret void
}

define i32 @main(i32 %count) gc "stillpoint" {
  %struct = alloca { i64, ptr addrspace(1) }
  %aligned = alloca [2 x ptr addrspace(1)], align 64
  %length = add i32 %count, 4
  %dynamic = alloca ptr addrspace(1), i32 %length
  %field = getelementptr { i64, ptr addrspace(1) }, ptr %struct, i64 0, i32 1
  %element = getelementptr ptr addrspace(1), ptr %dynamic, i32 %count
  %register = call ptr addrspace(1) @box(i64 4)
  call void @fill(ptr %field, i64 1)
  call void @fill(ptr %aligned, i64 2)
  call void @fill(ptr %element, i64 3)
  call void @print(ptr %field)
  call void @print(ptr %aligned)
  call void @print(ptr %element)
  call void @show(ptr addrspace(1) %register)
  ret i32 0
}
