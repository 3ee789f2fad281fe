/* What a collector does with the roots once a walk has gathered them. */
#include "runtime/roots/threads.h"
#include "runtime/roots/walk.h"

#include <string.h>

void sp_roots_visit(const struct sp_roots *roots,
                    void (*visit)(enum sp_root_kind kind, void *slot, const void *base, void *data),
                    void *data) {
  const sp_words *lists[] = {
      [SP_ROOT_PINNED] = &roots->full.pinned,
      [SP_ROOT_PINNED_COMPRESSED] = &roots->compressed.pinned,
      [SP_ROOT_LENT] = &roots->lent,
      [SP_ROOT_REFERENCE] = &roots->full.slots,
      [SP_ROOT_COMPRESSED] = &roots->compressed.slots,
  };
  for (enum sp_root_kind kind = 0; kind < SP_ROOT_DERIVED; kind++) {
    uintptr_t *items = lists[kind]->items;
    for (size_t i = 0; i < lists[kind]->count; i++)
      visit(kind, kind < SP_ROOT_REFERENCE ? &items[i] : (void *)items[i], NULL, data);
  }
  for (size_t i = 0; i < roots->derived.count; i++)
    visit(SP_ROOT_DERIVED, roots->derived.items[i].slot, roots->derived.items[i].base, data);
}

void sp_roots_fix_derived(const struct sp_roots *roots) {
  for (size_t i = 0; i < roots->derived.count; i++) {
    const struct sp_derived_root *derived = &roots->derived.items[i];
    *derived->slot = *derived->base + derived->offset;
  }
}

/* Whether a root that was gathered between the two points is still young. */
static bool any_young(const struct sp_roots *roots, const struct sp_value_range young[2],
                      struct sp_progress from, struct sp_progress to) {
  for (unsigned narrow = 0; narrow < 2; narrow++) {
    const struct sp_root_group *group = narrow ? &roots->compressed : &roots->full;
    if (!young[narrow].size)
      continue;
    for (size_t i = from.pinned[narrow]; i < to.pinned[narrow]; i++)
      if (sp_in_range(young[narrow], group->pinned.items[i]))
        return true;
    for (size_t i = from.slots[narrow]; i < to.slots[narrow]; i++) {
      uintptr_t value = 0;
      memcpy(&value, (void *)group->slots.items[i], narrow ? 4 : 8);
      if (sp_in_range(young[narrow], value))
        return true;
    }
  }
  return false;
}

/* Returns whether no frame at all is left with a young root. */
static bool settle(const struct sp_roots *roots, const struct sp_value_range young[2],
                   struct sp_stack *stack) {
  struct sp_progress checked = stack->end;
  for (; stack->marks_set < stack->marks.count; stack->marks_set++) {
    const struct sp_mark *mark = &stack->marks.items[stack->marks_set];
    if (any_young(roots, young, mark->progress, checked))
      return false;
    checked = mark->progress;
    sp_set_mark(mark->sp);
  }
  return !any_young(roots, young, stack->start, checked);
}

void sp_roots_settle(const struct sp_roots *roots, struct sp_value_range young,
                     struct sp_value_range young_compressed) {
  const struct sp_value_range ranges[] = {young, young_compressed};
  SP_EACH (sp_thread, thread, sp_world.threads)
    if (thread->stack.top)
      settle(roots, ranges, &thread->stack);
  SP_EACH (sp_stack, stack, sp_suspended_stacks)
    if (stack->top)
      stack->settled = settle(roots, ranges, stack);
}
