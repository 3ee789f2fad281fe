/* The register allocator's phases, in order. allocation.h explains their terms. */
#include "src/mir/allocation.h"

struct graph mir_graph(const struct mir_function *function) {
  arc_array arcs = {0};
  RESERVE(function->arena, arcs, function->edges.count);
  for (uint32_t number = 0; number < function->blocks.count; number++) {
    const struct mir_block *block = &function->blocks.at[number];
    for (uint32_t i = 0; i < block->edge_count; i++)
      PUSH(function->arena, arcs, {number, mir_edges(function, block)[i].target});
  }
  return graph_build(function->arena, function->blocks.count, &arcs);
}

static void index_instructions(struct allocation *allocation) {
  struct mir_function *function = allocation->function;
  struct arena *arena = allocation->arena;
  uint32_t count = function->instructions.count;
  allocation->block_of = NEW(arena, uint32_t, count);
  allocation->safepoints_before = NEW(arena, uint32_t, count + 1);
  allocation->calls_before = NEW(arena, uint32_t, count + 1);
  allocation->call_frequency_before = NEW(arena, double, count + 1);
  double frequency = 0;
  for (uint32_t number = 0; number < function->blocks.count; number++) {
    const struct mir_block *block = &function->blocks.at[number];
    for (uint32_t i = block->first; i < block->end; i++) {
      const struct mir_instruction *instruction = &function->instructions.at[i];
      bool is_safepoint = instruction->opcode == MIR_STATEPOINT;
      if (is_safepoint)
        PUSH(arena, allocation->safepoints, i);
      if (instruction->clobbers >> MIR_BANK_SIZE || (is_safepoint && function->roots_on_stack)) {
        PUSH(arena, allocation->calls, i);
        frequency += block->frequency;
      }
      function->used_registers |= instruction->clobbers;
      allocation->block_of[i] = number;
      allocation->safepoints_before[i + 1] = allocation->safepoints.count;
      allocation->calls_before[i + 1] = allocation->calls.count;
      allocation->call_frequency_before[i + 1] = frequency;
    }
  }
}

void mir_allocate(struct mir_function *function) {
  struct allocation allocation = {
      .function = function, .arena = function->arena, .graph = mir_graph(function)};
  index_instructions(&allocation);
  find_lifetimes(&allocation);
  form_webs(&allocation);
  assign_registers(&allocation);
  assign_slots(&allocation);
  record_roots(&allocation);
  struct mir_function old = *function;
  insert_moves(&allocation);
  if (function->bindings.count)
    find_whereabouts(&allocation, &old);
  place_frame(function);
}
