; Under tailcc, `tail` leaves no frame: with a struct result, through a shared return, and where the
; optimizer knows the result.
;
; RUN: ulimit -s 2048 && %everywhere %s %boxes | FileCheck %s --match-full-lines
; CHECK: 3
; CHECK-NEXT: 0
;
; LLVM's back end keeps the frames if the result is in memory, and they then need records.
; RUN: sed 's/i64 }$/i64, [4 x i64] }/; s/1000000/100/' %s > %t.ll
; RUN: %everywhere %t.ll %boxes | FileCheck %s --match-full-lines
declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))
declare void @show_number(i64)

%pair = type { ptr addrspace(1), i64 }
@turn = global i64 0

define tailcc %pair @count(ptr addrspace(1) %box, i64 %left) noinline {
  %done = icmp eq i64 %left, 0
  br i1 %done, label %last, label %again
again:
  %next = sub i64 %left, 1
  %later = tail call tailcc %pair @relay(ptr addrspace(1) %box, i64 %next, i64 %left)
  br label %end
last:
  call void @move()
  %now = insertvalue %pair zeroinitializer, ptr addrspace(1) %box, 0
  br label %end
end:
  %result = phi %pair [%later, %again], [%now, %last]
  ret %pair %result
}

define tailcc %pair @relay(ptr addrspace(1) %box, i64 %left, i64 %note) noinline {
  store volatile i64 %note, ptr @turn
  %result = tail call tailcc %pair @count(ptr addrspace(1) %box, i64 %left)
  ret %pair %result
}

define tailcc i64 @step(i64 %left) noinline {
  %done = icmp eq i64 %left, 0
  br i1 %done, label %last, label %again
again:
  %result = tail call tailcc i64 @continue(i64 %left)
  ret i64 %result
last:
  call void @move()
  ret i64 0
}

define tailcc i64 @continue(i64 %left) noinline {
  store volatile i64 %left, ptr @turn
  %next = sub i64 %left, 1
  %result = tail call tailcc i64 @step(i64 %next)
  ret i64 %result
}

define i32 @main() {
  %box = call ptr addrspace(1) @box(i64 3)
  %pair = call tailcc %pair @count(ptr addrspace(1) %box, i64 1000000)
  %same = extractvalue %pair %pair, 0
  call void @show(ptr addrspace(1) %same)
  %zero = call tailcc i64 @step(i64 1000000)
  call void @show_number(i64 %zero)
  ret i32 0
}
