#include "runtime/roots/walk.h"

#include "runtime/roots/foreign.h"
#include "runtime/roots/threads.h"
#include "runtime/support/fatal.h"

#include <stdlib.h>

enum { MARK_SPACING = 256 }; /* in frames */

/* The frame that the walk has reached. */
struct frame {
  uintptr_t pc, sp;
  uintptr_t *registers[SP_REGISTER_COUNT]; /* where the frame's value of each register is now */
  /* The registers whose values passed through a foreign frame. They can be read but not updated:
   * setjmp or swapcontext may have another copy. */
  uint32_t copied;
  bool beneath_foreign;
  struct sp_context unwound; /* holds the values of the copied registers */
};

/* What the current walk has passed, from the innermost frame outwards. */
static SP_VECTOR(struct sp_standing_root) standing;
static SP_VECTOR(struct sp_mark) proposed;

extern int main(int, char **) __attribute__((weak));

static inline void add_root(struct sp_root_group *group, const void *slot, uintptr_t value,
                            bool pinned) {
  if (!sp_in_range(group->wanted, value))
    return;
  if (pinned)
    SP_PUSH(group->pinned, value);
  else
    SP_PUSH(group->slots, (uintptr_t)slot);
}

/* References in packed structs are not aligned. */
static inline void add_full(struct sp_roots *roots, const void *slot, bool pinned) {
  uintptr_t value;
  __builtin_memcpy(&value, slot, sizeof value);
  add_root(&roots->full, slot, value, pinned);
}

static inline void add_compressed(struct sp_roots *roots, const void *slot, bool pinned) {
  uint32_t value;
  __builtin_memcpy(&value, slot, sizeof value);
  add_root(&roots->compressed, slot, value, pinned);
}

/* Foreign code can be given the address of any run, and may hold copies of its references while
 * it calls back, as qsort does. So callers pin the runs that a waiting foreign call could reach. */
static void add_run(struct sp_roots *roots, struct sp_root_run run, bool pinned) {
  const char *slot = (const char *)run.start + run.offset;
  roots->run_slots += run.count;
  for (uint64_t i = 0; i < run.count; i++, slot += run.stride) {
    if (run.flags & SP_RUN_COMPRESSED)
      add_compressed(roots, slot, pinned);
    else
      add_full(roots, slot, pinned);
  }
}

static void add_standing(struct sp_roots *roots, struct frame *frame,
                         const struct sp_standing_root *root) {
  if (root->kind == SP_STANDING_RUN)
    add_run(roots, root->run, frame->beneath_foreign);
  else if (root->kind == SP_STANDING_LENT)
    SP_PUSH(roots->lent, (uintptr_t)root->run.start);
  else
    frame->beneath_foreign = roots->in_callback = true;
}

static void meet_standing(struct sp_roots *roots, struct frame *frame,
                          struct sp_standing_root root) {
  SP_PUSH(standing, root);
  add_standing(roots, frame, &root);
}

static inline uintptr_t base_address(const struct frame *frame, enum sp_place_kind kind) {
  if (kind == SP_PLACE_STACK)
    return frame->sp;
  return *frame->registers[kind == SP_PLACE_FRAME ? SP_FRAME_POINTER : SP_BASE_POINTER];
}

static uintptr_t *locate(const struct frame *frame, uint64_t place) {
  if (sp_place_kind(place) == SP_PLACE_REGISTER)
    return frame->registers[sp_place_register(place)];
  return (uintptr_t *)(base_address(frame, sp_place_kind(place)) + sp_place_offset(place));
}

static bool is_copied(const struct frame *frame, uint64_t place) {
  return sp_place_kind(place) == SP_PLACE_REGISTER && frame->copied >> sp_place_register(place) & 1;
}

static void add_derived(struct sp_roots *roots, const struct frame *frame, uint64_t place,
                        uint64_t base_place) {
  uintptr_t *slot = locate(frame, place), *base = locate(frame, base_place);
  if (!sp_in_range(roots->full.wanted, *base) || is_copied(frame, base_place))
    return;
  if (is_copied(frame, place))
    add_full(roots, base, true);
  else
    SP_PUSH(roots->derived, (struct sp_derived_root){slot, base, *slot - *base});
}

