; Each lane of a wide, shuffled and selected vector of derived pointers follows its own object.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; CHECK: 2
; CHECK-NEXT: 30
; CHECK-NEXT: 1
; CHECK-NEXT: 30

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))

define i32 @main(i32 %count) gc "stillpoint" {
  %one = call ptr addrspace(1) @box(i64 1)
  %ten = call ptr addrspace(1) @box(i64 10)
  %half = insertelement <2 x ptr addrspace(1)> zeroinitializer, ptr addrspace(1) %one, i64 0
  %both = insertelement <2 x ptr addrspace(1)> %half, ptr addrspace(1) %ten, i64 1
  %wide = shufflevector <2 x ptr addrspace(1)> %both, <2 x ptr addrspace(1)> poison,
                        <8 x i32> <i32 1, i32 0, i32 0, i32 1, i32 1, i32 1, i32 0, i32 0>
  %left = getelementptr i64, <8 x ptr addrspace(1)> %wide, i64 1
  %right = getelementptr i64, ptr addrspace(1) %ten, <8 x i64> splat (i64 2)
  %alone = icmp eq i32 %count, 1
  %mask = insertelement <8 x i1> zeroinitializer, i1 %alone, i64 7
  %mixed = select <8 x i1> %mask, <8 x ptr addrspace(1)> %left, <8 x ptr addrspace(1)> %right
  %odd = shufflevector <8 x ptr addrspace(1)> %left, <8 x ptr addrspace(1)> %right,
                       <3 x i32> <i32 1, i32 8, i32 0>
  call void @move()
  %lane7 = extractelement <8 x ptr addrspace(1)> %mixed, i64 7
  call void @show(ptr addrspace(1) %lane7)
  %lane6 = extractelement <8 x ptr addrspace(1)> %mixed, i64 6
  call void @show(ptr addrspace(1) %lane6)
  %lane1 = extractelement <8 x ptr addrspace(1)> %wide, i32 %count
  call void @show(ptr addrspace(1) %lane1)
  %middle = extractelement <3 x ptr addrspace(1)> %odd, i32 %count
  call void @show(ptr addrspace(1) %middle)
  ret i32 0
}
