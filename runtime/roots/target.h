/* All that the stack walker knows of the processor. Registers go by their DWARF numbers. Assembly
 * includes this file too. */
#ifndef SP_RUNTIME_ROOTS_TARGET_H
#define SP_RUNTIME_ROOTS_TARGET_H

#if defined(__x86_64__)
#define SP_REGISTER_COUNT 16
#define SP_STACK_POINTER 7
#define SP_FRAME_POINTER 6
#define SP_BASE_POINTER 3
#define SP_SAVED_REGISTERS SP_X86_64_SAVED_REGISTERS
#define SP_MARK_COUNT 1024
#elif defined(__aarch64__)
#define SP_REGISTER_COUNT 32
#define SP_STACK_POINTER 31
#define SP_FRAME_POINTER 29
#define SP_BASE_POINTER 19
#define SP_LINK_REGISTER 30
#define SP_SAVED_REGISTERS SP_AARCH64_SAVED_REGISTERS
#define SP_MARK_COUNT 0 /* a return address may be signed, and then cannot be replaced */
#else
#error "Stillpoint's runtime supports x86-64 and AArch64"
#endif

/* A stub of stacks.h, and where in it a mark points. */
#define SP_MARK_SIZE 8
#define SP_MARK_ENTRY 2

/* The layout of struct sp_context. */
#define SP_CONTEXT_PC (SP_REGISTER_COUNT * 8)
#define SP_CONTEXT_SP (SP_CONTEXT_PC + 8)
#define SP_CONTEXT_SIZE (SP_CONTEXT_SP + 8)

#ifndef __ASSEMBLER__
#include <stdint.h>

/* A thread stopped at a call. The stub that fills it in loads the registers back from it, so a
 * root that is updated here is updated in its register. */
struct sp_context {
  uintptr_t registers[SP_REGISTER_COUNT]; /* only those that the call preserves have a meaning */
  uintptr_t pc;                           /* the return address */
  uintptr_t sp;                           /* the stack pointer from before the call */
};

/* Where a frame returns to, given its frame address and where its caller's registers are. */
static inline uintptr_t sp_return_address(uintptr_t frame_address, uintptr_t *const *registers) {
#if defined(__x86_64__)
  (void)registers;
  return ((const uintptr_t *)frame_address)[-1];
#else
  (void)frame_address;
  register uintptr_t address __asm__("x30") = *registers[SP_LINK_REGISTER];
  __asm__("hint #7" : "+r"(address)); /* xpaclri: drops a pointer authentication code */
  return address;
#endif
}
#endif

#endif
