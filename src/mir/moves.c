/* Builds the final code: the old instructions, with moves wherever a value changes location, an
 * operand wants a particular register, or an edge passes an argument. */
#include "src/mir/allocation.h"
#include "src/mir/parallel_move.h"

struct listed_move {
  struct move move;
  uint32_t next;
};

struct rewriting {
  struct allocation *allocation;
  struct mir_function *function;
  struct mir_function old; /* the blocks and instructions before this */
  struct parallel_move parallel;
  ARRAY(struct listed_move) listed;
  uint32_t *before, *on_edge; /* lists in `listed`, by instruction and by edge */
  uint32_t *entered_by;       /* by block: the edge whose moves go at its start, or NONE */
  uint32_t *source_of;        /* by edge */
  uint32_t *new_number;       /* by block, and after those by the edge of a detour */
};

static void list_move(struct rewriting *state, uint32_t *list, struct move move) {
  PUSH(state->function->arena, state->listed, {move, *list});
  *list = state->listed.count - 1;
}

static void note_transfer(void *context, struct transfer transfer) {
  struct rewriting *state = context;
  if (mir_place_of(transfer.to) != MIR_IN_SLOT ||
      !state->allocation->lifetimes[transfer.value].stored_at_definition)
    list_move(state,
              transfer.edge != NONE ? &state->on_edge[transfer.edge]
                                    : &state->before[transfer.instruction],
              (struct move){transfer.value, transfer.from, transfer.to});
}

static void note_arguments(struct rewriting *state, uint32_t number) {
  struct mir_function *function = state->function;
  const struct mir_edge *edge = &function->edges.at[number];
  const struct mir_block *target = &function->blocks.at[edge->target];
  for (uint32_t i = 0; i < target->parameter_count; i++) {
    const struct mir_operand *parameter = &function->operands.at[target->first_parameter + i];
    const struct mir_operand *argument = &function->operands.at[edge->first_argument + i];
    if (!parameter->value || parameter->location == argument->location)
      continue;
    bool is_there = state->allocation->lifetimes[argument->value].stored_at_definition &&
                    slot_of(state->allocation, argument->value) == parameter->location;
    if (!is_there)
      list_move(state, &state->on_edge[number],
                (struct move){parameter->value, argument->location, parameter->location});
  }
}

static void emit_list(struct rewriting *state, uint32_t list) {
  for (; list != NONE; list = state->listed.at[list].next) {
    struct move move = state->listed.at[list].move;
    add_move(&state->parallel, move.value, move.from, move.to);
  }
  emit_moves(&state->parallel);
}

/* Definitions come first among operands. */
static void store_definitions(struct rewriting *state, uint32_t first, uint32_t count) {
  for (uint32_t i = first; i < first + count; i++) {
    struct mir_operand operand = state->function->operands.at[i];
    if (!(operand.flags & MIR_DEF))
      break;
    if (operand.value && state->allocation->lifetimes[operand.value].stored_at_definition)
      add_move(&state->parallel, operand.value, operand.location,
               slot_of(state->allocation, operand.value));
  }
  emit_moves(&state->parallel);
}

/* A statepoint's relocated results are not definitions: their slots are roots as well. */
static uint32_t result_count(const struct mir_function *function,
                             const struct mir_instruction *instruction) {
  return mir_is_call(instruction) ? mir_call_of(function, instruction)->group_size[MIR_RESULTS]
                                  : instruction->operand_count;
}

/* Fixed results are where the instruction left them, while their operands still say where they go.
 */
static void emit_after(struct rewriting *state, const struct mir_instruction *instruction) {
  uint32_t count = result_count(state->function, instruction);
  for (uint32_t i = 0; instruction->clobbers && i < count; i++) {
    struct mir_operand operand = mir_operands(state->function, instruction)[i];
    const struct lifetime *lifetime = &state->allocation->lifetimes[operand.value];
    bool is_used =
        lifetime->segments.count > 1 ||
        (lifetime->segments.count && lifetime->segments.at[0].to > lifetime->defined_at + 1);
    if (operand.flags & MIR_DEF && operand.flags & MIR_FIXED && is_used)
      add_move(&state->parallel, operand.value, mir_locate(MIR_IN_REGISTER, operand.other),
               operand.location);
  }
  emit_moves(&state->parallel);
  store_definitions(state, instruction->first_operand, count);
}

