/* Ways to change a function that LLVM's C API lacks or makes long. */
#ifndef STILLPOINT_IR_EDIT_H
#define STILLPOINT_IR_EDIT_H

#include "src/ir/calls.h"

/* These place the module's builder, which also takes the instruction's source position. */
void build_before(struct module *module, LLVMValueRef instruction);
/* The first point at which an argument or instruction is available. An invoke's normal edge must
 * have a block of its own, as it does after `tidy_function`. */
void build_after(struct module *module, LLVMValueRef value);
/* Just before `user` reads its operand: for a phi, at the end of the incoming block. */
void build_at_use(struct module *module, LLVMValueRef user, unsigned operand);
void build_at_start(struct module *module, LLVMBasicBlockRef block);
void build_at_entry(struct module *module, LLVMValueRef function);

void move_to_builder(struct module *module, LLVMValueRef instruction);
LLVMValueRef build_clone(struct module *module, LLVMValueRef instruction);
void replace_instruction(LLVMValueRef instruction, LLVMValueRef replacement);

/* Erases instructions that may use one another, but that nothing else needs. */
void erase_all(const value_array *instructions);

/* Sets an operand. A phi must give one value for all its edges from a block, so all get it. */
void set_operand(LLVMValueRef user, unsigned operand, LLVMValueRef value);

/* A phi beside `model`, with its incoming blocks and null for each value. */
LLVMValueRef add_phi_like(struct module *module, LLVMValueRef model, LLVMTypeRef type);

/* Makes the phis of a block take each value from the block that the table has for its old one. */
void redirect_phis(struct module *module, LLVMBasicBlockRef block, const struct table *new_sources);
#define REMOVED_EDGE ((LLVMBasicBlockRef)(uintptr_t)1)

void split_normal_edge(struct module *module, LLVMValueRef invoke);

/* Where names are kept, gives a value another's with a suffix. With none, the other loses it. */
void name_after(struct module *module, LLVMValueRef value, LLVMValueRef model, const char *suffix);

/* Moves the instruction and all after it to a new block, which it returns. The old block is left
 * without a terminator, and the builder at its end. Many splits of one block go last to first. */
LLVMBasicBlockRef split_block(struct module *module, LLVMValueRef instruction);

static inline LLVMValueRef function_of(LLVMValueRef instruction) {
  return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

static inline LLVMValueRef constant_i64(const struct module *module, uint64_t value) {
  return LLVMConstInt(module->i64, value, false);
}

/* An integer of any width, or a vector with it in every lane. */
LLVMValueRef constant_like(struct module *module, LLVMTypeRef type, int64_t value);

/* A shufflevector's mask, as the constant that the builder takes. */
LLVMValueRef shuffle_mask(struct module *module, LLVMValueRef shuffle);

/* A pointer moved by a number of bytes, with no promise to stay in bounds. */
LLVMValueRef build_offset(struct module *module, LLVMValueRef pointer, LLVMValueRef bytes);

/* A scalar stands for all its lanes. */
LLVMValueRef lane_of(struct module *module, LLVMValueRef value, unsigned lane);

/* A scalar in every lane of a vector shaped like `shape`. Any other value is returned as it is. */
LLVMValueRef build_splat(struct module *module, LLVMValueRef value, LLVMTypeRef shape);

LLVMValueRef declare_function(struct module *module, const char *name, LLVMTypeRef signature);

/* Calls a function that the module supplies for its collector, to be inlined later. */
LLVMValueRef build_hook(struct module *module, LLVMValueRef hook, LLVMValueRef *arguments,
                        unsigned count);

/* Calls a function that cannot collect or unwind, and declares it if need be. */
LLVMValueRef build_leaf_call(struct module *module, const char *name, LLVMTypeRef result,
                             LLVMValueRef *arguments, unsigned count);

/* Calls one of our markers, which is declared once for each signature. */
LLVMValueRef build_marker(struct module *module, enum known marker, LLVMTypeRef result,
                          LLVMValueRef *arguments, unsigned count);

/* An intrinsic that is overloaded on one type. */
LLVMValueRef declare_intrinsic(struct module *module, enum known intrinsic, LLVMTypeRef type);

LLVMDIBuilderRef debug_builder(struct module *module);

/* Calls an intrinsic, given the types on which it is overloaded. */
LLVMValueRef build_intrinsic(struct module *module, enum known intrinsic, LLVMTypeRef *types,
                             unsigned type_count, LLVMValueRef *arguments, unsigned count);

/* The operand may be null. Unless there are both it and a result, LLVM neither moves nor drops
 * this.
 */
LLVMValueRef build_assembly(struct module *module, LLVMTypeRef result, const char *text,
                            const char *constraints, LLVMValueRef operand);

/* Adds to `llvm.used` or `llvm.compiler.used`. */
void mark_as_used(struct module *module, const char *list_name, value_array globals);

/* Each expands to an array and its length. */
#define LIST_OF(type, ...) (type[]){__VA_ARGS__}, (unsigned)COUNT_OF(((type[]){__VA_ARGS__}))
#define VALUES(...) LIST_OF(LLVMValueRef, __VA_ARGS__)
#define TYPES(...) LIST_OF(LLVMTypeRef, __VA_ARGS__)

#endif
