/* Where a value of LLVM IR is live. Each question walks back from the value's uses, so its cost is
 * that of the answer. */
#ifndef STILLPOINT_IR_LIVENESS_H
#define STILLPOINT_IR_LIVENESS_H

#include "src/ir/flow.h"

/* A value is available from position `from` on, and is needed after each instruction before `to`.
 */
struct live_range {
  uint32_t block, from, to;
};
typedef ARRAY(struct live_range) live_range_array;

/* Reachable instructions have *positions*, in reverse postorder. */
struct liveness {
  struct module *module;
  const struct flow *flow;
  value_array instructions;
  struct table positions; /* a new instruction may be given the position of the one it precedes */
  uint32_t *block_at;     /* by position */
  uint32_t *start, *end, *rank; /* by block */

  index_array safepoints;      /* positions */
  uint32_t *safepoints_before; /* by position */

  uint64_t *touched; /* by rank */
  uint32_t *reach;   /* by block */
  index_array work;
  live_range_array ranges;
};

/* A safepoint, or a call that returns twice, after which references are reloaded as well. */
bool may_move_objects(struct module *module, LLVMValueRef instruction);

struct liveness liveness_of(struct module *module, const struct flow *flow,
                            bool (*counts_as_safepoint)(struct module *, LLVMValueRef));

/* The ranges of an argument or instruction, in reverse postorder, so the first is in its own block.
 * It is also live across the instructions at the positions in `across`, which may be null. The
 * result lasts until the next call. */
const live_range_array *live_ranges_of(struct liveness *liveness, LLVMValueRef value,
                                       const index_array *across);

/* For a phi, that is the end of the incoming block. NONE in unreachable code. */
uint32_t position_of_use(const struct liveness *liveness, LLVMValueRef user, unsigned operand);

/* The index of the operand that a use is. */
unsigned operand_number(LLVMUseRef use);

static inline bool has_safepoint_between(const struct liveness *liveness, uint32_t from,
                                         uint32_t to) {
  return from < to && liveness->safepoints_before[from] != liveness->safepoints_before[to];
}

bool crosses_safepoint(const struct liveness *liveness, const live_range_array *ranges);

#endif
