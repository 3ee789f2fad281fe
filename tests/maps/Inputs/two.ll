declare void @work()

define i64 @two(ptr addrspace(1) %left, ptr addrspace(1) %right) gc "statepoint-example" {
  call void @work() "statepoint-id"="7"
  %first = load i64, ptr addrspace(1) %left
  %second = load i64, ptr addrspace(1) %right
  %sum = add i64 %first, %second
  ret i64 %sum
}
