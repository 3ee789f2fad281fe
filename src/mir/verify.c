/* The machine verifier: checks that each allocated instruction and block has a legal shape. */
#include "src/mir/statepoint.h"

static const char *verify_operand(const struct mir_function *function,
                                  const struct mir_instruction *instruction, uint32_t index) {
  const struct mir_operand *operands = mir_operands(function, instruction),
                           *operand = &operands[index];
  enum mir_place place = mir_place_of(operand->location);
  uint32_t number = mir_index_of(operand->location);
  if (place == MIR_NOWHERE)
    return "an operand has no location";
  if (place != MIR_IN_REGISTER &&
      (!(operand->flags & MIR_ANY) || operand->flags & (MIR_FIXED | MIR_TIED)))
    return "an operand that needs a register has none";
  if (place == MIR_IN_CONSTANT && operand->flags & MIR_DEF)
    return "a result is in a constant";
  if (place == MIR_IN_SLOT &&
      (number >= function->frame.count || !function->frame.at[number].is_slot))
    return "an operand is in a frame object that is no slot";
  if (place == MIR_IN_REGISTER && function->reserved & mir_bit(number))
    return "an operand is in a reserved register";
  if (place == MIR_IN_REGISTER && operand->value &&
      number / MIR_BANK_SIZE != function->values.at[operand->value].bank)
    return "an operand is in a register of the wrong bank";
  if (operand->flags & MIR_FIXED && number != operand->other)
    return "an operand is not in its fixed register";
  if (operand->flags & MIR_LATE && place == MIR_IN_REGISTER &&
      instruction->clobbers & mir_bit(number))
    return "an operand that must last is in a clobbered register";
  if (!(operand->flags & MIR_TIED))
    return NULL;
  const struct mir_operand *other =
      operand->other < instruction->operand_count ? &operands[operand->other] : NULL;
  if (!other || !(other->flags & MIR_TIED) || other->other != index ||
      !((other->flags ^ operand->flags) & MIR_DEF))
    return "a tie does not join one result and one use";
  return other->location == operand->location ? NULL : "tied operands have different registers";
}

static const char *verify_roots(const struct mir_function *function,
                                const struct mir_instruction *call) {
  struct mir_span references = mir_group_of(function, call, MIR_REFERENCES);
  struct mir_span relocated = mir_group_of(function, call, MIR_RELOCATED);
  struct mir_span bases = mir_group_of(function, call, MIR_BASES);
  if (references.count != relocated.count)
    return "the references and their relocated results differ in number";
  if (references.count && (call->opcode != MIR_STATEPOINT || function->roots_on_stack))
    return "this call may have no roots in registers";
  uint32_t derived = 0;
  uint64_t taken = call->clobbers;
  for (uint32_t i = 0; i < references.count; i++) {
    const struct mir_operand *reference = &references.at[i];
    const struct mir_value *value = &function->values.at[reference->value];
    if (!(reference->flags & MIR_TIED) ||
        &mir_operands(function, call)[reference->other] != &relocated.at[i] ||
        relocated.at[i].value != reference->value)
      return "a reference is not tied to its relocated result";
    if (!mir_is_traced(value))
      return "a root is not a reference";
    if (taken & mir_bit(mir_index_of(reference->location)))
      return "a root's register is clobbered, or listed twice";
    taken |= mir_bit(mir_index_of(reference->location));
    if (value->kind == MIR_DERIVED &&
        (derived == bases.count || bases.at[derived].value != value->base))
      return "a derived pointer lacks its base";
    derived += value->kind == MIR_DERIVED;
  }
  return derived == bases.count ? NULL : "a base has no derived pointer";
}

static const char *verify_call(const struct mir_function *function,
                               const struct mir_instruction *call) {
  if (call->call >= function->calls.count)
    return "a call has no description";
  uint32_t total = 0;
  for (unsigned group = 0; group < MIR_GROUPS; group++)
    total += mir_call_of(function, call)->group_size[group];
  if (total != call->operand_count || mir_call_of(function, call)->group_size[MIR_CALLEE] > 1)
    return "the groups of operands do not add up";
  for (unsigned group = 0; group < MIR_GROUPS; group++) {
    struct mir_span span = mir_group_of(function, call, (enum mir_group)group);
    EACH (operand, span)
      if (!(operand->flags & MIR_DEF) != (group > MIR_RELOCATED))
        return "a result is among the uses, or a use among the results";
  }
  return verify_roots(function, call);
}

static const char *verify_instruction(const struct mir_function *function,
                                      const struct mir_block *block, uint32_t index) {
  const struct mir_instruction *instruction = &function->instructions.at[index];
  unsigned opcode = instruction->opcode;
  bool leaves = opcode == MIR_RETURN || opcode == MIR_TAIL_CALL;
  if ((leaves || opcode == MIR_JUMP) && (index + 1 != block->end || block->edge_count != !leaves))
    return "a jump or return does not match the end of its block";
  if (instruction->flags & MIR_NEEDS_FRAME && !block->has_frame)
    return "an instruction that needs a frame has none";
  const char *fault = NULL;
  for (uint32_t i = 0; i < instruction->operand_count && !fault; i++)
    fault = verify_operand(function, instruction, i);
  return !fault && mir_is_call(instruction) ? verify_call(function, instruction) : fault;
}

const char *mir_verify(const struct mir_function *function) {
  uint32_t changes_seen = 0;
  EACH (block, function->blocks) {
    if (block->first == block->end)
      return "a block is empty";
    for (uint32_t e = 0; e < block->edge_count; e++) {
      uint32_t target = mir_edges(function, block)[e].target;
      if (!target || target >= function->blocks.count)
        return "an edge leads to the entry, or to no block";
      if (block->has_frame !=
          (function->blocks.at[target].has_frame && !function->blocks.at[target].opens_frame))
        return "the blocks of an edge disagree about the frame";
    }
    for (uint32_t i = block->first; i < block->end; i++) {
      const struct mir_instruction *instruction = &function->instructions.at[i];
      const char *fault = verify_instruction(function, block, i);
      if (fault)
        return mir_describe(function, instruction, fault);
      if (instruction->opcode != MIR_STATEPOINT)
        continue;
      if (mir_call_of(function, instruction)->slot_changes_end < changes_seen)
        return mir_describe(function, instruction, "the safepoints are out of order");
      changes_seen = mir_call_of(function, instruction)->slot_changes_end;
    }
  }
  return NULL;
}
