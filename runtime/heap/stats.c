#include "runtime/heap/stats.h"

#include "runtime/heap/policy.h"
#include "runtime/heap/references.h"
#include "runtime/heap/settings.h"
#include "runtime/roots/threads.h"
#include "runtime/support/fatal.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

struct sp_stats sp_stats;

static sp_words pauses[2]; /* in nanoseconds: young, then whole-heap */
static uint64_t pause_start, phase_start;

/* In the Trace Event Format, whose readers accept an array that a crash left open. */
static FILE *timeline;
static pid_t timeline_owner;

static double megabytes(size_t bytes) {
  return (double)bytes / (double)SP_MB;
}

static bool has_timeline(void) {
  return timeline && timeline_owner == getpid();
}

void sp_stats_init(void) {
  const char *path = sp_settings()->trace;
  if (!path)
    return;
  timeline = fopen(path, "we");
  if (!timeline)
    sp_fatal("SP_TRACE=%.200s cannot be written: %s", path, strerror(errno));
  timeline_owner = getpid();
  fprintf(timeline,
          "[{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":\"stillpoint\"}}",
          timeline_owner);
  fflush(timeline);
}

uint64_t sp_stats_now(void) {
  struct timespec time = {0};
  if (sp_settings()->stats || timeline)
    clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Leaves the event's arguments open. */
static void open_event(char kind, const char *name, uint64_t start, uint64_t end) {
  fprintf(timeline,
          ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"name\":\"%s\",\"ts\":%zu.%03zu,"
          "\"dur\":%zu.%03zu,\"args\":{",
          kind, timeline_owner, gettid(), name, start / 1000, start % 1000, (end - start) / 1000,
          (end - start) % 1000);
}

void sp_stats_begin_pause(uint64_t start) {
  pause_start = phase_start = start;
}

void sp_stats_end_phase(enum sp_phase phase) {
  static const char *const names[] = {"stop threads", "roots", "trace", "weak references", "sweep"};
  if (!has_timeline())
    return;
  uint64_t end = sp_stats_now();
  open_event('X', names[phase], phase_start, end);
  fputs("}}", timeline);
  phase_start = end;
}

void sp_stats_end_pause(bool whole, size_t frames) {
  uint64_t start = pause_start, end = sp_stats_now();
  sp_stats_begin_pause(end); /* another collection may follow before the world resumes */
  if (sp_settings()->stats)
    SP_PUSH(pauses[whole], end - start);
  if (!has_timeline())
    return;
  open_event('X', whole ? "whole-heap collection" : "young collection", start, end);
  fprintf(timeline, "\"frames walked\":%zu,\"bytes promoted so far\":%zu}}", frames,
          sp_stats.promoted);
  open_event('C', "heap bytes", end, end);
  fprintf(timeline, "\"old\":%zu,\"nursery\":%zu}}", sp_old.used, sp_nursery.budget);
  fflush(timeline);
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

static void end_timeline(void) {
  if (!has_timeline())
    return;
  fputs("]\n", timeline);
  if (ferror(timeline) | fclose(timeline))
    fprintf(stderr, "stillpoint: SP_TRACE=%s is incomplete: a write failed\n",
            sp_settings()->trace);
  timeline = NULL;
}

/* Other threads may still be running, but cannot collect while this one is attached. */
__attribute__((destructor)) static void finish(void) {
  if (sp_settings()->stats || sp_settings()->trace)
    sp_ensure_running();
  end_timeline();
  if (!sp_settings()->stats)
    return;
  fflush(stdout);
  print_pauses("young", &pauses[false]);
  print_pauses("whole-heap", &pauses[true]);
  size_t in_use = sp_policy_in_use() + sp_nursery.used;
  fprintf(stderr, "stillpoint: allocated %.1f MB, promoted %.1f MB, peak heap %.1f MB\n",
          megabytes(sp_stats.allocated + sp_nursery.used), megabytes(sp_stats.promoted),
          megabytes(sp_max(sp_stats.peak, in_use)));
}
