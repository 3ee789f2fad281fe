/* The stacks that hold roots, and what lets a young collection skip their unchanged frames.
 *
 * A *mark* is a return address that was replaced by that of a stub, which jumps to it. A walk that
 * comes to a mark knows that no frame beneath has run since the mark was set, and marks are set
 * only above frames that lead to no young object. Nothing happens when a frame returns through a
 * mark, so exceptions and longjmp need no care. */
#ifndef SP_RUNTIME_ROOTS_STACKS_H
#define SP_RUNTIME_ROOTS_STACKS_H

#include "abi/unit.h"
#include "runtime/roots/target.h"
#include "runtime/support/list.h"
#include "runtime/support/vector.h"

#include <pthread.h>
#include <stdbool.h>

/* What a frame gives to every collection, even if it has not run. */
struct sp_standing_root {
  enum {
    SP_STANDING_RUN,     /* a callee may store to these slots, without a barrier */
    SP_STANDING_LENT,    /* `run.start` is a lent address */
    SP_STANDING_FOREIGN, /* the frames from here on wait for a foreign call */
  } kind;
  struct sp_root_run run;
};

/* How many roots of each sort a walk has gathered. */
struct sp_progress {
  size_t slots[2], pinned[2]; /* full, then compressed */
};

struct sp_mark {
  uintptr_t sp;    /* of the frame that the mark returns to */
  size_t standing; /* how many standing roots that frame and its callers have */
  struct sp_progress progress;
};

struct sp_stack {
  struct sp_link link;    /* in the list of suspended stacks */
  struct sp_context *top; /* null if there is nothing to walk */
  bool lends;             /* `top` called foreign code, which may be reading its variables */
  bool settled;           /* suspended, and as if it had a mark at its top */

  /* Both from the outermost frame inwards, as of the last walk. */
  SP_VECTOR(struct sp_standing_root) standing;
  SP_VECTOR(struct sp_mark) marks;
  size_t marks_set;              /* the others are only proposed */
  struct sp_progress start, end; /* of the last walk */
};

/* Those of coroutines. To be read only while the world is stopped. */
extern struct sp_link *sp_suspended_stacks;
extern pthread_mutex_t sp_stacks_lock;

/* Frees what the stack has recorded. */
void sp_stack_clear(struct sp_stack *stack);

/* Calls `function` so that a walk goes from its frame straight to `beneath`, or ends there if that
 * is null. At the return address below, the stack pointer points to `beneath`. */
void *sp_bridge(void *(*function)(void *), void *argument, struct sp_context *beneath);
extern const char sp_bridge_return[] __attribute__((visibility("hidden")));

/* What sp_suspend calls. */
void *sp_enter_suspend(struct sp_stack *stack, void *(*function)(void *), void *argument,
                       struct sp_context *caller);

extern const char sp_mark_stubs[] __attribute__((visibility("hidden")));
extern uintptr_t sp_mark_targets[] __attribute__((visibility("hidden")));

static inline bool sp_is_mark(uintptr_t pc) {
  return SP_MARK_COUNT && pc - (uintptr_t)sp_mark_stubs <= (size_t)SP_MARK_COUNT * SP_MARK_SIZE - 1;
}

/* The return address that a mark stands for. */
static inline uintptr_t sp_mark_target(uintptr_t mark) {
  return sp_mark_targets[(mark - (uintptr_t)sp_mark_stubs) / SP_MARK_SIZE];
}

/* Marks the return into the frame at `sp`, unless the processor or a lack of stubs forbids it. */
void sp_set_mark(uintptr_t sp);

#endif