static void tie(struct rewriting *state, const struct mir_instruction *instruction) {
  struct mir_operand *operands = mir_operands(state->function, instruction);
  if (instruction->flags & MIR_COMMUTES && operands[1].location != operands[0].location &&
      operands[2].location == operands[0].location) {
    struct mir_operand second = operands[1];
    operands[1].value = operands[2].value;
    operands[1].location = operands[2].location;
    operands[2].value = second.value;
    operands[2].location = second.location;
  }
  if (operands[1].location == operands[0].location)
    return;
  bool all_in_registers = true;
  for (uint32_t i = 1; i < instruction->operand_count; i++)
    all_in_registers &= mir_place_of(operands[i].location) == MIR_IN_REGISTER;
  if (instruction->flags & MIR_THREE_ADDRESS && all_in_registers) {
    operands[0].flags &= (uint8_t)~MIR_TIED;
    operands[1].flags &= (uint8_t)~MIR_TIED;
    return;
  }
  add_move(&state->parallel, operands[0].value, operands[1].location, operands[0].location);
  operands[1].location = operands[0].location;
}

static void emit_instruction(struct rewriting *state, const struct mir_instruction *instruction) {
  struct mir_operand *operands = mir_operands(state->function, instruction);
  if (!mir_is_call(instruction) && instruction->operand_count && operands[0].flags & MIR_TIED)
    tie(state, instruction);
  for (uint32_t i = 0; instruction->clobbers && i < instruction->operand_count; i++)
    if ((operands[i].flags & (MIR_FIXED | MIR_DEF)) == MIR_FIXED) {
      mir_location fixed = mir_locate(MIR_IN_REGISTER, operands[i].other);
      add_move(&state->parallel, operands[i].value, operands[i].location, fixed);
      operands[i].location = fixed;
    }
  emit_moves(&state->parallel);
  RESERVE(state->function->arena, state->function->instructions, 1);
  state->function->instructions.at[state->function->instructions.count++] = *instruction;
}

/* An anchored root is listed at every safepoint, so it is null until it is defined. */
static void clear_anchored_slots(struct rewriting *state) {
  struct mir_function *function = state->function;
  mir_id null = 0;
  for (mir_id value = 1; value < state->old.values.count; value++)
    if (state->allocation->lifetimes[value].anchored &&
        mir_is_traced(&function->values.at[value])) {
      null =
          null ? null : mir_add_value(function, (struct mir_value){.kind = MIR_NUMBER, .size = 8});
      add_move(&state->parallel, value, mir_locate(MIR_IN_CONSTANT, null),
               slot_of(state->allocation, value));
    }
  emit_moves(&state->parallel);
}

static void emit_block(struct rewriting *state, uint32_t number) {
  struct mir_function *function = state->function;
  struct mir_block block = state->old.blocks.at[number];
  uint32_t first = function->instructions.count, edge = state->entered_by[number];
  if (edge != NONE) {
    emit_after(state,
               &state->old.instructions.at[state->old.blocks.at[state->source_of[edge]].end - 1]);
    emit_list(state, state->on_edge[edge]);
  }
  store_definitions(state, block.first_parameter, block.parameter_count);
  for (uint32_t i = block.first; i < block.end; i++) {
    const struct mir_instruction *instruction = &state->old.instructions.at[i];
    struct range *span = &state->allocation->final_spans[i];
    emit_list(state, state->before[i]);
    span->from = function->instructions.count;
    if (i > block.first)
      span[-1].to = span->from;
    state->parallel.origin = instruction->origin;
    if (instruction->opcode == MIR_JUMP)
      emit_list(state, state->on_edge[block.first_edge]);
    emit_instruction(state, instruction);
    if (instruction->opcode == MIR_ENTRY)
      clear_anchored_slots(state);
    if (i + 1 < block.end)
      emit_after(state, instruction);
    span->to = function->instructions.count;
  }
  state->parallel.origin = NULL;
  block.first = first;
  block.end = function->instructions.count;
  state->new_number[number] = function->blocks.count;
  PUSH(function->arena, function->blocks, block);
}

/* A block for the moves of an edge that has no other place for them. Its number is past the old
 * ones until all are renumbered. */
