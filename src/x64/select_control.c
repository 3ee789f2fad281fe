/* Branches, and the parameters that stand for phis and landing pads. */
#include "src/x64/selector.h"

#include <string.h>

/* A return is copied to the edges that lead to it, if they are at most so many. That lets a call
 * before it be a tail call, and a quick exit do without a frame. */
enum { MOST_RETURN_COPIES = 8, MOST_SEARCHED_EDGES = 8 };

static bool is_parameter(LLVMValueRef instruction) {
  return LLVMIsAPHINode(instruction) || LLVMIsALandingPadInst(instruction);
}

void add_parameters(struct selector *selector, uint32_t block) {
  struct mir_function *mir = selector->mir;
  mir->blocks.at[block].first_parameter = mir->operands.count;
  for (LLVMValueRef phi = LLVMGetFirstInstruction(selector->flow->blocks[block]); is_parameter(phi);
       phi = LLVMGetNextInstruction(phi)) {
    selector->instruction = phi;
    const struct shape *shape = shape_of(selector, LLVMTypeOf(phi));
    struct selected *result = new_selected(selector, LLVMTypeOf(phi));
    for (uint32_t i = 0; i < shape->count; i++) {
      result->parts[i] = new_part(selector, shape->parts[i]);
      PUSH(mir->arena, mir->operands, {.value = result->parts[i], .flags = MIR_DEF | MIR_ANY});
    }
    table_set(&selector->values, phi, result);
  }
  selector->instruction = NULL;
  mir->blocks.at[block].parameter_count =
      mir->operands.count - mir->blocks.at[block].first_parameter;
}

/* Looks in the table that is kept under `key`, which is made from the phi if there is none yet. */
static unsigned edge_index(struct selector *selector, const void *key, LLVMValueRef phi,
                           LLVMBasicBlockRef from) {
  struct table *positions = table_get(&selector->phi_positions, key);
  if (!positions) {
    table_set(&selector->phi_positions, key, positions = NEW(selector->arena, struct table, 1));
    positions->arena = selector->arena;
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
      table_set_index(positions, LLVMGetIncomingBlock(phi, i), i);
  }
  return table_get_index(positions, from);
}

/* The phis of a block nearly always list their edges in one order, and then share a table. */
static LLVMValueRef incoming_value(struct selector *selector, LLVMValueRef phi) {
  LLVMBasicBlockRef from = LLVMGetInstructionParent(selector->instruction);
  bool is_long = LLVMCountIncoming(phi) > MOST_SEARCHED_EDGES;
  unsigned index = is_long ? edge_index(selector, LLVMGetInstructionParent(phi), phi, from) : 0;
  while (LLVMGetIncomingBlock(phi, index) != from)
    index = is_long ? edge_index(selector, phi, phi, from) : index + 1;
  return LLVMGetIncomingValue(phi, index);
}

bool leads_to_return(struct selector *selector, LLVMBasicBlockRef target, LLVMValueRef *value) {
  LLVMValueRef first = LLVMGetFirstInstruction(target), last = LLVMGetLastInstruction(target);
  const uint32_t *start =
      &selector->flow->graph.predecessors.start[block_number(selector->flow, target)];
  if (!LLVMIsAReturnInst(last) || start[1] - start[0] > MOST_RETURN_COPIES)
    return false;
  *value = LLVMGetNumOperands(last) ? LLVMGetOperand(last, 0) : NULL;
  if (first != *value || !LLVMIsAPHINode(first) || LLVMGetNextInstruction(first) != last)
    return first == last;
  *value = incoming_value(selector, first);
  return true;
}

struct exit prepare_exit(struct selector *selector, LLVMBasicBlockRef target) {
  struct exit exit = {block_number(selector->flow, target)};
  LLVMValueRef returned;
  if (leads_to_return(selector, target, &returned)) {
    exit.block = new_block(selector);
    PUSH(selector->arena, selector->early_returns,
         {exit.block, LLVMGetLastInstruction(target), returned});
    return exit;
  }
  mir_id *next = exit.arguments =
      NEW(selector->arena, mir_id, selector->mir->blocks.at[exit.block].parameter_count);
  EACH_PHI (phi, target) {
    uint32_t count = shape_of(selector, LLVMTypeOf(phi))->count;
    memcpy(next, parts_of(selector, incoming_value(selector, phi)), count * sizeof *next);
    next += count;
  }
  return exit;
}

void emit_jump(struct selector *selector, struct exit exit) {
  emit(selector, MIR_JUMP, 0);
  add_edge(selector, exit, 1);
  close_block(selector);
}

void emit_branch(struct selector *selector, unsigned condition, struct exit if_true,
                 struct exit if_false, float likelihood) {
  emit(selector, X_BRANCH, 0)->condition = (uint8_t)condition;
  add_edge(selector, if_true, likelihood);
  add_edge(selector, if_false, 1 - likelihood);
  close_block(selector);
}

