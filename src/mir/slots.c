/* Turns the bundles back into locations for each value, decides where spilled values are stored,
 * and shares slots among webs that are never live together. */
#include "src/mir/allocation.h"

#include <stdlib.h>

static int earlier_first(const void *left, const void *right) {
  return ((const struct segment *)left)->from < ((const struct segment *)right)->from ? -1 : 1;
}

/* Until slots have numbers, this is the location of whatever is in its web's. */
static mir_location unnumbered_slot(void) {
  return mir_locate(MIR_IN_SLOT, 0);
}

static void gather_segments(struct allocation *allocation) {
  uint32_t count = allocation->function->values.count, total = 0;
  uint32_t *pieces = NEW(allocation->arena, uint32_t, count);
  EACH (bundle, allocation->bundles)
    EACH (segment, bundle->segments) {
      pieces[segment->value]++;
      total++;
    }
  struct segment *pool = NEW_UNSET(allocation->arena, struct segment, total);
  for (mir_id value = 1; value < count; value++) {
    allocation->lifetimes[value].segments = (segment_array){pool, 0, pieces[value]};
    pool += pieces[value];
  }
  EACH (bundle, allocation->bundles) {
    mir_location location = bundle->location ? bundle->location : unnumbered_slot();
    if (!bundle->segments.count)
      continue;
    if (bundle->location)
      allocation->function->used_registers |= mir_bit(mir_index_of(location));
    else
      allocation->webs.at[bundle->web].needs_slot = true;
    EACH (segment, bundle->segments) {
      segment_array *own = &allocation->lifetimes[segment->value].segments;
      own->at[own->count] = *segment;
      own->at[own->count++].location = location;
    }
  }
  for (mir_id value = 1; value < count; value++)
    if (pieces[value] > 1)
      qsort(allocation->lifetimes[value].segments.at, pieces[value], sizeof(struct segment),
            earlier_first);
}

mir_location location_at(const struct allocation *allocation, mir_id value, uint32_t point) {
  const segment_array *segments = &allocation->lifetimes[value].segments;
  uint32_t low = 0;
  for (uint32_t high = segments->count; low < high;) {
    uint32_t middle = (low + high) / 2;
    if (segments->at[middle].to <= point)
      low = middle + 1;
    else
      high = middle;
  }
  return low < segments->count && segments->at[low].from <= point ? segments->at[low].location : 0;
}

static bool has_one_location(const segment_array *segments) {
  EACH (segment, *segments)
    if (segment->location != segments->at[0].location)
      return false;
  return true;
}

void each_transfer(struct allocation *allocation, mir_id value,
                   void (*visit)(void *context, struct transfer transfer), void *context) {
  const struct mir_function *function = allocation->function;
  const struct lifetime *lifetime = &allocation->lifetimes[value];
  if (has_one_location(&lifetime->segments))
    return;
  EACH (segment, lifetime->segments) {
    const struct mir_block *block = block_at(allocation, segment->from);
    if (segment->from != block->first * POINTS && segment->from != lifetime->defined_at &&
        segment[-1].location != segment->location)
      visit(context, (struct transfer){value, segment[-1].location, segment->location,
                                       instruction_at(segment->from), NONE, block->frequency});
    for (;
         block < function->blocks.at + function->blocks.count && block->end * POINTS <= segment->to;
         block++)
      for (uint32_t e = block->first_edge; e < block->first_edge + block->edge_count; e++) {
        uint32_t start = function->blocks.at[function->edges.at[e].target].first * POINTS;
        if ((start >= segment->from && start < segment->to) || start == lifetime->defined_at)
          continue;
        mir_location there = location_at(allocation, value, start);
        if (there && there != segment->location)
          visit(context, (struct transfer){value, segment->location, there, NONE, e,
                                           block->frequency * function->edges.at[e].weight});
      }
  }
}

static void add_store_cost(void *total, struct transfer transfer) {
  if (mir_place_of(transfer.to) == MIR_IN_SLOT)
    *(float *)total += transfer.frequency;
}

static bool crosses_safepoint_in_slot(const struct allocation *allocation,
                                      const struct lifetime *lifetime) {
  EACH (segment, lifetime->segments)
    if (slot_is_valid(lifetime, segment) && !is_empty(safepoints_in(allocation, segment)))
      return true;
  return false;
}

