; The runtime walks the version 3 maps of stock llc: roots in slots and in registers, derived
; pointers, vectors, frames with pushed arguments or dynamic size, and tables of several objects.
;
; RUN: opt -passes=rewrite-statepoints-for-gc %s -o %t.bc
; RUN: sed 's/@main/@other_main/' %s | opt -passes=rewrite-statepoints-for-gc | \
; RUN:   llc -filetype=obj -relocation-model=pic -o %t.first.o
; DEFINE: %{run} = %cc %t.first.o %t.o %runtime -Wl,--gc-sections,-z,text,-T,%root/runtime/llvm_stackmaps.ld \
; DEFINE:   -o %t && env SP_STRESS=1 %t | FileCheck %s
; DEFINE: %{registers} = -max-registers-for-gc-values=8 -fixup-allow-gcptr-in-csr
; RUN: llc -O0 -filetype=obj -relocation-model=pic %t.bc -o %t.o && %{run}
; RUN: llc -O2 -filetype=obj -relocation-model=pic %t.bc -o %t.o && %{run}
; RUN: llc -O2 -filetype=obj -relocation-model=pic %{registers} %t.bc -o %t.o && %{run}
; RUN: llvm-readobj --stackmap %t.o | grep -q 'Register R#'
;
; RUN: llc -mtriple=aarch64-linux-gnu -filetype=obj -relocation-model=pic %{registers} %t.bc -o %t.o
; RUN: aarch64-linux-gnu-gcc %t.o %aarch64_runtime -o %t \
; RUN:   -Wl,--gc-sections,-z,text,-T,%root/runtime/llvm_stackmaps.ld
; RUN: env SP_STRESS=1 SP_HEAP_MAX=64M qemu-aarch64 -L /usr/aarch64-linux-gnu %t | FileCheck %s
; CHECK: 275 moved 1

@format = private constant [14 x i8] c"%ld moved %d\0A\00"
declare ptr addrspace(1) @sp_alloc(i64, i64)
declare void @sp_collect()
declare i32 @printf(ptr, ...) "gc-leaf-function"

define internal ptr addrspace(1) @box(i64 %n) noinline gc "statepoint-example" {
  %box = call ptr addrspace(1) @sp_alloc(i64 0, i64 16)
  %second = getelementptr i64, ptr addrspace(1) %box, i64 1
  store i64 %n, ptr addrspace(1) %box
  store i64 %n, ptr addrspace(1) %second
  ret ptr addrspace(1) %box
}

define internal i64 @many(i64 %n, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i,
                          i64 %j) noinline gc "statepoint-example" {
  %aligned = alloca i8, align 64
  %dynamic = alloca i64, i64 %n
  store volatile i8 0, ptr %aligned
  store volatile i64 0, ptr %dynamic
  %box = call ptr addrspace(1) @box(i64 %j)
  %less = sub i64 %n, 1
  %deeper = call i64 @descend(i64 %less, i64 %b) ["deopt"(i64 %n, i64 5000000000)]
  %own = load i64, ptr addrspace(1) %box
  %sum = add i64 %deeper, %own
  ret i64 %sum
}

define internal i64 @descend(i64 %n, i64 %one) noinline gc "statepoint-example" {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %bottom, label %deeper
bottom:
  call void @sp_collect()
  ret i64 0
deeper:
  %a = call ptr addrspace(1) @box(i64 %n)
  %b = call ptr addrspace(1) @box(i64 %n)
  %half = insertelement <2 x ptr addrspace(1)> zeroinitializer, ptr addrspace(1) %a, i32 0
  %pair = insertelement <2 x ptr addrspace(1)> %half, ptr addrspace(1) %b, i32 1
  %c = call ptr addrspace(1) @box(i64 %n)
  %offset = mul i64 %one, 1000
  %far = getelementptr i64, ptr addrspace(1) %c, i64 %offset
  %seconds = getelementptr i64, <2 x ptr addrspace(1)> %pair, i64 %one
  %rest = call i64 @many(i64 %n, i64 %one, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 %n)
  %near = getelementptr i64, ptr addrspace(1) %far, i64 -999
  %p = extractelement <2 x ptr addrspace(1)> %seconds, i64 0
  %q = extractelement <2 x ptr addrspace(1)> %seconds, i64 %one
  %w = load i64, ptr addrspace(1) %c
  %x = load i64, ptr addrspace(1) %near
  %y = load i64, ptr addrspace(1) %p
  %z = load i64, ptr addrspace(1) %q
  %wx = add i64 %w, %x
  %yz = add i64 %y, %z
  %own = add i64 %wx, %yz
  %sum = add i64 %own, %rest
  ret i64 %sum
}

define i32 @main() gc "statepoint-example" {
  %address = alloca i64
  %box = call ptr addrspace(1) @box(i64 0)
  store volatile ptr addrspace(1) %box, ptr %address
  %before = load volatile i64, ptr %address
  %sum = call i64 @descend(i64 10, i64 1)
  store volatile ptr addrspace(1) %box, ptr %address
  %after = load volatile i64, ptr %address
  %differs = icmp ne i64 %before, %after
  %moved = zext i1 %differs to i32
  call i32 (ptr, ...) @printf(ptr @format, i64 %sum, i32 %moved)
  ret i32 0
}
