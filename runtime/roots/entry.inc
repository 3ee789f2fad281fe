/* Assembly macros for the functions through which managed code enters a collector.
 *
 *   SP_ENTRY name, target, count
 *
 * defines the C function `name(a, b)` as `target(a, b, struct sp_context *caller)`; `count` is the
 * number of its own arguments, from 0 to 3, and 2 if left out. A plain C function would be a
 * foreign frame, and would pin every root that its caller has in a register. */
#include "runtime/roots/target.h"

.macro SP_BEGIN name
  .section .text.\name, "ax", %progbits
  .globl \name
  .type \name, %function
  .p2align 4
\name:
  .cfi_startproc
.endm

.macro SP_END name
  .cfi_endproc
  .size \name, . - \name
.endm

#if defined(__x86_64__)

/* Applies `action` to the name and DWARF number of each register. */
.macro SP_EACH_CALLEE_SAVED action
  \action rbx, 3
  \action rbp, 6
  \action r12, 12
  \action r13, 13
  \action r14, 14
  \action r15, 15
.endm

.macro SP_SAVE register, number
  mov %\register, 8 * \number(%rsp)
  .cfi_rel_offset \number, 8 * \number
.endm

.macro SP_LOAD register, number
  mov 8 * \number(%rsp), %\register
  .cfi_restore \number
.endm

/* Makes room for a context at the stack pointer, which must be as the call left it. */
.macro SP_OPEN_CONTEXT
  sub $SP_CONTEXT_SIZE + 8, %rsp
  .cfi_adjust_cfa_offset SP_CONTEXT_SIZE + 8
.endm

.macro SP_NOTE_CALLER
  mov SP_CONTEXT_SIZE + 8(%rsp), %rax
  mov %rax, SP_CONTEXT_PC(%rsp)
  lea SP_CONTEXT_SIZE + 16(%rsp), %rax
  mov %rax, SP_CONTEXT_SP(%rsp)
.endm

.macro SP_CLOSE_CONTEXT
  add $SP_CONTEXT_SIZE + 8, %rsp
  .cfi_adjust_cfa_offset -(SP_CONTEXT_SIZE + 8)
.endm

.macro SP_ENTRY name, target, count=2
  SP_BEGIN \name
  SP_OPEN_CONTEXT
  SP_EACH_CALLEE_SAVED SP_SAVE
  SP_NOTE_CALLER
  .if \count == 0
  mov %rsp, %rdi
  .elseif \count == 1
  mov %rsp, %rsi
  .elseif \count == 2
  mov %rsp, %rdx
  .else
  mov %rsp, %rcx
  .endif
  call \target
  SP_EACH_CALLEE_SAVED SP_LOAD
  SP_CLOSE_CONTEXT
  ret
  SP_END \name
.endm

#else

.macro SP_ENTRY name, target, count=2
  SP_BEGIN \name
  mov x9, sp
  sub sp, sp, #SP_CONTEXT_SIZE
  .cfi_adjust_cfa_offset SP_CONTEXT_SIZE
  .irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
  str x\number, [sp, #8 * \number]
  .cfi_rel_offset \number, 8 * \number
  .endr
  stp x30, x9, [sp, #SP_CONTEXT_PC]
  mov x\count, sp
  bl \target
  .irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
  ldr x\number, [sp, #8 * \number]
  .cfi_restore \number
  .endr
  add sp, sp, #SP_CONTEXT_SIZE
  .cfi_adjust_cfa_offset -SP_CONTEXT_SIZE
  ret
  SP_END \name
.endm

#endif

.section .note.GNU-stack, "", %progbits
