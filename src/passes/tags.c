/* What is known about tags: which values are integers, and so are never tracked. */
#include "abi/unit.h"
#include "src/passes/passes.h"

enum { DEEPEST_LOOK = 6 };

unsigned integer_tag(const struct module *module) {
  if (module->unit_flags & SP_UNIT_EVEN_INTS)
    return 0;
  return module->unit_flags & SP_UNIT_ODD_INTS ? 1 : NONE;
}

/* With an external collector and no tagging, an `inttoptr` is a base, as LLVM defines it. */
bool is_evident_immediate(const struct module *module, LLVMValueRef reference) {
  return LLVMIsConstant(reference) ||
         (LLVMIsAIntToPtrInst(reference) && uses_builtin_collector(module));
}

LLVMValueRef addressed_reference(struct module *module, LLVMValueRef value) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  if (opcode != LLVMPtrToInt && opcode != LLVMPtrToAddr &&
      known_callee(module, value) != KNOWN_GC_PTRTOINT)
    return NULL;
  return is_traced(LLVMTypeOf(LLVMGetOperand(value, 0))) ? LLVMGetOperand(value, 0) : NULL;
}

static unsigned lowest_bit_within(LLVMValueRef value, unsigned depth) {
  int64_t number;
  if (is_small_constant(value, &number))
    return number & 1;
  if (LLVMIsConstant(value) && !LLVMIsAConstantExpr(value) && is_vector(LLVMTypeOf(value))) {
    unsigned bit = lowest_bit_within(LLVMGetAggregateElement(value, 0), 0);
    for (unsigned lane = 1; lane < lane_count(LLVMTypeOf(value)); lane++)
      bit = lowest_bit_within(LLVMGetAggregateElement(value, lane), 0) == bit ? bit : NONE;
    return bit;
  }
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  if (!depth--)
    return NONE;
  if (opcode == LLVMZExt || opcode == LLVMSExt || opcode == LLVMTrunc)
    return lowest_bit_within(LLVMGetOperand(value, 0), depth);
  if (opcode == LLVMShl)
    return is_splat_number(LLVMGetOperand(value, 1), &number) && number > 0 ? 0 : NONE;
  if (!LLVMIsABinaryOperator(value) && opcode != LLVMSelect)
    return NONE;
  unsigned left = lowest_bit_within(LLVMGetOperand(value, opcode == LLVMSelect), depth);
  unsigned right = lowest_bit_within(LLVMGetOperand(value, 1 + (opcode == LLVMSelect)), depth);
  unsigned both = left == right ? left : NONE;
  switch (opcode) {
  case LLVMAnd:
  case LLVMMul:
    return !left || !right ? 0 : both;
  case LLVMOr:
    return left == 1 || right == 1 ? 1 : both;
  case LLVMAdd:
  case LLVMSub:
  case LLVMXor:
    return left == NONE || right == NONE ? NONE : left ^ right;
  default:
    return opcode == LLVMSelect ? both : NONE;
  }
}

unsigned lowest_bit(LLVMValueRef integer) {
  return lowest_bit_within(integer, DEEPEST_LOOK);
}

/* If the condition tests an integer's lowest bit, returns the integer and the bit's value when the
 * condition is true. */
static LLVMValueRef tested_bit(LLVMValueRef condition, unsigned *bit) {
  *bit = 1;
  if (LLVMIsATruncInst(condition))
    return LLVMGetOperand(condition, 0);
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(condition);
  int64_t mask, expected;
  if (!LLVMIsAICmpInst(condition) || (predicate != LLVMIntEQ && predicate != LLVMIntNE))
    return NULL;
  LLVMValueRef masked = LLVMGetOperand(condition, 0);
  if (LLVMGetInstructionOpcode(masked) != LLVMAnd ||
      !is_small_constant(LLVMGetOperand(masked, 1), &mask) || mask != 1 ||
      !is_small_constant(LLVMGetOperand(condition, 1), &expected) || (uint64_t)expected > 1)
    return NULL;
  *bit = (unsigned)expected ^ (predicate == LLVMIntNE);
  return LLVMGetOperand(masked, 0);
}

