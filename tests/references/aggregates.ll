; References, whole and interior, in struct values that are nested, passed, returned and called.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; CHECK: 30
; CHECK-NEXT: 1
; CHECK-NEXT: 7

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))

%pair = type { i32, [2 x ptr addrspace(1)] }
%closure = type { ptr addrspace(1), ptr }

define %pair @swap(%pair %given) noinline gc "stillpoint" {
  call void @move()
  %first = extractvalue %pair %given, 1, 0
  %second = extractvalue %pair %given, 1, 1
  %half = insertvalue %pair %given, ptr addrspace(1) %second, 1, 0
  %swapped = insertvalue %pair %half, ptr addrspace(1) %first, 1, 1
  ret %pair %swapped
}

define %closure @make_closure() noinline gc "stillpoint" {
  %environment = call ptr addrspace(1) @box(i64 7)
  %closure = insertvalue %closure { ptr addrspace(1) null, ptr @show }, ptr addrspace(1) %environment, 0
  ret %closure %closure
}

define i32 @main() gc "stillpoint" {
  %one = call ptr addrspace(1) @box(i64 1)
  %ten = call ptr addrspace(1) @box(i64 10)
  %thirty = getelementptr i64, ptr addrspace(1) %ten, i64 2
  %half = insertvalue %pair zeroinitializer, ptr addrspace(1) %one, 1, 0
  %pair = insertvalue %pair %half, ptr addrspace(1) %thirty, 1, 1
  %swapped = call %pair @swap(%pair %pair)
  %closure = call %closure @make_closure()
  call void @move()
  %first = extractvalue %pair %swapped, 1, 0
  call void @show(ptr addrspace(1) %first)
  %second = extractvalue %pair %swapped, 1, 1
  call void @show(ptr addrspace(1) %second)
  %environment = extractvalue %closure %closure, 0
  %code = extractvalue %closure %closure, 1
  call void %code(ptr addrspace(1) %environment)
  ret i32 0
}
