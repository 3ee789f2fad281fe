; The module's own barrier for ranges follows plain and atomic copies, and never polls.
;
; RUN: %everywhere --collector=external --polls %s | FileCheck %s --match-full-lines
; CHECK: 3 slots
; RUN: sed 's/;ATOMIC//; s/noinline {/gc "stillpoint" {/' %s | stillpoint rewrite -S - -o - \
; RUN:   | FileCheck %s --check-prefix=BOTH
; BOTH: call void @llvm.memmove.element
; BOTH-NEXT: call void @gc.write_barrier_range(ptr addrspace(1) %from, i64 %bytes)
@format = constant [11 x i8] c"%ld slots\0A\00"
@slots = global i64 0

declare ptr addrspace(1) @sp_alloc(i64, i64)
declare void @sp_collect()
declare i32 @printf(ptr, ...)
declare void @llvm.memcpy.p1.p1.i64(ptr addrspace(1), ptr addrspace(1), i64, i1)
declare void @llvm.memmove.element.unordered.atomic.p1.p1.i64(ptr addrspace(1), ptr addrspace(1), i64, i32)

define internal void @gc.safepoint_poll() {
  call void @sp_collect()
  ret void
}

define internal void @gc.write_barrier(ptr addrspace(1) %slot, ptr addrspace(1) %value) {
  ret void
}

define internal void @gc.write_barrier_range(ptr addrspace(1) %start, i64 %bytes) {
first:
  br label %again
again:
  %done = phi i64 [ 0, %first ], [ %next, %again ]
  atomicrmw add ptr @slots, i64 1 monotonic
  %next = add i64 %done, 8
  %goes_on = icmp ult i64 %next, %bytes
  br i1 %goes_on, label %again, label %last
last:
  ret void
}

define void @copy(ptr addrspace(1) %to, ptr addrspace(1) %from, i64 %bytes) noinline {
  ;ATOMIC call void @llvm.memmove.element.unordered.atomic.p1.p1.i64(ptr addrspace(1) align 8 %from, ptr addrspace(1) align 8 %to, i64 %bytes, i32 8) "gc-leaf-function"
  call void @llvm.memcpy.p1.p1.i64(ptr addrspace(1) %to, ptr addrspace(1) %from, i64 %bytes, i1 false)
  ret void
}

define i32 @main() {
  %to = call ptr addrspace(1) @sp_alloc(i64 3, i64 0)
  %from = call ptr addrspace(1) @sp_alloc(i64 3, i64 0)
  call void @copy(ptr addrspace(1) %to, ptr addrspace(1) %from, i64 24)
  %count = load volatile i64, ptr @slots
  call i32 (ptr, ...) @printf(ptr @format, i64 %count)
  ret i32 0
}
