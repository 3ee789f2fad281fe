; Masked accesses of references have their barriers, and keep the bases of lanes that pass through.
; REQUIRES: llvm-22
; RUN: %everywhere %s
; RUN: %if avx2 %{ env SP_STRESS=3 stillpoint run --backend=native --cpu=x86-64-v3 %s %}

declare ptr addrspace(1) @sp_alloc(i64, i64)
declare void @sp_collect()
@mask = global <4 x i8> <i8 1, i8 0, i8 1, i8 0>

define ptr addrspace(1) @box(i64 %number) noinline gc "stillpoint" {
  %box = call ptr addrspace(1) @sp_alloc(i64 0, i64 8)
  store i64 %number, ptr addrspace(1) %box
  ret ptr addrspace(1) %box
}

define void @churn() noinline gc "stillpoint" {
  br label %loop
loop:
  %turn = phi i64 [0, %0], [%next, %loop]
  %box = call ptr addrspace(1) @box(i64 -1)
  store volatile i64 -2, ptr addrspace(1) %box
  %next = add i64 %turn, 1
  %more = icmp ult i64 %next, 12
  br i1 %more, label %loop, label %done
done:
  ret void
}

define i32 @main() gc "stillpoint" {
  %bytes = load volatile <4 x i8>, ptr @mask
  %on = trunc <4 x i8> %bytes to <4 x i1>
  %old = call ptr addrspace(1) @sp_alloc(i64 12, i64 0)
  call void @sp_collect()
  call void @sp_collect()

  %a.box = call ptr addrspace(1) @box(i64 1)
  %a = getelementptr i8, ptr addrspace(1) %a.box, <4 x i64> zeroinitializer
  call void @llvm.masked.store(<4 x ptr addrspace(1)> %a, ptr addrspace(1) align 8 %old, <4 x i1> %on)
  call void @churn()
  %b.box = call ptr addrspace(1) @box(i64 10)
  %b = getelementptr i8, ptr addrspace(1) %b.box, <4 x i64> zeroinitializer
  %slots = getelementptr i64, ptr addrspace(1) %old, <4 x i64> <i64 7, i64 99999, i64 5, i64 99999>
  call void @llvm.masked.scatter(<4 x ptr addrspace(1)> %b, <4 x ptr addrspace(1)> align 8 %slots, <4 x i1> %on)
  call void @churn()
  %c.box = call ptr addrspace(1) @box(i64 100)
  %c = getelementptr i8, ptr addrspace(1) %c.box, <4 x i64> zeroinitializer
  %last = getelementptr i64, ptr addrspace(1) %old, i64 10
  %raw = addrspacecast ptr addrspace(1) %last to ptr
  call void @llvm.masked.compressstore(<4 x ptr addrspace(1)> %c, ptr align 8 %raw, <4 x i1> %on)
  call void @churn()

  %stored = getelementptr i64, ptr addrspace(1) %old, <8 x i64> <i64 0, i64 2, i64 5, i64 7, i64 10, i64 11, i64 1, i64 4>
  %found = call <8 x ptr addrspace(1)> @llvm.masked.gather(<8 x ptr addrspace(1)> align 8 %stored, <8 x i1> splat (i1 true), <8 x ptr addrspace(1)> poison)
  %exists = icmp ne <8 x ptr addrspace(1)> %found, zeroinitializer
  %numbers = call <8 x i64> @llvm.masked.gather(<8 x ptr addrspace(1)> align 8 %found, <8 x i1> %exists, <8 x i64> splat (i64 1000))
  %sum = call i64 @llvm.vector.reduce.add(<8 x i64> %numbers)

  %d.box = call ptr addrspace(1) @box(i64 10000)
  %d = getelementptr i8, ptr addrspace(1) %d.box, <4 x i64> zeroinitializer
  %outside = getelementptr i8, <4 x ptr addrspace(1)> %d, i64 4096
  %mixed = call <4 x ptr addrspace(1)> @llvm.masked.load(ptr addrspace(1) align 8 %old, <4 x i1> %on, <4 x ptr addrspace(1)> %outside)
  call void @churn()
  %passed = extractelement <4 x ptr addrspace(1)> %mixed, i64 1
  %inside = getelementptr i8, ptr addrspace(1) %passed, i64 -4096
  %number = load i64, ptr addrspace(1) %inside
  %total = add i64 %sum, %number
  %wrong = icmp ne i64 %total, 12222
  %status = zext i1 %wrong to i32
  ret i32 %status
}
