; Beside a thread that collects, two calls must not leave this one blocked: that of another module's
; function with the name of one that waits, and one within a leaf. Many of them share a stack slot.
;
; RUN: sed -n 's/^; ELSEWHERE: //p' %s > %t.ll
; RUN: %everywhere %s %t.ll %boxes | FileCheck %s --match-full-lines
; CHECK: 900
; RUN: stillpoint compile --print-after=roots --function=pauses %s -o %t.o 2>&1 \
; RUN:   | FileCheck %s --check-prefix=FRAME
; FRAME-LABEL: define void @pauses(
; FRAME: alloca
; FRAME-NOT: alloca
; FRAME: ret void
@is_done = global i8 0

declare ptr addrspace(1) @sp_alloc(i64, i64)
declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show_number(i64)
declare i64 @system(ptr addrspace(1))
declare i32 @usleep(i32)
declare i32 @fflush(ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)

; ELSEWHERE: define i64 @system(ptr addrspace(1) %holder) gc "stillpoint" {
; ELSEWHERE:   %inner = load volatile ptr addrspace(1), ptr addrspace(1) %holder
; ELSEWHERE:   %box = load volatile ptr addrspace(1), ptr addrspace(1) %inner
; ELSEWHERE:   call i32 @nap(i32 200) "gc-leaf-function"
; ELSEWHERE:   %number = load volatile i64, ptr addrspace(1) %box
; ELSEWHERE:   ret i64 %number
; ELSEWHERE: }
; ELSEWHERE: declare i32 @usleep(i32)
; ELSEWHERE: define i32 @nap(i32 %time) noinline gc "stillpoint" {
; ELSEWHERE:   %result = call i32 @usleep(i32 %time)
; ELSEWHERE:   ret i32 0
; ELSEWHERE: }

define void @pauses() noinline gc "stillpoint" {
  call i32 @usleep(i32 50)
  call i32 @fflush(ptr null)
  call i32 @usleep(i32 50)
  ret void
}

define ptr @keep_moving(ptr %unused) gc "stillpoint" {
  br label %again
again:
  call void @move()
  call void @pauses()
  %done = load atomic i8, ptr @is_done seq_cst, align 1
  %ends = trunc i8 %done to i1
  br i1 %ends, label %end, label %again
end:
  ret ptr null
}

define i32 @main() gc "stillpoint" {
start:
  %thread = alloca i64
  call i32 @pthread_create(ptr %thread, ptr null, ptr @keep_moving, ptr null)
  br label %again
again:
  %turn = phi i64 [ 0, %start ], [ %next, %again ]
  %total = phi i64 [ 0, %start ], [ %sum, %again ]
  %three = call ptr addrspace(1) @box(i64 3)
  %inner = call ptr addrspace(1) @sp_alloc(i64 1, i64 0)
  store ptr addrspace(1) %three, ptr addrspace(1) %inner
  %holder = call ptr addrspace(1) @sp_alloc(i64 1, i64 0)
  store ptr addrspace(1) %inner, ptr addrspace(1) %holder
  %number = call i64 @system(ptr addrspace(1) %holder)
  %sum = add i64 %total, %number
  %next = add i64 %turn, 1
  %ends = icmp eq i64 %next, 300
  br i1 %ends, label %end, label %again
end:
  store atomic i8 1, ptr @is_done seq_cst, align 1
  %handle = load i64, ptr %thread
  call i32 @pthread_join(i64 %handle, ptr null)
  call void @show_number(i64 %sum)
  ret i32 0
}
