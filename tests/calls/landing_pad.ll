; A handler gets the exception, and full, derived and compressed references as they are now.
;
; RUN: %everywhere -l:libstdc++.so.6 %s %boxes | FileCheck %s --match-full-lines
; CHECK: 5
; CHECK-NEXT: 42
; CHECK-NEXT: 1
; CHECK-NEXT: 3
; CHECK-NEXT: 4

target datalayout = "e-m:e-p2:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:1:2"

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))
declare void @show_number(i64)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare i32 @__gxx_personality_v0(...)
@_ZTIl = external constant ptr

define void @fail() noinline gc "stillpoint" {
  call void @move()
  %exception = call ptr @__cxa_allocate_exception(i64 8)
  store i64 42, ptr %exception
  call void @__cxa_throw(ptr %exception, ptr @_ZTIl, ptr null)
  unreachable
}

define [3 x <3 x i8>] @odd_vectors() noinline gc "stillpoint" {
  call void @move()
  ret [3 x <3 x i8>] [<3 x i8> splat (i8 1), <3 x i8> splat (i8 2), <3 x i8> <i8 3, i8 4, i8 5>]
}

define i32 @main() gc "stillpoint" personality ptr @__gxx_personality_v0 {
  %one = call ptr addrspace(1) @box(i64 1)
  %three = getelementptr i64, ptr addrspace(1) %one, i64 2
  %four = call ptr addrspace(1) @box(i64 4)
  %narrow = addrspacecast ptr addrspace(1) %four to ptr addrspace(2)
  %vectors = invoke [3 x <3 x i8>] @odd_vectors() to label %next unwind label %handler
next:
  %vector = extractvalue [3 x <3 x i8>] %vectors, 2
  %lane = extractelement <3 x i8> %vector, i64 2
  %five = zext i8 %lane to i64
  call void @show_number(i64 %five)
  invoke void @fail() to label %end unwind label %handler
handler:
  %caught = landingpad { ptr, i32 } catch ptr null
  %header = extractvalue { ptr, i32 } %caught, 0
  %exception = call ptr @__cxa_begin_catch(ptr %header)
  %number = load i64, ptr %exception
  call void @show_number(i64 %number)
  call void @__cxa_end_catch()
  call void @show(ptr addrspace(1) %one)
  call void @show(ptr addrspace(1) %three)
  %wide = addrspacecast ptr addrspace(2) %narrow to ptr addrspace(1)
  call void @show(ptr addrspace(1) %wide)
  br label %end
end:
  ret i32 0
}
