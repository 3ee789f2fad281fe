#include "runtime/roots/foreign.h"

#include "runtime/roots/stacks.h"
#include "runtime/support/fatal.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unwind.h>

void sp_unwind_from(_Unwind_Trace_Fn visit, void *argument, const struct sp_context *start);

static const uint8_t saved[] = SP_SAVED_REGISTERS;

struct search {
  struct sp_context last; /* the frame seen last; its registers are set only if it was `found` */
  bool found;
  size_t count;
};

static _Unwind_Reason_Code stop_at(struct _Unwind_Context *frame, struct search *search) {
  search->found = true;
  search->last.sp = _Unwind_GetCFA(frame);
  for (unsigned i = 0; i < SP_MOST_SAVES; i++)
    search->last.registers[saved[i]] = _Unwind_GetGR(frame, saved[i]);
  return _URC_NORMAL_STOP;
}

static _Unwind_Reason_Code find_managed(struct _Unwind_Context *frame, void *argument) {
  struct search *search = argument;
  search->count++;
  uintptr_t pc = search->last.pc = _Unwind_GetIP(frame);
  if (pc && (pc == (uintptr_t)sp_bridge_return || sp_is_mark(pc) || sp_site_at(pc)))
    return stop_at(frame, search);
  return _URC_NO_REASON;
}

static _Noreturn void cannot_walk(uintptr_t pc, const char *lack) {
  sp_fatal("cannot walk the stack past %s, which has %s unwind table; compile it with "
           "-fasynchronous-unwind-tables, or give it the attribute uwtable",
           sp_describe_code(pc), lack);
}

/* The loader's first function, which runs the constructors of libraries, has no table. */
static bool may_be_outermost(void *pc) {
  struct dl_find_object file;
  return _Unwind_FindEnclosingFunction(pc) ||
         (_dl_find_object(pc, &file) == 0 && (uintptr_t)file.dlfo_map_start == getauxval(AT_BASE));
}

bool sp_skip_foreign_frames(struct sp_context *context, size_t *count) {
  struct search search = {.last.pc = context->pc};
  sp_unwind_from(find_managed, &search, context);
  /* The unwinder also reports the end of the stack when it merely lacks a table. At the true end,
   * libgcc's last frame has no address, and libunwind's is a function that has a table. */
  if (!search.found && search.last.pc && !may_be_outermost((void *)search.last.pc))
    cannot_walk(search.last.pc, "neither a stack map nor an");
  *context = search.last;
  *count += search.count;
  return search.found;
}

/* The first frame that the unwinder reports is that of sp_unwind_from, and the second is `start`.
 */
static _Unwind_Reason_Code find_caller(struct _Unwind_Context *frame, void *argument) {
  struct search *search = argument;
  return ++search->count == 3 ? stop_at(frame, search) : _URC_NO_REASON;
}

static struct sp_context caller_of(const struct sp_context *frame) {
  struct search search = {0};
  sp_unwind_from(find_caller, &search, frame);
  if (!search.found)
    cannot_walk(frame->pc, "no");
  return search.last;
}

/* The unwinder gives the values of the caller's registers, and the walk needs their addresses. So
 * it is run on a model of the frame in which each word holds its own address plus 1. The model's
 * frame pointer is shifted, which shows whether the frame address goes by it. */
void sp_learn_frame(struct sp_site *site, const struct sp_context *frame) {
  enum { SHIFT = 16, SLACK = 64 };
  size_t size = caller_of(frame).sp - frame->sp, words = (size + SLACK) / 8;
  size_t frame_pointer = frame->registers[SP_FRAME_POINTER] - frame->sp;
  uintptr_t *model = sp_zeroed(words, sizeof *model);
  for (size_t i = 0; i < words; i++)
    model[i] = (uintptr_t)&model[i] + 1;
  struct sp_context start = {.pc = frame->pc, .sp = (uintptr_t)model};
  start.registers[SP_FRAME_POINTER] = frame_pointer <= size ? start.sp + frame_pointer + SHIFT : 0;
  struct sp_context caller = caller_of(&start);

  bool by_stack_pointer = caller.sp == start.sp + size;
  if (!by_stack_pointer && caller.sp != start.sp + size + SHIFT)
    cannot_walk(frame->pc, "an unusual");
  site->frame_base = by_stack_pointer ? SP_PLACE_STACK : SP_PLACE_FRAME;
  site->frame_offset = (int64_t)(by_stack_pointer ? size : size - frame_pointer);
  for (unsigned i = 0; i < SP_MOST_SAVES; i++) {
    uintptr_t value = caller.registers[saved[i]];
    if (!(value & 1))
      continue;
    site->saved_registers |= 1U << saved[i];
    site->saves[site->save_count].number = saved[i];
    site->saves[site->save_count++].offset = (int32_t)(value - 1 - caller.sp);
  }
  free(model);
}
