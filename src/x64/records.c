/* Says what each STATEPOINT knows in the terms of the stack map. */
#include "src/x64/encoder.h"

static uint64_t place_of_rm(struct rm rm) {
  if (rm.direct != NO_REGISTER)
    return sp_place_in_register(dwarf_number(rm.direct));
  return sp_place_in_memory(rm.base == RBP ? SP_PLACE_FRAME : SP_PLACE_STACK, rm.address.offset);
}

static uint64_t place_of(const struct encoder *encoder, mir_location location) {
  return place_of_rm(rm_of_location(encoder, location));
}

static struct sp_fact fact_of_root(const struct encoder *encoder, const struct mir_root *root) {
  if (root->kind == MIR_DERIVED)
    return (struct sp_fact){SP_FACT_DERIVED,
                            {place_of(encoder, root->location), place_of(encoder, root->base)}};
  return (struct sp_fact){root->kind == MIR_COMPRESSED ? SP_FACT_COMPRESSED : SP_FACT_REFERENCE,
                          {place_of(encoder, root->location)}};
}

static struct sp_fact fact_of_run(const struct encoder *encoder, const struct mir_run *run) {
  struct mir_address address = {
      .anchor = MIR_FRAME_OBJECT, .target = run->object, .offset = (int32_t)run->offset};
  uint64_t place = place_of_rm(rm_of_address(encoder, address));
  if (!run->count)
    return (struct sp_fact){SP_FACT_RUN_LIST, {place}};
  return (struct sp_fact){run->compressed ? SP_FACT_COMPRESSED_RUN : SP_FACT_RUN,
                          {place, run->count, run->stride / 4}};
}

/* Claims or withdraws all that is true only where the function has its frame. */
static void describe_frame(const struct encoder *encoder, bool has_frame,
                           void (*change)(struct map_records *, struct sp_fact)) {
  static const uint8_t saveable[] = SP_X86_64_SAVED_REGISTERS;
  struct map_records *map = &encoder->function->code.map;
  struct rm top = has_frame ? rm_of_address(encoder, (struct mir_address){.anchor = MIR_INCOMING})
                            : at_register(RSP, 8);
  change(map, (struct sp_fact){SP_FACT_FRAME, {place_of_rm(top)}});
  if (!has_frame)
    return;
  uint64_t mask = 0;
  for (unsigned i = 0; i < encoder->frame.saved_count; i++)
    for (unsigned bit = 0; bit < COUNT_OF(saveable); bit++)
      mask |= (uint64_t)(saveable[bit] == dwarf_number(encoder->frame.saved[i])) << bit;
  if (mask)
    change(map, (struct sp_fact){SP_FACT_SAVES, {mask, 2}});
  EACH (run, encoder->mir->runs)
    change(map, fact_of_run(encoder, run));
}

static struct sp_fact fact_of_deopt(const struct encoder *encoder, uint64_t index, uint64_t size,
                                    mir_location location) {
  if (mir_place_of(location) != MIR_IN_CONSTANT)
    return (struct sp_fact){SP_FACT_DEOPT,
                            {index, size << 2 | SP_DEOPT_IN_PLACE, place_of(encoder, location)}};
  const struct mir_value *value = &encoder->mir->values.at[mir_index_of(location)];
  if (value->kind == MIR_NUMBER)
    return (struct sp_fact){SP_FACT_DEOPT,
                            {index, size << 2 | SP_DEOPT_CONSTANT, (uint64_t)value->number}};
  return (struct sp_fact){SP_FACT_DEOPT,
                          {index, size << 2 | SP_DEOPT_ADDRESS_OF_PLACE,
                           place_of_rm(rm_of_address(encoder, value->address))}};
}

static void describe_operands(const struct encoder *encoder,
                              const struct mir_instruction *statepoint) {
  struct map_records *map = &encoder->function->code.map;
  const struct mir_call *call = mir_call_of(encoder->mir, statepoint);
  struct mir_root roots[MIR_BANK_SIZE];
  for (uint32_t i = 0, count = mir_register_roots(encoder->mir, statepoint, roots); i < count; i++)
    map_claim_once(map, fact_of_root(encoder, &roots[i]));
  struct mir_span pinned = mir_group_of(encoder->mir, statepoint, MIR_PINNED);
  EACH (operand, pinned)
    map_claim_once(map, (struct sp_fact){SP_FACT_PINNED, {place_of(encoder, operand->location)}});
  struct mir_span deopt = mir_group_of(encoder->mir, statepoint, MIR_DEOPT);
  for (uint32_t i = 0; i < deopt.count; i++)
    map_claim_once(map, fact_of_deopt(encoder, i, call->deopt_sizes[i], deopt.at[i].location));
  /* Version 3 names any alloca in gc-live. The compact map names only references. */
  struct mir_span kept = mir_group_of(encoder->mir, statepoint, MIR_KEPT);
  EACH (operand, kept)
    if (mir_place_of(operand->location) == MIR_IN_CONSTANT &&
        writes_version_3(encoder->function->object->module))
      map_claim_once(
          map, fact_of_run(encoder,
                           &(struct mir_run){encoder->mir->values.at[operand->value].address.target,
                                             0, 1, 8}));
  if (call->id != SP_DEFAULT_STATEPOINT_ID)
    map_claim_once(map, (struct sp_fact){SP_FACT_ID, {call->id}});
}

void record_safepoints(struct encoder *encoder) {
  struct map_records *map = &encoder->function->code.map;
  map->frame_size = encoder->function->has_dynamic_stack ? UINT64_MAX : encoder->frame.size - 8;
  uint32_t changes_seen = 0;
  EACH (safepoint, encoder->safepoints) {
    bool is_first = safepoint == encoder->safepoints.at;
    if (!is_first && safepoint->has_frame != safepoint[-1].has_frame)
      describe_frame(encoder, safepoint[-1].has_frame, map_withdraw);
    if (is_first || safepoint->has_frame != safepoint[-1].has_frame)
      describe_frame(encoder, safepoint->has_frame, map_claim);
    const struct mir_call *call = mir_call_of(encoder->mir, safepoint->instruction);
    for (; changes_seen < call->slot_changes_end; changes_seen++) {
      const struct mir_root_change *change = &encoder->mir->slot_changes.at[changes_seen];
      (change->added ? map_claim : map_withdraw)(map, fact_of_root(encoder, &change->root));
    }
    describe_operands(encoder, safepoint->instruction);
    map_add_record(map, (struct map_record){
                            .offset = offset_of(&encoder->assembler, safepoint->return_address),
                            .out_of_line = call->convention != MIR_CONVENTION_C,
                            .calling_convention = call->calling_convention,
                            .is_transition = call->flags & MIR_CALL_TRANSITION});
  }
}
