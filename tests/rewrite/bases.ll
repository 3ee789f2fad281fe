; Base inference adds no instruction that it can do without.
;
; RUN: stillpoint rewrite %s -S -o %t.ll --print-bases --print-live 2> %t.notes
; RUN: opt -passes='verify,verify<safepoint-ir>' -disable-output %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: FileCheck %s --check-prefix=NOTES < %t.notes

declare void @work()

; CHECK-LABEL: @whole_objects(
; CHECK-COUNT-1: = phi
; CHECK-NOT: = phi
; CHECK: "gc-live"(ptr addrspace(1) %walker)
define ptr addrspace(1) @whole_objects(ptr addrspace(1) %first) gc "statepoint-example" {
entry:
  br label %loop
loop:
  %walker = phi ptr addrspace(1) [%first, %entry], [%next, %loop]
  call void @work()
  %next = load ptr addrspace(1), ptr addrspace(1) %walker
  %end = icmp eq ptr addrspace(1) %next, null
  br i1 %end, label %done, label %loop
done:
  ret ptr addrspace(1) %walker
}

; CHECK-LABEL: @shared_base(
; CHECK-COUNT-3: = select
; CHECK-NOT: = select
; CHECK: statepoint
define i1 @shared_base(i1 %which, ptr addrspace(1) %a, ptr addrspace(1) %b, i64 %i, i64 %k) gc "statepoint-example" {
  %ai = getelementptr i8, ptr addrspace(1) %a, i64 %i
  %bi = getelementptr i8, ptr addrspace(1) %b, i64 %i
  %ak = getelementptr i8, ptr addrspace(1) %a, i64 %k
  %bk = getelementptr i8, ptr addrspace(1) %b, i64 %k
  %at_i = select i1 %which, ptr addrspace(1) %ai, ptr addrspace(1) %bi
  %at_k = select i1 %which, ptr addrspace(1) %ak, ptr addrspace(1) %bk
  call void @work()
  %same = icmp eq ptr addrspace(1) %at_i, %at_k
  ret i1 %same
}

; CHECK-LABEL: @recomputed(
; CHECK: "gc-live"(ptr addrspace(1) %object)
; CHECK-NEXT: %[[MOVED:.+]] = call {{.*}}gc.relocate
; CHECK-NEXT: getelementptr i8, ptr addrspace(1) %[[MOVED]], i64 24
; NOTES: @recomputed
; NOTES: %object
define i64 @recomputed(ptr addrspace(1) %object) gc "statepoint-example" {
  %field = getelementptr i8, ptr addrspace(1) %object, i64 24
  call void @work()
  %value = load i64, ptr addrspace(1) %field
  ret i64 %value
}

; CHECK-LABEL: @whole_vector(
; CHECK: "gc-live"(<8 x ptr addrspace(1)> %all)
; CHECK-NEXT: call {{.*}}<8 x ptr addrspace(1)> @llvm.experimental.gc.relocate
define <8 x ptr addrspace(1)> @whole_vector(<8 x ptr addrspace(1)> %all) gc "statepoint-example" {
  call void @work()
  ret <8 x ptr addrspace(1)> %all
}
