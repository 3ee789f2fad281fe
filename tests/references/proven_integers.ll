; Under a test of two tags at once, neither value is a root, and their sum may be passed on.
;
; RUN: stillpoint compile --tagging=even-ints --no-polls %s -o %t.o
; RUN: stillpoint maps %t.o | FileCheck %s
; CHECK: add: 1 safepoint
; CHECK-NEXT: no roots

declare i64 @llvm.experimental.gc.ptrtoint(ptr addrspace(1))
declare ptr addrspace(1) @llvm.experimental.gc.inttoptr(i64)
declare void @work()

define ptr addrspace(1) @add(ptr addrspace(1) %left, ptr addrspace(1) %right) gc "stillpoint" {
  %left_bits = call i64 @llvm.experimental.gc.ptrtoint(ptr addrspace(1) %left)
  %right_bits = call i64 @llvm.experimental.gc.ptrtoint(ptr addrspace(1) %right)
  %left_is_object = trunc i64 %left_bits to i1
  %right_is_object = trunc i64 %right_bits to i1
  %either = select i1 %left_is_object, i1 true, i1 %right_is_object
  br i1 %either, label %objects, label %integers
integers:
  call void @work()
  %bits = add i64 %left_bits, %right_bits
  %sum = call ptr addrspace(1) @llvm.experimental.gc.inttoptr(i64 %bits)
  ret ptr addrspace(1) %sum
objects:
  ret ptr addrspace(1) null
}
