; Guaranteed tail calls take no stack, whether their arguments grow, shrink or are copies, and the
; frames beneath them are still found while objects move.
;
; RUN: env SP_STRESS=5000 stillpoint run --backend=native %s | FileCheck %s
; CHECK: 1000000 36 42 1 2

%pair = type { i64, i64, i64 }
@format = constant [21 x i8] c"%ld %ld %ld %ld %ld\0A\00"
declare i32 @printf(ptr, ...)
declare ptr addrspace(1) @sp_alloc(i64, i64)

define tailcc i64 @few(ptr addrspace(1) %cell, i64 %left, i64 %sum) gc "stillpoint" {
  %done = icmp eq i64 %left, 0
  br i1 %done, label %end, label %again
again:
  %r = tail call tailcc i64 @many(i64 %left, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, ptr addrspace(1) %cell)
  ret i64 %r
end:
  ret i64 %sum
}

define tailcc i64 @many(i64 %left, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, ptr addrspace(1) %cell) gc "stillpoint" {
  %garbage = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  %old = load i64, ptr addrspace(1) %cell
  %new = add i64 %old, 1
  store i64 %new, ptr addrspace(1) %cell
  %1 = add i64 %a, %b
  %2 = add i64 %1, %c
  %3 = add i64 %2, %d
  %4 = add i64 %3, %e
  %5 = add i64 %4, %f
  %6 = add i64 %5, %g
  %sum = add i64 %6, %h
  %fewer = sub i64 %left, 1
  %r = musttail call tailcc i64 @few(ptr addrspace(1) %cell, i64 %fewer, i64 %sum)
  ret i64 %r
}

define i64 @swap(ptr byval(%pair) %a, ptr byval(%pair) %b, i64 %left) {
  %done = icmp eq i64 %left, 0
  br i1 %done, label %end, label %again
again:
  %fewer = sub i64 %left, 1
  %r = musttail call i64 @swap(ptr byval(%pair) %b, ptr byval(%pair) %a, i64 %fewer)
  ret i64 %r
end:
  %first = load i64, ptr %a
  ret i64 %first
}

@one = constant %pair { i64 1, i64 0, i64 0 }
@two = constant %pair { i64 2, i64 0, i64 0 }

define i32 @main() gc "stillpoint" {
  %kept = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  store i64 42, ptr addrspace(1) %kept
  %cell = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  %sum = call tailcc i64 @few(ptr addrspace(1) %cell, i64 1000000, i64 0)
  %count = load i64, ptr addrspace(1) %cell
  %answer = load i64, ptr addrspace(1) %kept
  %even = call i64 @swap(ptr byval(%pair) @one, ptr byval(%pair) @two, i64 1000000)
  %odd = call i64 @swap(ptr byval(%pair) @one, ptr byval(%pair) @two, i64 1000001)
  call i32 (ptr, ...) @printf(ptr @format, i64 %count, i64 %sum, i64 %answer, i64 %even, i64 %odd)
  ret i32 0
}
