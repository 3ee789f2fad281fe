#include "runtime/roots/foreign.h"

#include "runtime/roots/sites.h"
#include "runtime/support/fatal.h"

#include <unwind.h>

void sp_unwind_from(_Unwind_Trace_Fn visit, void *argument, const struct sp_context *start);

struct search {
  struct sp_context last; /* the frame seen last; its registers are set only if it is managed */
  bool managed;
  size_t count;
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *argument) {
  static const uint8_t saved[] = SP_SAVED_REGISTERS;
  struct search *search = argument;
  search->count++;
  search->last.pc = _Unwind_GetIP(frame);
  if (!search->last.pc || !sp_site_at(search->last.pc))
    return _URC_NO_REASON;
  search->managed = true;
  search->last.sp = _Unwind_GetCFA(frame);
  for (unsigned i = 0; i < SP_MOST_SAVES; i++)
    search->last.registers[saved[i]] = _Unwind_GetGR(frame, saved[i]);
  return _URC_NORMAL_STOP;
}

bool sp_skip_foreign_frames(struct sp_context *context, size_t *count) {
  struct search search = {.last.pc = context->pc};
  sp_unwind_from(visit_frame, &search, context);
  /* The unwinder also reports the end of the stack when it merely lacks a table. At the true end,
   * the outermost function declares that it has no return address. */
  if (!search.managed && search.last.pc)
    sp_fatal("cannot walk the stack past %s, which has neither a stack map nor an unwind table; "
             "compile it with -fasynchronous-unwind-tables",
             sp_describe_code(search.last.pc));
  *context = search.last;
  *count += search.count;
  return search.managed;
}
