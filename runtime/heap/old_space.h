/* The old generation: a mark-region space whose metadata is all on the side.
 *
 * Memory is taken and freed by *lines*. A run of free lines is a hole, and objects of any size are
 * bump-allocated in holes. Sweeping is nothing more than the search for the next hole. *Blocks* are
 * the unit of evacuation and of returning memory; holes and objects may cross their bounds. */
#ifndef SP_RUNTIME_HEAP_OLD_SPACE_H
#define SP_RUNTIME_HEAP_OLD_SPACE_H

#include "runtime/heap/bitmap.h"
#include "runtime/heap/memory.h"

/* A block is a whole number of pages on every target. */
enum { SP_LINE = 256, SP_BLOCK = 64 * 1024, SP_HOLE_CLASSES = 40, SP_MOST_WORKERS = 8 };

struct sp_block {
  uint32_t live;  /* bytes marked here in the last whole-heap collection, and taken since */
  uint32_t cover; /* the first line of a large object that reached in here; it may have died */
  bool evacuate;  /* during marking: objects that start here are moved out */
  bool dirty;     /* if false, the block is all zero and takes no memory */
};

/* What each thread that traces has to itself. */
struct sp_old_filler {
  _Alignas(128) struct sp_region hole; /* where survivors go */
  struct sp_region leaf_hole;          /* those without references */
  struct sp_region overflow;           /* those of several lines, when their hole is too short */
  uint32_t *live;                      /* the bytes that it has marked in each block */
};

struct sp_old_space {
  uintptr_t start, end;
  uintptr_t top; /* every block from here on is free and clean */
  size_t used;   /* bytes in lines that are not free */
  size_t live;   /* bytes marked in the last whole-heap collection */
  size_t spread; /* bytes in the blocks that held them */
  struct sp_block *blocks;
  bool evacuating; /* during marking: some block is to be emptied */

  /* What is allocated now, with a byte a line that is 1 if it is in use, */
  struct sp_bitmap starts;
  uint8_t *lines;
  /* and what marking has reached. These replace the two above, and are all zero otherwise. */
  struct sp_bitmap marks;
  uint8_t *marked_lines;

  struct sp_old_filler fillers[SP_MOST_WORKERS];
  unsigned filler_count;
  size_t rovers[SP_HOLE_CLASSES]; /* the line at which the search for 2^i lines goes on */
};
extern struct sp_old_space sp_old __attribute__((visibility("hidden")));

SP_INLINE struct sp_block *sp_block_of(uintptr_t address) {
  return &sp_old.blocks[(address - sp_old.start) / SP_BLOCK];
}

void sp_old_init(struct sp_reservation *reservation, unsigned fillers);

/* Room for a survivor that does not fit its hole. Running out of address space is fatal. */
uintptr_t sp_old_place(struct sp_old_filler *filler, struct sp_region *own, size_t size);

/* A hole for the program to allocate in, as long as `least` and if possible `most`; or an empty
 * one. Each object made there needs its bit in `starts` before a collection, or before any is
 * young. */
struct sp_region sp_old_take(size_t least, size_t most);

/* Sets those bits for a run of objects. The caller owns their lines. */
void sp_old_note_starts(uintptr_t start, uintptr_t end);

/* A zeroed small object with this header. Only one thread at a time may call this. */
uintptr_t sp_old_allocate_small(uintptr_t header, size_t size);

/* A zeroed large object with this header and prefix, or 0 if no hole is long enough. */
uintptr_t sp_old_allocate_large(uintptr_t header, size_t size, size_t refs);

/* The last object that starts at or before this word, or 0 if none can reach it. */
uintptr_t sp_old_object_before(uintptr_t word);

/* Starts marking. Blocks with at most `sparse` live bytes are chosen for evacuation, until they
 * hold `budget` bytes. To pack `tightly`, it takes the sparsest, and copies pass over short holes,
 * which may each lose half their bytes to an object that does not fit. */
void sp_old_begin_marking(size_t sparse, size_t budget, bool tightly);

/* Marks the lines of an object that covers more than two. */
void sp_old_mark_long(struct sp_old_filler *filler, uintptr_t object, size_t size);

/* Frees what was not marked. Allocation starts over from the lowest hole, unless it has come less
 * than `quarantine` bytes so far. */
void sp_old_end_marking(size_t quarantine);

/* The clean blocks at the top that the space will reach if it grows by `growth` bytes and has no
 * holes, in whole huge pages. From now on they count as dirty. */
struct sp_region sp_old_fresh(size_t growth);

/* Gives free blocks back to the system, keeping the lowest `keep` bytes of free memory. */
void sp_old_release(size_t keep);

#endif
