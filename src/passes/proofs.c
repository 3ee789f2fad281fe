/* Finds the values that a tag test shows to be integers, which need not be tracked from there on.
 */
#include "src/ir/liveness.h"
#include "src/passes/passes.h"

#include <stdlib.h>

enum { DEEPEST_CONDITION = 6 };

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

/* In what the block dominates, a reference or its bits are those of an integer. */
struct region {
  uint32_t rank; /* the block's, in the dominator tree */
  uint32_t block;
  LLVMValueRef replacement; /* once a use has needed it */
};

struct tested {
  LLVMValueRef value;
  ARRAY(struct region) regions;
};

struct proof {
  struct module *module;
  struct flow flow;
  struct dominators dominators;
  uint32_t block; /* to which the present test leads */
  ARRAY(struct tested) tested;
  struct table numbers;
};

static void note(struct proof *proof, LLVMValueRef value) {
  struct arena *arena = &proof->module->scratch;
  if (table_get_index(&proof->numbers, value) == NONE) {
    table_set_index(&proof->numbers, value, proof->tested.count);
    PUSH(arena, proof->tested, {value});
  }
  PUSH(arena, proof->tested.at[table_get_index(&proof->numbers, value)].regions,
       {proof->dominators.first[proof->block], proof->block});
}

static int by_rank(const void *a, const void *b) {
  uint32_t left = ((const struct region *)a)->rank, right = ((const struct region *)b)->rank;
  return (left > right) - (left < right);
}

/* Ensures: the regions are in order, and none lies within another. */
static void keep_outermost(const struct proof *proof, struct tested *tested) {
  struct region *regions = tested->regions.at;
  qsort(regions, tested->regions.count, sizeof *regions, by_rank);
  uint32_t kept = 1;
  for (uint32_t i = 1; i < tested->regions.count; i++)
    if (!dominates(&proof->dominators, regions[kept - 1].block, regions[i].block))
      regions[kept++] = regions[i];
  tested->regions.count = kept;
}

static struct region *region_around(const struct proof *proof, const struct tested *tested,
                                    uint32_t block) {
  struct region *region = tested->regions.at;
  for (uint32_t count = tested->regions.count; count > 1; count -= count / 2)
    if (region[count / 2].rank <= proof->dominators.first[block])
      region += count / 2;
  return dominates(&proof->dominators, region->block, block) ? region : NULL;
}

static LLVMValueRef build_replacement(struct proof *proof, LLVMValueRef value, uint32_t block) {
  struct module *module = proof->module;
  bool is_bits = LLVMTypeOf(value) == module->i64;
  build_at_start(module, proof->flow.blocks[block]);
  LLVMValueRef immediate = build_marker(module, KNOWN_PROVEN_INTEGER, module->reference,
                                        VALUES(is_bits ? LLVMGetOperand(value, 0) : value));
  return is_bits ? LLVMBuildPtrToInt(module->builder, immediate, module->i64, "") : immediate;
}

static void replace_where_proven(struct proof *proof, struct tested *tested) {
  ARRAY(LLVMUseRef) uses = {0};
  EACH_USE (use, tested->value)
    PUSH(&proof->module->scratch, uses, use);
  keep_outermost(proof, tested);
  EACH (use, uses) {
    LLVMValueRef user = LLVMGetUser(*use);
    unsigned operand = operand_number(*use);
    LLVMBasicBlockRef block =
        LLVMIsAPHINode(user) ? LLVMGetIncomingBlock(user, operand) : LLVMGetInstructionParent(user);
    struct region *region = region_around(proof, tested, block_number(&proof->flow, block));
    if (!region || known_callee(proof->module, user) == KNOWN_PROVEN_INTEGER)
      continue;
    if (!region->replacement)
      region->replacement = build_replacement(proof, tested->value, region->block);
    LLVMSetOperand(user, operand, region->replacement);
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
  note(proof, reference);
  note(proof, bits);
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
    prove(proof, bits, DEEPEST_CONDITION);
}

void prove_integers(struct module *module, LLVMValueRef function) {
  if (!has_immediates(module))
    return;
  struct proof proof = {
      .module = module, .flow = flow_of(module, function), .numbers.arena = &module->scratch};
  proof.dominators = graph_dominators(&module->scratch, &proof.flow.graph);
  for (uint32_t i = 0; i < proof.flow.graph.reachable; i++) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(proof.flow.blocks[proof.flow.graph.order[i]]);
    for (unsigned side = 0; side < 2 && LLVMIsABranchInst(branch) && LLVMIsConditional(branch);
         side++) {
      LLVMBasicBlockRef block = LLVMGetSuccessor(branch, side);
      proof.block = block_number(&proof.flow, block);
      if (has_one_use(LLVMBasicBlockAsValue(block)))
        prove_from(&proof, LLVMGetCondition(branch), !side, DEEPEST_CONDITION);
    }
  }
  EACH (tested, proof.tested)
    replace_where_proven(&proof, tested);
}
