; A safepoint passes sret, byval, extended, stack and variadic arguments as a plain call does.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; CHECK: 2
; CHECK-NEXT: 65530
; CHECK-NEXT: 1
; CHECK-NEXT: 2.5 3
; CHECK-NEXT: 2

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))
declare void @show_number(i64)
declare i32 @printf(ptr, ...)

%triple = type { i64, ptr addrspace(1), i64 }
@format = constant [9 x i8] c"%.1f %d\0A\00"
@print = global ptr @printf

define void @copy(ptr sret(%triple) %result, ptr byval(%triple) %given, i8 signext %small,
                  i16 zeroext %half, i64 %r4, i64 %r5, i64 %s0, ptr addrspace(1) %pushed) noinline gc "stillpoint" {
  call void @move()
  call void @show(ptr addrspace(1) %pushed)
  %signed = sext i8 %small to i64
  %unsigned = zext i16 %half to i64
  %sum = add i64 %signed, %unsigned
  call void @show_number(i64 %sum)
  %value = load %triple, ptr %given
  store %triple %value, ptr %result
  call void @move()
  ret void
}

define i32 @main() gc "stillpoint" {
  %given = alloca %triple
  %result = alloca %triple
  %one = call ptr addrspace(1) @box(i64 1)
  %two = call ptr addrspace(1) @box(i64 2)
  %value = insertvalue %triple zeroinitializer, ptr addrspace(1) %one, 1
  store %triple %value, ptr %given
  call void @copy(ptr sret(%triple) %result, ptr byval(%triple) %given, i8 signext -5,
                  i16 zeroext -1, i64 0, i64 0, i64 0, ptr addrspace(1) %two)
  %field = getelementptr %triple, ptr %result, i64 0, i32 1
  %copied = load ptr addrspace(1), ptr %field
  call void @show(ptr addrspace(1) %copied)
  %unknown = load volatile ptr, ptr @print
  call void (ptr, ...) %unknown(ptr @format, double 2.5, i32 3)
  call void asm sideeffect "", "~{memory}"()
  call void @show(ptr addrspace(1) %two)
  ret i32 0
}
