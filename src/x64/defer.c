/* Predicts which instructions their users will absorb. A wrong guess costs speed and nothing else,
 * except for a load, which must not be put off past anything that may write. */
#include "src/x64/selector.h"

enum { FARTHEST_LOAD = 12, MOST_REPEATS = 3, MOST_COPIED_PARTS = 16 };

static LLVMValueRef only_user_in_block(LLVMValueRef value) {
  LLVMUseRef use = LLVMGetFirstUse(value);
  if (!use || LLVMGetNextUse(use))
    return NULL;
  LLVMValueRef user = LLVMGetUser(use);
  return LLVMGetInstructionParent(user) == LLVMGetInstructionParent(value) ? user : NULL;
}

bool is_logical(LLVMValueRef instruction, LLVMValueRef operands[2], bool *is_and) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  int64_t constant;
  if (opcode != LLVMAnd && opcode != LLVMOr && opcode != LLVMSelect)
    return false;
  operands[0] = LLVMGetOperand(instruction, 0);
  operands[1] = LLVMGetOperand(instruction, 1);
  *is_and = opcode == LLVMAnd;
  if (opcode != LLVMSelect)
    return true;
  *is_and = is_small_constant(LLVMGetOperand(instruction, 2), &constant) && !constant;
  if (*is_and)
    return true;
  operands[1] = LLVMGetOperand(instruction, 2);
  return is_small_constant(LLVMGetOperand(instruction, 1), &constant) && constant;
}

static bool becomes_two_branches(LLVMValueRef instruction) {
  LLVMValueRef operands[2];
  bool is_and;
  LLVMUseRef use = LLVMGetFirstUse(instruction);
  return use && LLVMIsABranchInst(LLVMGetUser(use)) && only_user_in_block(instruction) &&
         is_logical(instruction, operands, &is_and) && LLVMIsACmpInst(operands[0]) &&
         LLVMIsACmpInst(operands[1]);
}

static bool only_sets_flags(LLVMValueRef comparison) {
  unsigned count = 0;
  EACH_USE (use, comparison) {
    LLVMValueRef user = LLVMGetUser(use);
    bool reads_flags = LLVMIsABranchInst(user) || becomes_two_branches(user) ||
                       (LLVMIsASelectInst(user) && LLVMGetOperandUse(user, 0) == use);
    if (!reads_flags || ++count > MOST_REPEATS ||
        LLVMGetInstructionParent(user) != LLVMGetInstructionParent(comparison))
      return false;
  }
  return count && !is_vector(LLVMTypeOf(comparison));
}

static bool is_simple_access(LLVMValueRef access) {
  return !LLVMGetVolatile(access) && LLVMGetOrdering(access) == LLVMAtomicOrderingNotAtomic;
}

static bool updates_memory(LLVMValueRef operation, LLVMValueRef user) {
  LLVMValueRef load = LLVMIsALoadInst(LLVMGetOperand(operation, 0));
  return load && LLVMIsAStoreInst(user) && LLVMGetOperand(load, 0) == LLVMGetOperand(user, 1) &&
         is_simple_access(user);
}

/* Whether a sum with a constant serves only as an index, for several addresses in its block. */
static bool is_displaced_index(LLVMValueRef sum) {
  if (LLVMGetIntTypeWidth(LLVMTypeOf(sum)) != 64 || !LLVMIsAConstantInt(LLVMGetOperand(sum, 1)))
    return false;
  EACH_USE (use, sum)
    if (!LLVMIsAGetElementPtrInst(LLVMGetUser(use)) ||
        LLVMGetInstructionParent(LLVMGetUser(use)) != LLVMGetInstructionParent(sum))
      return false;
  return true;
}

