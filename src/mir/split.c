/* Cuts a bundle that found no register into pieces that may. In turn it tries to leave out rare
 * calls, to give each loop a piece, to give each cluster of uses one, to halve a cluster, and at
 * last keeps a register only for the single instructions that need one. */
#include "src/mir/allocation.h"

#include <assert.h>

/* The uses of a bundle, in order, one for each instruction. */
struct site {
  uint32_t instruction;
  bool needs_register;
};
typedef ARRAY(struct site) site_array;

struct splitting {
  struct allocation *allocation;
  struct bundle bundle;
  site_array sites;
  range_array windows; /* in order and apart; in points, on the bounds of instructions */
};

static void add_window(struct splitting *state, uint32_t first, uint32_t end) {
  PUSH(state->allocation->arena, state->windows, {first * POINTS, end * POINTS});
}

/* Takes off the front of a segment, up to a point. */
static struct segment cut(const struct allocation *allocation, struct segment *rest,
                          uint32_t point) {
  struct segment front = *rest;
  front.to = rest->from = MIN(point, rest->to);
  while (rest->first_use < rest->end_use && allocation->uses[rest->first_use].point < point)
    rest->first_use++;
  front.end_use = rest->first_use;
  return front;
}

/* What is outside the windows becomes one bundle. What is inside becomes one for each window, or
 * one in all if they are `joined`. */
static void carve(struct splitting *state, enum stage inside, bool joined, enum stage outside) {
  struct allocation *allocation = state->allocation;
  segment_array within = {0}, without = {0};
  uint32_t window = 0;
  EACH (segment, state->bundle.segments)
    for (struct segment rest = *segment; rest.from < rest.to;) {
      for (; window < state->windows.count && state->windows.at[window].to <= rest.from; window++)
        if (!joined) {
          add_bundle(allocation, state->bundle.web, within, inside);
          within = (segment_array){0};
        }
      struct range next =
          window < state->windows.count ? state->windows.at[window] : (struct range){NONE, NONE};
      if (rest.from < next.from)
        PUSH(allocation->arena, without, cut(allocation, &rest, next.from));
      else
        PUSH(allocation->arena, within, cut(allocation, &rest, next.to));
    }
  add_bundle(allocation, state->bundle.web, within, inside);
  add_bundle(allocation, state->bundle.web, without, outside);
}

static void find_sites(struct splitting *state) {
  const struct allocation *allocation = state->allocation;
  EACH (segment, state->bundle.segments)
    for (uint32_t i = segment->first_use; i < segment->end_use; i++) {
      uint32_t instruction = instruction_at(allocation->uses[i].point);
      if (!state->sites.count || LAST(state->sites).instruction != instruction)
        PUSH(allocation->arena, state->sites, {instruction, false});
      LAST(state->sites).needs_register |=
          !(allocation->function->operands.at[allocation->uses[i].operand].flags & MIR_ANY);
    }
}

/* Each window runs from the use before a call to the use after it, within the call's block. */
static void add_call_windows(struct splitting *state, const struct segment *segment,
                             uint32_t *site) {
  const struct allocation *allocation = state->allocation;
  struct range calls = calls_in(allocation, segment);
  for (uint32_t i = calls.from; i < calls.to; i++) {
    uint32_t call = allocation->calls.at[i];
    uint32_t covered = state->windows.count ? instruction_at(LAST(state->windows).to) : 0;
    if (call < covered)
      continue;
    const struct mir_block *block = block_at(allocation, call * POINTS);
    while (*site < state->sites.count && state->sites.at[*site].instruction < call)
      ++*site;
    uint32_t first = MAX(block->first, covered), end = block->end;
    if (*site)
      first = MAX(first, state->sites.at[*site - 1].instruction + 1);
    uint32_t after =
        *site + (*site < state->sites.count && state->sites.at[*site].instruction == call);
    if (after < state->sites.count)
      end = MIN(end, state->sites.at[after].instruction);
    add_window(state, first, end);
  }
}

/* Pays if saving and restoring around each call costs less than going to memory for each use. */
static bool leave_out_calls(struct splitting *state) {
  const struct allocation *allocation = state->allocation;
  double cost = 0;
  uint32_t count = 0;
  EACH (segment, state->bundle.segments) {
    struct range instructions = crossed(segment->from, segment->to);
    cost += allocation->call_frequency_before[instructions.to] -
            allocation->call_frequency_before[instructions.from];
    count +=
        allocation->calls_before[instructions.to] - allocation->calls_before[instructions.from];
  }
  if (!count || count > 4 * state->sites.count + 8 || 2 * cost >= state->bundle.benefit)
    return false;
  EACH (site, state->sites)
    if (site->needs_register && allocation->calls_before[site->instruction] !=
                                    allocation->calls_before[site->instruction + 1])
      return false;
  uint32_t site = 0;
  EACH (segment, state->bundle.segments)
    add_call_windows(state, segment, &site);
  carve(state, STAGE_IN_SLOT, true, STAGE_WITHOUT_CALLS);
  return true;
}

