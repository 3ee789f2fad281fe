#include "src/jit/region.h"

#include "src/support/arena.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define LARGEST_REGION ((UINT64_C(1) << 31) - PAGE_SIZE)

struct gap {
  struct gap *next;
  struct extent extent;
};

static void *reserve(uintptr_t start, size_t size) {
  return mmap((void *)start, size, PROT_NONE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (start ? MAP_FIXED : 0), -1, 0);
}

static bool add_gap(struct gap **link, struct extent extent) {
  struct gap *gap = malloc(sizeof *gap);
  if (gap) {
    *gap = (struct gap){*link, extent};
    *link = gap;
  }
  return gap;
}

/* Under a limit on the address space, most of it is left to the heap. */
bool regions_open(struct region *text, struct region *data) {
  struct rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  size_t size = MIN(LARGEST_REGION, align_up(limit.rlim_cur / 8, PAGE_SIZE));
  void *start = reserve(0, size);
  if (start == MAP_FAILED)
    return false;
  text->whole = (struct extent){(uintptr_t)start, align_up(size / 2, PAGE_SIZE)};
  data->whole = (struct extent){(uintptr_t)start + text->whole.size, size - text->whole.size};
  return add_gap(&text->gaps, text->whole) && add_gap(&data->gaps, data->whole);
}

static void remove_gap(struct gap **link) {
  struct gap *gap = *link;
  *link = gap->next;
  free(gap);
}

void region_close(struct region *region) {
  while (region->gaps)
    remove_gap(&region->gaps);
  if (region->whole.size)
    munmap((void *)region->whole.start, region->whole.size);
}

struct extent region_take(struct region *region, size_t size) {
  size = align_up(size, PAGE_SIZE);
  struct gap **link = &region->gaps;
  while (*link && (*link)->extent.size < size)
    link = &(*link)->next;
  if (!*link || mprotect((void *)(*link)->extent.start, size, PROT_READ | PROT_WRITE))
    return (struct extent){0};
  struct extent *rest = &(*link)->extent, taken = {rest->start, size};
  *rest = (struct extent){rest->start + size, rest->size - size};
  if (!rest->size)
    remove_gap(link);
  return taken;
}

static void join_with_next(struct gap *gap) {
  if (gap->next && gap->extent.start + gap->extent.size == gap->next->extent.start) {
    gap->extent.size += gap->next->extent.size;
    remove_gap(&gap->next);
  }
}

void region_give(struct region *region, struct extent extent, bool reuses) {
  if (!extent.size || reserve(extent.start, extent.size) == MAP_FAILED || !reuses)
    return;
  struct gap *before = NULL, **link = &region->gaps;
  while (*link && (*link)->extent.start < extent.start) {
    before = *link;
    link = &before->next;
  }
  if (add_gap(link, extent))
    join_with_next(*link);
  if (before)
    join_with_next(before);
}
