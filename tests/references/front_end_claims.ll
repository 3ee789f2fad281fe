; What front ends other than C say in IR: sizes of objects, unordered loops, guards, undefined
; members, tagged compressed values, and functions that have the C library's names.
;
; RUN: sed -n 's/^; ELSEWHERE: //p' %s > %t.ll
; RUN: %everywhere --tagging=odd-ints %s %t.ll %boxes | FileCheck %s --match-full-lines
declare ptr addrspace(1) @sp_alloc(i64, i64)
declare ptr addrspace(1) @sp_alloc_compressed(i64, i64)
declare ptr addrspace(1) @box(i64)
declare void @move()
declare void @show(ptr addrspace(1))
declare void @show_number(i64)
declare void @llvm.experimental.guard(i1, ...)
declare i32 @llvm.experimental.gc.ptrtoint.p2(ptr addrspace(2))
declare ptr addrspace(2) @llvm.experimental.gc.inttoptr.p2(i32)

declare ptr addrspace(1) @round(ptr addrspace(1))
; ELSEWHERE: declare void @move()
; ELSEWHERE: define ptr addrspace(1) @round(ptr addrspace(1) %same) {
; ELSEWHERE:   call void @move() ret ptr addrspace(1) %same }
; ELSEWHERE: define void @__llvm_deoptimize() { unreachable }

@latest = global ptr addrspace(1) null
@fields = global { ptr addrspace(1), i64, ptr addrspace(1) } zeroinitializer
@minus_three = constant ptr addrspace(2) inttoptr (i32 -5 to ptr addrspace(2))

; The variant holds a reference only in the turns that a flag marks, and there are none.
define void @wrap(ptr addrspace(1) align 8 dereferenceable(8) %variant, ptr addrspace(1) %flags) noinline {
  br label %turn
turn:
  %count = phi i64 [0, %0], [%next, %done]
  %wrapper = call ptr addrspace(1) @sp_alloc(i64 1, i64 0)
  %place = getelementptr i8, ptr addrspace(1) %flags, i64 %count
  %flag = load i1, ptr addrspace(1) %place
  br i1 %flag, label %copy, label %done
copy:
  %inner = load ptr addrspace(1), ptr addrspace(1) %variant, !invariant.load !{}
  store ptr addrspace(1) %inner, ptr addrspace(1) %wrapper
  br label %done
done:
  store volatile ptr addrspace(1) %wrapper, ptr @latest
  %next = add i64 %count, 1
  %more = icmp ult i64 %next, 200
  br i1 %more, label %turn, label %end
end:
  ret void
}

define void @copy_words(ptr addrspace(1) noalias %to, ptr addrspace(1) noalias %from, i64 %words) noinline {
  br label %turn
turn:
  %index = phi i64 [0, %0], [%next, %turn]
  %source = getelementptr inbounds i64, ptr addrspace(1) %from, i64 %index
  %target = getelementptr inbounds i64, ptr addrspace(1) %to, i64 %index
  %word = load atomic i64, ptr addrspace(1) %source unordered, align 8
  store atomic i64 %word, ptr addrspace(1) %target unordered, align 8
  %next = add nuw nsw i64 %index, 1
  %more = icmp ult i64 %next, %words
  br i1 %more, label %turn, label %end
end:
  ret void
}

define { ptr addrspace(1), i64 } @nothing_found(i64 %code) noinline {
  call void @move()
  %result = insertvalue { ptr addrspace(1), i64 } undef, i64 %code, 1
  ret { ptr addrspace(1), i64 } %result
}

define void @store_by_bits(ptr addrspace(1) %cell, ptr addrspace(2) %value) noinline {
  %bits = call i32 @llvm.experimental.gc.ptrtoint.p2(ptr addrspace(2) %value)
  %again = call ptr addrspace(2) @llvm.experimental.gc.inttoptr.p2(i32 %bits)
  call void @move()
  store ptr addrspace(2) %again, ptr addrspace(1) %cell
  ret void
}

; The vectorizer loads references that way, with the numbers that lie between them.
define ptr addrspace(1) @last_of_three(ptr %fields) noinline {
  %all = load volatile <3 x ptr addrspace(1)>, ptr %fields, align 8
  call void @move()
  %ends = shufflevector <3 x ptr addrspace(1)> %all, <3 x ptr addrspace(1)> poison, <2 x i32> <i32 0, i32 2>
  %last = extractelement <2 x ptr addrspace(1)> %ends, i32 1
  ret ptr addrspace(1) %last
}

