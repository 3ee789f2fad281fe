#include "runtime/support/event.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SPINS = 3000 };

static void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  __asm__ volatile("isb");
#endif
}

bool sp_event_wait(struct sp_event *event, unsigned seen, bool spin, unsigned seconds) {
  for (unsigned i = 0; spin && i < SPINS; i++, relax())
    if (sp_event_count(event) != seen)
      return true;
  int program_errno = errno;
  struct timespec timeout = {.tv_sec = seconds};
  atomic_fetch_add(&event->sleepers, 1);
  bool late =
      syscall(SYS_futex, &event->count, FUTEX_WAIT_PRIVATE, seen, seconds ? &timeout : NULL) != 0 &&
      errno == ETIMEDOUT;
  atomic_fetch_sub(&event->sleepers, 1);
  errno = program_errno;
  return !late;
}

void sp_event_signal(struct sp_event *event) {
  atomic_fetch_add(&event->count, 1);
  if (atomic_load(&event->sleepers))
    syscall(SYS_futex, &event->count, FUTEX_WAKE_PRIVATE, INT_MAX);
}

unsigned sp_processor_count(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}
