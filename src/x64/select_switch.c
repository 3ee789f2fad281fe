/* A switch becomes a binary search whose leaves are jump tables or a few comparisons. */
#include "src/x64/selector.h"

#include <assert.h>
#include <stdlib.h>

enum { MOST_COMPARED = 3, SPARSEST_TABLE = 10 };

/* Consecutive values with one destination. */
struct cluster {
  int64_t low, high;
  uint32_t exit;
  float weight;
};

struct search {
  uint32_t block, first, end;
};

struct switching {
  struct selector *selector;
  mir_id value;
  unsigned size;
  ARRAY(struct exit) exits; /* the first is the default */
  ARRAY(struct cluster) clusters;
  ARRAY(struct search) work;
  uint32_t *edge_of_exit; /* NONE between tables */
  float default_weight;
  bool is_exhaustive;
};

static int lower_first(const void *left, const void *right) {
  return ((const struct cluster *)left)->low < ((const struct cluster *)right)->low ? -1 : 1;
}

/* Values of 32 or 64 bits count as signed, and narrower ones as unsigned. */
static void find_clusters(struct switching *state, LLVMValueRef instruction, bool is_signed) {
  struct selector *selector = state->selector;
  struct table numbers = {.arena = selector->arena};
  const float *weights = branch_weights(selector, instruction);
  state->default_weight = weights[0];
  for (unsigned i = 0; i < LLVMGetNumSuccessors(instruction); i++) {
    LLVMBasicBlockRef target = LLVMGetSuccessor(instruction, i);
    if (table_get_index(&numbers, target) == NONE) {
      table_set_index(&numbers, target, state->exits.count);
      PUSH(selector->arena, state->exits, prepare_exit(selector, target));
    }
    if (!i)
      continue;
    LLVMValueRef label = LLVMGetSwitchCaseValue(instruction, i);
    int64_t value =
        is_signed ? LLVMConstIntGetSExtValue(label) : (int64_t)LLVMConstIntGetZExtValue(label);
    PUSH(selector->arena, state->clusters,
         {value, value, table_get_index(&numbers, target), weights[i]});
  }
  assert(state->clusters.count);
  qsort(state->clusters.at, state->clusters.count, sizeof(struct cluster), lower_first);
  struct cluster *kept = state->clusters.at;
  for (const struct cluster *next = kept + 1; next < state->clusters.at + state->clusters.count;
       next++) {
    if (next->exit != kept->exit || next->low != kept->high + 1) {
      *++kept = *next;
      continue;
    }
    kept->high = next->high;
    kept->weight += next->weight;
  }
  state->clusters.count = (uint32_t)(kept + 1 - state->clusters.at);
}

static float weight_of(const struct switching *state, uint32_t first, uint32_t end) {
  float total = 0;
  for (uint32_t i = first; i < end; i++)
    total += state->clusters.at[i].weight;
  return total;
}

static mir_id emit_distance(struct switching *state, int64_t low) {
  if (!low)
    return state->value;
  return emit_arithmetic(state->selector, X_ADD, state->size, state->value,
                         from_value(number(state->selector, (int64_t)-(uint64_t)low)));
}

static void emit_comparisons(struct switching *state, struct search search) {
  struct selector *selector = state->selector;
  for (uint32_t i = search.first; i < search.end; i++) {
    struct cluster cluster = state->clusters.at[i];
    bool is_last = i + 1 == search.end, is_range = cluster.low != cluster.high;
    if (is_last && state->is_exhaustive) {
      emit_jump(selector, state->exits.at[cluster.exit]);
      return;
    }
    struct exit rest = is_last ? state->exits.at[0] : (struct exit){new_block(selector)};
    mir_id tested = is_range ? emit_distance(state, cluster.low) : state->value;
    emit_compare(selector, state->size, from_value(tested),
                 number(selector, is_range ? cluster.high - cluster.low : cluster.low));
    emit_branch(selector, is_range ? IF_NOT_ABOVE : IF_EQUAL, state->exits.at[cluster.exit], rest,
                cluster.weight / (weight_of(state, i, search.end) + state->default_weight));
    if (!is_last)
      open_block(selector, rest.block);
  }
}

static uint32_t edge_to(struct switching *state, uint32_t exit, float weight) {
  struct mir_function *mir = state->selector->mir;
  uint32_t first = mir->blocks.at[state->selector->block].first_edge;
  if (state->edge_of_exit[exit] == NONE) {
    state->edge_of_exit[exit] = mir->edges.count - first;
    add_edge(state->selector, state->exits.at[exit], 0);
  }
  mir->edges.at[first + state->edge_of_exit[exit]].weight += weight;
  return state->edge_of_exit[exit];
}