static void emit_detour(struct rewriting *state, uint32_t edge) {
  struct mir_function *function = state->function;
  const struct mir_block *source = &state->old.blocks.at[state->source_of[edge]];
  struct mir_block block = {.first = function->instructions.count,
                            .first_edge = function->edges.count,
                            .edge_count = 1,
                            .loop = NONE,
                            .frequency = source->frequency * function->edges.at[edge].weight};
  emit_list(state, state->on_edge[edge]);
  PUSH(function->arena, function->instructions, {.opcode = MIR_JUMP});
  block.end = function->instructions.count;
  PUSH(function->arena, function->edges, function->edges.at[edge]);
  function->edges.at[edge].target = state->old.blocks.count + edge;
  state->new_number[state->old.blocks.count + edge] = function->blocks.count;
  PUSH(function->arena, function->blocks, block);
}

static bool needs_detour(const struct rewriting *state, uint32_t edge) {
  return state->on_edge[edge] != NONE &&
         state->entered_by[state->function->edges.at[edge].target] != edge;
}

static void classify_edges(struct rewriting *state) {
  const struct adjacency *predecessors = &state->allocation->graph.predecessors;
  for (uint32_t number = 0; number < state->old.blocks.count; number++) {
    const struct mir_block *block = &state->old.blocks.at[number];
    for (uint32_t e = block->first_edge; e < block->first_edge + block->edge_count; e++) {
      uint32_t target = state->function->edges.at[e].target;
      state->source_of[e] = number;
      note_arguments(state, e);
      if (state->old.instructions.at[block->end - 1].opcode != MIR_JUMP &&
          predecessors->start[target + 1] - predecessors->start[target] == 1 &&
          !state->old.blocks.at[target].parameter_count)
        state->entered_by[target] = e;
    }
  }
}

/* A detour follows its source unless that would cost a likelier edge a jump. One that leads to the
 * next block comes last, and falls into it. */
static void place_detours(struct rewriting *state, uint32_t number, index_array *postponed) {
  struct mir_function *function = state->function;
  const struct mir_block *block = &state->old.blocks.at[number];
  uint32_t end = block->first_edge + block->edge_count, onward = NONE;
  for (uint32_t e = block->first_edge; e < end; e++)
    onward = function->edges.at[e].target == number + 1 ? e : onward;
  for (uint32_t e = block->first_edge; e < end; e++) {
    if (e == onward || !needs_detour(state, e))
      continue;
    if (onward == NONE ? block->edge_count == 2
                       : function->edges.at[e].weight > function->edges.at[onward].weight)
      emit_detour(state, e);
    else
      PUSH(function->arena, *postponed, e);
  }
  if (onward != NONE && needs_detour(state, onward))
    emit_detour(state, onward);
}

static void emit_blocks(struct rewriting *state) {
  struct mir_function *function = state->function;
  index_array postponed = {0};
  for (uint32_t number = 0; number < state->old.blocks.count; number++) {
    emit_block(state, number);
    if (state->old.instructions.at[state->old.blocks.at[number].end - 1].opcode != MIR_JUMP)
      place_detours(state, number, &postponed);
  }
  EACH (edge, postponed)
    emit_detour(state, *edge);
  EACH (edge, function->edges)
    edge->target = state->new_number[edge->target];
}

void insert_moves(struct allocation *allocation) {
  struct mir_function *function = allocation->function;
  struct arena *arena = allocation->arena;
  struct rewriting state = {
      .allocation = allocation,
      .function = function,
      .old = *function,
      .parallel = parallel_move_open(function),
      .before = arena_indices(arena, function->instructions.count),
      .on_edge = arena_indices(arena, function->edges.count),
      .entered_by = arena_indices(arena, function->blocks.count),
      .source_of = arena_indices(arena, function->edges.count),
      .new_number = arena_indices(arena, function->blocks.count + function->edges.count),
  };
  for (mir_id value = 1; value < function->values.count; value++)
    if (allocation->lifetimes[value].segments.count > 1)
      each_transfer(allocation, value, note_transfer, &state);
  classify_edges(&state);
  allocation->final_spans = NEW_UNSET(arena, struct range, function->instructions.count);
  function->blocks = (__typeof__(function->blocks)){0};
  function->instructions = (__typeof__(function->instructions)){0};
  RESERVE(arena, function->instructions, (size_t)state.old.instructions.count * 2);
  emit_blocks(&state);
  function->loops.count = 0;
  EACH (instruction, state.old.instructions) {
    struct mir_operand *operands = mir_operands(function, instruction);
    for (uint32_t i = 0; instruction->clobbers && i < instruction->operand_count; i++)
      if (operands[i].flags & MIR_FIXED)
        operands[i].location = mir_locate(MIR_IN_REGISTER, operands[i].other);
  }
}
