/* void sp_unwind_from(_Unwind_Trace_Fn visit, void *argument, const struct sp_context *start)
 *
 * Calls _Unwind_Backtrace. During the call, this function's unwind table says that its caller is
 * the frame in `start`, so the unwinder goes straight there and never sees the frames between. */
#include "runtime/roots/entry.inc"

#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_OP_deref 0x06
#define DW_OP_breg0 0x70

/* Three bytes of DWARF expression: an address in `start`, which the base pointer holds. */
#define IN_START(offset) DW_OP_breg0 + SP_BASE_POINTER, ((offset) & 0x7f) | 0x80, (offset) >> 7

#define CALLER_IS_START(return_column)                                                             \
  .cfi_escape DW_CFA_def_cfa_expression, 4, IN_START(SP_CONTEXT_SP), DW_OP_deref;                  \
  .cfi_escape DW_CFA_expression, return_column, 3, IN_START(SP_CONTEXT_PC)

.macro REGISTER_IN_START name, number
  .cfi_escape DW_CFA_expression, \number, 3, IN_START(8 * \number)
.endm

.hidden sp_unwind_from
SP_BEGIN sp_unwind_from
#if defined(__x86_64__)
  push %rbx
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset rbx, 0
  mov %rdx, %rbx
  .cfi_remember_state
  CALLER_IS_START(16)
  SP_EACH_CALLEE_SAVED REGISTER_IN_START
  call _Unwind_Backtrace@PLT
  nop
  .cfi_restore_state
  pop %rbx
  .cfi_adjust_cfa_offset -8
  .cfi_restore rbx
#else
  stp x19, x30, [sp, #-16]!
  .cfi_adjust_cfa_offset 16
  .cfi_rel_offset 19, 0
  .cfi_rel_offset 30, 8
  mov x19, x2
  .cfi_remember_state
  CALLER_IS_START(SP_LINK_REGISTER)
  .irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
  REGISTER_IN_START x\number, \number
  .endr
  bl _Unwind_Backtrace
  nop
  .cfi_restore_state
  ldp x19, x30, [sp], #16
  .cfi_adjust_cfa_offset -16
  .cfi_restore 19
  .cfi_restore 30
#endif
  ret
SP_END sp_unwind_from
