#include "runtime/heap/old_space.h"

#include "runtime/support/fatal.h"

#include <pthread.h>

enum { BLOCK_LINES = SP_BLOCK / SP_LINE };

struct sp_old_space sp_old;

void sp_old_init(struct sp_reservation *reservation, unsigned fillers) {
  uintptr_t start = reservation->old.start;
  size_t size = reservation->old.end - start;
  sp_old.start = sp_old.top = start;
  sp_old.end = reservation->old.end;
  sp_old.blocks = sp_take_table(reservation, size / SP_BLOCK * sizeof(struct sp_block));
  sp_old.starts = sp_bitmap_at(sp_take_table(reservation, size / 64), start);
  sp_old.marks = sp_bitmap_at(sp_take_table(reservation, size / 64), start);
  sp_old.lines = sp_take_table(reservation, size / SP_LINE);
  sp_old.marked_lines = sp_take_table(reservation, size / SP_LINE);
  sp_old.filler_count = fillers;
  for (unsigned i = 0; i < fillers; i++)
    sp_old.fillers[i].live = sp_take_table(reservation, size / SP_BLOCK * sizeof(uint32_t));
}

static size_t line_of(uintptr_t address) {
  return (address - sp_old.start) / SP_LINE;
}

static uintptr_t line_address(size_t line) {
  return sp_old.start + line * SP_LINE;
}

static size_t next_line(size_t line, size_t end, int state) {
  const uint8_t *found = memchr(sp_old.lines + line, state, end - line);
  return found ? (size_t)(found - sp_old.lines) : end;
}

/* The next hole of at least `least` bytes, cut off at `most`; empty if there is none. Each size
 * class passes over the space once between two markings, so short holes are left for small objects
 * and are not looked at again and again. */
static struct sp_region find_hole(size_t least, size_t most) {
  size_t needed = sp_round_up(least, SP_LINE) / SP_LINE;
  size_t wanted = sp_max(needed, most / SP_LINE), end = line_of(sp_old.end);
  size_t *rover = &sp_old.rovers[63 - __builtin_clzll(needed)];
  for (size_t line = sp_max(*rover, sp_old.rovers[0]); line + needed <= end;) {
    size_t first = next_line(line, end, 0);
    line = next_line(first, sp_min(first + wanted, end), 1);
    if (line - first >= needed) {
      *rover = line;
      return (struct sp_region){line_address(first), line_address(line)};
    }
  }
  return (struct sp_region){0};
}

static uintptr_t end_in_block(uintptr_t at, uintptr_t end) {
  return sp_min(sp_round_up(at + 1, SP_BLOCK), end);
}

static bool marking;
static size_t shortest_hole; /* that survivors are put in */

static void claim(struct sp_region hole) {
  memset(sp_old.lines + line_of(hole.start), 1, (hole.end - hole.start) / SP_LINE);
  for (uintptr_t at = hole.start; at < hole.end; at = end_in_block(at, hole.end)) {
    sp_block_of(at)->dirty = true;
    sp_block_of(at)->live += marking ? 0 : (uint32_t)(end_in_block(at, hole.end) - at);
  }
  sp_old.used += hole.end - hole.start;
  sp_old.top = sp_max(sp_old.top, sp_round_up(hole.end, SP_BLOCK));
}

uintptr_t sp_old_place(struct sp_old_filler *filler, struct sp_region *own, size_t size) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  struct sp_region *region = size <= SP_LINE ? own : &filler->overflow;
  if (region->end - region->start < size) {
    /* An object longer than a sixteenth of the usual region would waste too much of one. */
    size_t most = size <= SP_BLOCK / 32 ? SP_BLOCK / 2 : 0;
    pthread_mutex_lock(&lock);
    struct sp_region hole = find_hole(sp_max(size, sp_min(shortest_hole, most)), most);
    if (!hole.start)
      sp_fatal("out of memory: the heap has filled its %zu MB of address space",
               (sp_old.end - sp_old.start) / SP_MB);
    claim(hole);
    pthread_mutex_unlock(&lock);
    if (!most)
      return hole.start;
    *region = hole;
  }
  region->start += size;
  return region->start - size;
}

