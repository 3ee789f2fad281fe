; A variadic function leaves its arguments on the stack even under tailcc. So a call of it stays a
; call, with a record for its frame. Each back end calls the other, and itself.
;
; RUN: split-file %s %t
; RUN: stillpoint compile --backend=native %t/callee.ll -o %t/native.o
; RUN: stillpoint compile --backend=llvm %t/callee.ll -o %t/llvm.o
; RUN: env SP_STRESS=1 stillpoint run --backend=native %t/caller.ll %t/native.o
; RUN: env SP_STRESS=1 stillpoint run --backend=native %t/caller.ll %t/llvm.o
; RUN: env SP_STRESS=1 stillpoint run --backend=llvm %t/caller.ll %t/native.o
; RUN: env SP_STRESS=1 stillpoint run --backend=llvm %t/caller.ll %t/llvm.o

;--- caller.ll
declare ptr addrspace(1) @sp_alloc(i64, i64)
declare tailcc i32 @first(i32, ...)
define tailcc i32 @forward(i32 %x) noinline gc "stillpoint" {
  %r = tail call tailcc i32 (i32, ...) @first(i32 %x, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7)
  ret i32 %r
}
define i32 @main() gc "stillpoint" {
  %object = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  store volatile i32 42, ptr addrspace(1) %object
  %a = call tailcc i32 (i32, ...) @first(i32 42, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7)
  %b = call tailcc i32 @forward(i32 %a)
  %kept = load volatile i32, ptr addrspace(1) %object
  %status = sub i32 %kept, %b
  ret i32 %status
}

;--- callee.ll
declare void @sp_collect()
define tailcc i32 @first(i32 %x, ...) gc "stillpoint" {
  call void @sp_collect()
  ret i32 %x
}
