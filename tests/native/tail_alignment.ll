; LLVM's tailcc callers expect more of the stack to be removed than its callees do, if the size of
; the arguments there is no multiple of their alignment. Such a call is refused, and others run.
;
; RUN: split-file %s %t
; RUN: env SP_STRESS=1 stillpoint run --backend=native %t/uneven.ll
; RUN: not stillpoint compile --backend=llvm %t/uneven.ll -o %t.o 2>&1 | FileCheck %s
; CHECK: uneven.ll:{{.*}}corrupt the stack at this tailcc call{{.*}}by pointer, or make it the last
; CHECK: call tailcc i64 @wide_first
; CHECK: corrupt the stack at this tailcc call
; CHECK: call tailcc i64 @in_memory
; CHECK: corrupt the stack at this tailcc call
; CHECK: call tailcc i64 @ninth_vector
; RUN: env SP_STRESS=1 stillpoint run --backend=llvm %t/even.ll
; REQUIRES: llvm-22

;--- uneven.ll
define tailcc i64 @wide_first(i64, i64, i64, i64, i64, i64, i128 %wide, i64 %last) noinline {
  ret i64 %last
}
define tailcc i64 @in_memory(ptr byval([3 x i64]) align 16 %memory) noinline {
  %first = load i64, ptr %memory
  ret i64 %first
}
define tailcc i64 @ninth_vector([9 x <2 x i8>] %vectors, double %last) noinline {
  %bits = bitcast double %last to i64
  ret i64 %bits
}
@numbers = global [3 x i64] [i64 7, i64 8, i64 9], align 16
define i32 @main() gc "stillpoint" {
  %a = call tailcc i64 @wide_first(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i128 1, i64 7)
  %b = call tailcc i64 @in_memory(ptr byval([3 x i64]) align 16 @numbers)
  %c = call tailcc i64 @ninth_vector([9 x <2 x i8>] zeroinitializer, double 0.0)
  %difference = sub i64 %a, %b
  %all = or i64 %difference, %c
  %status = trunc i64 %all to i32
  ret i32 %status
}

;--- even.ll
declare void @sp_collect()
define tailcc i64 @wide_last(i64, i64, i64, i64, i64, i64, i64 %first, i128 %wide) noinline gc "stillpoint" {
  call void @sp_collect()
  ret i64 %first
}
define tailcc i64 @in_registers(<4 x float> %vector, i64, i64, i64, i64, i64, i64, i64 %last) noinline {
  ret i64 %last
}
define tailcc i64 @none_on_the_stack(i128 %wide) noinline {
  %low = trunc i128 %wide to i64
  ret i64 %low
}
define i32 @main() gc "stillpoint" {
  %a = call tailcc i64 @wide_last(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 7, i128 1)
  %b = call tailcc i64 @in_registers(<4 x float> zeroinitializer, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 7)
  %c = call tailcc i64 @none_on_the_stack(i128 0)
  %difference = sub i64 %a, %b
  %all = or i64 %difference, %c
  %status = trunc i64 %all to i32
  ret i32 %status
}
