/* clang does an atomic operation on a pointer as one on an integer. It converts by a cast, or
 * through a temporary that has the pointer's type. This gives such an operation that type back. */
#include "abi/fast_path.h"
#include "src/passes/passes.h"

struct retyping {
  struct module *module;
  LLVMTypeRef type; /* of the reference */
  value_array old;  /* what has become needless */
};

static bool is_atomic_move(LLVMValueRef value) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  if (opcode == LLVMLoad || opcode == LLVMStore)
    return LLVMGetOrdering(value) != LLVMAtomicOrderingNotAtomic;
  return opcode == LLVMAtomicCmpXchg ||
         (opcode == LLVMAtomicRMW && LLVMGetAtomicRMWBinOp(value) == LLVMAtomicRMWBinOpXchg);
}

static LLVMTypeRef moved_type(LLVMValueRef access) {
  return LLVMTypeOf(stored_value(access) ? stored_value(access) : access);
}

static LLVMValueRef address_of_access(LLVMValueRef access) {
  return LLVMGetOperand(access, address_operand(access));
}

/* The type of the temporary that the integer is loaded from or stored to, or of the pointer that it
 * is cast from or to; else null. */
static LLVMTypeRef type_behind(LLVMValueRef conversion) {
  if (LLVMIsAPtrToIntInst(conversion))
    return LLVMTypeOf(LLVMGetOperand(conversion, 0));
  if (LLVMIsAIntToPtrInst(conversion))
    return LLVMTypeOf(conversion);
  bool is_access = LLVMIsALoadInst(conversion) || LLVMIsAStoreInst(conversion);
  return is_access && LLVMIsAAllocaInst(address_of_access(conversion))
             ? LLVMGetAllocatedType(address_of_access(conversion))
             : NULL;
}

/* The conversions around an atomic operation. A cast of a plain load's result is not one: that is
 * an address which has waited in memory. */
static value_array conversions_of(struct module *module, LLVMValueRef atomic) {
  value_array conversions = {0};
  for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(atomic); i++)
    if (i != address_operand(atomic))
      PUSH(&module->scratch, conversions, LLVMGetOperand(atomic, i));
  EACH_USE (use, atomic) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAExtractValueInst(user))
      user = only_user(user);
    if (LLVMIsAStoreInst(user) || (LLVMIsAIntToPtrInst(user) && !LLVMIsALoadInst(atomic)))
      PUSH(&module->scratch, conversions, user);
  }
  return conversions;
}

/* The type of reference that an operation on an integer is meant for, or null. */
static LLVMTypeRef meant_type(struct module *module, LLVMValueRef atomic) {
  LLVMTypeRef integer = moved_type(atomic);
  LLVMTypeRef memory = target_of(module, address_of_access(atomic)).type;
  if (!is_integer(integer) || (memory && !holds_references(module, memory)))
    return NULL;
  value_array conversions = conversions_of(module, atomic);
  EACH (conversion, conversions) {
    LLVMTypeRef type = type_behind(*conversion);
    if (type && is_traced(type) && !is_vector(type) &&
        bits_of(module, type) == bits_of(module, integer))
      return type;
  }
  return NULL;
}

static void copy_access_flags(LLVMValueRef made, LLVMValueRef model) {
  LLVMSetAlignment(made, LLVMGetAlignment(model));
  LLVMSetVolatile(made, LLVMGetVolatile(model));
  if (LLVMIsALoadInst(made) || LLVMIsAStoreInst(made))
    LLVMSetOrdering(made, LLVMGetOrdering(model));
}

/* A use of any other shape keeps an integer, which the later checks then judge. */
static LLVMValueRef operand_as_reference(struct retyping *state, LLVMValueRef atomic,
                                         unsigned index) {
  struct module *module = state->module;
  LLVMValueRef integer = LLVMGetOperand(atomic, index);
  if (LLVMIsAPtrToIntInst(integer) && type_behind(integer) == state->type)
    return LLVMGetOperand(integer, 0);
  if (!LLVMIsALoadInst(integer) || !only_user(integer) || is_atomic_move(integer)) {
    build_before(module, atomic);
    return LLVMBuildIntToPtr(module->builder, integer, state->type, "");
  }
  build_before(module, integer);
  LLVMValueRef load = LLVMBuildLoad2(module->builder, state->type, LLVMGetOperand(integer, 0), "");
  copy_access_flags(load, integer);
  PUSH(&module->scratch, state->old, integer);
  return load;
}

