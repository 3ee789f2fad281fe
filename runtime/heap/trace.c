/* The steps of a trace, around the loop in trace_loop.c. */
#include "runtime/heap/trace.h"

#include "runtime/heap/remembered.h"
#include "runtime/heap/trace_loop.h"

static unsigned mode;

void sp_trace_roots(unsigned new_mode, const struct sp_roots *roots, const sp_words *pinned) {
  mode = new_mode;
  if (mode & SP_TRACE_WHOLE)
    sp_forget_all();
  for (size_t width = 4; width <= 8; width += 4) {
    struct sp_slot_set *set = sp_remembered_set(width);
    if (set->logged)
      SP_PUSH(sp_workers->chores, (struct sp_chore){.kind = SP_CHORE_LOG,
                                                    .start = width == 4 ? SP_NARROW : 0,
                                                    .to = set->logged});
    set->logged = 0;
  }
  sp_trace_sources = (struct sp_trace_sources){
      .pinned = {pinned->items, pinned->count},
      .full = {roots->full.slots.items, roots->full.slots.count},
      .compressed = {roots->compressed.slots.items, roots->compressed.slots.count},
  };
  sp_crew_run(sp_turns[mode], mode & SP_TRACE_INTERIOR ? NULL : sp_turns[mode | SP_TRACE_PARALLEL]);
}

void sp_trace_slots(const sp_words *slots) {
  sp_trace_sources.full = (struct sp_trace_source){slots->items, slots->count};
  sp_crew_run(sp_turns[mode], NULL);
}

uintptr_t sp_traced_object(uintptr_t value) {
  if (!(mode & SP_TRACE_WHOLE ? sp_leads_to_heap(value) : sp_leads_to_young(value)))
    return 0;
  return mode & SP_TRACE_INTERIOR ? sp_find_object(value) : sp_word_of(value);
}

uintptr_t sp_unreached_object(uintptr_t value) {
  uintptr_t object = sp_traced_object(value);
  if (!object || (sp_is_old(object) && sp_bitmap_has(sp_old.marks, object)))
    return 0;
  uintptr_t header = *sp_word(object);
  return header & SP_HEADER_MARK || (header & 7) == SP_HEADER_AWAITED ? object : 0;
}

sp_words *sp_trace_found_ephemerons(void) {
  for (struct sp_worker *helper = sp_workers + 1; helper < sp_workers + sp_crew_size(); helper++) {
    for (size_t i = 0; i < helper->ephemerons.count; i++)
      SP_PUSH(sp_workers->ephemerons, helper->ephemerons.items[i]);
    sp_empty_words(&helper->ephemerons);
  }
  return &sp_workers->ephemerons;
}

struct sp_trace_result sp_trace_end(void) {
  struct sp_trace_result result = {0};
  for (struct sp_worker *worker = sp_workers; worker < sp_workers + sp_crew_size(); worker++) {
    result.promoted += worker->promoted;
    result.remembered += worker->remembered;
    worker->promoted = worker->remembered = 0;
    for (sp_words *stack = worker->stacks; stack < worker->stacks + SP_STACK_KINDS; stack++)
      sp_empty_words(stack);
    sp_empty_words(&worker->ephemerons);
  }
  return result;
}
