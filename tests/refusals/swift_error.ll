; LLVM's statepoints pass the slot's address in place of the error, and never read it back.
;
; RUN: not stillpoint compile %s -o %t.o 2>&1 | FileCheck %s
declare swiftcc void @may_fail(ptr addrspace(1), ptr swifterror)

define swiftcc void @pass_on(ptr addrspace(1) %object, ptr swifterror %error) gc "stillpoint" {
; CHECK: :[[#@LINE+1]]:3: error: in @pass_on: a safepoint cannot pass a swifterror argument
  call swiftcc void @may_fail(ptr addrspace(1) %object, ptr swifterror %error)
  ret void
}
