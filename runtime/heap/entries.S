/* The collector's entry points. Each saves its caller's registers where the stack walker can update
 * them, and calls a function of mutator.h or handles.h. */
#include "runtime/roots/entry.inc"

SP_ENTRY sp_alloc, sp_enter_alloc
SP_ENTRY sp_alloc_compressed, sp_enter_alloc_compressed
SP_ENTRY sp_alloc_layout, sp_enter_alloc_layout
SP_ENTRY sp_ephemeron_new, sp_enter_ephemeron_new
SP_ENTRY sp_weak_new, sp_enter_weak_new, 1
SP_ENTRY sp_collect, sp_enter_collect, 0
SP_ENTRY sp_poll, sp_enter_poll, 0
SP_ENTRY sp_run_finalizers, sp_enter_run_finalizers, 0
SP_ENTRY sp_await_finalizers, sp_enter_await_finalizers, 0

#if defined(__x86_64__)

/* All but r11, which carries the argument and the result. */
.macro EACH_CALLER_SAVED action
  \action rax, 0
  \action rdx, 1
  \action rcx, 2
  \action rsi, 4
  \action rdi, 5
  \action r8, 8
  \action r9, 9
  \action r10, 10
.endm

/* r11 = target(r11, context), keeping every other register. */
.macro SLOW_PATH name, target
  SP_BEGIN \name
  SP_OPEN_CONTEXT
  SP_EACH_CALLEE_SAVED SP_SAVE
  EACH_CALLER_SAVED SP_SAVE
  mov %r11, 8 * 11(%rsp)
  SP_NOTE_CALLER
  mov %rsp, %rbx
  .cfi_def_cfa_register rbx
  sub $16 * 16, %rsp
  and $-16, %rsp
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movaps %xmm\number, 16 * \number(%rsp)
  .endr
  mov %r11, %rdi
  mov %rbx, %rsi
  call \target
  mov %rax, %r11
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movaps 16 * \number(%rsp), %xmm\number
  .endr
  mov %rbx, %rsp
  .cfi_def_cfa_register rsp
  EACH_CALLER_SAVED SP_LOAD
  SP_EACH_CALLEE_SAVED SP_LOAD
  SP_CLOSE_CONTEXT
  ret
  SP_END \name
.endm

SLOW_PATH sp_slow_alloc, sp_enter_slow_alloc
SLOW_PATH sp_slow_alloc_sized, sp_enter_slow_alloc_sized
SLOW_PATH sp_slow_alloc_compressed, sp_enter_slow_alloc_compressed
SLOW_PATH sp_slow_poll, sp_enter_slow_poll

/* target(r11), which saves what it uses and needs no aligned stack. */
.macro BARRIER name, target
  SP_BEGIN \name
  push %rdi
  .cfi_adjust_cfa_offset 8
  mov %r11, %rdi
  call \target
  pop %rdi
  .cfi_adjust_cfa_offset -8
  ret
  SP_END \name
.endm

BARRIER sp_slow_remember, sp_barrier_full
BARRIER sp_slow_remember_compressed, sp_barrier_compressed

#endif
