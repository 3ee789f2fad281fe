; Coroutines and matrices need passes of LLVM's even without the optimizer, and a CPU that LLVM does
; not know must not stop them.
;
; REQUIRES: llvm-22
; RUN: %everywhere %s | FileCheck %s --match-full-lines
; CHECK: 1
; CHECK-NEXT: 11
@format = constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)
declare ptr @malloc(i64)
declare void @free(ptr)
declare token @llvm.coro.id(i32, ptr, ptr, ptr)
declare i64 @llvm.coro.size.i64()
declare ptr @llvm.coro.begin(token, ptr)
declare i8 @llvm.coro.suspend(token, i1)
declare void @llvm.coro.resume(ptr)
declare <1 x i32> @llvm.matrix.multiply.v1i32.v2i32.v2i32(<2 x i32>, <2 x i32>, i32, i32, i32)

define ptr @twice(<2 x i32> %row) presplitcoroutine {
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %frame = call ptr @llvm.coro.begin(token %id, ptr %memory)
  call i32 (ptr, ...) @printf(ptr @format, i32 1)
  %how = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %how, label %leave [ i8 0, label %resumed ]
resumed:
  %product = call <1 x i32> @llvm.matrix.multiply.v1i32.v2i32.v2i32(<2 x i32> %row, <2 x i32> <i32 3, i32 4>, i32 1, i32 2, i32 1)
  %number = extractelement <1 x i32> %product, i32 0
  call i32 (ptr, ...) @printf(ptr @format, i32 %number)
  br label %leave
leave:
  call void @llvm.coro.end(ptr %frame, i1 false, token none)
  ret ptr %frame
}

define i32 @main() "target-cpu"="later" "tune-cpu"="later" {
  %frame = call ptr @twice(<2 x i32> <i32 1, i32 2>)
  call void @llvm.coro.resume(ptr %frame)
  call void @free(ptr %frame)
  ret i32 0
}
