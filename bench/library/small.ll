; Builds a list of the numbers below its argument, and sums it.
declare ptr addrspace(1) @sp_alloc(i64, i64)

define i64 @small(i64 %count) gc "statepoint-example" {
entry:
  br label %build

build:
  %number = phi i64 [ 0, %entry ], [ %next, %build ]
  %rest = phi ptr addrspace(1) [ null, %entry ], [ %cell, %build ]
  %cell = call ptr addrspace(1) @sp_alloc(i64 1, i64 8)
  store ptr addrspace(1) %rest, ptr addrspace(1) %cell
  %field = getelementptr i8, ptr addrspace(1) %cell, i64 8
  store i64 %number, ptr addrspace(1) %field
  %next = add i64 %number, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %build, label %sum

sum:
  %at = phi ptr addrspace(1) [ %cell, %build ], [ %following, %sum ]
  %total = phi i64 [ 0, %build ], [ %new, %sum ]
  %place = getelementptr i8, ptr addrspace(1) %at, i64 8
  %value = load i64, ptr addrspace(1) %place
  %new = add i64 %total, %value
  %following = load ptr addrspace(1), ptr addrspace(1) %at
  %ends = icmp eq ptr addrspace(1) %following, null
  br i1 %ends, label %done, label %sum

done:
  ret i64 %new
}