static void emit_table(struct switching *state, struct search search, uint64_t span) {
  struct selector *selector = state->selector;
  int64_t low = state->clusters.at[search.first].low;
  mir_id index =
      emit_extension(selector, from_value(emit_distance(state, low)), state->size * 8, 8, false);
  if (!state->is_exhaustive) {
    struct exit inside = {new_block(selector)};
    emit_compare(selector, state->size, from_value(index), number(selector, (int64_t)span));
    emit_branch(selector, IF_ABOVE, state->exits.at[0], inside,
                state->default_weight /
                    (weight_of(state, search.first, search.end) + state->default_weight));
    open_block(selector, inside.block);
  }
  index = in_a_register(selector, index);
  emit(selector, X_JUMP_TABLE, 0)->immediate = selector->function->jump_tables.count;
  add_operand(selector, new_value(selector, MIR_GENERAL, 8), MIR_DEF, IN_NO_FIELD);
  add_operand(selector, index, 0, IN_NO_FIELD);
  struct jump_table table = {0};
  for (uint32_t i = search.first; i < search.end; i++) {
    struct cluster cluster = state->clusters.at[i];
    while (table.edges.count < cluster.low - low)
      PUSH(selector->mir->arena, table.edges,
           edge_to(state, 0, state->default_weight / (float)span));
    uint32_t edge = edge_to(state, cluster.exit, cluster.weight);
    while (table.edges.count <= cluster.high - low)
      PUSH(selector->mir->arena, table.edges, edge);
  }
  PUSH(selector->mir->arena, selector->function->jump_tables, table);
  close_block(selector);
  state->edge_of_exit[0] = NONE;
  for (uint32_t i = search.first; i < search.end; i++)
    state->edge_of_exit[state->clusters.at[i].exit] = NONE;
}

/* Splits at a gap that takes up most of the span, or else in the middle. */
static void split_search(struct switching *state, struct search search, uint64_t span) {
  struct selector *selector = state->selector;
  uint32_t middle = (search.first + search.end) / 2;
  for (uint32_t i = search.first + 1; i < search.end; i++)
    if ((uint64_t)state->clusters.at[i].low - (uint64_t)state->clusters.at[i - 1].high > span / 2)
      middle = i;
  struct search below = {new_block(selector), search.first, middle};
  struct search above = {new_block(selector), middle, search.end};
  emit_compare(selector, state->size, from_value(state->value),
               number(selector, state->clusters.at[middle].low));
  emit_branch(selector, IF_LESS, (struct exit){below.block}, (struct exit){above.block},
              weight_of(state, search.first, middle) / weight_of(state, search.first, search.end));
  PUSH(selector->arena, state->work, above);
  PUSH(selector->arena, state->work, below);
}

static void emit_search(struct switching *state, struct search search) {
  uint64_t span = (uint64_t)state->clusters.at[search.end - 1].high -
                  (uint64_t)state->clusters.at[search.first].low;
  uint64_t count = search.end - search.first;
  if (count <= MOST_COMPARED)
    emit_comparisons(state, search);
  else if (span < count * SPARSEST_TABLE)
    emit_table(state, search, span);
  else
    split_search(state, search, span);
}

void select_switch(struct selector *selector, LLVMValueRef instruction) {
  if (LLVMGetNumSuccessors(instruction) == 1) {
    emit_jump(selector, prepare_exit(selector, LLVMGetSwitchDefaultDest(instruction)));
    return;
  }
  LLVMValueRef condition = LLVMGetOperand(instruction, 0);
  unsigned bits = LLVMGetIntTypeWidth(LLVMTypeOf(condition));
  struct switching state = {.selector = selector, .size = operation_size(bits)};
  state.value = extended(selector, condition, state.size, false);
  state.is_exhaustive =
      LLVMIsAUnreachableInst(LLVMGetFirstInstruction(LLVMGetSwitchDefaultDest(instruction)));
  find_clusters(&state, instruction, bits == state.size * 8);

  state.edge_of_exit = arena_indices(selector->arena, state.exits.count);
  emit_search(&state, (struct search){selector->block, 0, state.clusters.count});
  while (state.work.count) {
    struct search search = POP(state.work);
    open_block(selector, search.block);
    emit_search(&state, search);
  }
}
