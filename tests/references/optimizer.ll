; The optimizer may neither copy a reference as an integer, nor reuse an address from before a call.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; CHECK: 6
; CHECK-NEXT: 0

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))
declare void @show_number(i64)
declare ptr addrspace(1) @sp_alloc(i64, i64)
declare void @llvm.memcpy.p0.p1.i64(ptr, ptr addrspace(1), i64, i1)
declare void @llvm.memcpy.p1.p0.i64(ptr addrspace(1), ptr, i64, i1)

define void @copy(ptr addrspace(1) %to, ptr addrspace(1) %from) noinline gc "stillpoint" {
  %temporary = alloca ptr addrspace(1)
  call void @llvm.memcpy.p0.p1.i64(ptr %temporary, ptr addrspace(1) %from, i64 8, i1 false)
  call void @move()
  call void @llvm.memcpy.p1.p0.i64(ptr addrspace(1) %to, ptr %temporary, i64 8, i1 false)
  ret void
}

define i64 @address(ptr addrspace(1) %object) noinline gc "stillpoint" {
  %bits = ptrtoint ptr addrspace(1) %object to i64
  ret i64 %bits
}

@earlier = global i64 0

define i32 @main() gc "stillpoint" {
  %from = call ptr addrspace(1) @sp_alloc(i64 1, i64 0)
  %to = call ptr addrspace(1) @sp_alloc(i64 1, i64 0)
  %six = call ptr addrspace(1) @box(i64 6)
  store ptr addrspace(1) %six, ptr addrspace(1) %from
  call void @copy(ptr addrspace(1) %to, ptr addrspace(1) %from)
  %copied = load ptr addrspace(1), ptr addrspace(1) %to
  call void @show(ptr addrspace(1) %copied)

  %young = call ptr addrspace(1) @box(i64 0)
  %before = ptrtoint ptr addrspace(1) %young to i64
  store volatile i64 %before, ptr @earlier
  call void @move()
  %after = ptrtoint ptr addrspace(1) %young to i64
  %truth = call i64 @address(ptr addrspace(1) %young)
  %error = sub i64 %after, %truth
  call void @show_number(i64 %error)
  ret i32 0
}
