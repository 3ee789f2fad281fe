; A call of the C library that cannot be made a blocking one runs as it is. One that the module marks
; as blocking is refused.
;
; RUN: %everywhere %s | FileCheck %s
; CHECK: in a tail call
; RUN: sed 's/;MARK//' %s > %t.ll && not stillpoint compile %t.ll -o %t.o 2>&1 \
; RUN:   | FileCheck %s --check-prefix=MARKED
; MARKED: a blocking call can take references only one by one
@text = constant [15 x i8] c"in a tail call\00"

declare i32 @puts(ptr)
declare void @take(<2 x ptr addrspace(1)>)

define i32 @say(ptr %text) noinline gc "statepoint-example" {
  %result = musttail call i32 @puts(ptr %text)
  ret i32 %result
}

define i32 @main() gc "statepoint-example" {
  call i32 @say(ptr @text)
  ;MARK call void @take(<2 x ptr addrspace(1)> zeroinitializer) ["gc-transition"()]
  ret i32 0
}
