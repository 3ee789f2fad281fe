/* Prints the ID and the 8-byte deopt values of each managed frame. */
#include "runtime/roots/walk.h"

#include <stdio.h>

static void show(const struct sp_frame_view *frame, void *output) {
  fprintf(output, "frame %lu:", frame->id);
  for (const struct sp_deopt_value *value = frame->deopt; value < frame->deopt + frame->deopt_count;
       value++)
    fprintf(output, " %ld", value->address ? *(long *)value->address : (long)value->constant);
  fputc('\n', output);
}

void walk_and_show(struct sp_context *caller) {
  static struct sp_roots roots;
  sp_roots_begin(&roots, (struct sp_value_range){0}, (struct sp_value_range){0});
  roots.visit_frame = show;
  roots.visitor_data = stdout;
  sp_roots_add_thread(&roots, caller);
}
