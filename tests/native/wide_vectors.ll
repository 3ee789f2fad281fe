; A vector in a 32-byte register is whole after the slow path of an allocation.
;
; REQUIRES: avx2
; RUN: env SP_STRESS=1 stillpoint run --backend=native --cpu=x86-64-v3 %s
; RUN: stillpoint compile --backend=native --cpu=x86-64-v3 --emit=asm %s -o - | FileCheck %s
; CHECK: vpaddq {{.*}}%ymm

@last = global ptr addrspace(1) null
declare ptr addrspace(1) @sp_alloc(i64, i64)

define i32 @main() gc "stillpoint" {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sums = phi <4 x i64> [ zeroinitializer, %entry ], [ %more, %loop ]
  %object = call ptr addrspace(1) @sp_alloc(i64 0, i64 32)
  store <4 x i64> %sums, ptr addrspace(1) %object, align 8
  store ptr addrspace(1) %object, ptr @last
  %more = add <4 x i64> %sums, <i64 1, i64 2, i64 3, i64 4>
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 100
  br i1 %done, label %end, label %loop
end:
  %total = call i64 @llvm.vector.reduce.add(<4 x i64> %more)
  %wrong = icmp ne i64 %total, 1000
  %status = zext i1 %wrong to i32
  ret i32 %status
}
