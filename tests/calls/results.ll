; Results that come back in memory or on the x87 stack, under conventions that differ in that.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; CHECK: 5
; CHECK-NEXT: 6
; CHECK-NEXT: 7
; CHECK-NEXT: 8
; CHECK-NEXT: 9
; CHECK-NEXT: 10

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))
declare void @show_number(i64)

define [5 x i64] @in_memory() noinline gc "stillpoint" {
  call void @move()
  ret [5 x i64] [i64 1, i64 2, i64 3, i64 4, i64 5]
}

define x86_fp80 @extended() noinline gc "stillpoint" {
  call void @move()
  ret x86_fp80 0xK4001C000000000000000
}

define [4 x double] @plain() noinline gc "stillpoint" {
  call void @move()
  ret [4 x double] [double 1.0, double 2.0, double 3.0, double 7.0]
}

define fastcc [3 x double] @fast() noinline gc "stillpoint" {
  call void @move()
  ret [3 x double] [double 1.0, double 2.0, double 8.0]
}

define [5 x i64] @with_copy(i32 %unused, ptr byval(i64) %copy) noinline gc "stillpoint" {
  call void @move()
  %number = load i64, ptr %copy
  %words = insertvalue [5 x i64] zeroinitializer, i64 %number, 4
  ret [5 x i64] %words
}

@ten = global i64 10
@callees = global [4 x ptr] [ptr @in_memory, ptr @extended, ptr @plain, ptr @fast]

define ptr @callee(i64 %index) gc "stillpoint" {
  %place = getelementptr ptr, ptr @callees, i64 %index
  %callee = load volatile ptr, ptr %place
  ret ptr %callee
}

define i32 @main() gc "stillpoint" {
  %nine = call ptr addrspace(1) @box(i64 9)
  %f0 = call ptr @callee(i64 0)
  %words = call [5 x i64] %f0()
  %five = extractvalue [5 x i64] %words, 4
  call void @show_number(i64 %five)
  %f1 = call ptr @callee(i64 1)
  %wide = call x86_fp80 %f1()
  %six = fptosi x86_fp80 %wide to i64
  call void @show_number(i64 %six)
  %f2 = call ptr @callee(i64 2)
  %four = call [4 x double] %f2()
  %last = extractvalue [4 x double] %four, 3
  %seven = fptosi double %last to i64
  call void @show_number(i64 %seven)
  %f3 = call ptr @callee(i64 3)
  %three = call fastcc [3 x double] %f3()
  %third = extractvalue [3 x double] %three, 2
  %eight = fptosi double %third to i64
  call void @show_number(i64 %eight)
  call void @show(ptr addrspace(1) %nine)
  %copied = call [5 x i64] @with_copy(i32 0, ptr byval(i64) @ten)
  %ten = extractvalue [5 x i64] %copied, 4
  call void @show_number(i64 %ten)
  ret i32 0
}
