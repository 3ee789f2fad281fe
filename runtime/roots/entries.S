/* The stubs through which a stack is left for a while, and those of stacks.h. */
#include "runtime/roots/entry.inc"

SP_ENTRY sp_blocking, sp_enter_blocking, 2
SP_ENTRY sp_library_call, sp_enter_library_call, 2
SP_ENTRY sp_once, sp_enter_once, 2
SP_ENTRY sp_loading, sp_enter_loading, 2
SP_ENTRY sp_unloading, sp_enter_unloading, 2
SP_ENTRY sp_suspend, sp_enter_suspend, 3
SP_ENTRY sp_safepoint, sp_answer_poll, 0

.globl sp_bridge_return, sp_mark_stubs
.hidden sp_bridge, sp_bridge_return, sp_mark_stubs

SP_BEGIN sp_bridge
#if defined(__x86_64__)
  push %rdx
  .cfi_adjust_cfa_offset 8
  xchg %rdi, %rsi
  call *%rsi
sp_bridge_return:
  pop %rdx
  .cfi_adjust_cfa_offset -8
#else
  stp x2, x30, [sp, #-16]!
  .cfi_adjust_cfa_offset 16
  .cfi_rel_offset 30, 8
  mov x9, x0
  mov x0, x1
  blr x9
sp_bridge_return:
  ldp x2, x30, [sp], #16
  .cfi_adjust_cfa_offset -16
  .cfi_restore 30
#endif
  ret
SP_END sp_bridge

#define DW_CFA_expression 0x10
#define DW_OP_const1u 0x08
#define DW_OP_dup 0x12
#define DW_OP_plus 0x22
#define DW_OP_plus_uconst 0x23
#define DW_OP_shl 0x24
#define DW_OP_shra 0x26
#define DW_OP_breg16 0x80
#define DW_OP_deref_size 0x94

/* To an unwinder, a stub is an empty frame whose return address is where its jump reads it: the
 * displacement at rip + 2, sign-extended and added to rip + 6. Unwinders tell frames apart by their
 * frame addresses, so this one's is 1 past the stack pointer, which gets a rule of its own. */
SP_BEGIN sp_mark_stubs
#if SP_MARK_COUNT
  .cfi_def_cfa rsp, 1
  .cfi_escape 0x16, 7, 2, 0x77, 0 /* DW_CFA_val_expression rsp: DW_OP_breg7 0 */
  .cfi_escape DW_CFA_expression, 16, 14, DW_OP_breg16, 2, DW_OP_dup, DW_OP_deref_size, 4, \
      DW_OP_const1u, 32, DW_OP_shl, DW_OP_const1u, 32, DW_OP_shra, DW_OP_plus, DW_OP_plus_uconst, 4
  .set index, 0
  .rept SP_MARK_COUNT
  .skip SP_MARK_ENTRY, 0xCC
  jmp *sp_mark_targets + 8 * index(%rip)
  .set index, index + 1
  .endr
#endif
SP_END sp_mark_stubs
