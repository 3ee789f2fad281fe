/* The address space of one JIT. All of it is within 2 GB, so its modules reach one another with
 * 32-bit offsets. */
#ifndef STILLPOINT_JIT_REGION_H
#define STILLPOINT_JIT_REGION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PAGE_SIZE = 4096 };

struct extent {
  uintptr_t start;
  size_t size;
};

struct region {
  struct extent whole;
  struct gap *gaps; /* in address order */
};

/* Text and data lie apart, so that the system can merge the mappings of each. */
bool regions_open(struct region *text, struct region *data);
void region_close(struct region *region);

/* Whole pages, zeroed and writable; of size 0 if there is no room. */
struct extent region_take(struct region *region, size_t size);

/* Returns the memory to the system. Its addresses are used again only with `reuses`. */
void region_give(struct region *region, struct extent extent, bool reuses);

#endif
