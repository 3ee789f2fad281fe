; A tagged value is an object or a small integer, and a pointer that is untagged by a mask or by
; integer arithmetic follows its object.
;
; RUN: %everywhere --tagging=even-ints %s | FileCheck %s --match-full-lines
; CHECK: 5 10
; CHECK-NEXT: 84 42

declare ptr addrspace(1) @sp_alloc(i64, i64)
declare void @sp_collect()
declare i32 @printf(ptr, ...)
declare ptr addrspace(1) @llvm.ptrmask.p1.i64(ptr addrspace(1), i64)

@format = constant [9 x i8] c"%ld %ld\0A\00"

define void @print(ptr addrspace(1) %value) noinline gc "stillpoint" {
  call void @sp_collect()
  %bits = ptrtoint ptr addrspace(1) %value to i64
  %is_object = trunc i64 %bits to i1
  br i1 %is_object, label %object, label %integer
object:
  %masked = call ptr addrspace(1) @llvm.ptrmask.p1.i64(ptr addrspace(1) %value, i64 -8)
  %plain = and i64 %bits, -8
  %address = add i64 %plain, 8
  %field = inttoptr i64 %address to ptr addrspace(1)
  call void @sp_collect()
  %first = load i64, ptr addrspace(1) %masked
  %second = load i64, ptr addrspace(1) %field
  call i32 (ptr, ...) @printf(ptr @format, i64 %first, i64 %second)
  ret void
integer:
  %number = ashr i64 %bits, 1
  call i32 (ptr, ...) @printf(ptr @format, i64 %bits, i64 %number)
  ret void
}

define i32 @main() gc "stillpoint" {
  %tagged = call ptr addrspace(1) @sp_alloc(i64 0, i64 16)
  %object = getelementptr i8, ptr addrspace(1) %tagged, i64 -1
  store <2 x i64> <i64 5, i64 10>, ptr addrspace(1) %object, align 8
  call void @print(ptr addrspace(1) %tagged)
  call void @print(ptr addrspace(1) getelementptr (i8, ptr addrspace(1) null, i64 84))
  ret i32 0
}
