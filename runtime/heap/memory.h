/* The heap's address space, which is reserved once and backed by memory as it is touched:
 *
 *   | old space | gap | nursery | gap | side tables |
 *
 * The barrier needs the nursery above the old space, and compressed references need both within
 * reach of one base. */
#ifndef SP_RUNTIME_HEAP_MEMORY_H
#define SP_RUNTIME_HEAP_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#define SP_KB ((size_t)1 << 10)
#define SP_MB ((size_t)1 << 20)
#define SP_GB ((size_t)1 << 30)
#define SP_HUGE_PAGE (2 * SP_MB)

struct sp_region {
  uintptr_t start, end;
};

struct sp_reservation {
  struct sp_region old, young, tables;
};

/* The spaces and gaps take `size` bytes, or less if the system will not grant that. */
struct sp_reservation sp_reserve(size_t size);

/* Takes a zeroed table from the reservation. All tables together may take an eighth of the spaces.
 */
void *sp_take_table(struct sp_reservation *reservation, size_t size);

/* Has the system back the range with memory now. Its contents stay as they are. */
void sp_populate(uintptr_t start, uintptr_t end);

/* Gives the whole pages in the range back to the system. They read as zero afterwards. */
void sp_release(uintptr_t start, uintptr_t end);

#endif