define i64 @after_mask(ptr addrspace(2) %narrow) noinline {
  %masked = call ptr addrspace(2) @llvm.ptrmask.p2.i32(ptr addrspace(2) %narrow, i32 -8)
  call void @move()
  %number = load i64, ptr addrspace(2) %masked
  ret i64 %number
}

define i64 @odd_byte(ptr addrspace(1) %box, i64 %index) noinline {
  %inside = getelementptr i8, ptr addrspace(1) %box, i64 %index
  %same = bitcast ptr addrspace(1) %inside to ptr addrspace(1)
  %bits = ptrtoint ptr addrspace(1) %same to i64
  %is_odd = trunc i64 %bits to i1
  br i1 %is_odd, label %read, label %end
read:
  call void @move()
  %byte = load i8, ptr addrspace(1) %same
  %number = zext i8 %byte to i64
  ret i64 %number
end:
  ret i64 -1
}

define i32 @main(i32 %arguments) {
  %flags = call ptr addrspace(1) @sp_alloc(i64 0, i64 200)
  %variant = call ptr addrspace(1) @box(i64 0)
  call void @move()
  %middle = getelementptr i8, ptr addrspace(1) %variant, i64 16
  %number = ptrtoint ptr addrspace(1) %middle to i64
  store i64 %number, ptr addrspace(1) %variant
  call void @wrap(ptr addrspace(1) %variant, ptr addrspace(1) %flags)

; CHECK: 1
; CHECK-NEXT: 0
  %one = call ptr addrspace(1) @box(i64 1)
  call void @copy_words(ptr addrspace(1) %flags, ptr addrspace(1) %one, i64 3)
  call void @show(ptr addrspace(1) %flags)
  call void @llvm.memset.element.unordered.atomic.p1.i64(ptr addrspace(1) align 8 %flags, i8 0, i64 24, i32 8)
  call void @show(ptr addrspace(1) %flags)

; CHECK-NEXT: 1
  %holds = icmp eq i32 %arguments, 1
  call void (i1, ...) @llvm.experimental.guard(i1 %holds) ["deopt"(ptr addrspace(1) %one)]
  %rounded = call ptr addrspace(1) @round(ptr addrspace(1) %one)
  call void @show(ptr addrspace(1) %one)

; CHECK-NEXT: 0
  %result = call { ptr addrspace(1), i64 } @nothing_found(i64 5)
  %found = extractvalue { ptr addrspace(1), i64 } %result, 0
  call void @move()
  %address = ptrtoint ptr addrspace(1) %found to i64
  call void @show_number(i64 %address)

; CHECK-NEXT: 1
  %cell = call ptr addrspace(1) @sp_alloc_compressed(i64 1, i64 0)
  %narrow = addrspacecast ptr addrspace(1) %one to ptr addrspace(2)
  call void @store_by_bits(ptr addrspace(1) %cell, ptr addrspace(2) %narrow)
  %stored = load ptr addrspace(2), ptr addrspace(1) %cell
  %wide = addrspacecast ptr addrspace(2) %stored to ptr addrspace(1)
  call void @show(ptr addrspace(1) %wide)

; CHECK-NEXT: -5
  %constant = load ptr addrspace(2), ptr @minus_three
  %widened = addrspacecast ptr addrspace(2) %constant to ptr addrspace(1)
  %extended = ptrtoint ptr addrspace(1) %widened to i64
  call void @show_number(i64 %extended)

; CHECK-NEXT: 1
; CHECK-NEXT: 2
  %unmasked = call i64 @after_mask(ptr addrspace(2) %stored)
  call void @show_number(i64 %unmasked)
  %two_in_second_byte = call ptr addrspace(1) @box(i64 512)
  %second = call i64 @odd_byte(ptr addrspace(1) %two_in_second_byte, i64 1)
  call void @show_number(i64 %second)

; CHECK-NEXT: 1
  %inside = getelementptr i8, ptr addrspace(1) %one, i64 14
  %hash = ptrtoint ptr addrspace(1) %inside to i64
  store i64 %hash, ptr getelementptr (i8, ptr @fields, i64 8)
  store ptr addrspace(1) %one, ptr getelementptr (i8, ptr @fields, i64 16)
  %last = call ptr addrspace(1) @last_of_three(ptr @fields)
  call void @show(ptr addrspace(1) %last)
  ret i32 0
}
