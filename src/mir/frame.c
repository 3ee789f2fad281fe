/* Lets a function return by its quick exits without building a frame or saving registers. */
#include "src/mir/allocation.h"

static bool is_in_frame(struct mir_address address) {
  return address.anchor >= MIR_FRAME_OBJECT && address.anchor <= MIR_OUTGOING;
}

static bool needs_frame(const struct mir_function *function,
                        const struct mir_instruction *instruction) {
  if (instruction->flags & MIR_NEEDS_FRAME || is_in_frame(instruction->address))
    return true;
  for (uint32_t i = 0; i < instruction->operand_count; i++) {
    const struct mir_operand *operand = &mir_operands(function, instruction)[i];
    enum mir_place place = mir_place_of(operand->location);
    const struct mir_value *value =
        &function->values
             .at[place == MIR_IN_CONSTANT ? mir_index_of(operand->location) : operand->value];
    if (place == MIR_IN_SLOT || (value->kind == MIR_ADDRESS && is_in_frame(value->address)) ||
        (place == MIR_IN_REGISTER &&
         function->target->callee_saved & mir_bit(mir_index_of(operand->location))))
      return true;
  }
  return false;
}

static bool block_needs_frame(const struct mir_function *function, const struct mir_block *block) {
  for (uint32_t i = block->first; i < block->end; i++)
    if (needs_frame(function, &function->instructions.at[i]))
      return true;
  return false;
}

static bool starts_with_frame(const struct mir_function *function) {
  return function->always_has_frame || block_needs_frame(function, &function->blocks.at[0]);
}

static void give_frame(struct arena *arena, bool *has_frame, index_array *work, uint32_t block) {
  if (!has_frame[block])
    PUSH(arena, *work, block);
  has_frame[block] = true;
}

/* A block has a frame if it needs one or a predecessor has one. The prologue runs at the start of a
 * block, so either all the predecessors of a block have a frame, or none has. Returns null if no
 * exit is left without one. */
static bool *find_framed_blocks(const struct mir_function *function, const struct graph *graph) {
  bool *has_frame = NEW(function->arena, bool, graph->count),
       *follows_frame = NEW(function->arena, bool, graph->count);
  index_array work = {0};
  for (uint32_t i = 0; i < graph->reachable; i++) {
    if (!has_frame[graph->order[i]] &&
        block_needs_frame(function, &function->blocks.at[graph->order[i]]))
      give_frame(function->arena, has_frame, &work, graph->order[i]);
    while (work.count) {
      uint32_t block = POP(work);
      for (uint32_t k = graph->successors.start[block]; k < graph->successors.start[block + 1];
           k++) {
        uint32_t next = graph->successors.node[k];
        give_frame(function->arena, has_frame, &work, next);
        for (uint32_t p = graph->predecessors.start[next];
             !follows_frame[next] && p < graph->predecessors.start[next + 1]; p++)
          give_frame(function->arena, has_frame, &work, graph->predecessors.node[p]);
        follows_frame[next] = true;
      }
    }
  }
  for (uint32_t block = 0; block < graph->count; block++)
    if (!has_frame[block] && !function->blocks.at[block].edge_count &&
        !function->blocks.at[block].doomed)
      return has_frame;
  return NULL;
}

range_array find_quick_exits(const struct allocation *allocation) {
  const struct mir_function *function = allocation->function;
  range_array points = {0};
  const bool *has_frame = allocation->calls.count && !starts_with_frame(function)
                              ? find_framed_blocks(function, &allocation->graph)
                              : NULL;
  for (uint32_t block = 0; has_frame && block < function->blocks.count; block++)
    if (!has_frame[block])
      PUSH(allocation->arena, points,
           {function->blocks.at[block].first * POINTS, function->blocks.at[block].end * POINTS});
  return points;
}

void place_frame(struct mir_function *function) {
  struct graph graph = starts_with_frame(function) ? (struct graph){0} : mir_graph(function);
  const bool *has_frame = graph.count ? find_framed_blocks(function, &graph) : NULL;
  for (uint32_t number = 0; number < function->blocks.count; number++) {
    struct mir_block *block = &function->blocks.at[number];
    block->has_frame = !has_frame || has_frame[number];
    if (number && has_frame)
      block->opens_frame =
          block->has_frame && !has_frame[graph.predecessors.node[graph.predecessors.start[number]]];
    else
      block->opens_frame = block->has_frame && !number;
  }
}
