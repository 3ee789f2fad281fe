; Our tailcc is LLVM's: each side calls the other.
;
; RUN: split-file %s %t
; RUN: llc -filetype=obj -relocation-model=pic %t/caller.ll -o %t/caller.o
; RUN: llc -filetype=obj -relocation-model=pic %t/callee.ll -o %t/callee.o
; RUN: stillpoint run --backend=native %t/caller.ll %t/callee.o
; RUN: stillpoint run --backend=native %t/callee.ll %t/caller.o

;--- caller.ll
declare tailcc i32 @start(i32)
define tailcc i32 @finish(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h) {
  %r = sub i32 %g, %h
  ret i32 %r
}
define i32 @main() {
  %first = call tailcc i32 @start(i32 12)
  %second = call tailcc i32 @start(i32 %first)
  ret i32 %second
}

;--- callee.ll
declare tailcc i32 @finish(i32, i32, i32, i32, i32, i32, i32, i32)
define tailcc i32 @start(i32 %x) {
  %r = musttail call tailcc i32 @finish(i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 %x, i32 6)
  ret i32 %r
}