struct sp_region sp_old_take(size_t least, size_t most) {
  struct sp_region hole = find_hole(least, most);
  if (hole.start)
    claim(hole);
  return hole;
}

void sp_old_note_starts(uintptr_t start, uintptr_t end) {
  struct sp_bitmap starts = sp_old.starts;
  for (uintptr_t at = start; at < end;) {
    size_t size = SP_PEEK(sp_word(at)) & SP_HEADER_SIZE_MASK;
    if (SP_RARELY(!size)) { /* a fork cut another thread's allocation short */
      at += 8;
      continue;
    }
    sp_bitmap_set(starts, at);
    at += size;
  }
}

uintptr_t sp_old_allocate_small(uintptr_t header, size_t size) {
  struct sp_region *hole = &sp_old.fillers->hole;
  uintptr_t object = sp_old_place(sp_old.fillers, hole, size);
  memset((void *)object, 0, size);
  *sp_word(object) = header | size;
  sp_bitmap_claim(sp_old.starts, object);
  return object;
}

uintptr_t sp_old_allocate_large(uintptr_t header, size_t size, size_t refs) {
  struct sp_region hole = find_hole(SP_LARGE_PREFIX + size, 0);
  if (!hole.start)
    return 0;
  for (uintptr_t at = hole.start; at < hole.end; at = end_in_block(at, hole.end)) {
    struct sp_block *block = sp_block_of(at);
    if (block->dirty)
      memset((void *)at, 0, end_in_block(at, hole.end) - at);
    if (at != hole.start)
      SP_POKE(&block->cover, (uint32_t)line_of(hole.start));
  }
  claim(hole);
  uintptr_t object = hole.start + SP_LARGE_PREFIX;
  sp_word(object)[-2] = refs;
  sp_word(object)[-1] = size;
  sp_word(object)[0] = header;
  sp_bitmap_claim(sp_old.starts, object);
  return object;
}

/* Another thread may be making a large object where a stale `cover` points. */
uintptr_t sp_old_object_before(uintptr_t word) {
  uintptr_t large = line_address(SP_PEEK(&sp_block_of(word)->cover)) + SP_LARGE_PREFIX;
  uint32_t starts = __atomic_load_n(sp_bitmap_half(sp_old.starts, large), __ATOMIC_ACQUIRE);
  if (starts & sp_bitmap_bit(large) && word - large < sp_object_size(large))
    return large;
  return sp_bitmap_last(sp_old.starts, word, sp_max(sp_old.start, word - SP_BLOCK));
}

static size_t block_count(void) {
  return (sp_old.top - sp_old.start) / SP_BLOCK;
}

static size_t bytes_in_use(size_t block) {
  const uint8_t *lines = sp_old.lines + block * BLOCK_LINES;
  uint16_t count = 0;
  for (size_t i = 0; i < BLOCK_LINES; i++)
    count += lines[i];
  return (size_t)count * SP_LINE;
}

static void drop_holes(void) {
  for (unsigned i = 0; i < sp_old.filler_count; i++)
    sp_old.fillers[i].hole = sp_old.fillers[i].leaf_hole = sp_old.fillers[i].overflow =
        (struct sp_region){0};
}

/* Lowers `sparse` as far as leaves blocks for all of the budget. */
static size_t sparsest(size_t sparse, size_t budget) {
  enum { STEP = SP_BLOCK / 64 };
  size_t bytes[SP_BLOCK / STEP + 1] = {0}, steps = 0;
  for (size_t i = 0; i < block_count(); i++)
    bytes[sp_round_up(sp_min(sp_old.blocks[i].live, SP_BLOCK), STEP) / STEP] +=
        sp_old.blocks[i].live;
  for (size_t sum = 0; sum < budget && steps * STEP < sparse;)
    sum += bytes[++steps];
  return steps * STEP;
}