static struct range instructions_of_loop(const struct mir_function *function, uint32_t loop) {
  return (struct range){function->blocks.at[function->loops.at[loop].first_block].first,
                        function->blocks.at[function->loops.at[loop].end_block - 1].end};
}

/* Takes the outermost loops that have a use, but not the whole bundle. */
static bool separate_loops(struct splitting *state) {
  const struct mir_function *function = state->allocation->function;
  uint32_t first = instruction_at(state->bundle.segments.at[0].from);
  uint32_t last = instruction_at(LAST(state->bundle.segments).to - 1);
  EACH (site, state->sites) {
    if (state->windows.count && site->instruction * POINTS < LAST(state->windows).to)
      continue;
    struct range widest = {0};
    for (uint32_t loop = block_at(state->allocation, site->instruction * POINTS)->loop;
         loop != NONE; loop = function->loops.at[loop].outer) {
      struct range span = instructions_of_loop(function, loop);
      if (span.from <= first && last < span.to)
        break;
      widest = span;
    }
    if (widest.to)
      add_window(state, widest.from, widest.to);
  }
  if (!state->windows.count)
    return false;
  carve(state, STAGE_WHOLE, false, STAGE_REMAINDER);
  return true;
}

/* Whether control runs straight from one instruction to a later one, with no call from first to
 * last. */
static bool is_straight(const struct allocation *allocation, uint32_t from, uint32_t to) {
  enum { MOST_BLOCKS = 4 };
  const struct adjacency *predecessors = &allocation->graph.predecessors;
  uint32_t first = allocation->block_of[from], last = allocation->block_of[to];
  if (allocation->calls_before[from] != allocation->calls_before[to + 1])
    return false;
  for (uint32_t block = first + 1; block <= last; block++)
    if (block > first + MOST_BLOCKS ||
        predecessors->start[block + 1] - predecessors->start[block] != 1 ||
        predecessors->node[predecessors->start[block]] != block - 1)
      return false;
  return true;
}

/* A call takes its operands from anywhere, so it neither starts nor ends a cluster. */
static void separate_clusters(struct splitting *state) {
  const struct allocation *allocation = state->allocation;
  const struct site *sites = state->sites.at;
  for (uint32_t first = 0, end; first < state->sites.count; first = end) {
    bool needs_register = sites[first].needs_register;
    for (end = first + 1;
         end < state->sites.count &&
         is_straight(allocation, sites[end - 1].instruction, sites[end].instruction);
         end++)
      needs_register |= sites[end].needs_register;
    if (needs_register || end - first > 2)
      add_window(state, sites[first].instruction, sites[end - 1].instruction + 1);
  }
  carve(state, STAGE_LOCAL, false, STAGE_IN_SLOT);
}

/* Cuts out the longest stretch without a use near the middle. */
static void halve(struct splitting *state) {
  const struct site *sites = state->sites.at;
  uint32_t count = state->sites.count, best = count / 2;
  for (uint32_t i = count / 4 + 1; i < count - count / 4; i++)
    if (sites[i].instruction - sites[i - 1].instruction >
        sites[best].instruction - sites[best - 1].instruction)
      best = i;
  add_window(state, sites[0].instruction, sites[best - 1].instruction + 1);
  add_window(state, sites[best].instruction, sites[count - 1].instruction + 1);
  carve(state, STAGE_LOCAL, false, STAGE_IN_SLOT);
}

static void separate_instructions(struct splitting *state) {
  EACH (site, state->sites)
    if (site->needs_register)
      add_window(state, site->instruction, site->instruction + 1);
  carve(state, STAGE_MINIMAL, false, STAGE_IN_SLOT);
}

void split_bundle(struct allocation *allocation, uint32_t number) {
  struct splitting state = {.allocation = allocation, .bundle = allocation->bundles.at[number]};
  enum stage stage = state.bundle.stage;
  assert(stage != STAGE_MINIMAL && "an instruction needs more registers than there are");
  allocation->bundles.at[number].segments.count = 0;
  find_sites(&state);
  if (stage <= STAGE_WHOLE && leave_out_calls(&state))
    return;
  if (stage <= STAGE_WITHOUT_CALLS && separate_loops(&state))
    return;
  if (stage < STAGE_LOCAL)
    separate_clusters(&state);
  else if (state.sites.count > 2)
    halve(&state);
  else
    separate_instructions(&state);
}

void queue_web(struct allocation *allocation, uint32_t web, const range_array *quick_exits) {
  struct splitting state = {.allocation = allocation,
                            .bundle = {.segments = allocation->webs.at[web].segments, .web = web},
                            .windows = *quick_exits};
  bool crosses_call = false;
  for (uint32_t i = 0; quick_exits->count && i < state.bundle.segments.count; i++)
    crosses_call |= !is_empty(calls_in(allocation, &state.bundle.segments.at[i]));
  if (crosses_call)
    carve(&state, STAGE_QUICK_EXIT, true, STAGE_WHOLE);
  else
    add_bundle(allocation, web, state.bundle.segments, STAGE_WHOLE);
}
