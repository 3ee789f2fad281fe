/* Questions about pointer arithmetic: what a getelementptr adds, and what memory a pointer is in.
 */
#ifndef STILLPOINT_IR_POINTERS_H
#define STILLPOINT_IR_POINTERS_H

#include "src/ir/module.h"

/* The opcode of an instruction or a constant expression; 0 for any other value. */
static inline LLVMOpcode opcode_of(LLVMValueRef value) {
  return LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value) : LLVMGetInstructionOpcode(value);
}

/* Whether the value is an integer constant of at most 64 bits, and if so its signed value. */
static inline bool is_small_constant(LLVMValueRef value, int64_t *number) {
  if (!LLVMIsAConstantInt(value) || LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMIntegerTypeKind ||
      LLVMGetIntTypeWidth(LLVMTypeOf(value)) > 64)
    return false;
  *number = LLVMConstIntGetSExtValue(value);
  return true;
}

static inline bool has_one_use(LLVMValueRef value) {
  LLVMUseRef use = LLVMGetFirstUse(value);
  return use && !LLVMGetNextUse(use);
}

/* Null unless the value has exactly one use. */
static inline LLVMValueRef only_user(LLVMValueRef value) {
  return has_one_use(value) ? LLVMGetUser(LLVMGetFirstUse(value)) : NULL;
}

/* A getelementptr adds `constant`, and each term's index (sign-extended) times its scale. */
struct offset {
  uint64_t constant;
  ARRAY(struct offset_term {
    LLVMValueRef index;
    uint64_t scale;
  })
  terms;
};

struct offset offset_of_gep(struct module *module, LLVMValueRef gep);

/* What a short look through offsets and casts tells about a pointer. */
struct target {
  LLVMValueRef object; /* where the look ended */
  uint64_t offset;
  bool exact;       /* whether the offset is all there is */
  LLVMTypeRef type; /* for an alloca, a global or a byval argument: the type of that memory */
};

struct target target_of(struct module *module, LLVMValueRef pointer);

static inline bool is_constant_memory(LLVMValueRef object) {
  return LLVMIsAGlobalVariable(object) && LLVMIsGlobalConstant(object);
}

/* The operand that is the address, for a load, store or atomic; else NONE. */
unsigned address_operand(LLVMValueRef instruction);

/* What such an instruction writes, or null. */
LLVMValueRef stored_value(LLVMValueRef instruction);

/* The operands of any llvm.masked intrinsic. */
struct masked_access {
  bool stores;
  LLVMValueRef data;    /* what is stored, or what a load gives in the lanes that are off */
  LLVMValueRef address; /* a vector of them, for a gather or a scatter */
  LLVMValueRef mask;
  unsigned data_operand, address_operand;
};

struct masked_access masked_access_of(LLVMValueRef call);

/* Whether an alloca has a fixed size and runs once, so that it can have a place in the frame. */
bool is_static_alloca(LLVMValueRef alloca);

/* The type of a byval argument's memory, or null. */
LLVMTypeRef byval_type(LLVMValueRef holder, unsigned argument);
/* Requires: the argument is byval. */
uint64_t byval_alignment(struct module *module, LLVMValueRef holder, unsigned argument);

#endif
