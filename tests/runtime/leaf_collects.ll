; A call that is declared never to collect does so, in a function that has a map.
;
; RUN: stillpoint build %s -o %t
; RUN: not %t 2>&1 | FileCheck %s
; CHECK: stillpoint: a collection began under the call before {{.*}}, which is not a safepoint

declare ptr addrspace(1) @sp_alloc(i64, i64)
declare void @sp_collect()

define i32 @main() gc "stillpoint" {
  %object = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  call void @sp_collect() "gc-leaf-function"
  %value = load i32, ptr addrspace(1) %object
  ret i32 %value
}
