; A lent object under a tail call, a copy that is invoked, and derived pointers that pass through an
; intrinsic that the passes do not know.
;
; RUN: env SP_STRESS=1 stillpoint run %s %boxes | FileCheck %s --match-full-lines
; RUN: env SP_STRESS=1 stillpoint run -O2 %s %boxes | FileCheck %s --match-full-lines
; RUN: sed '/; FOREIGN/d' %s > %t.ll && %everywhere %t.ll %boxes | FileCheck %s --check-prefix=COMMON
; RUN: stillpoint run %t.ll %boxes | FileCheck %s --check-prefix=COMMON
declare ptr addrspace(1) @sp_alloc(i64, i64)
declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))
declare void @show_number(i64)
declare ptr @memcpy(ptr, ptr, i64)
declare ptr @getenv(ptr)
declare i32 @__gcc_personality_v0(...)

@stress = constant [10 x i8] c"SP_STRESS\00"

define tailcc i64 @peek(ptr %raw) noinline {
  call void @move()
  %number = load i64, ptr %raw
  ret i64 %number
}

define tailcc i64 @lend(ptr addrspace(1) %box) noinline {
  %raw = addrspacecast ptr addrspace(1) %box to ptr
  %number = tail call tailcc i64 @peek(ptr readonly %raw)
  ret i64 %number
}

define void @collect_young() {
entry:
  %setting = call ptr @getenv(ptr @stress)
  %is_calm = icmp eq ptr %setting, null
  %count = select i1 %is_calm, i64 3000000, i64 10
  br label %loop
loop:
  %turn = phi i64 [ 0, %entry ], [ %next, %loop ]
  call ptr addrspace(1) @box(i64 -1)
  %next = add i64 %turn, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @copy() personality ptr @__gcc_personality_v0 {
  %old = call ptr addrspace(1) @sp_alloc(i64 1, i64 0)
  call void @move()
  %young = call ptr addrspace(1) @sp_alloc(i64 1, i64 0)
  %box = call ptr addrspace(1) @box(i64 2)
  store ptr addrspace(1) %box, ptr addrspace(1) %young
  %to = addrspacecast ptr addrspace(1) %old to ptr
  %from = addrspacecast ptr addrspace(1) %young to ptr
  invoke ptr @memcpy(ptr %to, ptr %from, i64 8) to label %copied unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
copied:
  call void @collect_young()
  %kept = load ptr addrspace(1), ptr addrspace(1) %old
  call void @show(ptr addrspace(1) %kept)
  ret void
}

define i32 @main() {
  ; CHECK: 1
  ; COMMON: {{^1$}}
  %first = call ptr addrspace(1) @box(i64 1)
  %number = call tailcc i64 @lend(ptr addrspace(1) %first)
  call void @show_number(i64 %number)
  ; CHECK-NEXT: 2
  ; COMMON-NEXT: {{^2$}}
  call void @copy()
  ; CHECK-NEXT: 3
  %fields = getelementptr i64, ptr addrspace(1) %first, <2 x i64> <i64 1, i64 2> ; FOREIGN
  %turned = call <2 x ptr addrspace(1)> @llvm.vector.reverse(<2 x ptr addrspace(1)> %fields) ; FOREIGN
  call void @move() ; FOREIGN
  %third = extractelement <2 x ptr addrspace(1)> %turned, i64 0 ; FOREIGN
  %value = load i64, ptr addrspace(1) %third ; FOREIGN
  call void @show_number(i64 %value) ; FOREIGN
  ret i32 0
}