static void store_at_definition(struct allocation *allocation, mir_id value) {
  allocation->lifetimes[value].stored_at_definition = true;
  allocation->webs.at[allocation->lifetimes[value].web].needs_slot = true;
}

static void choose_stores(struct allocation *allocation) {
  const struct mir_function *function = allocation->function;
  for (mir_id value = 1; value < function->values.count; value++) {
    const struct lifetime *lifetime = &allocation->lifetimes[value];
    if (!lifetime->segments.count ||
        (!lifetime->anchored && !allocation->webs.at[lifetime->web].needs_slot))
      continue;
    float cost = 0;
    each_transfer(allocation, value, add_store_cost, &cost);
    if (lifetime->anchored ||
        mir_place_of(location_at(allocation, value, lifetime->defined_at)) == MIR_IN_SLOT ||
        cost > block_at(allocation, lifetime->defined_at)->frequency)
      store_at_definition(allocation, value);
    /* A derived root in a slot is paired with its base's slot for as long as it stays there. */
    if (function->values.at[value].kind == MIR_DERIVED &&
        crosses_safepoint_in_slot(allocation, lifetime))
      store_at_definition(allocation, function->values.at[value].base);
  }
}

/* From the first point at which the web's slot holds something to the last. */
static struct range *spans_of_slots(const struct allocation *allocation) {
  struct range *spans = NEW(allocation->arena, struct range, allocation->webs.count);
  for (mir_id value = 1; value < allocation->function->values.count; value++) {
    const struct lifetime *lifetime = &allocation->lifetimes[value];
    if (!lifetime->segments.count || !allocation->webs.at[lifetime->web].needs_slot)
      continue;
    EACH (segment, lifetime->segments) {
      if (!slot_is_valid(lifetime, segment))
        continue;
      /* Stores and loads happen between instructions, so the span takes in whole ones. */
      struct range span = {segment->from - segment->from % POINTS,
                           (uint32_t)align_up(segment->to + 1, POINTS)};
      struct range *all = &spans[lifetime->web];
      if (lifetime->anchored)
        span = (struct range){0, NONE};
      *all = all->to ? (struct range){MIN(all->from, span.from), MAX(all->to, span.to)} : span;
    }
  }
  return spans;
}

static void number_slots(struct allocation *allocation) {
  struct range *spans = spans_of_slots(allocation);
  key_heap waiting = {0}, active[MIR_BANKS][3] = {{{0}}};
  for (uint32_t web = 0; web < allocation->webs.count; web++)
    if (allocation->webs.at[web].needs_slot)
      heap_push(allocation->arena, &waiting, heap_key(spans[web].from, web));
  while (waiting.count) {
    uint32_t number = heap_pop(&waiting);
    struct web *web = &allocation->webs.at[number];
    key_heap *same_size = &active[web->bank][web->slot_size / 16];
    if (same_size->count && same_size->at[0] >> 32 <= spans[number].from)
      web->slot = heap_pop(same_size);
    else
      web->slot = mir_add_frame_object(
          allocation->function, (struct mir_frame_object){.size = web->slot_size,
                                                          .alignment = MIN(web->slot_size, 16),
                                                          .is_slot = true});
    heap_push(allocation->arena, same_size, heap_key(spans[number].to, web->slot));
  }
}

static void locate_operands(struct allocation *allocation, mir_id value) {
  struct mir_function *function = allocation->function;
  const struct lifetime *lifetime = &allocation->lifetimes[value];
  if (mir_is_constant(&function->values.at[value]))
    for (uint32_t i = lifetime->first_use; i < lifetime->end_use; i++)
      function->operands.at[allocation->uses[i].operand].location =
          mir_locate(MIR_IN_CONSTANT, value);
  EACH (segment, lifetime->segments) {
    if (segment->location == unnumbered_slot())
      segment->location = slot_of(allocation, value);
    for (uint32_t i = segment->first_use; i < segment->end_use; i++)
      function->operands.at[allocation->uses[i].operand].location = segment->location;
  }
}

void assign_slots(struct allocation *allocation) {
  gather_segments(allocation);
  choose_stores(allocation);
  number_slots(allocation);
  for (mir_id value = 1; value < allocation->function->values.count; value++)
    locate_operands(allocation, value);
}
