; The module's poll goes at entries and in loops, but not where a loop is short or always calls.
;
; RUN: stillpoint rewrite --polls %s -S -o - | FileCheck %s

declare void @stop()
declare void @work()

; CHECK-LABEL: @endless(
; CHECK: @stop
; CHECK: loop:
; CHECK: @stop{{.*}}"gc-live"(ptr addrspace(1)
define void @endless(ptr addrspace(1) %flag) gc "statepoint-example" {
entry:
  br label %loop
loop:
  %set = load volatile i1, ptr addrspace(1) %flag
  br i1 %set, label %done, label %loop
done:
  ret void
}

; CHECK-LABEL: @short_and_calling(
; CHECK: @stop
; CHECK-NOT: @stop
; CHECK: ret void
define void @short_and_calling(ptr %flag) gc "statepoint-example" {
entry:
  br label %short
short:
  %i = phi i32 [0, %entry], [%next, %short]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 10
  br i1 %more, label %short, label %calling
calling:
  call void @work()
  %set = load volatile i1, ptr %flag
  br i1 %set, label %done, label %calling
done:
  ret void
}

define void @gc.safepoint_poll() {
  call void @stop()
  ret void
}
