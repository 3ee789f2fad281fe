; Builds a list of the numbers from 1 to 100, and prints their sum.
declare ptr addrspace(1) @sp_alloc(i64, i64)
declare i32 @printf(ptr, ...)

%cell = type { ptr addrspace(1), i64 }
@format = private constant [5 x i8] c"%ld\0A\00"

define ptr addrspace(1) @range(i64 %count) gc "stillpoint" {
  %ends = icmp eq i64 %count, 0
  br i1 %ends, label %empty, label %more
empty:
  ret ptr addrspace(1) null
more:
  %fewer = sub i64 %count, 1
  %rest = call ptr addrspace(1) @range(i64 %fewer)
  ; The object that %rest leads to may move here.
  %cell = call ptr addrspace(1) @sp_alloc(i64 1, i64 8)
  %number = getelementptr %cell, ptr addrspace(1) %cell, i64 0, i32 1
  store ptr addrspace(1) %rest, ptr addrspace(1) %cell
  store i64 %count, ptr addrspace(1) %number
  ret ptr addrspace(1) %cell
}

define i32 @main() gc "stillpoint" {
entry:
  %list = call ptr addrspace(1) @range(i64 100)
  br label %loop
loop:
  %cell = phi ptr addrspace(1) [ %list, %entry ], [ %rest, %loop ]
  %before = phi i64 [ 0, %entry ], [ %sum, %loop ]
  %field = getelementptr %cell, ptr addrspace(1) %cell, i64 0, i32 1
  %number = load i64, ptr addrspace(1) %field
  %sum = add i64 %before, %number
  %rest = load ptr addrspace(1), ptr addrspace(1) %cell
  %ends = icmp eq ptr addrspace(1) %rest, null
  br i1 %ends, label %done, label %loop
done:
  call i32 (ptr, ...) @printf(ptr @format, i64 %sum)
  ret i32 0
}
