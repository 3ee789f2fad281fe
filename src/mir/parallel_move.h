/* Orders moves that are meant to happen at once, so that none overwrites what another still needs.
 */
#ifndef STILLPOINT_MIR_PARALLEL_MOVE_H
#define STILLPOINT_MIR_PARALLEL_MOVE_H

#include "src/mir/mir.h"

struct move {
  mir_id value;
  mir_location from, to;
};

struct parallel_move {
  struct mir_function *function;
  ARRAY(struct move) moves;
  /* By location, and all 0 between uses: how many moves read it, and which writes it, plus 1. */
  uint32_t *readers, *writer;
  void *origin; /* for the instructions */
};

/* Requires: the function has all its slots. */
struct parallel_move parallel_move_open(struct mir_function *function);

static inline void add_move(struct parallel_move *all, mir_id value, mir_location from,
                            mir_location to) {
  if (from != to)
    PUSH(all->function->arena, all->moves, {value, from, to});
}

/* Appends the moves that were added to the function's instructions, and forgets them. */
void emit_some_moves(struct parallel_move *all);
static inline void emit_moves(struct parallel_move *all) {
  if (all->moves.count)
    emit_some_moves(all);
}

/* A dense number for a register or a slot, and how many there are. */
static inline uint32_t location_number(mir_location location) {
  return mir_index_of(location) +
         (mir_place_of(location) == MIR_IN_SLOT ? MIR_BANKS * MIR_BANK_SIZE : 0);
}

static inline uint32_t location_count(const struct mir_function *function) {
  return MIR_BANKS * MIR_BANK_SIZE + function->frame.count;
}

#endif
