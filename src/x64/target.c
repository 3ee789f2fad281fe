/* Tables that describe x86-64 to the rest of the back end. */
#include "src/x64/x64.h"

const struct x64_encoding x64_encodings[] = {
#define OPCODE(name, prefix, bytes, digit, form) [X_##name] = {#name, prefix, digit, bytes, form},
#include "src/x64/opcodes.def"
#undef OPCODE
};

static const char *opcode_name(unsigned opcode) {
  return x64_encodings[opcode].name;
}

static const char *const register_names[] = {
    "rax",  "rcx",  "rdx",  "rbx",  "rsp",   "rbp",   "rsi",   "rdi",   "r8",    "r9",   "r10",
    "r11",  "r12",  "r13",  "r14",  "r15",   "xmm0",  "xmm1",  "xmm2",  "xmm3",  "xmm4", "xmm5",
    "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"};

/* The first arguments come late, so that they are free for the values that want them. */
static const uint8_t general_order[] = {RAX, RCX, RDX, R8,  R9,  R10, RSI,
                                        RDI, RBX, RBP, R14, R15, R12, R13};
static const uint8_t vector_order[] = {1, 2, 3, 4, 5, 6, 7, 0, 8, 9, 10, 11, 12, 13, 14};

const struct mir_target x64_target = {
    .register_names = register_names,
    .order = {general_order, vector_order},
    .order_count = {COUNT_OF(general_order), COUNT_OF(vector_order)},
    .scratch = {SCRATCH, VECTOR_SCRATCH},
    .callee_saved = CALLEE_SAVED,
    .opcode_name = opcode_name,
};
