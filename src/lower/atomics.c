/* Atomic accesses that become a compare-and-exchange, or one on an integer. */
#include "src/lower/lower.h"

static LLVMValueRef combine(struct module *module, LLVMAtomicRMWBinOp operation, LLVMValueRef old,
                            LLVMValueRef value) {
  static const struct step steps[] = {[LLVMAtomicRMWBinOpAdd] = {LLVMAdd},
                                      [LLVMAtomicRMWBinOpSub] = {LLVMSub},
                                      [LLVMAtomicRMWBinOpAnd] = {LLVMAnd},
                                      [LLVMAtomicRMWBinOpOr] = {LLVMOr},
                                      [LLVMAtomicRMWBinOpXor] = {LLVMXor},
                                      [LLVMAtomicRMWBinOpMax] = {0, KNOWN_SMAX},
                                      [LLVMAtomicRMWBinOpMin] = {0, KNOWN_SMIN},
                                      [LLVMAtomicRMWBinOpUMax] = {0, KNOWN_UMAX},
                                      [LLVMAtomicRMWBinOpUMin] = {0, KNOWN_UMIN},
                                      [LLVMAtomicRMWBinOpFAdd] = {LLVMFAdd},
                                      [LLVMAtomicRMWBinOpFSub] = {LLVMFSub},
                                      [LLVMAtomicRMWBinOpFMax] = {0, KNOWN_MAXNUM},
                                      [LLVMAtomicRMWBinOpFMin] = {0, KNOWN_MINNUM},
                                      [LLVMAtomicRMWBinOpUSubSat] = {0, KNOWN_USUB_SAT},
                                      [LLVMAtomicRMWBinOpFMaximum] = {0, KNOWN_MAXIMUM},
                                      [LLVMAtomicRMWBinOpFMinimum] = {0, KNOWN_MINIMUM}};
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef type = LLVMTypeOf(old);
  LLVMValueRef next;
  switch (operation) {
  case LLVMAtomicRMWBinOpXchg:
    return value;
  case LLVMAtomicRMWBinOpNand:
    return LLVMBuildNot(builder, LLVMBuildAnd(builder, old, value, ""), "");
  case LLVMAtomicRMWBinOpUIncWrap:
    next = LLVMBuildAdd(builder, old, constant_like(module, type, 1), "");
    return LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntULT, old, value, ""), next,
                           LLVMConstNull(type), "");
  case LLVMAtomicRMWBinOpUDecWrap:
    next = LLVMBuildSub(builder, old, constant_like(module, type, 1), "");
    return build_step(module, (struct step){0, KNOWN_UMIN}, next, value);
  case LLVMAtomicRMWBinOpUSubCond:
    next = LLVMBuildSub(builder, old, value, "");
    return LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntULT, old, value, ""), old, next,
                           "");
  default:
    return build_step(module, steps[operation], old, value);
  }
}

static LLVMValueRef build_exchange(struct module *module, LLVMValueRef address,
                                   LLVMValueRef expected, LLVMValueRef desired) {
  return LLVMBuildAtomicCmpXchg(module->builder, address, expected, desired,
                                LLVMAtomicOrderingSequentiallyConsistent,
                                LLVMAtomicOrderingSequentiallyConsistent, false);
}

LLVMValueRef lower_atomic(struct module *module, LLVMValueRef access) {
  if (address_operand(access) == NONE || !LLVMIsAtomic(access) || LLVMIsAAtomicCmpXchgInst(access))
    return NULL;
  LLVMBuilderRef builder = module->builder;
  LLVMValueRef address = LLVMGetOperand(access, address_operand(access)),
               value = stored_value(access);
  LLVMTypeRef type = LLVMTypeOf(value ? value : access);
  unsigned bits = bits_of(module, type);
  if (bits > 128 || !is_power_of_two(bits) || space_of(type) != NONE ||
      LLVMGetAlignment(access) * 8 < bits)
    return NULL;
  LLVMTypeRef integer = LLVMIntTypeInContext(module->context, bits);
  if (!value) {
    LLVMValueRef outcome =
        build_exchange(module, address, LLVMConstNull(integer), LLVMConstNull(integer));
    return LLVMBuildBitCast(builder, LLVMBuildExtractValue(builder, outcome, 0, ""), type, "");
  }
  /* Computes the new value from the old, and tries again if another thread came between. */
  LLVMBasicBlockRef after = open_loop_before(module, access);
  LLVMValueRef seen = LLVMBuildLoad2(builder, integer, address, "");
  LLVMSetVolatile(seen, true);
  LLVMValueRef old = LLVMBuildBitCast(builder, seen, type, "");
  if (LLVMIsAAtomicRMWInst(access))
    value = combine(module, LLVMGetAtomicRMWBinOp(access), old, value);
  LLVMValueRef outcome =
      build_exchange(module, address, seen, LLVMBuildBitCast(builder, value, integer, ""));
  LLVMBuildCondBr(builder, LLVMBuildExtractValue(builder, outcome, 1, ""), after,
                  LLVMGetInsertBlock(builder));
  return old;
}