static void add_rare_root(struct sp_roots *roots, struct frame *frame, const struct sp_fact *fact) {
  uint64_t place = fact->operand[0];
  uintptr_t *slot = locate(frame, place);
  switch (fact->kind) {
  case SP_FACT_REFERENCE:
    add_full(roots, slot, is_copied(frame, place));
    break;
  case SP_FACT_COMPRESSED:
    add_compressed(roots, slot, is_copied(frame, place));
    break;
  case SP_FACT_DERIVED:
    add_derived(roots, frame, place, fact->operand[1]);
    break;
  case SP_FACT_PINNED:
    meet_standing(roots, frame,
                  (struct sp_standing_root){SP_STANDING_LENT, {.start = (void *)*slot}});
    break;
  case SP_FACT_RUN:
  case SP_FACT_COMPRESSED_RUN:
    meet_standing(
        roots, frame,
        (struct sp_standing_root){SP_STANDING_RUN,
                                  {.start = slot,
                                   .count = fact->operand[1],
                                   .stride = (uint32_t)fact->operand[2] * 4,
                                   .flags = fact->kind == SP_FACT_RUN ? 0 : SP_RUN_COMPRESSED}});
    break;
  case SP_FACT_RUN_LIST:
    for (const struct sp_run_list *list = (void *)*slot; list; list = list->next)
      meet_standing(roots, frame, (struct sp_standing_root){SP_STANDING_RUN, list->run});
    break;
  default:
    break;
  }
}

static void show_frame(const struct sp_roots *roots, const struct frame *frame,
                       const struct sp_site *site) {
  static SP_VECTOR(struct sp_deopt_value) values;
  struct sp_frame_view view = {
      .pc = frame->pc, .sp = frame->sp, .function = site->function, .id = SP_DEFAULT_STATEPOINT_ID};
  values.count = 0;
  SP_RESERVE(values, site->state_count);
  for (uint32_t i = 0; i < site->state_count; i++) {
    const struct sp_fact *fact = &site->rare[site->rare_count + i];
    if (fact->kind == SP_FACT_ID) {
      view.id = fact->operand[0];
      continue;
    }
    struct sp_deopt_value value = {.size = fact->operand[1] >> 2, .constant = fact->operand[2]};
    uint64_t place = fact->operand[2], form = fact->operand[1] & 3;
    bool reachable =
        sp_place_kind(place) != SP_PLACE_REGISTER || sp_place_register(place) < SP_REGISTER_COUNT;
    if (fact->operand[0] >= site->state_count || (form != SP_DEOPT_CONSTANT && !reachable))
      sp_fatal("the stack map for %s has a deopt value that the runtime cannot reach",
               sp_describe_code(frame->pc));
    if (form == SP_DEOPT_IN_PLACE)
      value.address = locate(frame, place);
    else if (form == SP_DEOPT_ADDRESS_OF_PLACE)
      value.constant = (uintptr_t)locate(frame, place);
    values.items[fact->operand[0]] = value;
    view.deopt_count++;
  }
  view.deopt = values.items;
  roots->visit_frame(&view, roots->visitor_data);
}

static inline void add_frame(struct sp_roots *roots, struct frame *frame,
                             const struct sp_site *site) {
  for (uint32_t left = site->register_roots; left; left &= left - 1) {
    unsigned number = (unsigned)__builtin_ctz(left);
    add_full(roots, frame->registers[number], frame->copied >> number & 1);
  }
  for (uint32_t i = 0; i < site->slot_count; i++)
    add_full(roots, (const void *)(frame->sp + site->slots[i]), false);
  for (uint32_t i = 0; i < site->rare_count; i++)
    add_rare_root(roots, frame, &site->rare[i]);
  if (__builtin_expect(roots->visit_frame != NULL, 0))
    show_frame(roots, frame, site);
}