static bool is_absorbed_arithmetic(LLVMValueRef instruction, LLVMOpcode opcode) {
  LLVMValueRef user = only_user_in_block(instruction);
  LLVMOpcode use = user ? LLVMGetInstructionOpcode(user) : LLVMGetElementPtr;
  if (use != LLVMGetElementPtr && use != LLVMStore && use != LLVMICmp && opcode != LLVMShl)
    return false;
  LLVMTypeRef type = LLVMTypeOf(instruction);
  if (!is_integer(type) || LLVMGetIntTypeWidth(type) > 64)
    return false;
  if (!user)
    return is_addition(instruction, opcode) && is_displaced_index(instruction);
  int64_t constant = 0;
  bool has_constant = is_small_constant(LLVMGetOperand(instruction, 1), &constant);
  if (use == LLVMGetElementPtr)
    return has_constant && (is_addition(instruction, opcode) || opcode == LLVMShl) &&
           LLVMGetIntTypeWidth(type) == 64;
  if (opcode == LLVMShl)
    return is_addition(user, use) && constant >= 1 && constant <= 3 &&
           !LLVMIsConstant(LLVMGetOperand(user, 1));
  if (opcode == LLVMAnd && use == LLVMICmp)
    return LLVMIsNull(LLVMGetOperand(user, 1));
  return updates_memory(instruction, user);
}

static bool may_write(LLVMValueRef instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  return opcode == LLVMLoad
             ? !is_simple_access(instruction)
             : opcode == LLVMCall || opcode == LLVMFence || address_operand(instruction) != NONE;
}

static bool is_absorbed_load(struct selector *selector, LLVMValueRef load) {
  LLVMValueRef user = only_user_in_block(load);
  LLVMTypeRef type = LLVMTypeOf(load);
  if (!user || !is_simple_access(load) || is_vector(type) ||
      !(LLVMIsABinaryOperator(user) || LLVMIsACmpInst(user) || LLVMIsASExtInst(user) ||
        LLVMIsAZExtInst(user)))
    return false;
  while (user && should_defer(selector, user))
    user = only_user_in_block(user);
  LLVMValueRef next = LLVMGetNextInstruction(load);
  for (unsigned step = 0; user && next && step < FARTHEST_LOAD;
       step++, next = LLVMGetNextInstruction(next))
    if (next == user || may_write(next))
      return next == user;
  return false;
}

/* Each value has its own list of parts, which for a long one only the end of a chain can afford. */
static bool is_inside_long_chain(struct selector *selector, LLVMValueRef insertion) {
  LLVMValueRef user = only_user_in_block(insertion);
  return user && LLVMGetInstructionOpcode(user) == LLVMGetInstructionOpcode(insertion) &&
         LLVMGetOperand(user, 0) == insertion &&
         shape_of(selector, LLVMTypeOf(insertion))->count > MOST_COPIED_PARTS;
}

bool should_defer(struct selector *selector, LLVMValueRef instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  switch (opcode) {
  case LLVMICmp:
  case LLVMFCmp:
    return only_sets_flags(instruction);
  case LLVMLoad:
    return is_absorbed_load(selector, instruction);
  case LLVMFNeg:
    return only_user_in_block(instruction) &&
           is_fused(known_callee(selector->module, only_user_in_block(instruction)));
  case LLVMInsertValue:
  case LLVMInsertElement:
    return is_inside_long_chain(selector, instruction);
  case LLVMSelect:
    return becomes_two_branches(instruction);
  case LLVMAnd:
  case LLVMOr:
    return becomes_two_branches(instruction) || is_absorbed_arithmetic(instruction, opcode);
  case LLVMAdd:
  case LLVMSub:
  case LLVMXor:
  case LLVMShl:
    return is_absorbed_arithmetic(instruction, opcode);
  default:
    return false;
  }
}

/* With an index, an address takes two registers, so it is not carried into other blocks. */
bool is_only_dereferenced(struct selector *selector, LLVMValueRef pointer, bool has_index) {
  EACH_USE (use, pointer) {
    LLVMValueRef user = LLVMGetUser(use);
    unsigned operand = address_operand(user);
    if (operand == NONE &&
        (LLVMIsAGetElementPtrInst(user) || known_callee(selector->module, user) == KNOWN_BARRIER))
      operand = 0;
    if (operand == NONE || LLVMGetOperandUse(user, operand) != use ||
        (has_index && LLVMGetInstructionParent(user) != LLVMGetInstructionParent(pointer)))
      return false;
  }
  return true;
}
