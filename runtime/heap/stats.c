#include "runtime/heap/stats.h"

#include "runtime/heap/references.h"
#include "runtime/heap/settings.h"

#include <stdio.h>
#include <time.h>

struct sp_stats sp_stats;

static sp_words pauses[2]; /* in nanoseconds: young, then whole-heap */
static uint64_t pause_start;

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

void sp_stats_begin_pause(void) {
  if (sp_settings()->stats)
    pause_start = now();
}

void sp_stats_end_pause(bool whole) {
  if (sp_settings()->stats)
    SP_PUSH(pauses[whole], now() - pause_start);
}

static double percentile_ms(const sp_words *sorted, size_t percent) {
  size_t rank = (sorted->count * percent + 99) / 100;
  return (double)sorted->items[rank - 1] / 1e6;
}

static void print_pauses(const char *kind, sp_words *times) {
  fprintf(stderr, "stillpoint: %zu %s collections", times->count, kind);
  if (times->count) {
    uint64_t total = 0;
    for (size_t i = 0; i < times->count; i++)
      total += times->items[i];
    sp_sort_words(times);
    fprintf(stderr, " in %.3f ms; pauses: median %.3f ms, p99 %.3f ms, longest %.3f ms",
            (double)total / 1e6, percentile_ms(times, 50), percentile_ms(times, 99),
            percentile_ms(times, 100));
  }
  fputc('\n', stderr);
}

static double megabytes(size_t bytes) {
  return (double)bytes / (double)SP_MB;
}

__attribute__((destructor)) static void print_summary(void) {
  if (!sp_settings()->stats)
    return;
  fflush(stdout);
  print_pauses("young", &pauses[false]);
  print_pauses("whole-heap", &pauses[true]);
  size_t in_use = sp_old.used + sp_nursery.used;
  fprintf(stderr, "stillpoint: allocated %.1f MB, promoted %.1f MB, peak heap %.1f MB\n",
          megabytes(sp_stats.allocated + sp_nursery.used), megabytes(sp_stats.promoted),
          megabytes(sp_max(sp_stats.peak, in_use)));
}