static inline void step_to_caller(struct frame *frame, const struct sp_site *site) {
  uintptr_t frame_address = base_address(frame, site->frame_base) + site->frame_offset;
  for (unsigned i = 0; i < site->save_count; i++)
    frame->registers[site->saves[i].number] = (uintptr_t *)(frame_address + site->saves[i].offset);
  frame->copied &= ~site->saved_registers;
  frame->sp = frame_address;
  frame->pc = sp_return_address(frame_address, frame->registers);
}

static struct sp_context context_of(const struct frame *frame) {
  static const uint8_t saved[] = SP_SAVED_REGISTERS;
  struct sp_context context = {.pc = frame->pc, .sp = frame->sp};
  for (unsigned i = 0; i < SP_MOST_SAVES; i++)
    context.registers[saved[i]] = *frame->registers[saved[i]];
  return context;
}

static __attribute__((noinline)) void learn(struct sp_site *site, const struct frame *frame) {
  struct sp_context context = context_of(frame);
  sp_learn_frame(site, &context);
}

static struct sp_progress progress_of(const struct sp_roots *roots) {
  return (struct sp_progress){{roots->full.slots.count, roots->compressed.slots.count},
                              {roots->full.pinned.count, roots->compressed.pinned.count}};
}

/* Walks until `frame` is not a managed one, and returns the last function passed, or 0. */
static uintptr_t add_managed_frames(struct sp_roots *roots, struct frame *frame) {
  const struct sp_site *last = NULL;
  size_t count = 0;
  for (struct sp_site *site = sp_site_at(frame->pc); site; count++) {
    uintptr_t pc = frame->pc;
    if (__builtin_expect(count % MARK_SPACING == MARK_SPACING - 1, 0))
      SP_PUSH(proposed, (struct sp_mark){frame->sp, standing.count, progress_of(roots)});
    if (__builtin_expect(!site->frame_base, 0))
      learn(site, frame);
    add_frame(roots, frame, site);
    step_to_caller(frame, site);
    last = site;
    if (frame->pc != pc)
      site = sp_site_at(frame->pc);
  }
  roots->managed_frames += count;
  return last ? last->function : 0;
}

static void enter(struct frame *frame, struct sp_context *context) {
  frame->pc = context->pc;
  frame->sp = context->sp;
  for (unsigned i = 0; i < SP_REGISTER_COUNT; i++)
    frame->registers[i] = &context->registers[i];
}

static bool step_over_foreign_frames(struct sp_roots *roots, struct frame *frame) {
  /* Roots that were read from `unwound` are pinned by value, so it can be used again. */
  frame->unwound = context_of(frame);
  if (!sp_skip_foreign_frames(&frame->unwound, &roots->foreign_frames))
    return false;
  enter(frame, &frame->unwound);
  frame->copied = UINT32_MAX;
  if (frame->pc != (uintptr_t)sp_bridge_return || *(void **)frame->sp)
    meet_standing(roots, frame, (struct sp_standing_root){.kind = SP_STANDING_FOREIGN});
  return true;
}

/* Whether the walk may end at this mark. Those that were nearer the top have gone. */
static bool ends_at_mark(const struct sp_roots *roots, struct sp_stack *stack, uintptr_t sp) {
  while (stack->marks_set && stack->marks.items[stack->marks_set - 1].sp < sp)
    stack->marks_set--;
  return roots->young_only && stack->marks_set && stack->marks.items[stack->marks_set - 1].sp == sp;
}

/* Returns true if it ended at the last of the stack's marks. */
static bool add_frames(struct sp_roots *roots, struct sp_stack *stack, struct frame *frame) {
  /* The call that started `main` lasts as long as the program. Unwinding the C library's frames
   * beneath it would cost more than the rest of a small collection, so that is done only once. */
  static uintptr_t start_pc, start_sp;
  for (;;) {
    uintptr_t function = add_managed_frames(roots, frame);
    bool left_main = function && function == (uintptr_t)main;
    if (sp_is_mark(frame->pc)) {
      if (ends_at_mark(roots, stack, frame->sp))
        return true;
      ((uintptr_t *)frame->sp)[-1] = frame->pc = sp_mark_target(frame->pc);
      SP_PUSH(proposed, (struct sp_mark){frame->sp, standing.count, progress_of(roots)});
    } else if (frame->pc == (uintptr_t)sp_bridge_return) {
      struct sp_context *beneath = *(struct sp_context **)frame->sp;
      if (!beneath)
        return false;
      enter(frame, beneath);
      frame->copied = 0;
    } else if (left_main && frame->pc == start_pc && frame->sp == start_sp) {
      return false;
    } else if (!step_over_foreign_frames(roots, frame)) {
      if (left_main) {
        start_pc = frame->pc;
        start_sp = frame->sp;
      }
      return false;
    }
  }
}

