/* clang does an atomic operation on a pointer as one on an integer. It gets that by a cast, or from
 * a temporary that has the pointer's type, or stores it to one. This gives such an operation that
 * type back. */
#include "abi/fast_path.h"
#include "src/passes/passes.h"

static bool is_atomic_move(LLVMValueRef value) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  if (opcode == LLVMLoad || opcode == LLVMStore)
    return LLVMGetOrdering(value) != LLVMAtomicOrderingNotAtomic;
  return opcode == LLVMAtomicCmpXchg ||
         (opcode == LLVMAtomicRMW && LLVMGetAtomicRMWBinOp(value) == LLVMAtomicRMWBinOpXchg);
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

static LLVMValueRef cast_reference(const struct module *module, LLVMValueRef integer) {
  bool is_cast = LLVMIsAPtrToIntInst(integer) && LLVMTypeOf(integer) == module->i64 &&
                 LLVMTypeOf(LLVMGetOperand(integer, 0)) == module->reference;
  return is_cast ? LLVMGetOperand(integer, 0) : NULL;
}

/* Whether it writes or compares a reference's address, in memory that may be meant for one. */
static bool takes_cast_reference(struct module *module, LLVMValueRef atomic) {
  LLVMValueRef stored = stored_value(atomic);
  if (!stored ||
      !(cast_reference(module, stored) ||
        (LLVMIsAAtomicCmpXchgInst(atomic) && cast_reference(module, LLVMGetOperand(atomic, 1)))))
    return false;
  LLVMTypeRef memory = target_of(module, LLVMGetOperand(atomic, address_operand(atomic))).type;
  return !memory || holds_references(module, memory);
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
  if (cast_reference(module, integer))
    return cast_reference(module, integer);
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

static bool is_ordered(LLVMValueRef value) {
  return is_atomic_move(value) &&
         (LLVMIsAAtomicCmpXchgInst(value) || LLVMGetOrdering(value) != LLVMAtomicOrderingUnordered);
}

/* The generic forms, such as __atomic_store, move a word between two places and show no type at
 * all. Like a memcpy, that gets a range barrier, and its parts must stay together. */
static void follow_untyped_move(struct module *module, LLVMValueRef write) {
  LLVMValueRef value = stored_value(write);
  if (!value || LLVMTypeOf(value) != module->i64)
    return;
  LLVMValueRef read = LLVMIsAExtractValueInst(value) ? LLVMGetOperand(value, 0) : value;
  LLVMValueRef address = LLVMGetOperand(write, address_operand(write));
  if (!(is_ordered(read) || (LLVMIsALoadInst(read) && is_ordered(write))) ||
      !is_reference(LLVMTypeOf(address)))
    return;
  LLVMTypeRef source = target_of(module, LLVMGetOperand(read, 0)).type;
  if (source && !holds_references(module, source))
    return;
  LLVMSetVolatile(read, true);
  build_after(module, write);
  build_leaf_call(module, SP_REMEMBER_RANGE, module->nothing,
                  VALUES(address, constant_i64(module, 8)));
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
  bool has_others = false;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      if (!is_atomic_move(instruction) || table_get(&seen, instruction))
        continue;
      if (takes_cast_reference(module, instruction))
        PUSH(&module->scratch, atomics, instruction);
      else
        has_others = true;
    }
  EACH (atomic, atomics)
    retype(module, *atomic, &old);
  erase_all(&old);
  if (!has_others || !uses_builtin_collector(module))
    return;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      follow_untyped_move(module, instruction);
}
