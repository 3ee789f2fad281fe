; The optimizer takes addresses of its own to simplify sprintf and to count a loop's turns, and would
; move them above an allocation. A function that must be inlined has no other definition.
;
; RUN: %everywhere %s %boxes | FileCheck %s --match-full-lines
; CHECK: 120
; CHECK-NEXT: 100
; CHECK-NEXT: 2020
@format = constant [3 x i8] c"%s\00"
@word = global [7 x i8] c"eerie.\00"

declare ptr addrspace(1) @box(i64)
declare void @show_number(i64)
declare i32 @sprintf(ptr, ptr, ...)
declare ptr @strchr(ptr, i32)

define i64 @letters(ptr %start, ptr %end) "gc-leaf-function" gc "stillpoint" {
first:
  br label %test
test:
  %at = phi ptr [ %start, %first ], [ %next, %again ]
  %count = phi i64 [ 0, %first ], [ %more, %again ]
  %ends = icmp eq ptr %at, %end
  br i1 %ends, label %last, label %again
again:
  %byte = load i8, ptr %at
  %is_letter = icmp ugt i8 %byte, 96
  %one = zext i1 %is_letter to i64
  %more = add i64 %count, %one
  %next = getelementptr inbounds i8, ptr %at, i64 1
  br label %test
last:
  ret i64 %count
}

define available_externally i8 @initial(ptr %text) alwaysinline gc "stillpoint" {
  %byte = load i8, ptr %text
  ret i8 %byte
}

define i32 @main(i32 %arguments) gc "stillpoint" {
first:
  %buffer = call ptr addrspace(1) @box(i64 0)
  %turns = mul i32 %arguments, 20
  br label %again
again:
  %turn = phi i32 [ 0, %first ], [ %next, %again ]
  %printed = phi i64 [ 0, %first ], [ %printed.2, %again ]
  %counted = phi i64 [ 0, %first ], [ %counted.2, %again ]
  %initials = phi i64 [ 0, %first ], [ %initials.2, %again ]
  call ptr addrspace(1) @box(i64 1)
  %text = addrspacecast ptr addrspace(1) %buffer to ptr
  %length = call i32 (ptr, ptr, ...) @sprintf(ptr %text, ptr @format, ptr @word)
  %wide = sext i32 %length to i64
  %printed.2 = add i64 %printed, %wide
  %end = call ptr @strchr(ptr %text, i32 46)
  %count = call i64 @letters(ptr %text, ptr %end)
  %counted.2 = add i64 %counted, %count
  %byte = call i8 @initial(ptr %text)
  %code = zext i8 %byte to i64
  %initials.2 = add i64 %initials, %code
  %next = add i32 %turn, 1
  %ends = icmp eq i32 %next, %turns
  br i1 %ends, label %last, label %again
last:
  call void @show_number(i64 %printed.2)
  call void @show_number(i64 %counted.2)
  call void @show_number(i64 %initials.2)
  ret i32 0
}
