; Conversions between floats and integers of over 128 bits, against LLVM's constant folder.
;
; RUN: stillpoint run --backend=native %s > %t.ours
; RUN: opt -passes='always-inline,instsimplify' %s -S -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: stillpoint run --backend=native %t.ll | diff - %t.ours
; CHECK-LABEL: define i32 @main
; CHECK-NOT: {{itofp|fpto}}

@format = constant [8 x i8] c"%lx %lx\00"
declare i32 @printf(ptr, ...)

define void @show(i128 %bits) {
  %low = trunc i128 %bits to i64
  %upper = lshr i128 %bits, 64
  %high = trunc i128 %upper to i64
  call i32 (ptr, ...) @printf(ptr @format, i64 %high, i64 %low)
  ret void
}

define void @convert(i200 %value, i200 %shift) alwaysinline {
  %x = shl i200 %value, %shift
  %quad = uitofp i200 %x to fp128
  %quad.bits = bitcast fp128 %quad to i128
  call void @show(i128 %quad.bits)
  %single = sitofp i200 %x to float
  %single.bits = bitcast float %single to i32
  %single.wide = zext i32 %single.bits to i128
  call void @show(i128 %single.wide)
  %brain = sitofp i200 %x to bfloat
  %brain.bits = bitcast bfloat %brain to i16
  %brain.wide = zext i16 %brain.bits to i128
  call void @show(i128 %brain.wide)
  %double = sitofp i200 %x to double
  %back = fptosi double %double to i256
  %back.upper = ashr i256 %back, 100
  %back.high = trunc i256 %back.upper to i128
  %back.low = trunc i256 %back to i128
  call void @show(i128 %back.high)
  call void @show(i128 %back.low)
  ret void
}

define i32 @main() {
  call void @convert(i200 0, i200 0)
  call void @convert(i200 -12345, i200 0)
  call void @convert(i200 -12345, i200 150)
  call void @convert(i200 16777217, i200 60)
  ; Halfway between two values of fp128, and then just above that.
  call void @convert(i200 u0x20000000000000000000000000001, i200 70)
  call void @convert(i200 u0x20000000000000000000000000001000000000000000001, i200 0)
  ret i32 0
}
