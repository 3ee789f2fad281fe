; Which calls become statepoints, and what they carry along.
;
; RUN: stillpoint rewrite %s -S -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: llc %t.ll -o /dev/null

declare void @work(ptr addrspace(1))
declare void @leaf() "gc-leaf-function"
declare double @sin(double)
declare ptr addrspace(1) @llvm.experimental.gc.get.pointer.base.p1.p1(ptr addrspace(1))

; CHECK-LABEL: @leaves(
; CHECK-NOT: statepoint.p0
; CHECK: ret double
define double @leaves(double %x) gc "statepoint-example" {
  call void @leaf()
  %sine = call double @sin(double %x)
  ret double %sine
}

; CHECK-LABEL: @directives(ptr addrspace(1) %object)
; CHECK: call coldcc token {{.*}}(i64 77, i32 16, ptr {{.*}}, i32 1, i32 1, ptr addrspace(1) %object,
; CHECK-SAME: "deopt"(i32 5)
; CHECK-SAME: "gc-transition"()
define void @directives(ptr addrspace(1) noalias dereferenceable(8) %object) gc "statepoint-example" {
  call coldcc void @work(ptr addrspace(1) %object) "statepoint-id"="77" "statepoint-num-patch-bytes"="16"
      [ "deopt"(i32 5), "gc-transition"() ]
  ret void
}

; CHECK-LABEL: @base_of(
; CHECK: ret ptr addrspace(1) %object
define ptr addrspace(1) @base_of(ptr addrspace(1) %object, i64 %index) gc "statepoint-example" {
  %inside = getelementptr i8, ptr addrspace(1) %object, i64 %index
  %base = call ptr addrspace(1) @llvm.experimental.gc.get.pointer.base.p1.p1(ptr addrspace(1) %inside)
  ret ptr addrspace(1) %base
}
