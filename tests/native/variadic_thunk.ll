; A musttail call passes on the unnamed arguments, as C++ thunks need.
;
; RUN: stillpoint run --backend=native %s | FileCheck %s
; CHECK: 1 2.5 3 4 5 6 7

@format = constant [24 x i8] c"..%d %g %d %d %d %d %d\0A\00"
declare i32 @printf(ptr, ...)
declare i32 @getpid()

define i32 @thunk(ptr %text, ...) {
  call i32 @getpid()
  %rest = getelementptr i8, ptr %text, i64 2
  %r = musttail call i32 (ptr, ...) @printf(ptr %rest, ...)
  ret i32 %r
}

define i32 @main() {
  call i32 (ptr, ...) @thunk(ptr @format, i32 1, double 2.5, i32 3, i32 4, i32 5, i32 6, i32 7)
  ret i32 0
}
