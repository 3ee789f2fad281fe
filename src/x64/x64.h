/* The x86-64 back end's vocabulary: registers, conditions, opcodes, and what selection tells the
 * encoder about a function. */
#ifndef STILLPOINT_X64_X64_H
#define STILLPOINT_X64_X64_H

#include "src/mir/statepoint.h"
#include "src/object/code.h"
#include "src/passes/bases.h"

enum x64_register {
  RAX,
  RCX,
  RDX,
  RBX,
  RSP,
  RBP,
  RSI,
  RDI,
  R8,
  R9,
  R10,
  R11,
  R12,
  R13,
  R14,
  R15,
  XMM0,
  XMM1,
  XMM15 = XMM0 + 15,
  SCRATCH = R11,
  VECTOR_SCRATCH = XMM15,
};

#define CALLEE_SAVED (1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15)
#define ALL_REGISTERS (UINT64_C(0xffffffff) & ~(1U << RSP))
#define CALLER_SAVED (ALL_REGISTERS & ~(uint64_t)CALLEE_SAVED)

/* As the processor numbers them: flipping the lowest bit negates one. */
enum x64_condition {
  IF_OVERFLOW,
  IF_NO_OVERFLOW,
  IF_BELOW,
  IF_NOT_BELOW,
  IF_EQUAL,
  IF_NOT_EQUAL,
  IF_NOT_ABOVE,
  IF_ABOVE,
  IF_SIGN,
  IF_NO_SIGN,
  IF_PARITY,
  IF_NO_PARITY,
  IF_LESS,
  IF_NOT_LESS,
  IF_NOT_GREATER,
  IF_GREATER,
  /* For a BRANCH after comparing floats; each takes two jumps. */
  IF_ORDERED_EQUAL,
  IF_UNORDERED_OR_UNEQUAL,
};

enum x64_opcode {
  X_NOTHING,
  X_BEFORE_FIRST = MIR_FIRST_TARGET_OPCODE - 1,
#define OPCODE(name, prefix, bytes, digit, form) X_##name,
#include "src/x64/opcodes.def"
#undef OPCODE
};

enum x64_form {
  SIZED = 1 << 0,     /* a prefix selects 2 or 8 bytes */
  BYTE_FORM = 1 << 1, /* clearing the opcode's lowest bit selects 1 byte */
  INTEGER = SIZED | BYTE_FORM,
  SCALAR = 1 << 2,    /* a prefix selects float or double */
  LANES = 1 << 3,     /* likewise, for lanes of them */
  IMMEDIATE = 1 << 4, /* of the operation's size, but at most 4 bytes */
  SHORTENS = 1 << 5,  /* setting the opcode's second bit makes that 1 byte */
  IMMEDIATE_BYTE = 1 << 6,
  IMMEDIATE_FULL = 1 << 7,
  CONDITIONAL = 1 << 8,
  BYTE_SOURCE = 1 << 9,
  REGISTER_IN_OPCODE = 1 << 10,
  BARE = 1 << 11, /* has no operand bytes */
  /* Nothing but moves may come between what sets the flags and what reads them. */
  READS_FLAGS = 1 << 12,
  COMMUTES = 1 << 13,
  TO_VECTOR = 1 << 14, /* the result is a scalar in a vector register */
  WHOLE = 1 << 15,     /* it fills one; and a slot, which may be smaller, cannot be the source */
  VECTOR_SOURCE = 1 << 16, /* only the latter */
};

struct x64_encoding {
  const char *name;
  uint8_t prefix, digit;
  uint32_t bytes; /* the first is the most significant */
  uint32_t form;
};

extern const struct x64_encoding x64_encodings[];
extern const struct mir_target x64_target;

/* Where an operand goes. Without an IN_RM operand, that field holds the instruction's address. */
enum x64_field {
  IN_NO_FIELD,
  IN_REG,
  IN_RM,
  IN_SECOND,
  IN_BASE,
  IN_INDEX,
  IN_THREAD,
  IN_REFS,
  IN_BYTES
};

enum x64_feature {
  HAS_SSE4 = 1 << 0,
  HAS_POPCNT = 1 << 1,
  HAS_LZCNT = 1 << 2,
  HAS_BMI = 1 << 3,
  HAS_AVX = 1 << 4,
  HAS_AVX2 = 1 << 5,
  HAS_FMA = 1 << 6,         /* only beside AVX2 */
  MAY_HAVE_AVX512 = 1 << 7, /* which is never used, but changes how wide vectors are passed */
};

/* The size of a vector register with AVX2. */
enum { WIDE = 32 };

/* Whether the opcode has a second encoding for AVX, in which a tied operand may be any register. */
static inline bool has_vex_form(unsigned opcode) {
  return opcode >= X_FADD && opcode <= X_PMOVMSKB;
}

struct jump_table {
  index_array edges; /* for each entry, which of its block's edges it takes */
};

/* What the encoder refers to of its own accord. */
enum x64_runtime_name {
  RUNTIME_MUTATOR,
  RUNTIME_ALLOC,
  RUNTIME_ALLOC_SIZED,
  RUNTIME_ALLOC_COMPRESSED,
  RUNTIME_POLL,
  RUNTIME_REMEMBER,
  RUNTIME_REMEMBER_COMPRESSED,
  RUNTIME_FIND_THREAD_LOCAL,
  RUNTIME_NAMES
};

struct x64_function {
  struct mir_function mir;
  struct object *object;
  struct debug *debug; /* null if the function has no debug info */
  struct code code;
  struct bytes literals;
  ARRAY(struct jump_table) jump_tables;
  uint32_t outgoing_size; /* for arguments on the stack */
  uint32_t popped_size;   /* of its own arguments there, if its convention has it remove them */
  bool has_frame_pointer, has_dynamic_stack, makes_calls;
  bool uses_vex, uses_wide_registers;
  uint32_t wide_save_area; /* with those, if it is managed: a frame object for its slow paths */
  uint64_t preserved;      /* registers that its convention keeps, beyond those of C's */
  uint32_t preserved_area; /* with those: a frame object */
  uint32_t runtime_symbols[RUNTIME_NAMES]; /* selection finds those that the function needs */
  const char *fault;                       /* why there is no code */
};

/* The features of the function's CPU, or of the one that the options name. */
unsigned x64_features(struct module *module, LLVMValueRef function);

bool x64_knows_cpu(const char *cpu);

/* Whether selection takes the instruction as it is. Others go through `lower_function` first. */
bool x64_is_native(struct module *module, LLVMValueRef instruction, unsigned features);

/* Requires: each instruction is native. Fills in the machine IR of `function->code.function`. */
void x64_select(struct x64_function *function, const struct flow *flow, const struct bases *bases,
                unsigned features);

/* Requires: allocated machine IR. Fills in the code or the fault. Like layout and allocation, it
 * touches neither LLVM nor the object, and so may run on any thread. */
void x64_encode(struct x64_function *function);

#endif
