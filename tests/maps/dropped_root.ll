; A map that lacks a root is caught by the checker, and without the checker by a run.
;
; RUN: env SP_STRESS=1 stillpoint run %s | FileCheck %s
; CHECK: 42
; RUN: not stillpoint compile --drop-root=1 %s -o %t.o 2>&1 | FileCheck %s --check-prefix=CHECKER
; CHECKER: symbolic checker: {{.*}} is lost or stale
; RUN: env STILLPOINT_CHECK=0 SP_STRESS=1 stillpoint run --drop-root=1 %s \
; RUN:   | FileCheck %s --check-prefix=POISON
; POISON: {{^}}dadadadadadadada{{$}}

declare ptr addrspace(1) @sp_alloc(i64, i64)
declare void @sp_collect()
declare i32 @printf(ptr, ...)

@format = constant [5 x i8] c"%lx\0A\00"

define i64 @read_later(ptr addrspace(1) %object) gc "stillpoint" {
  call void @sp_collect()
  %value = load i64, ptr addrspace(1) %object
  ret i64 %value
}

define i32 @main() gc "stillpoint" {
  %object = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  store i64 u0x42, ptr addrspace(1) %object
  %value = call i64 @read_later(ptr addrspace(1) %object)
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret i32 0
}
