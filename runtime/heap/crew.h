/* The threads that trace, and how they share work.
 *
 * A worker traces in short turns. After each, if another is idle and it has enough to spare, it
 * puts some in a pool. Only a worker with work can make more, so the only one that has any needs no
 * atomic operations: a collection pays for parallelism only while it gets some. */
#ifndef SP_RUNTIME_HEAP_CREW_H
#define SP_RUNTIME_HEAP_CREW_H

#include "runtime/heap/layouts.h"
#include "runtime/heap/old_space.h"
#include "runtime/support/vector.h"

/* A slot to be traced goes by its address, with this bit if it is compressed. */
#define SP_NARROW ((uintptr_t)1 << 63)

/* More slots than a worker takes on at once. */
struct sp_chore {
  enum {
    SP_CHORE_SLOTS,    /* from the slot `start` on */
    SP_CHORE_FIXED,    /* of the layout's fixed part, which is at `start` */
    SP_CHORE_ELEMENTS, /* of its elements, which are at `start` */
    SP_CHORE_LOG,      /* of the remembered set whose slots are as wide as `start` */
  } kind;
  uintptr_t start;
  size_t from, to; /* counting slots, or entries of the log */
  const struct sp_known_layout *layout;
};

/* Slots that may have to be updated, and marked objects whose fields have not been looked at. */
enum sp_stack_kind { SP_SLOTS, SP_GREY, SP_STACK_KINDS };

struct sp_worker {
  _Alignas(128) sp_words stacks[SP_STACK_KINDS];
  SP_VECTOR(struct sp_chore) chores;
  sp_words ephemerons; /* that were reached, and whose fields were not looked at */
  struct sp_old_filler *filler;
  size_t promoted, remembered;
};

/* The first is the thread that collects. */
extern struct sp_worker sp_workers[SP_MOST_WORKERS] __attribute__((visibility("hidden")));

/* Deals with at most `steps` slots and objects, and returns false if it ran out of them. */
typedef bool sp_turn(struct sp_worker *worker, size_t steps);

enum sp_sharing {
  SP_SHARE_IF_IT_PAYS,
  SP_SHARE_LONG_TRACES,
  SP_SHARE_EAGERLY, /* whatever can be shared, to test that */
};

void sp_crew_init(unsigned workers, enum sp_sharing sharing);
unsigned sp_crew_size(void);

/* Has a helper fault in the whole huge pages of these regions while the program runs. It also
 * finishes earlier requests, as far as they lie below these ends. The crew's size is at least 2. */
void sp_crew_populate(struct sp_region young, struct sp_region old);

/* Takes turns until all work is done. `together` is null if there is no parallel form. */
void sp_crew_run(sp_turn *alone, sp_turn *together);

#endif
