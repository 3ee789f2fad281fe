/* Accesses to memory that take more than one instruction, and questions about memory. */
#include "src/lower/lower.h"

static LLVMValueRef combine(struct module *module, LLVMAtomicRMWBinOp operation, LLVMValueRef old,
                            LLVMValueRef value) {
  static const struct {
    LLVMOpcode opcode;
    enum known intrinsic;
  } steps[] = {[LLVMAtomicRMWBinOpAnd] = {LLVMAnd},
               [LLVMAtomicRMWBinOpNand] = {LLVMAnd},
               [LLVMAtomicRMWBinOpOr] = {LLVMOr},
               [LLVMAtomicRMWBinOpXor] = {LLVMXor},
               [LLVMAtomicRMWBinOpMax] = {0, KNOWN_SMAX},
               [LLVMAtomicRMWBinOpMin] = {0, KNOWN_SMIN},
               [LLVMAtomicRMWBinOpUMax] = {0, KNOWN_UMAX},
               [LLVMAtomicRMWBinOpUMin] = {0, KNOWN_UMIN},
               [LLVMAtomicRMWBinOpFAdd] = {LLVMFAdd},
               [LLVMAtomicRMWBinOpFSub] = {LLVMFSub},
               [LLVMAtomicRMWBinOpFMax] = {0, KNOWN_MAXNUM},
               [LLVMAtomicRMWBinOpFMin] = {0, KNOWN_MINNUM}};
  LLVMValueRef result =
      steps[operation].opcode
          ? LLVMBuildBinOp(module->builder, steps[operation].opcode, old, value, "")
          : build_intrinsic(module, steps[operation].intrinsic, TYPES(LLVMTypeOf(old)),
                            VALUES(old, value));
  return operation == LLVMAtomicRMWBinOpNand ? LLVMBuildNot(module->builder, result, "") : result;
}

/* Computes the new value from the old, and tries again if another thread came between. */
static LLVMValueRef lower_update(struct module *module, LLVMValueRef update) {
  LLVMBuilderRef builder = module->builder;
  LLVMValueRef address = LLVMGetOperand(update, 0), value = LLVMGetOperand(update, 1);
  LLVMTypeRef type = LLVMTypeOf(value), integer = bits_type(module, type);
  if (LLVMGetAtomicRMWBinOp(update) > LLVMAtomicRMWBinOpFMin || is_vector(type) ||
      bits_of(module, type) > 64)
    return NULL;
  LLVMBasicBlockRef after = split_block(module, update);
  LLVMBasicBlockRef loop = LLVMInsertBasicBlockInContext(module->context, after, "");
  LLVMBuildBr(builder, loop);
  LLVMPositionBuilderAtEnd(builder, loop);
  LLVMValueRef bits = LLVMBuildLoad2(builder, integer, address, "");
  LLVMSetVolatile(bits, true);
  LLVMValueRef old = LLVMBuildBitCast(builder, bits, type, "");
  LLVMValueRef new = LLVMBuildBitCast(
      builder, combine(module, LLVMGetAtomicRMWBinOp(update), old, value), integer, "");
  LLVMValueRef outcome =
      LLVMBuildAtomicCmpXchg(builder, address, bits, new, LLVMAtomicOrderingSequentiallyConsistent,
                             LLVMAtomicOrderingSequentiallyConsistent, false);
  LLVMBuildCondBr(builder, LLVMBuildExtractValue(builder, outcome, 1, ""), after, loop);
  return old;
}

/* Follows the System V va_list: two offsets into the saved registers, the next argument on the
 * stack, and the saved registers. Both places are computed, and one is chosen. */
static LLVMValueRef lower_va_arg(struct module *module, LLVMValueRef instruction) {
  enum { GENERAL_END = 48, VECTOR_END = 176 };
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef type = LLVMTypeOf(instruction);
  if (is_aggregate(type) || is_vector(type) || size_of(module, type) > 8)
    return NULL;
  bool is_general = is_integer(type) || space_of(type) != NONE;
  LLVMValueRef list = LLVMGetOperand(instruction, 0);
  LLVMValueRef offset_field = build_offset(module, list, constant_i64(module, is_general ? 0 : 4));
  LLVMValueRef stack_field = build_offset(module, list, constant_i64(module, 8));
  LLVMValueRef offset = LLVMBuildLoad2(builder, module->i32, offset_field, "");
  LLVMValueRef on_stack = LLVMBuildLoad2(builder, module->pointer, stack_field, "");
  LLVMValueRef saved = LLVMBuildLoad2(builder, module->pointer,
                                      build_offset(module, list, constant_i64(module, 16)), "");
  LLVMValueRef fits =
      LLVMBuildICmp(builder, LLVMIntULT, offset,
                    constant_like(module, module->i32, is_general ? GENERAL_END : VECTOR_END), "");
  LLVMValueRef next_offset =
      LLVMBuildAdd(builder, offset, constant_like(module, module->i32, is_general ? 8 : 16), "");
  LLVMBuildStore(builder, LLVMBuildSelect(builder, fits, next_offset, offset, ""), offset_field);
  LLVMBuildStore(builder,
                 LLVMBuildSelect(builder, fits, on_stack,
                                 build_offset(module, on_stack, constant_i64(module, 8)), ""),
                 stack_field);
  return LLVMBuildLoad2(
      builder, type,
      LLVMBuildSelect(builder, fits, build_offset(module, saved, offset), on_stack, ""), "");
}

/* Lanes of part of a byte lie in memory as the bits of one integer. */
static LLVMValueRef access_as_integer(struct module *module, LLVMValueRef access) {
  LLVMValueRef stored = stored_value(access),
               address = LLVMGetOperand(access, address_operand(access));
  LLVMTypeRef type = LLVMTypeOf(stored ? stored : access),
              whole = LLVMIntTypeInContext(module->context, bits_of(module, type));
  LLVMValueRef result =
      stored ? LLVMBuildStore(module->builder, LLVMBuildBitCast(module->builder, stored, whole, ""),
                              address)
             : LLVMBuildLoad2(module->builder, whole, address, "");
  LLVMSetVolatile(result, LLVMGetVolatile(access));
  return stored ? result : LLVMBuildBitCast(module->builder, result, type, "");
}

LLVMValueRef lower_memory(struct module *module, LLVMValueRef instruction) {
  if (LLVMIsAAtomicRMWInst(instruction))
    return lower_update(module, instruction);
  if (LLVMIsAVAArgInst(instruction))
    return lower_va_arg(module, instruction);
  if (address_operand(instruction) != NONE)
    return LLVMIsAtomic(instruction) ? NULL : access_as_integer(module, instruction);
  switch (known_callee(module, instruction)) {
  case KNOWN_IS_CONSTANT:
    return LLVMConstNull(module->i1);
  case KNOWN_OBJECT_SIZE:
    return constant_like(module, LLVMTypeOf(instruction),
                         LLVMIsNull(LLVMGetOperand(instruction, 1)) ? -1 : 0);
  case KNOWN_LOAD_RELATIVE: {
    LLVMValueRef table = LLVMGetOperand(instruction, 0);
    return build_offset(module, table,
                        LLVMBuildLoad2(module->builder, module->i32,
                                       build_offset(module, table, LLVMGetOperand(instruction, 1)),
                                       ""));
  }
  default:
    return NULL;
  }
}