struct proof {
  struct module *module;
  struct flow flow;
  struct dominators dominators;
  uint32_t block; /* in what this dominates, the tested values are integers */
};

static void replace_where_proven(struct proof *proof, LLVMValueRef value,
                                 LLVMValueRef replacement) {
  value_array users = {0};
  EACH_USE (use, value)
    PUSH(&proof->module->scratch, users, LLVMGetUser(use));
  EACH (user, users)
    for (int i = LLVMGetNumOperands(*user); i-- > 0;) {
      if (LLVMGetOperand(*user, i) != value)
        continue;
      LLVMBasicBlockRef block =
          LLVMIsAPHINode(*user) ? LLVMGetIncomingBlock(*user, i) : LLVMGetInstructionParent(*user);
      if (dominates(&proof->dominators, proof->block, block_number(&proof->flow, block)))
        LLVMSetOperand(*user, i, replacement);
    }
}

/* `bits` has an integer's tag: so has each operand of an `or` that is even or an `and` that is odd.
 */
static void prove(struct proof *proof, LLVMValueRef bits, unsigned depth) {
  struct module *module = proof->module;
  if (depth && LLVMGetInstructionOpcode(bits) == (integer_tag(module) ? LLVMAnd : LLVMOr)) {
    prove(proof, LLVMGetOperand(bits, 0), depth - 1);
    prove(proof, LLVMGetOperand(bits, 1), depth - 1);
    return;
  }
  LLVMValueRef reference = addressed_reference(module, bits);
  if (!reference || LLVMTypeOf(reference) != module->reference || LLVMTypeOf(bits) != module->i64 ||
      is_evident_immediate(module, reference))
    return;
  build_at_start(module, proof->flow.blocks[proof->block]);
  LLVMValueRef immediate =
      build_marker(module, KNOWN_PROVEN_INTEGER, module->reference, VALUES(reference));
  LLVMValueRef number = LLVMBuildPtrToInt(module->builder, immediate, module->i64, "");
  replace_where_proven(proof, reference, immediate);
  replace_where_proven(proof, bits, number);
  LLVMSetOperand(immediate, 0, reference);
}

/* The condition has this outcome: so has each side of an `and` that holds or an `or` that fails. */
static void prove_from(struct proof *proof, LLVMValueRef condition, bool outcome, unsigned depth) {
  bool is_select =
      LLVMIsASelectInst(condition) && LLVMGetOperand(condition, 1 + outcome) ==
                                          LLVMConstInt(LLVMTypeOf(condition), !outcome, false);
  if (depth && (is_select || LLVMGetInstructionOpcode(condition) == (outcome ? LLVMAnd : LLVMOr))) {
    prove_from(proof, LLVMGetOperand(condition, 0), outcome, depth - 1);
    prove_from(proof, LLVMGetOperand(condition, is_select && !outcome ? 2 : 1), outcome, depth - 1);
    return;
  }
  unsigned bit;
  LLVMValueRef bits = tested_bit(condition, &bit);
  if (bits && (bit == integer_tag(proof->module)) == outcome)
    prove(proof, bits, DEEPEST_LOOK);
}

void prove_integers(struct module *module, LLVMValueRef function) {
  if (integer_tag(module) == NONE || !uses_builtin_collector(module))
    return;
  struct proof proof = {.module = module, .flow = flow_of(module, function)};
  proof.dominators = graph_dominators(&module->scratch, &proof.flow.graph);
  for (uint32_t i = 0; i < proof.flow.graph.reachable; i++) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(proof.flow.blocks[proof.flow.graph.order[i]]);
    for (unsigned side = 0; side < 2 && LLVMIsABranchInst(branch) && LLVMIsConditional(branch);
         side++) {
      LLVMBasicBlockRef block = LLVMGetSuccessor(branch, side);
      proof.block = block_number(&proof.flow, block);
      if (has_one_use(LLVMBasicBlockAsValue(block)))
        prove_from(&proof, LLVMGetCondition(branch), !side, DEEPEST_LOOK);
    }
  }
}
