; What LLVM's code generator would spoil after the rewriting: a reference to a stack object, tail
; calls that change the arguments on the stack, globals that it merges, and a variable lane.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; RUN: %everywhere --roots=stack %s %boxes | FileCheck %s --match-full-lines
@first = global ptr addrspace(1) null
@second = global ptr addrspace(1) null

declare ptr addrspace(1) @sp_alloc(i64, i64)
declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))
declare void @show_number(i64)

define tailcc i64 @wide(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i, i64 %j, i64 %k, ptr addrspace(1) %box) noinline {
  call void @move()
  %number = load i64, ptr addrspace(1) %box
  %some = add i64 %number, %g
  %all = add i64 %some, %k
  ret i64 %all
}

define tailcc i64 @narrow(ptr addrspace(1) %box) noinline {
  %sum = tail call tailcc i64 @wide(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 20, i64 0, i64 0, i64 0, i64 300, ptr addrspace(1) %box)
  ret i64 %sum
}

define void @keep_in_globals() minsize optsize noinline {
  %one = call ptr addrspace(1) @box(i64 4)
  store ptr addrspace(1) %one, ptr @first
  %other = call ptr addrspace(1) @box(i64 5)
  store ptr addrspace(1) %other, ptr @second
  call void @move()
  %one.moved = load ptr addrspace(1), ptr @first
  call void @show(ptr addrspace(1) %one.moved)
  %other.moved = load ptr addrspace(1), ptr @second
  call void @show(ptr addrspace(1) %other.moved)
  ret void
}

define void @show_lane(ptr addrspace(1) %pair, i32 %lane) noinline {
  %both = load <2 x ptr addrspace(1)>, ptr addrspace(1) %pair, align 8
  %chosen = extractelement <2 x ptr addrspace(1)> %both, i32 %lane
  call void @move()
  store <2 x ptr addrspace(1)> %both, ptr addrspace(1) %pair, align 8
  call void @show(ptr addrspace(1) %chosen)
  ret void
}

define i32 @main(i32 %arguments) {
  %object = alloca i64
  store i64 7, ptr %object
  %one = call ptr addrspace(1) @box(i64 1)
  %two = call ptr addrspace(1) @box(i64 2)
; CHECK: 321
; CHECK-NEXT: 2
  %sum = call tailcc i64 @narrow(ptr addrspace(1) %one)
  call void @show_number(i64 %sum)
  call void @show(ptr addrspace(1) %two)

; CHECK-NEXT: 7
; CHECK-NEXT: 1
  %local = addrspacecast ptr %object to ptr addrspace(1)
  store ptr addrspace(1) %local, ptr @first
  %again = load ptr addrspace(1), ptr @first
  call void @move()
  call void @show(ptr addrspace(1) %again)
  call void @show(ptr addrspace(1) %one)

; CHECK-NEXT: 4
; CHECK-NEXT: 5
  call void @keep_in_globals()

; CHECK-NEXT: 2
  %pair = call ptr addrspace(1) @sp_alloc(i64 2, i64 0)
  %last = getelementptr ptr addrspace(1), ptr addrspace(1) %pair, i64 1
  store ptr addrspace(1) %two, ptr addrspace(1) %last
  call void @show_lane(ptr addrspace(1) %pair, i32 %arguments)
  ret i32 0
}
