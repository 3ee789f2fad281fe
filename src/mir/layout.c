/* Estimates how often each block runs, and orders the blocks: each loop in one piece, a likely
 * successor next, and what is rare at the end. */
#include "src/mir/mir.h"
#include "src/support/graph.h"

#include <string.h>

/* A loop is taken to turn this often, and an edge with less than RARE of the weight is cold. */
#define TURNS 8.0F
#define RARE 0.01F
#define HOTTEST 1e12F
#define COLDEST 1e-6F

struct layout {
  struct mir_function *function;
  struct graph graph;
  struct loops loops;
  bool *hot;
};

static struct graph build_graph(const struct mir_function *function) {
  arc_array arcs = {0};
  for (uint32_t number = 0; number < function->blocks.count; number++) {
    const struct mir_block *block = &function->blocks.at[number];
    const struct mir_edge *edges = mir_edges(function, block);
    bool prefers_second = block->edge_count == 2 && edges[1].weight > edges[0].weight;
    for (uint32_t i = 0; i < block->edge_count; i++)
      PUSH(function->arena, arcs,
           {number, edges[prefers_second ? i : block->edge_count - 1 - i].target});
  }
  return graph_build(function->arena, function->blocks.count, &arcs);
}

static void spread_doom(struct layout *layout) {
  struct mir_function *function = layout->function;
  for (uint32_t i = layout->graph.reachable; i-- > 0;) {
    struct mir_block *block = &function->blocks.at[layout->graph.order[i]];
    bool all = block->edge_count;
    for (uint32_t k = 0; k < block->edge_count; k++)
      all &= function->blocks.at[mir_edges(function, block)[k].target].doomed;
    block->doomed |= all;
  }
}

static bool leaves_loop(const struct layout *layout, uint32_t from, uint32_t to) {
  uint32_t loop = layout->loops.innermost[from], other = layout->loops.innermost[to];
  return loop != NONE && other != loop && (other != to || layout->loops.outer[to] != loop);
}

static void pass_frequency_on(struct layout *layout, uint32_t number) {
  struct mir_function *function = layout->function;
  struct mir_block *block = &function->blocks.at[number];
  struct mir_edge *edges = mir_edges(function, block);
  float total = 0, likeliest = 0;
  for (uint32_t i = 0; i < block->edge_count; i++) {
    bool exits = leaves_loop(layout, number, edges[i].target);
    if (function->blocks.at[edges[i].target].doomed && !block->doomed && !exits)
      edges[i].weight *= RARE / TURNS;
    else if (exits)
      edges[i].weight /= TURNS - 1;
    total += edges[i].weight;
    likeliest = MAX(likeliest, edges[i].weight);
  }
  for (uint32_t i = 0; i < block->edge_count; i++) {
    uint32_t target = edges[i].target;
    bool is_likely = edges[i].weight >= likeliest * RARE ||
                     (leaves_loop(layout, number, target) && !function->blocks.at[target].doomed &&
                      edges[i].weight > 0);
    edges[i].weight = total > 0 ? edges[i].weight / total : 1;
    if (graph_descends(&layout->graph, number, target))
      continue;
    function->blocks.at[target].frequency += block->frequency * edges[i].weight;
    layout->hot[target] |= layout->hot[number] && is_likely;
  }
}

/* Errors in the guesses would multiply along a long function, so a hot block stays within a fixed
 * ratio of its loop's header. */
static void estimate_frequencies(struct layout *layout) {
  struct mir_block *blocks = layout->function->blocks.at;
  blocks[0].frequency = 1;
  layout->hot[0] = true;
  for (uint32_t i = 0; i < layout->graph.reachable; i++) {
    uint32_t number = layout->graph.order[i];
    uint32_t loop = layout->loops.innermost[number];
    uint32_t around = loop == number ? layout->loops.outer[number] : loop;
    float most = around == NONE ? 1 : blocks[around].frequency;
    float least = layout->hot[number] ? most / (2 * TURNS) : COLDEST;
    float frequency = MIN(MAX(blocks[number].frequency, least), most);
    blocks[number].frequency = loop == number ? MIN(frequency * TURNS, HOTTEST) : frequency;
    if (around != NONE && !layout->hot[around])
      layout->hot[number] = false;
    pass_frequency_on(layout, number);
  }
}

