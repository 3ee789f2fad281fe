/* Questions about calls: what is called, whether it is a safepoint, and what its attributes say. */
#ifndef STILLPOINT_IR_CALLS_H
#define STILLPOINT_IR_CALLS_H

#include "src/ir/module.h"

/* Functions whose meaning the compiler knows. */
enum known {
  KNOWN_NOTHING,
  KNOWN_LIBRARY_LEAF,    /* a C library function that neither calls back nor blocks */
  KNOWN_LIBRARY_REENTER, /* one that may call back, and uses its pointer arguments meanwhile */
  KNOWN_LIBRARY_BLOCKS,  /* one that may wait for long */
  KNOWN_OTHER_INTRINSIC,
#define KNOWN(identifier, name) KNOWN_##identifier,
#include "src/ir/known.def"
#undef KNOWN
};

static inline bool is_call(LLVMValueRef value) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  return opcode == LLVMCall || opcode == LLVMInvoke;
}

static inline bool is_guaranteed_tail_call(LLVMValueRef value) {
  return LLVMIsACallInst(value) && LLVMGetTailCallKind(value) == LLVMTailCallKindMustTail;
}

/* LLVM's tailcc and swifttailcc. A callee removes its arguments from the stack, so a tail call may
 * have more. */
enum { TAIL_CONVENTION = 18, SWIFT_TAIL_CONVENTION = 20 };

static inline bool promises_tail_calls(unsigned convention) {
  return convention == TAIL_CONVENTION || convention == SWIFT_TAIL_CONVENTION;
}

/* Whether it is a real function, and neither an intrinsic nor a marker. */
static inline bool is_external(enum known known) {
  return known <= KNOWN_LIBRARY_MEMMOVE && known != KNOWN_OTHER_INTRINSIC;
}

/* Whether the intrinsic means nothing to a back end. */
static inline bool is_only_a_hint(enum known known) {
  return known >= KNOWN_LIFETIME_START && known <= KNOWN_VA_END;
}

static inline bool gives_first_argument(enum known known) {
  return known >= KNOWN_EXPECT && known <= KNOWN_THREAD_LOCAL_ADDRESS;
}

static inline bool is_masked_access(enum known known) {
  return known >= KNOWN_MASKED_LOAD && known <= KNOWN_MASKED_COMPRESSING_STORE;
}

static inline bool is_library_function(enum known known) {
  return known >= KNOWN_LIBRARY_LEAF && known <= KNOWN_LIBRARY_BLOCKS;
}

/* The operands of gc.statepoint, and the bits of its flags. */
enum {
  STATEPOINT_ID,
  STATEPOINT_PATCH_BYTES,
  STATEPOINT_CALLEE,
  STATEPOINT_ARGUMENT_COUNT,
  STATEPOINT_FLAGS,
  STATEPOINT_ARGUMENTS
};
enum { STATEPOINT_TRANSITION = 1, STATEPOINT_DEOPT_LIVE_IN = 2 };

/* An attribute for a call that was a statepoint in the input, and so is one whatever it calls. */
#define EXPLICIT_SAFEPOINT "stillpoint-safepoint"

/* Null if the invoke unwinds to a Windows funclet. */
static inline LLVMValueRef landing_pad_of(LLVMValueRef invoke) {
  LLVMValueRef first = LLVMGetFirstInstruction(LLVMGetUnwindDest(invoke));
  while (LLVMIsAPHINode(first))
    first = LLVMGetNextInstruction(first);
  return LLVMIsALandingPadInst(first);
}

/* Whether a call of this function has a destination, a source and a size as its first operands. */
bool is_copy(LLVMValueRef call, enum known known);

/* What the value calls; KNOWN_NOTHING if it is no call. */
enum known known_callee(struct module *module, LLVMValueRef value);
enum known known_function(struct module *module, LLVMValueRef function);
/* Whether the name, of this length, is that of a function of <math.h> on doubles. */
bool is_mathematical(const char *name, size_t length);
/* Whether the parameters fit the letters: `i` for an integer, `p` for a pointer, `w` for either,
 * and at the end `+` for any more. A variadic function may leave the last ones out. */
bool has_shape(LLVMValueRef function, const char *shape);
/* What kind of function the C library has of this name and shape, or KNOWN_NOTHING. */
enum known known_by_name(LLVMValueRef function);
/* Whether it is in `library_following`. */
bool follows_pointers(LLVMValueRef function);
const char *known_name(enum known known);

/* Whether objects may move during this instruction of a managed function. */
bool is_safepoint(struct module *module, LLVMValueRef instruction);

/* Whether it is a call of sp_alloc or sp_alloc_compressed that the back end expands. */
bool is_allocation(struct module *module, LLVMValueRef value);

/* Whether it is such an allocation, of a size that is constant and small enough that the stores
 * which initialize it need no barrier. */
bool is_small_allocation(struct module *module, LLVMValueRef value);

/* The reference whose object must stay in place during this safepoint because the callee gets its
 * bytes through the given argument; or null. */
LLVMValueRef pinned_by_argument(struct module *module, LLVMValueRef call, unsigned argument);

/* `holder` is a function or a call. A call also has the attributes of a direct callee. An index is
 * LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex, or an argument's number plus 1. */
LLVMAttributeRef find_attribute(LLVMValueRef holder, LLVMAttributeIndex index, const char *name);

bool has_attributes(LLVMValueRef holder, LLVMAttributeIndex index);

/* The value of a function attribute that is a string, or null. */
const char *string_attribute(struct module *module, LLVMValueRef holder, const char *name);

void add_attribute(struct module *module, LLVMValueRef holder, LLVMAttributeIndex index,
                   const char *name, uint64_t value);
void add_string_attribute(struct module *module, LLVMValueRef holder, const char *name,
                          const char *value);
void remove_attribute(LLVMValueRef holder, LLVMAttributeIndex index, const char *name);

/* The index for attributes of the function itself, in the type that the C API takes. */
#define ON_FUNCTION ((LLVMAttributeIndex)LLVMAttributeFunctionIndex)

/* Values for the `memory` attribute, which has two bits for each kind of memory. */
enum {
  READS_ARGUMENT_MEMORY = 1,
  WRITES_ARGUMENT_MEMORY = 2,
  READS_HIDDEN_MEMORY = 1 << 2,
  WRITES_HIDDEN_MEMORY = 2 << 2,
};

/* The operands of the call's bundle with this tag; returns whether it has one. */
bool find_bundle(struct module *module, LLVMValueRef call, const char *tag, value_array *operands);
bool has_deopt_values(struct module *module, LLVMValueRef call);

#endif
