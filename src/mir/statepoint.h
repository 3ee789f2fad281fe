/* The parts of a STATEPOINT.
 *
 * It is a call, or a fast path with a call behind it, and the one instruction at which objects can
 * move. Each reference that is in a register across it is an operand, and has a result tied to it,
 * so no later pass can take the old address for the new. References in slots cost no operand: the
 * instruction reads and writes a set that it shares with its neighbours. */
#ifndef STILLPOINT_MIR_STATEPOINT_H
#define STILLPOINT_MIR_STATEPOINT_H

#include "src/mir/mir.h"

struct mir_span {
  struct mir_operand *at;
  uint32_t count;
};

static inline bool mir_is_call(const struct mir_instruction *instruction) {
  return instruction->opcode >= MIR_CALL && instruction->opcode <= MIR_STATEPOINT;
}

/* Has the ID, the patch bytes, the convention and the flags. */
static inline struct mir_call *mir_call_of(const struct mir_function *function,
                                           const struct mir_instruction *call) {
  return &function->calls.at[call->call];
}

/* The results, callee, arguments, deopt values or references. */
static inline struct mir_span mir_group_of(const struct mir_function *function,
                                           const struct mir_instruction *call,
                                           enum mir_group group) {
  const uint32_t *sizes = mir_call_of(function, call)->group_size;
  struct mir_span span = {mir_operands(function, call), sizes[group]};
  for (unsigned before = 0; before < group; before++)
    span.at += sizes[before];
  return span;
}

/* Writes the roots that are in registers, and returns their number. */
static inline uint32_t mir_register_roots(const struct mir_function *function,
                                          const struct mir_instruction *statepoint,
                                          struct mir_root roots[MIR_BANK_SIZE]) {
  struct mir_span references = mir_group_of(function, statepoint, MIR_REFERENCES);
  const struct mir_operand *base = mir_group_of(function, statepoint, MIR_BASES).at;
  for (uint32_t i = 0; i < references.count; i++) {
    uint8_t kind = function->values.at[references.at[i].value].kind;
    roots[i] = (struct mir_root){references.at[i].location,
                                 kind == MIR_DERIVED ? base++->location : 0, kind};
  }
  return references.count;
}

#endif
