#include "runtime/roots/walk.h"

#include "runtime/roots/foreign.h"
#include "runtime/roots/sites.h"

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

static void add_rare_root(struct sp_roots *roots, const struct frame *frame,
                          const struct sp_fact *fact) {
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
    SP_PUSH(roots->lent, *slot);
    break;
  case SP_FACT_RUN:
  case SP_FACT_COMPRESSED_RUN:
    add_run(roots,
            (struct sp_root_run){.start = slot,
                                 .count = fact->operand[1],
                                 .stride = (uint32_t)fact->operand[2] * 4,
                                 .flags = fact->kind == SP_FACT_RUN ? 0 : SP_RUN_COMPRESSED},
            frame->beneath_foreign);
    break;
  case SP_FACT_RUN_LIST:
    for (const struct sp_run_list *list = (void *)*slot; list; list = list->next)
      add_run(roots, list->run, frame->beneath_foreign);
    break;
  default:
    break;
  }
}

static inline void add_frame(struct sp_roots *roots, const struct frame *frame,
                             const struct sp_site *site) {
  for (uint32_t left = site->register_roots; left; left &= left - 1) {
    unsigned number = (unsigned)__builtin_ctz(left);
    add_full(roots, frame->registers[number], frame->copied >> number & 1);
  }
  for (uint32_t i = 0; i < site->slot_count; i++)
    add_full(roots, (const void *)(frame->sp + site->slots[i]), false);
  for (uint32_t i = 0; i < site->rare_count; i++)
    add_rare_root(roots, frame, &site->rare[i]);
}

static inline void step_to_caller(struct frame *frame, const struct sp_site *site) {
  uintptr_t frame_address = base_address(frame, site->frame_base) + site->frame_offset;
  for (unsigned i = 0; i < site->save_count; i++)
    frame->registers[site->saves[i].number] = (uintptr_t *)(frame_address + site->saves[i].offset);
  frame->copied &= ~site->saved_registers;
  frame->sp = frame_address;
  frame->pc = sp_return_address(frame_address, frame->registers);
}

/* Walks until `frame` is a foreign one, and returns the last function passed, or 0. */
static uintptr_t add_managed_frames(struct sp_roots *roots, struct frame *frame) {
  const struct sp_site *last = NULL;
  size_t count = 0;
  for (const struct sp_site *site = sp_site_at(frame->pc); site; count++) {
    uintptr_t pc = frame->pc;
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
  static const uint8_t saved[] = SP_SAVED_REGISTERS;
  for (unsigned i = 0; i < SP_MOST_SAVES; i++)
    frame->unwound.registers[saved[i]] = *frame->registers[saved[i]];
  frame->unwound.pc = frame->pc;
  frame->unwound.sp = frame->sp;
  if (!sp_skip_foreign_frames(&frame->unwound, &roots->foreign_frames))
    return false;
  enter(frame, &frame->unwound);
  frame->copied = UINT32_MAX;
  frame->beneath_foreign = roots->in_callback = true;
  return true;
}

static void add_stack(struct sp_roots *roots, struct sp_context *top) {
  /* The call that started `main` lasts as long as the program. Unwinding the C library's frames
   * beneath it would cost more than the rest of a small collection, so that is done only once. */
  static uintptr_t start_pc, start_sp;
  struct frame frame = {0};
  enter(&frame, top);
  for (;;) {
    uintptr_t function = add_managed_frames(roots, &frame);
    bool left_main = function && function == (uintptr_t)main;
    if (left_main && frame.pc == start_pc && frame.sp == start_sp)
      return;
    if (step_over_foreign_frames(roots, &frame))
      continue;
    if (left_main) {
      start_pc = frame.pc;
      start_sp = frame.sp;
    }
    return;
  }
}

static void add_static_runs(struct sp_roots *roots, uint32_t thread_local_flag) {
  for (size_t i = 0; i < roots->units->images.count; i++) {
    const struct sp_image *image = &roots->units->images.items[i];
    for (const struct sp_root_run *listed = image->globals; listed < image->globals_end; listed++) {
      struct sp_root_run run = *listed;
      if ((run.flags & SP_RUN_THREAD_LOCAL) != thread_local_flag)
        continue;
      if (thread_local_flag)
        run.start = ((void *(*)(void))(uintptr_t)run.start)();
      add_run(roots, run, roots->in_callback);
    }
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
  roots->managed_frames = roots->foreign_frames = roots->run_slots = 0;
  roots->in_callback = false;
  roots->units = sp_units();
  sp_sites_prepare(roots->units);
}

void sp_roots_add_thread(struct sp_roots *roots, struct sp_context *top) {
  add_stack(roots, top);
  add_static_runs(roots, SP_RUN_THREAD_LOCAL);
}

void sp_roots_add_globals(struct sp_roots *roots) {
  add_static_runs(roots, 0);
}

void sp_roots_fix_derived(const struct sp_roots *roots) {
  for (size_t i = 0; i < roots->derived.count; i++) {
    const struct sp_derived_root *derived = &roots->derived.items[i];
    *derived->slot = *derived->base + derived->offset;
  }
}