void sp_old_begin_marking(size_t sparse, size_t budget, bool tightly) {
  marking = true;
  shortest_hole = tightly ? SP_BLOCK / 8 : 0;
  sp_old.evacuating = false;
  drop_holes();
  sparse = tightly ? sparsest(sparse, budget) : sparse;
  /* From the top down, as holes are filled from the bottom up. */
  for (size_t i = block_count(); i--;) {
    struct sp_block *block = &sp_old.blocks[i];
    if (block->live && block->live <= sp_min(sparse, budget)) {
      block->evacuate = sp_old.evacuating = true;
      budget -= block->live;
      memset(sp_old.lines + i * BLOCK_LINES, 1, BLOCK_LINES);
    }
    block->live = 0;
  }
}

/* The first and last lines may be shared with objects that other threads mark. */
void sp_old_mark_long(struct sp_old_filler *filler, uintptr_t object, size_t size) {
  size_t first = line_of(object), last = line_of(object + size - 1);
  SP_POKE(&sp_old.marked_lines[first], 1);
  memset(sp_old.marked_lines + first + 1, 1, last - first - 1);
  SP_POKE(&sp_old.marked_lines[last], 1);
  for (uintptr_t at = object, end = object + size; at < end; at = end_in_block(at, end))
    filler->live[(at - sp_old.start) / SP_BLOCK] += (uint32_t)(end_in_block(at, end) - at);
}

void sp_old_end_marking(size_t quarantine) {
  marking = false;
  shortest_hole = 0;
  drop_holes();
  for (size_t i = 0; i < SP_HOLE_CLASSES; i++)
    if (sp_old.rovers[i] * SP_LINE >= quarantine)
      sp_old.rovers[i] = 0;

  struct sp_bitmap starts = sp_old.starts;
  uint8_t *lines = sp_old.lines;
  sp_old.starts = sp_old.marks;
  sp_old.lines = sp_old.marked_lines;
  sp_old.marks = starts;
  sp_old.marked_lines = lines;
  sp_bitmap_clear(starts, sp_old.start, sp_old.top);
  memset(lines, 0, line_of(sp_old.top));

  sp_old.used = sp_old.live = sp_old.spread = 0;
  for (size_t i = 0; i < block_count(); i++) {
    struct sp_block *block = &sp_old.blocks[i];
    size_t used = block->dirty ? bytes_in_use(i) : 0;
    block->evacuate = false;
    for (unsigned k = 0; used && k < sp_old.filler_count; k++) {
      block->live += sp_old.fillers[k].live[i];
      sp_old.fillers[k].live[i] = 0;
    }
    sp_old.used += used;
    sp_old.live += block->live;
    sp_old.spread += used ? SP_BLOCK : 0;
  }
}

struct sp_region sp_old_fresh(size_t growth) {
  uintptr_t start = sp_old.top;
  uintptr_t end = sp_min(sp_old.start + sp_old.used + growth, sp_old.end) & ~(SP_HUGE_PAGE - 1);
  for (; sp_old.top < end; sp_old.top += SP_BLOCK)
    sp_block_of(sp_old.top)->dirty = true;
  return (struct sp_region){start, sp_old.top};
}

static void release_blocks(size_t first, size_t end) {
  if (first == end)
    return;
  uintptr_t low = sp_old.start + first * SP_BLOCK, high = sp_old.start + end * SP_BLOCK;
  sp_release(low, high);
  sp_release((uintptr_t)sp_bitmap_word(sp_old.starts, low),
             (uintptr_t)sp_bitmap_word(sp_old.starts, high));
  sp_release((uintptr_t)sp_bitmap_word(sp_old.marks, low),
             (uintptr_t)sp_bitmap_word(sp_old.marks, high));
}

void sp_old_release(size_t keep) {
  size_t kept = 0, run = 0, count = block_count();
  for (size_t i = 0; i < count; i++) {
    struct sp_block *block = &sp_old.blocks[i];
    size_t used = block->dirty ? bytes_in_use(i) : 0;
    if (block->dirty && !used && kept >= keep) {
      block->dirty = false;
      continue;
    }
    release_blocks(run, i);
    run = i + 1;
    kept += block->dirty ? SP_BLOCK - used : 0;
  }
  release_blocks(run, count);
  while (sp_old.top > sp_old.start && !sp_block_of(sp_old.top - 1)->dirty)
    sp_old.top -= SP_BLOCK;
}
