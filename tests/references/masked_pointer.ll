; A field is the same whether it is reached from a tagged reference or from the masked one.
; RUN: %everywhere %s

declare ptr addrspace(1) @sp_alloc(i64, i64)

define i32 @overwrite(ptr addrspace(1) %p) noinline gc "stillpoint" {
  %a = getelementptr i8, ptr addrspace(1) %p, i64 7
  %m = call ptr addrspace(1) @llvm.ptrmask.p1.i64(ptr addrspace(1) %p, i64 -8)
  %b = getelementptr i8, ptr addrspace(1) %m, i64 8
  store i8 1, ptr addrspace(1) %a
  store i8 0, ptr addrspace(1) %b
  %v = load i8, ptr addrspace(1) %a
  %r = zext i8 %v to i32
  ret i32 %r
}

define i32 @main() gc "stillpoint" {
  %o = call ptr addrspace(1) @sp_alloc(i64 0, i64 16)
  %r = call i32 @overwrite(ptr addrspace(1) %o)
  ret i32 %r
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"stillpoint.tagging", !"even-ints"}
