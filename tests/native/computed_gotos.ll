; One indirectbr, several that share their targets, and a block's address with none.
;
; RUN: env SP_STRESS=1 stillpoint run --backend=native %s | FileCheck %s
; CHECK: 3 12 1

@format = constant [12 x i8] c"%ld %ld %d\0A\00"
@steps = constant [4 x ptr] [ptr blockaddress(@single, %add), ptr blockaddress(@single, %add), ptr blockaddress(@single, %add), ptr blockaddress(@single, %end)]
@program = constant [4 x ptr] [ptr blockaddress(@several, %double), ptr blockaddress(@several, %add), ptr blockaddress(@several, %double), ptr blockaddress(@several, %end)]
declare i32 @printf(ptr, ...)
declare ptr addrspace(1) @sp_alloc(i64, i64)

define i64 @single() gc "stillpoint" {
entry:
  %first = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  br label %next
next:
  %cell = phi ptr addrspace(1) [ %first, %entry ], [ %new, %add ]
  %i = load i64, ptr addrspace(1) %cell
  %at = getelementptr ptr, ptr @steps, i64 %i
  %label = load ptr, ptr %at
  indirectbr ptr %label, [label %add, label %end]
add:
  %new = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  %old = load i64, ptr addrspace(1) %cell
  %more = add i64 %old, 1
  store i64 %more, ptr addrspace(1) %new
  br label %next
end:
  ret i64 %i
}

define i64 @several() {
entry:
  br label %add
add:
  %a = phi i64 [ 1, %entry ], [ %doubled, %double ], [ %doubled, %double ]
  %pc = phi ptr [ @program, %entry ], [ %after.double, %double ], [ %after.double, %double ]
  %added = add i64 %a, 1
  %after.add = getelementptr ptr, ptr %pc, i64 1
  %label = load ptr, ptr %pc
  indirectbr ptr %label, [label %double, label %end]
double:
  %doubled = shl i64 %added, 1
  %after.double = getelementptr ptr, ptr %pc, i64 2
  %other = load ptr, ptr %after.add
  indirectbr ptr %other, [label %add, label %end, label %add]
end:
  %r = phi i64 [ -1, %add ], [ %doubled, %double ]
  %more = add i64 %r, 2
  ret i64 %more
}

define ptr @here() {
  br label %place
place:
  %p = freeze ptr blockaddress(@here, %place)
  ret ptr %p
}

define i32 @main() gc "stillpoint" {
  %a = call i64 @single()
  %b = call i64 @several()
  %p = call ptr @here()
  %c = icmp ne ptr %p, null
  %d = zext i1 %c to i32
  call i32 (ptr, ...) @printf(ptr @format, i64 %a, i64 %b, i32 %d)
  ret i32 0
}