/* Returns the old numbers in their new order. */
static uint32_t *choose_order(struct layout *layout) {
  struct mir_function *function = layout->function;
  const struct graph *graph = &layout->graph;
  uint32_t *size = NEW(function->arena, uint32_t, graph->count);
  uint32_t next_cold = 0, next_outermost = 0;
  for (uint32_t i = graph->reachable; i-- > 0;) {
    uint32_t number = graph->order[i], loop = layout->loops.innermost[number];
    uint32_t around = loop == number ? layout->loops.outer[number] : loop;
    size[number] += layout->hot[number];
    *(around == NONE ? &next_cold : &size[around]) += size[number];
  }
  uint32_t *order = NEW(function->arena, uint32_t, graph->reachable);
  uint32_t *next = NEW(function->arena, uint32_t, graph->count);
  for (uint32_t i = 0; i < graph->reachable; i++) {
    uint32_t number = graph->order[i], loop = layout->loops.innermost[number];
    uint32_t around = loop == number ? layout->loops.outer[number] : loop;
    struct mir_block *block = &function->blocks.at[number];
    block->loop = NONE;
    if (!layout->hot[number]) {
      order[next_cold++] = number;
      continue;
    }
    uint32_t *cursor = around == NONE ? &next_outermost : &next[around];
    order[*cursor] = number;
    block->loop = around == NONE ? NONE : function->blocks.at[around].loop;
    if (loop == number) {
      PUSH(function->arena, function->loops, {*cursor, *cursor + size[number], block->loop});
      block->loop = function->loops.count - 1;
      next[number] = *cursor + 1;
    }
    *cursor += size[number];
  }
  return order;
}

/* An innermost loop that tests at its top and jumps back from its bottom is turned, so that each
 * round takes one branch. */
static void finish_loops(struct layout *layout, uint32_t *order) {
  struct mir_function *function = layout->function;
  bool *has_inner = NEW(function->arena, bool, function->loops.count);
  EACH (loop, function->loops)
    if (loop->outer != NONE)
      has_inner[loop->outer] = true;
  for (uint32_t i = 0; i < function->loops.count; i++) {
    if (has_inner[i])
      continue;
    uint32_t first = function->loops.at[i].first_block, last = function->loops.at[i].end_block - 1;
    uint32_t header = order[first];
    const struct mir_block *top = &function->blocks.at[header],
                           *bottom = &function->blocks.at[order[last]];
    if (top->edge_count == 2 && bottom->edge_count == 1 &&
        mir_edges(function, bottom)->target == header &&
        (leaves_loop(layout, header, mir_edges(function, top)[0].target) ||
         leaves_loop(layout, header, mir_edges(function, top)[1].target))) {
      memmove(&order[first], &order[first + 1], (last - first) * sizeof *order);
      order[last] = header;
    }
    function->blocks.at[order[first]].aligned = true;
  }
}

/* Selection emits a definition before its uses, so one pass backwards finds whole dead chains. */
static uint32_t *count_uses(const struct mir_function *function) {
  uint32_t *uses = NEW(function->arena, uint32_t, function->values.count);
  EACH (operand, function->operands)
    uses[operand->value] += !(operand->flags & MIR_DEF);
  EACH (value, function->values)
    if (value->kind == MIR_DERIVED)
      uses[value->base]++;
  for (uint32_t i = function->instructions.count; i-- > 0;) {
    const struct mir_instruction *instruction = &function->instructions.at[i];
    const struct mir_operand *operands = mir_operands(function, instruction);
    if (instruction->flags & MIR_REMOVABLE && !uses[operands->value])
      for (uint32_t k = 1; k < instruction->operand_count; k++)
        uses[operands[k].value]--;
  }
  return uses;
}

static void reorder(struct mir_function *function, const uint32_t *order, uint32_t count) {
  uint32_t *new_number = NEW(function->arena, uint32_t, function->blocks.count);
  const uint32_t *uses = count_uses(function);
  struct mir_function old = *function;
  function->blocks = (__typeof__(function->blocks)){0};
  function->instructions = (__typeof__(function->instructions)){0};
  RESERVE(function->arena, function->blocks, count);
  RESERVE(function->arena, function->instructions, old.instructions.count);
  for (uint32_t i = 0; i < count; i++) {
    struct mir_block block = old.blocks.at[order[i]];
    uint32_t first = function->instructions.count;
    uint32_t binding = block.first_binding;
    for (uint32_t k = block.first; k < block.end; k++) {
      const struct mir_instruction *instruction = &old.instructions.at[k];
      for (; binding < block.end_binding && function->bindings.at[binding].instruction <= k;
           binding++)
        function->bindings.at[binding].instruction = function->instructions.count;
      if (!(instruction->flags & MIR_REMOVABLE) || uses[mir_operands(function, instruction)->value])
        function->instructions.at[function->instructions.count++] = *instruction;
    }
    block.first = first;
    block.end = function->instructions.count;
    function->blocks.at[function->blocks.count++] = block;
    new_number[order[i]] = i;
  }
  EACH (edge, function->edges)
    edge->target = new_number[edge->target];
}

void mir_lay_out(struct mir_function *function) {
  struct layout layout = {.function = function,
                          .graph = build_graph(function),
                          .hot = NEW(function->arena, bool, function->blocks.count)};
  layout.loops = graph_loops(function->arena, &layout.graph);
  spread_doom(&layout);
  estimate_frequencies(&layout);
  uint32_t *order = choose_order(&layout);
  finish_loops(&layout, order);
  reorder(function, order, layout.graph.reachable);
}