float *branch_weights(struct selector *selector, LLVMValueRef terminator) {
  unsigned count = LLVMGetNumSuccessors(terminator);
  float *weights = NEW(selector->arena, float, count);
  LLVMValueRef profile =
      LLVMHasMetadata(terminator)
          ? LLVMGetMetadata(terminator, LLVMGetMDKindIDInContext(selector->module->context, "prof",
                                                                 strlen("prof")))
          : NULL;
  unsigned length = profile ? LLVMGetMDNodeNumOperands(profile) : 0;
  LLVMValueRef *operands = NEW(selector->arena, LLVMValueRef, length);
  if (profile)
    LLVMGetMDNodeOperands(profile, operands);
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef weight = length > count ? LLVMIsAConstantInt(operands[length - count + i]) : NULL;
    weights[i] = 1 + (weight ? (float)LLVMConstIntGetZExtValue(weight) : 0);
  }
  return weights;
}

/* Without a profile: values are seldom equal, negative or not numbers. */
static float guess_likelihood(LLVMValueRef condition) {
  const float seldom = 0.375F;
  if (LLVMIsAFCmpInst(condition))
    return LLVMGetFCmpPredicate(condition) == LLVMRealUNO ||
                   LLVMGetFCmpPredicate(condition) == LLVMRealOEQ
               ? seldom
               : 0.5F;
  if (!LLVMIsAICmpInst(condition))
    return 0.5F;
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(condition);
  LLVMValueRef right = LLVMGetOperand(condition, 1);
  int64_t bound = 0;
  if (is_integer(LLVMTypeOf(right)) &&
      (!is_small_constant(right, &bound) || bound < -1 || bound > 1 ||
       opcode_of(LLVMGetOperand(condition, 0)) == LLVMAnd))
    return 0.5F;
  if ((predicate == LLVMIntEQ && bound <= 0) || (predicate == LLVMIntSLT && bound >= 0))
    return seldom;
  return (predicate == LLVMIntNE || predicate == LLVMIntSGT) && bound <= 0 ? 1 - seldom : 0.5F;
}

static void select_branch(struct selector *selector, LLVMValueRef branch) {
  LLVMValueRef condition = LLVMGetCondition(branch), operands[2];
  const float *weights = branch_weights(selector, branch);
  float likelihood = weights[0] == weights[1] ? guess_likelihood(condition)
                                              : weights[0] / (weights[0] + weights[1]);
  struct exit if_true = prepare_exit(selector, LLVMGetSuccessor(branch, 0));
  struct exit if_false = prepare_exit(selector, LLVMGetSuccessor(branch, 1));
  bool is_and;
  if (deferred_opcode(selector, condition) && is_logical(condition, operands, &is_and)) {
    struct exit second = {new_block(selector)};
    emit_branch(selector, emit_condition(selector, operands[0], true), is_and ? second : if_true,
                is_and ? if_false : second, (likelihood + (float)is_and) / 2);
    open_block(selector, second.block);
    condition = operands[1];
  }
  emit_branch(selector, emit_condition(selector, condition, true), if_true, if_false, likelihood);
}

/* An edge from here cannot be split later, so each gets a block now, which is where its label is.
 */
static void select_computed_goto(struct selector *selector, LLVMValueRef jump) {

  struct table seen = {.arena = selector->arena};
  value_array targets = {0};
  for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++)
    if (table_add(&seen, LLVMGetSuccessor(jump, i)))
      PUSH(selector->arena, targets, LLVMBasicBlockAsValue(LLVMGetSuccessor(jump, i)));
  emit_effect(selector, X_JUMP_INDIRECT, 4, 0,
              from_value(value_of(selector, LLVMGetOperand(jump, 0))), 0);
  uint32_t first = selector->mir->blocks.count;
  for (uint32_t i = 0; i < targets.count; i++)
    add_edge(selector, (struct exit){new_block(selector)}, 1);
  close_block(selector);
  for (uint32_t i = 0; i < targets.count; i++) {
    open_block(selector, first + i);
    selector->mir->blocks.at[first + i].symbol =
        symbol_of(selector->function->object, targets.at[i]) + 1;
    emit_jump(selector, prepare_exit(selector, LLVMValueAsBasicBlock(targets.at[i])));
  }
}

void select_terminator(struct selector *selector, LLVMValueRef terminator) {
  switch (LLVMGetInstructionOpcode(terminator)) {
  case LLVMRet:
    select_return(selector, LLVMGetNumOperands(terminator) ? LLVMGetOperand(terminator, 0) : NULL);
    break;
  case LLVMBr:
    if (LLVMIsConditional(terminator))
      select_branch(selector, terminator);
    else
      emit_jump(selector, prepare_exit(selector, LLVMGetSuccessor(terminator, 0)));
    break;
  case LLVMSwitch:
    select_switch(selector, terminator);
    break;
  case LLVMIndirectBr:
    select_computed_goto(selector, terminator);
    break;
  case LLVMUnreachable:
    emit(selector, X_UNREACHABLE, 0);
    selector->mir->blocks.at[selector->block].doomed = true;
    close_block(selector);
    break;
  default:
    unsupported(selector,
                LLVMIsACallBrInst(terminator) ? "inline assembly" : "Windows exception handling");
  }
}
