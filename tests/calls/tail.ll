; A million guaranteed tail calls leave no frames, and carry a reference along.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; CHECK: 3

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))

define void @count(ptr addrspace(1) %box, i64 %left) noinline gc "stillpoint" {
  %done = icmp eq i64 %left, 0
  br i1 %done, label %end, label %again
again:
  %next = sub i64 %left, 1
  musttail call void @relay(ptr addrspace(1) %box, i64 %next)
  ret void
end:
  call void @move()
  call void @show(ptr addrspace(1) %box)
  ret void
}

define void @relay(ptr addrspace(1) %box, i64 %left) noinline gc "stillpoint" {
  musttail call void @count(ptr addrspace(1) %box, i64 %left)
  ret void
}

define i32 @main() gc "stillpoint" {
  %box = call ptr addrspace(1) @box(i64 3)
  call void @count(ptr addrspace(1) %box, i64 1000000)
  ret i32 0
}
