/* clang does an atomic operation on a pointer as one on an integer, which it loads from a temporary
 * that has the pointer's type, or stores to one. This gives such an operation that type back. */
#include "src/passes/passes.h"

static bool is_atomic_move(LLVMValueRef value) {
  if (LLVMIsALoadInst(value) || LLVMIsAStoreInst(value))
    return LLVMGetOrdering(value) != LLVMAtomicOrderingNotAtomic;
  return LLVMIsAAtomicCmpXchgInst(value) ||
         (LLVMIsAAtomicRMWInst(value) && LLVMGetAtomicRMWBinOp(value) == LLVMAtomicRMWBinOpXchg);
}

static LLVMValueRef only_user(LLVMValueRef value) {
  LLVMUseRef use = LLVMGetFirstUse(value);
  return use && !LLVMGetNextUse(use) ? LLVMGetUser(use) : NULL;
}

/* The atomic operation that this access to a temporary feeds, or is fed by. */
static LLVMValueRef atomic_beside(struct module *module, LLVMValueRef access) {
  LLVMValueRef value = LLVMIsAStoreInst(access) ? LLVMGetOperand(access, 0) : access;
  if (LLVMTypeOf(value) != module->i64 || !(LLVMIsAStoreInst(access) || LLVMIsALoadInst(access)))
    return NULL;
  LLVMValueRef atomic = value == access ? only_user(access) : value;
  return atomic && is_atomic_move(atomic) ? atomic : NULL;
}

static void like(LLVMValueRef made, LLVMValueRef model) {
  LLVMSetAlignment(made, LLVMGetAlignment(model));
  LLVMSetVolatile(made, LLVMGetVolatile(model));
  if (LLVMIsALoadInst(made) || LLVMIsAStoreInst(made))
    LLVMSetOrdering(made, LLVMGetOrdering(model));
}

/* Each of these adds what it has made needless to `old`. A use of any other shape keeps an integer,
 * which the later checks then judge. */
static LLVMValueRef operand_as_reference(struct module *module, LLVMValueRef atomic, unsigned index,
                                         value_array *old) {
  LLVMValueRef integer = LLVMGetOperand(atomic, index);
  if (!LLVMIsALoadInst(integer) || !only_user(integer)) {
    build_before(module, atomic);
    return LLVMBuildIntToPtr(module->builder, integer, module->reference, "");
  }
  build_before(module, integer);
  LLVMValueRef load =
      LLVMBuildLoad2(module->builder, module->reference, LLVMGetOperand(integer, 0), "");
  like(load, integer);
  PUSH(&module->scratch, *old, integer);
  return load;
}

static void replace_result(struct module *module, LLVMValueRef integer, LLVMValueRef reference,
                           value_array *old) {
  LLVMValueRef store = only_user(integer);
  if (store && LLVMIsAStoreInst(store))
    LLVMSetOperand(store, 0, reference);
  else if (LLVMGetFirstUse(integer))
    LLVMReplaceAllUsesWith(integer, LLVMBuildPtrToInt(module->builder, reference, module->i64, ""));
  PUSH(&module->scratch, *old, integer);
}

static void retype_exchange(struct module *module, LLVMValueRef atomic, value_array *old) {
  EACH_USE (use, atomic)
    if (!LLVMIsAExtractValueInst(LLVMGetUser(use)))
      return;
  LLVMValueRef expected = operand_as_reference(module, atomic, 1, old);
  LLVMValueRef desired = operand_as_reference(module, atomic, 2, old);
  build_before(module, atomic);
  LLVMValueRef made = LLVMBuildAtomicCmpXchg(module->builder, LLVMGetOperand(atomic, 0), expected,
                                             desired, LLVMGetCmpXchgSuccessOrdering(atomic),
                                             LLVMGetCmpXchgFailureOrdering(atomic), false);
  like(made, atomic);
  EACH_USE (use, atomic) {
    LLVMValueRef part = LLVMGetUser(use);
    LLVMValueRef fresh = LLVMBuildExtractValue(module->builder, made, *LLVMGetIndices(part), "");
    if (*LLVMGetIndices(part)) {
      LLVMReplaceAllUsesWith(part, fresh);
      PUSH(&module->scratch, *old, part);
    } else {
      replace_result(module, part, fresh, old);
    }
  }
  PUSH(&module->scratch, *old, atomic);
}

static void retype(struct module *module, LLVMValueRef atomic, value_array *old) {
  if (LLVMIsAAtomicCmpXchgInst(atomic)) {
    retype_exchange(module, atomic, old);
    return;
  }
  if (LLVMIsAStoreInst(atomic)) {
    LLVMSetOperand(atomic, 0, operand_as_reference(module, atomic, 0, old));
    return;
  }
  LLVMValueRef address = LLVMGetOperand(atomic, 0);
  LLVMValueRef given =
      LLVMIsALoadInst(atomic) ? NULL : operand_as_reference(module, atomic, 1, old);
  build_before(module, atomic);
  LLVMValueRef made = given ? LLVMBuildAtomicRMW(module->builder, LLVMAtomicRMWBinOpXchg, address,
                                                 given, LLVMGetOrdering(atomic), false)
                            : LLVMBuildLoad2(module->builder, module->reference, address, "");
  like(made, atomic);
  replace_result(module, atomic, made, old);
}

void retype_atomics(struct module *module, LLVMValueRef function) {
  struct table seen = {.arena = &module->scratch};
  value_array atomics = {0}, old = {0};
  EACH_INSTRUCTION (temporary, LLVMGetEntryBasicBlock(function)) {
    if (!LLVMIsAAllocaInst(temporary) || LLVMGetAllocatedType(temporary) != module->reference)
      continue;
    EACH_USE (use, temporary) {
      LLVMValueRef atomic = atomic_beside(module, LLVMGetUser(use));
      if (atomic && table_add(&seen, atomic))
        PUSH(&module->scratch, atomics, atomic);
    }
  }
  EACH (atomic, atomics)
    retype(module, *atomic, &old);
  erase_all(&old);
}
