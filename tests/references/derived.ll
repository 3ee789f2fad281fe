; Pointers inside and far outside their objects follow them through a loop, a select and a phi.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; CHECK: 10
; CHECK-NEXT: 20
; CHECK-NEXT: 30
; CHECK-NEXT: 2

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))

define i32 @main(i32 %count) gc "stillpoint" {
entry:
  %one = call ptr addrspace(1) @box(i64 1)
  %ten = call ptr addrspace(1) @box(i64 10)
  %far = getelementptr i8, ptr addrspace(1) %one, i64 1099511627776
  %before = getelementptr i64, ptr addrspace(1) %ten, i64 -1
  %alone = icmp eq i32 %count, 1
  %start = select i1 %alone, ptr addrspace(1) %before, ptr addrspace(1) %far
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %cursor = phi ptr addrspace(1) [%start, %entry], [%at, %loop]
  %at = getelementptr i64, ptr addrspace(1) %cursor, i64 1
  call void @move()
  call void @show(ptr addrspace(1) %at)
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 3
  br i1 %more, label %loop, label %done
done:
  %back = getelementptr i8, ptr addrspace(1) %far, i64 -1099511627768
  call void @show(ptr addrspace(1) %back)
  ret i32 0
}