static void replace_result(struct retyping *state, LLVMValueRef integer, LLVMValueRef reference) {
  struct module *module = state->module;
  LLVMValueRef user = only_user(integer);
  if (LLVMIsAStoreInst(user) && !is_atomic_move(user))
    LLVMSetOperand(user, 0, reference);
  else if (LLVMIsAIntToPtrInst(user) && LLVMTypeOf(user) == state->type)
    replace_instruction(user, reference);
  else if (LLVMGetFirstUse(integer))
    LLVMReplaceAllUsesWith(integer,
                           LLVMBuildPtrToInt(module->builder, reference, LLVMTypeOf(integer), ""));
  PUSH(&module->scratch, state->old, integer);
}

static void retype_exchange(struct retyping *state, LLVMValueRef atomic) {
  struct module *module = state->module;
  EACH_USE (use, atomic)
    if (!LLVMIsAExtractValueInst(LLVMGetUser(use)))
      return;
  LLVMValueRef expected = operand_as_reference(state, atomic, 1);
  LLVMValueRef desired = operand_as_reference(state, atomic, 2);
  build_before(module, atomic);
  LLVMValueRef made = LLVMBuildAtomicCmpXchg(module->builder, LLVMGetOperand(atomic, 0), expected,
                                             desired, LLVMGetCmpXchgSuccessOrdering(atomic),
                                             LLVMGetCmpXchgFailureOrdering(atomic), false);
  copy_access_flags(made, atomic);
  EACH_USE (use, atomic) {
    LLVMValueRef part = LLVMGetUser(use);
    LLVMValueRef fresh = LLVMBuildExtractValue(module->builder, made, *LLVMGetIndices(part), "");
    if (*LLVMGetIndices(part)) {
      LLVMReplaceAllUsesWith(part, fresh);
      PUSH(&module->scratch, state->old, part);
    } else {
      replace_result(state, part, fresh);
    }
  }
  PUSH(&module->scratch, state->old, atomic);
}

static void retype(struct retyping *state, LLVMValueRef atomic) {
  struct module *module = state->module;
  if (LLVMIsAAtomicCmpXchgInst(atomic)) {
    retype_exchange(state, atomic);
    return;
  }
  if (LLVMIsAStoreInst(atomic)) {
    LLVMSetOperand(atomic, 0, operand_as_reference(state, atomic, 0));
    return;
  }
  LLVMValueRef address = LLVMGetOperand(atomic, 0);
  LLVMValueRef given = LLVMIsALoadInst(atomic) ? NULL : operand_as_reference(state, atomic, 1);
  build_before(module, atomic);
  LLVMValueRef made = given ? LLVMBuildAtomicRMW(module->builder, LLVMAtomicRMWBinOpXchg, address,
                                                 given, LLVMGetOrdering(atomic), false)
                            : LLVMBuildLoad2(module->builder, state->type, address, "");
  copy_access_flags(made, atomic);
  replace_result(state, atomic, made);
}

static bool is_ordered(LLVMValueRef value) {
  return is_atomic_move(value) &&
         (LLVMIsAAtomicCmpXchgInst(value) || LLVMGetOrdering(value) != LLVMAtomicOrderingUnordered);
}

/* The generic forms, such as __atomic_store, move bytes between two places and show no type at all.
 * Like a memcpy, that gets a range barrier, and its parts must stay together. */
static void follow_untyped_move(struct module *module, LLVMValueRef write) {
  LLVMValueRef value = stored_value(write);
  if (!value || !is_integer(LLVMTypeOf(value)) || bits_of(module, LLVMTypeOf(value)) < 32)
    return;
  LLVMValueRef read = LLVMIsAExtractValueInst(value) ? LLVMGetOperand(value, 0) : value;
  LLVMValueRef address = address_of_access(write);
  if (!(is_ordered(read) || (LLVMIsALoadInst(read) && is_ordered(write))) ||
      !is_traced(LLVMTypeOf(address)))
    return;
  LLVMTypeRef source = target_of(module, LLVMGetOperand(read, 0)).type;
  if (source && !holds_references(module, source))
    return;
  LLVMSetVolatile(read, true);
  build_after(module, write);
  build_leaf_call(module, SP_REMEMBER_RANGE, module->nothing,
                  VALUES(address, constant_i64(module, size_of(module, LLVMTypeOf(value)))));
}

void retype_atomics(struct module *module, LLVMValueRef function) {
  value_array atomics = {0};
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      if (is_atomic_move(instruction))
        PUSH(&module->scratch, atomics, instruction);
  struct retyping state = {module};
  EACH (atomic, atomics) {
    state.type = meant_type(module, *atomic);
    if (state.type)
      retype(&state, *atomic);
  }
  erase_all(&state.old);
  if (!atomics.count || !uses_builtin_collector(module))
    return;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      follow_untyped_move(module, instruction);
}
