#include "runtime/heap/memory.h"

#include "runtime/heap/object.h"
#include "runtime/support/fatal.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define SMALLEST (8 * SP_MB)
/* A space starts with this much in small pages, so that a short program never pays for zeroing a
 * huge one. It is a multiple of every page size and of the spaces' own units. */
#define LEAD (256 * SP_KB)

static struct sp_region make_space(uintptr_t aligned, size_t size) {
  madvise((void *)aligned, size - 2 * LEAD, MADV_HUGEPAGE); /* only advice: failure is harmless */
  return (struct sp_region){aligned - LEAD, aligned + size - 2 * LEAD};
}

struct sp_reservation sp_reserve(size_t size) {
  struct rlimit address_space;
  if (getrlimit(RLIMIT_AS, &address_space) == 0)
    size = sp_min(size, address_space.rlim_cur / 2); /* the rest is the program's */
  for (size = sp_max(size, SMALLEST); size >= SMALLEST; size /= 2) {
    size &= ~(SP_HUGE_PAGE - 1);
    size_t total = size + size / 8 + 2 * SP_HUGE_PAGE;
    void *memory = mmap(NULL, total, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
      continue;
    uintptr_t start = sp_round_up((uintptr_t)memory + LEAD, SP_HUGE_PAGE);
    size_t young = sp_round_up(sp_min(size / 16, SP_GB), SP_HUGE_PAGE);
    return (struct sp_reservation){
        .old = make_space(start, size - young),
        .young = make_space(start + size - young, young),
        .tables = {start + size, (uintptr_t)memory + total},
    };
  }
  sp_fatal("out of memory: cannot reserve %zu MB of address space for the heap: %s",
           SMALLEST / SP_MB, strerror(errno));
}

void *sp_take_table(struct sp_reservation *reservation, size_t size) {
  uintptr_t table = reservation->tables.start;
  reservation->tables.start += sp_round_up(size + 1, 4 * SP_KB);
  if (reservation->tables.start > reservation->tables.end)
    sp_fatal("internal error: the heap's side tables outgrew their reservation");
  return (void *)table;
}

void sp_populate(uintptr_t start, uintptr_t end) {
  madvise((void *)start, end - start, MADV_POPULATE_WRITE); /* or else first use will */
}

void sp_release(uintptr_t start, uintptr_t end) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  start = sp_round_up(start, page);
  end &= ~(page - 1);
  /* The system refuses to drop locked pages, and callers rely on the zeros. */
  if (start < end && madvise((void *)start, end - start, MADV_DONTNEED) != 0)
    memset((void *)start, 0, end - start);
}
