; A common symbol has no section to which the linker could tie its table of roots.
;
; RUN: stillpoint build --backend=llvm %s %boxes -o %t && env SP_STRESS=1 %t | FileCheck %s
; RUN: stillpoint build --backend=native %s %boxes -o %t && env SP_STRESS=1 %t | FileCheck %s
; CHECK: {{^}}42{{$}}
@kept = common global ptr addrspace(1) null, align 8

declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))

define i32 @main() gc "stillpoint" {
  %made = call ptr addrspace(1) @box(i64 42)
  store ptr addrspace(1) %made, ptr @kept
  call void @move()
  %found = load ptr addrspace(1), ptr @kept
  call void @show(ptr addrspace(1) %found)
  ret i32 0
}
