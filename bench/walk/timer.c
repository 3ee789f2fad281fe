/* Prints the nanoseconds a frame that our walk takes to gather every root, and that libunwind takes
 * only to step over the same frames. Each is the best of several walks. */
#define UNW_LOCAL_ONLY
#include "runtime/roots/walk.h"

#include <libunwind.h>
#include <stdio.h>
#include <time.h>

static size_t walk_with_maps(struct sp_context *caller) {
  static struct sp_roots roots;
  sp_roots_begin(&roots, (struct sp_value_range){1, UINTPTR_MAX}, (struct sp_value_range){0});
  sp_roots_add_thread(&roots, caller);
  return roots.managed_frames;
}

static size_t walk_with_libunwind(struct sp_context *unused) {
  (void)unused;
  unw_context_t context;
  unw_cursor_t cursor;
  unw_getcontext(&context);
  unw_init_local(&cursor, &context);
  size_t frames = 0;
  while (unw_step(&cursor) > 0)
    frames++;
  return frames;
}

static double best_time(size_t (*walk)(struct sp_context *), struct sp_context *caller) {
  double best = 1e9;
  for (int round = 0; round < 20; round++) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    size_t frames = walk(caller);
    clock_gettime(CLOCK_MONOTONIC, &end);
    double each = (double)((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec) /
                  (double)frames;
    best = each < best ? each : best;
  }
  return best;
}

void time_walks_from(struct sp_context *caller) {
  double ours = best_time(walk_with_maps, caller);
  printf("%.2f %.2f\n", ours, best_time(walk_with_libunwind, caller));
}
