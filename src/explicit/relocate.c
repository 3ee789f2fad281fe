/* Walks down the dominator tree with the latest relocation of each value, gives it to each use, and
 * has each safepoint built on the way. */
#include "src/explicit/explicit.h"

#include <llvm-c/DebugInfo.h>

void redefine(struct rewriting *state, uint32_t tracked, LLVMValueRef value,
              LLVMBasicBlockRef from_start_of) {
  struct arena *arena = &state->module->scratch;
  if (from_start_of) {
    PUSH(arena, state->at_start[block_number(&state->flow, from_start_of)], {tracked, value});
    return;
  }
  PUSH(arena, state->undo, {tracked, state->tracked.at[tracked].current});
  state->tracked.at[tracked].current = value;
  if (state->tracked.at[tracked].debug_records.count)
    PUSH(arena, state->to_describe, tracked);
}

static void rename_operand(struct rewriting *state, LLVMValueRef user, unsigned operand) {
  LLVMValueRef value = LLVMGetOperand(user, operand);
  uint32_t number = table_get_index(&state->numbers, value);
  if (number != NONE && state->tracked.at[number].current != value)
    LLVMSetOperand(user, operand, state->tracked.at[number].current);
}

/* A source variable that names a tracked value follows it from each relocation on. */
static void find_debug_records(struct rewriting *state) {
  struct table holders = {.arena = &state->module->scratch};
  EACH (instruction, state->liveness.instructions)
    for (LLVMDbgRecordRef record = LLVMGetFirstDbgRecord(*instruction); record;
         record = LLVMGetNextDbgRecord(record))
      if (LLVMDbgRecordGetKind(record) == LLVMDbgRecordValue)
        ++*table_cell(&holders, (uintptr_t)LLVMDbgVariableRecordGetVariable(record));
  EACH (instruction, state->liveness.instructions)
    for (LLVMDbgRecordRef record = LLVMGetFirstDbgRecord(*instruction); record;
         record = LLVMGetNextDbgRecord(record)) {
      LLVMValueRef value = LLVMDbgRecordGetKind(record) == LLVMDbgRecordValue
                               ? LLVMDbgVariableRecordGetValue(record, 0)
                               : NULL;
      uint32_t number = value ? table_get_index(&state->numbers, value) : NONE;
      /* A variable that is assigned again may no longer name the value. */
      if (number != NONE &&
          (uintptr_t)table_get(&holders, LLVMDbgVariableRecordGetVariable(record)) == 1)
        PUSH(&state->module->scratch, state->tracked.at[number].debug_records,
             {LLVMDbgVariableRecordGetVariable(record), LLVMDbgVariableRecordGetExpression(record),
              LLVMDbgRecordGetDebugLoc(record)});
    }
}

static void describe_relocations(struct rewriting *state, LLVMValueRef before) {
  EACH (number, state->to_describe)
    EACH (record, state->tracked.at[*number].debug_records)
      LLVMDIBuilderInsertDbgValueRecordBefore(debug_builder(state->module),
                                              state->tracked.at[*number].current, record->variable,
                                              record->expression, record->position, before);
  state->to_describe.count = 0;
}

static void add_phis(struct rewriting *state) {
  for (uint32_t block = 0; block < state->flow.graph.count; block++)
    EACH (redefinition, state->at_start[block]) {
      LLVMValueRef original = state->tracked.at[redefinition->tracked].value;
      build_before(state->module, LLVMGetFirstInstruction(state->flow.blocks[block]));
      redefinition->value = LLVMBuildPhi(state->module->builder, LLVMTypeOf(original), "");
      name_after(state->module, redefinition->value, original, ".merged");
    }
}

static void pass_to_successors(struct rewriting *state, uint32_t block) {
  const struct adjacency *successors = &state->flow.graph.successors;
  for (uint32_t i = successors->start[block]; i < successors->start[block + 1]; i++)
    EACH (redefinition, state->at_start[successors->node[i]])
      if (redefinition->is_phi)
        LLVMAddIncoming(redefinition->value, &state->tracked.at[redefinition->tracked].current,
                        &state->flow.blocks[block], 1);
  EACH (use, state->phi_uses[block])
    rename_operand(state, LLVMGetUser(*use), operand_number(*use));
}

static void find_phi_uses(struct rewriting *state) {
  struct arena *arena = &state->module->scratch;
  state->phi_uses = arena_allocate(arena, state->flow.graph.count * sizeof *state->phi_uses);
  EACH (tracked, state->tracked)
    EACH_USE (use, tracked->value)
      if (LLVMIsAPHINode(LLVMGetUser(use)))
        PUSH(arena,
             state->phi_uses[block_number(
                 &state->flow, LLVMGetIncomingBlock(LLVMGetUser(use), operand_number(use)))],
             use);
}

static void visit_block(struct rewriting *state, uint32_t block) {
  const struct liveness *liveness = &state->liveness;
  EACH (redefinition, state->at_start[block])
    redefine(state, redefinition->tracked, redefinition->value, NULL);
  uint32_t safepoint = liveness->safepoints_before[liveness->start[block]];

  EACH_INSTRUCTION (instruction, state->flow.blocks[block]) {
    /* What has no position was put here by an invoke, and is finished. */
    if (LLVMIsAPHINode(instruction) || LLVMIsALandingPadInst(instruction) ||
        table_get_index(&liveness->positions, instruction) == NONE)
      continue;
    describe_relocations(state, instruction);
    for (int i = 0, count = LLVMGetNumOperands(instruction); i < count; i++)
      rename_operand(state, instruction, i);
    if (safepoint < liveness->safepoints.count &&
        instruction == liveness->instructions.at[liveness->safepoints.at[safepoint]])
      build_safepoint(state, instruction, &state->safepoints[safepoint++]);
  }
  pass_to_successors(state, block);
}

void relocate(struct rewriting *state) {
  struct arena *arena = &state->module->scratch;
  const struct graph *graph = &state->flow.graph;
  if (!state->liveness.safepoints.count)
    return;
  if (LLVMGetSubprogram(state->function))
    find_debug_records(state);
  for (uint32_t i = 0; i < state->liveness.safepoints.count; i++)
    if (find_attribute(state->liveness.instructions.at[state->liveness.safepoints.at[i]],
                       ON_FUNCTION, "returns_twice"))
      add_slots_for_second_return(state, &state->safepoints[i]);
  find_phi_uses(state);
  add_phis(state);
  struct dominators tree = graph_dominators(arena, graph);
  uint32_t *in_order = NEW(arena, uint32_t, graph->reachable),
           *undo_at_end = NEW(arena, uint32_t, graph->count);
  for (uint32_t i = 0; i < graph->reachable; i++)
    in_order[tree.first[graph->order[i]]] = graph->order[i];
  for (uint32_t i = 0; i < graph->reachable; i++) {
    uint32_t block = in_order[i];
    while (i && state->undo.count > undo_at_end[tree.parent[block]]) {
      struct redefinition old = POP(state->undo);
      state->tracked.at[old.tracked].current = old.value;
    }
    visit_block(state, block);
    undo_at_end[block] = state->undo.count;
  }
  erase_all(&state->replaced);
}
