; Aliases, an ifunc, comdats, sections, constructors and each thread-local model: in a program, in a
; shared library, and after a way through assembly text.
;
; RUN: stillpoint compile --backend=native %s -o %t.o
; RUN: sed -n 's/^; OTHER: //p' %s | stillpoint compile --backend=native - -o %t.other.o
; RUN: %cc %t.o %t.other.o -Wl,-z,text,--gc-sections -o %t && %t | FileCheck %s
; RUN: sed 's/(localexec)//' %s | stillpoint compile --backend=native - -o %t.pic.o
; RUN: %cc -shared -fuse-ld=lld %t.pic.o %t.other.o -o %t.so
; RUN: %cc %t.so -o %t.dynamic && %t.dynamic | FileCheck %s
; RUN: stillpoint compile --backend=native --emit=asm %s -o %t.s
; RUN: %cc %t.s %t.other.o -o %t.assembled && %t.assembled | FileCheck %s
; CHECK: 12 20 5 5 7 10
; CHECK-NEXT: finished

; OTHER: $shared = comdat any
; OTHER: define i32 @shared() comdat { ret i32 6 }
; OTHER: @second_entry = constant i32 4, section "entries"

$shared = comdat any
@format = private constant [19 x i8] c"%d %d %d %d %d %d\0A\00"
@finished = private constant [9 x i8] c"finished\00"
@order = internal global i32 0
@pair = global [2 x i32] [i32 10, i32 20]
@second = alias i32, getelementptr (i32, ptr @pair, i64 1)
@same = weak alias i32 (), ptr @shared
@chosen = ifunc i32 (), ptr @choose
@entry = constant i32 7, section "entries"
@__start_entries = external hidden global i32
@general = thread_local global i32 1
@dynamic = internal thread_local(localdynamic) global i32 2
@initial = thread_local(initialexec) global i32 3
@local = internal thread_local(localexec) global i32 4
@llvm.used = appending global [1 x ptr] [ptr @entry], section "llvm.metadata"
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 300, ptr @late, ptr null }, { i32, ptr, ptr } { i32 200, ptr @early, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @finish, ptr null }]
declare i32 @printf(ptr, ...)
declare i32 @puts(ptr)

define i32 @shared() comdat {
  ret i32 5
}

define internal i32 @five() {
  ret i32 5
}

define internal ptr @choose() {
  ret ptr @five
}

define internal void @early() {
  store i32 10, ptr @order
  ret void
}

define internal void @late() {
  atomicrmw add ptr @order, i32 2 monotonic
  ret void
}

define internal void @finish() {
  call i32 @puts(ptr @finished)
  ret void
}

define i32 @main() {
  %order = load i32, ptr @order
  %second = load i32, ptr @second
  %same = call i32 @same()
  %chosen = call i32 @chosen()
  %entry = load i32, ptr @__start_entries
  %a = load i32, ptr @general
  %b = load i32, ptr @dynamic
  %c = load i32, ptr @initial
  %d = load i32, ptr @local
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %all = add i32 %ab, %cd
  call i32 (ptr, ...) @printf(ptr @format, i32 %order, i32 %second, i32 %same, i32 %chosen, i32 %entry, i32 %all)
  ret i32 0
}