static void add_stack(struct sp_roots *roots, struct sp_stack *stack) {
  struct frame frame = {0};
  standing.count = proposed.count = 0;
  stack->start = progress_of(roots);
  if (!(stack->settled && roots->young_only)) {
    enter(&frame, stack->top);
    if (stack->lends && roots->pins_for_blocked)
      meet_standing(roots, &frame, (struct sp_standing_root){.kind = SP_STANDING_FOREIGN});
    if (!add_frames(roots, stack, &frame))
      stack->marks_set = 0;
    stack->standing.count =
        stack->marks_set ? stack->marks.items[stack->marks_set - 1].standing : 0;
  }
  stack->end = progress_of(roots);
  for (size_t i = stack->standing.count; i--;)
    add_standing(roots, &frame, &stack->standing.items[i]);

  for (size_t i = standing.count; i--;)
    SP_PUSH(stack->standing, standing.items[i]);
  stack->marks.count = stack->marks_set;
  for (size_t i = proposed.count; i--;) {
    proposed.items[i].standing = stack->standing.count - proposed.items[i].standing;
    SP_PUSH(stack->marks, proposed.items[i]);
  }
  roots->stacks++;
}

/* A blocked thread may know of a library that has been unloaded since. */
static void add_thread_locals(struct sp_roots *roots, struct sp_thread_locals *locals) {
  sp_forget_unloaded(locals);
  for (size_t i = 0; i < locals->runs.count; i++) {
    struct sp_root_run run = *locals->runs.items[i].listed;
    run.start = locals->runs.items[i].start;
    add_run(roots, run, roots->in_callback);
  }
}

static void begin_group(struct sp_root_group *group, struct sp_value_range wanted) {
  group->wanted = wanted;
  group->slots.count = group->pinned.count = 0;
}

void sp_roots_begin(struct sp_roots *roots, struct sp_value_range full,
                    struct sp_value_range compressed) {
  begin_group(&roots->full, full);
  begin_group(&roots->compressed, compressed);
  roots->lent.count = roots->derived.count = 0;
  roots->managed_frames = roots->foreign_frames = roots->run_slots = roots->stacks = 0;
  roots->in_callback = false;
  roots->units = sp_units();
  sp_sites_prepare(roots->units);
}

void sp_roots_add_thread(struct sp_roots *roots, struct sp_context *top) {
  struct sp_stack stack = {.top = top};
  struct sp_thread_locals locals = {0};
  add_stack(roots, &stack);
  sp_find_thread_locals(&locals);
  add_thread_locals(roots, &locals);
  sp_stack_clear(&stack);
  free(locals.runs.items);
}

void sp_roots_add_world(struct sp_roots *roots) {
  SP_EACH (sp_thread, thread, sp_world.threads)
    if (thread->stack.top)
      add_stack(roots, &thread->stack);
  SP_EACH (sp_stack, stack, sp_suspended_stacks)
    if (stack->top)
      add_stack(roots, stack);
  SP_EACH (sp_thread, thread, sp_world.threads)
    add_thread_locals(roots, &thread->locals);
  sp_roots_add_globals(roots);
}

void sp_roots_add_globals(struct sp_roots *roots) {
  for (size_t i = 0; i < roots->units->images.count; i++) {
    const struct sp_image *image = &roots->units->images.items[i];
    for (const struct sp_root_run *run = image->globals; run < image->globals_end; run++)
      if (!(run->flags & SP_RUN_THREAD_LOCAL))
        add_run(roots, *run, roots->in_callback);
  }
}

void sp_roots_add_run(struct sp_roots *roots, struct sp_root_run run, bool pinned) {
  add_run(roots, run, pinned);
}
