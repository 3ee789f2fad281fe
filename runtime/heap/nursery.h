/* The young generation: regions, handed out in address order until the budget is spent.
 *
 * From `floor` to `frontier` the memory can be parsed upwards: it holds only whole objects and zero
 * words. Outside that range the only objects are the `survivors`, which a collection has found
 * pinned since the last whole-heap one began. Regions are cut from the `gaps` between them. What is
 * too short to be a gap holds zeros. */
#ifndef SP_RUNTIME_HEAP_NURSERY_H
#define SP_RUNTIME_HEAP_NURSERY_H

#include "runtime/heap/bitmap.h"
#include "runtime/heap/memory.h"
#include "runtime/support/vector.h"

/* A chunk fits the first-level cache, so that allocation writes to lines just zeroed. */
enum { SP_CHUNK = 16 * 1024 };

struct sp_nursery {
  uintptr_t start, end;
  uintptr_t floor, frontier;
  uintptr_t touched;   /* the highest frontier since memory was last released */
  size_t budget, used; /* bytes to hand out between two collections, and handed out so far */
  sp_words survivors;
  size_t held;                      /* bytes that are in no gap */
  SP_VECTOR(struct sp_region) gaps; /* in address order */
  size_t next_gap;

  /* Object starts are found only on demand, by parsing a chunk. */
  struct sp_chunk {
    uint32_t boundary; /* an offset from which parsing finds all but the survivors */
    bool indexed;
  } *chunks;
  struct sp_bitmap starts;
  struct sp_region indexed; /* covers every bit and flag that parsing has set */
};
extern struct sp_nursery sp_nursery __attribute__((visibility("hidden")));

void sp_nursery_init(struct sp_reservation *reservation);

/* A region of at least `least` bytes, and about `most` if that is more. It is empty if the budget
 * is spent or the next few gaps are too short. It must be zeroed before the next collection. */
struct sp_region sp_nursery_take(size_t least, size_t most);

/* Takes these bytes from the budget, or returns false if it does not have them. */
bool sp_nursery_charge(size_t size);

/* Zeroes the next part of such a region. No object crosses either end. */
void sp_nursery_zero(uintptr_t start, uintptr_t end);

void sp_nursery_index(size_t chunk);

/* The last object that starts at or before this word, or 0. */
SP_INLINE uintptr_t sp_nursery_object_before(uintptr_t word) {
  size_t chunk = (word - sp_nursery.start) / SP_CHUNK;
  if (SP_RARELY(!sp_nursery.chunks[chunk].indexed))
    sp_nursery_index(chunk);
  return sp_bitmap_last(sp_nursery.starts, word, sp_max(sp_nursery.start, word - SP_LARGEST_SMALL));
}

/* Visits every young object, dead or alive. The visitor may overwrite it. */
void sp_nursery_each(void (*visit)(uintptr_t object));

/* Empties the nursery. The young ones among `pinned`, which is in address order, join the survivors
 * or after a `whole` collection replace them. Allocation starts over unless the frontier is less
 * than `quarantine` bytes from the start. */
void sp_nursery_reset(const sp_words *pinned, bool whole, size_t quarantine);

/* The memory within the budget that has not been touched. From now on it counts as touched. */
struct sp_region sp_nursery_fresh(void);

/* Just after a reset, gives back the memory past the first `keep` bytes of gaps. */
void sp_nursery_release(size_t keep);

#endif
