/* Accesses to memory that take more than one instruction, and questions about memory. */
#include "src/lower/lower.h"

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

/* A target may have an instruction for fewer lanes. */
static LLVMValueRef gather_by_halves(struct module *module, LLVMValueRef gather) {
  unsigned count = LLVMGetNumArgOperands(gather), lanes = lane_count(LLVMTypeOf(gather));
  LLVMValueRef halves[2], *operands = NEW(&module->scratch, LLVMValueRef, count),
                          *order = NEW(&module->scratch, LLVMValueRef, lanes);
  for (unsigned which = 0; which < 2; which++) {
    for (unsigned i = 0; i < count; i++) {
      LLVMValueRef operand = LLVMGetOperand(gather, i);
      operands[i] = is_vector(LLVMTypeOf(operand)) ? half_of(module, operand, which) : operand;
    }
    halves[which] =
        build_intrinsic(module, KNOWN_MASKED_GATHER,
                        TYPES(LLVMVectorType(lane_type(LLVMTypeOf(gather)), lanes / 2),
                              LLVMTypeOf(operands[masked_access_of(gather).address_operand])),
                        operands, count);
  }
  for (unsigned i = 0; i < lanes; i++)
    order[i] = LLVMConstInt(module->i32, i, false);
  return LLVMBuildShuffleVector(module->builder, halves[0], halves[1],
                                LLVMConstVector(order, lanes), "");
}

/* Each lane that the mask leaves out goes to a spare place in the frame. */
static LLVMValueRef lower_masked(struct module *module, LLVMValueRef call, enum known known) {
  LLVMBuilderRef builder = module->builder;
  struct masked_access access = masked_access_of(call);
  bool is_dense = known == KNOWN_MASKED_EXPANDING_LOAD || known == KNOWN_MASKED_COMPRESSING_STORE;
  LLVMValueRef data = access.data, where = access.address, skipped = constant_i64(module, 0);
  LLVMTypeRef type = lane_type(LLVMTypeOf(data));
  if (!is_vector(LLVMTypeOf(data)) || bits_of(module, type) != 8 * size_of(module, type))
    return NULL;
  if (known == KNOWN_MASKED_GATHER && lane_count(LLVMTypeOf(data)) % 8 == 0 && !is_traced(type))
    return gather_by_halves(module, call);
  LLVMValueRef spare = LLVMBuildPointerCast(
      builder, build_temporary(module, call, LLVMArrayType2(module->i8, size_of(module, type))),
      lane_type(LLVMTypeOf(where)), "");
  for (unsigned lane = 0; lane < lane_count(LLVMTypeOf(data)); lane++) {
    LLVMValueRef index = constant_i64(module, lane), is_on = lane_of(module, access.mask, lane);
    LLVMValueRef given = lane_of(module, access.data, lane);
    LLVMValueRef address =
        is_vector(LLVMTypeOf(where))
            ? lane_of(module, where, lane)
            : LLVMBuildGEP2(builder, type, where, is_dense ? &skipped : &index, 1, "");
    address = LLVMBuildSelect(builder, is_on, address, spare, "");
    if (is_dense)
      skipped = LLVMBuildAdd(builder, skipped, LLVMBuildZExt(builder, is_on, module->i64, ""), "");
    if (access.stores) {
      LLVMBuildStore(builder, given, address);
      continue;
    }
    LLVMValueRef loaded =
        LLVMBuildSelect(builder, is_on, LLVMBuildLoad2(builder, type, address, ""), given, "");
    data = with_lane(module, data, lane, loaded);
  }
  return data;
}

LLVMValueRef lower_memory(struct module *module, LLVMValueRef instruction) {
  enum known known = known_callee(module, instruction);
  if (known >= KNOWN_MASKED_LOAD && known <= KNOWN_MASKED_COMPRESSING_STORE)
    return lower_masked(module, instruction, known);
  if (LLVMIsAVAArgInst(instruction))
    return lower_va_arg(module, instruction);
  if (address_operand(instruction) != NONE)
    return LLVMIsAtomic(instruction) ? NULL : access_as_integer(module, instruction);
  switch (known) {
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
