; A derived deopt value stays derived, though LLVM would compute it again or find it unused, and a
; compressed one is the root itself.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; RUN: stillpoint build --backend=llvm --stackmap=llvm %s %boxes -o %t
; RUN: env SP_STRESS=1 %t | FileCheck %s --match-full-lines
; CHECK: 14
; RUN: sed 's/;NARROW//' %s | stillpoint compile --backend=llvm - -o %t.o
; RUN: stillpoint maps %t.o | FileCheck %s --check-prefix=MAP
; MAP: compressed [[PLACE:[^,]+]], deopt 0 = [[PLACE]]{{$}}
@left = global i64 0
@right = global i64 0

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show_number(i64)
declare i32 @memcmp(ptr, ptr, i64)

;NARROW define void @narrow(ptr addrspace(2) %object) {
;NARROW   call void @move() [ "deopt"(ptr addrspace(2) %object) ]
;NARROW   ret void
;NARROW }

define i32 @main(i32 %arguments) gc "stillpoint" {
  %numbers = call ptr addrspace(1) @box(i64 7)
  %second = getelementptr i8, ptr addrspace(1) %numbers, i64 8
  %third = getelementptr i64, ptr addrspace(1) %second, i32 %arguments
  %order = call i32 @memcmp(ptr @left, ptr @right, i64 8)
  %same = icmp eq i32 %order, 0
  call void @move() [ "deopt"(ptr addrspace(1) %second, ptr addrspace(1) %third, i1 %same) ]
  call void @move() [ "deopt"(ptr addrspace(1) %second, ptr addrspace(1) %second) ]
  %number = load volatile i64, ptr addrspace(1) %second
  call void @show_number(i64 %number)
  ret i32 0
}
