/* void managed(uintptr_t reference, size_t depth, void (*innermost)(void), uintptr_t *sum)
 *
 * Recurses `depth` times and then calls `innermost`. Across its call, each frame has the reference
 * in a register and in a slot, and reference + 1000 in a register. It adds all three to *sum. */
#include "runtime/roots/entry.inc"

.globl managed_return, managed_end
.hidden managed
SP_BEGIN managed
#if defined(__x86_64__)
  push %r13
  push %r12
  push %rbx
  sub $16, %rsp
  mov %rdi, %rbx
  lea 1000(%rdi), %r12
  mov %rdi, (%rsp)
  mov %rcx, %r13
  lea managed(%rip), %rax
  sub $1, %rsi
  cmovb %rdx, %rax
  call *%rax
managed_return:
  add %r12, %rbx
  add (%rsp), %rbx
  add %rbx, (%r13)
  add $16, %rsp
  pop %rbx
  pop %r12
  pop %r13
#else
  sub sp, sp, #48
  stp x20, x19, [sp, #32]
  stp x30, x21, [sp, #16]
  mov x19, x0
  add x20, x0, #1000
  str x0, [sp]
  mov x21, x3
  adr x9, managed
  subs x1, x1, #1
  csel x9, x2, x9, lo
  blr x9
managed_return:
  ldr x9, [sp]
  ldr x10, [x21]
  add x9, x9, x19
  add x10, x10, x20
  add x9, x9, x10
  str x9, [x21]
  ldp x30, x21, [sp, #16]
  ldp x20, x19, [sp, #32]
  add sp, sp, #48
#endif
  ret
managed_end:
SP_END managed
