; The module's own barrier follows each store of a reference to the heap, and no other store.
;
; RUN: %everywhere --collector=external --polls %s | FileCheck %s --match-full-lines
; CHECK: 3 stores, 1 with this slot and value, polled 1

declare ptr addrspace(1) @sp_alloc(i64, i64)
declare i32 @printf(ptr, ...)

@format = constant [53 x i8] c"%ld stores, %ld with this slot and value, polled %d\0A\00"
@stores = global i64 0
@matches = global i64 0
@polled = global i32 0

define internal void @gc.safepoint_poll() {
  store volatile i32 1, ptr @polled
  ret void
}

define internal void @gc.write_barrier(ptr addrspace(1) %slot, ptr addrspace(1) %value) {
  atomicrmw add ptr @stores, i64 1 monotonic
  %same = icmp eq ptr addrspace(1) %slot, %value
  %one = zext i1 %same to i64
  atomicrmw add ptr @matches, i64 %one monotonic
  ret void
}

define void @link(ptr addrspace(1) %left, ptr addrspace(1) %right) noinline gc "stillpoint" {
  store volatile ptr addrspace(1) %left, ptr addrspace(1) %left
  %half = insertelement <2 x ptr addrspace(1)> poison, ptr addrspace(1) %left, i64 0
  %both = insertelement <2 x ptr addrspace(1)> %half, ptr addrspace(1) %left, i64 1
  store volatile <2 x ptr addrspace(1)> %both, ptr addrspace(1) %right, align 8
  %data = getelementptr i8, ptr addrspace(1) %right, i64 16
  store volatile i64 7, ptr addrspace(1) %data
  ret void
}

define i32 @main() gc "stillpoint" {
  %left = call ptr addrspace(1) @sp_alloc(i64 1, i64 0)
  %right = call ptr addrspace(1) @sp_alloc(i64 2, i64 8)
  call void @link(ptr addrspace(1) %left, ptr addrspace(1) %right)
  %stores = load volatile i64, ptr @stores
  %matches = load volatile i64, ptr @matches
  %polled = load volatile i32, ptr @polled
  call i32 (ptr, ...) @printf(ptr @format, i64 %stores, i64 %matches, i32 %polled)
  ret i32 0
}
