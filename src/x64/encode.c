/* Walks allocated machine IR and emits its blocks, moves and calls. */
#include "src/x64/encoder.h"

const struct mir_operand *operand_in(const struct encoder *encoder,
                                     const struct mir_instruction *instruction,
                                     enum x64_field field) {
  const struct mir_operand *operands = mir_operands(encoder->mir, instruction);
  for (uint32_t i = 0; i < instruction->operand_count; i++)
    if (operands[i].field == field)
      return &operands[i];
  return NULL;
}

struct rm rm_of_location(const struct encoder *encoder, mir_location location) {
  if (mir_place_of(location) == MIR_IN_REGISTER)
    return in_register(mir_index_of(location));
  return rm_of_address(
      encoder, (struct mir_address){.anchor = MIR_FRAME_OBJECT, .target = mir_index_of(location)});
}

static inline struct rm fields_of(const struct encoder *encoder,
                                  const struct mir_instruction *instruction, unsigned *reg) {
  const struct mir_operand *operands = mir_operands(encoder->mir, instruction);
  uint8_t base = NO_REGISTER, index = NO_REGISTER;
  mir_location direct = 0;
  for (uint32_t i = 0; i < instruction->operand_count; i++)
    if (operands[i].field == IN_REG)
      *reg = register_of(&operands[i]);
    else if (operands[i].field == IN_RM)
      direct = operands[i].location;
    else if (operands[i].field == IN_BASE)
      base = (uint8_t)register_of(&operands[i]);
    else if (operands[i].field == IN_INDEX)
      index = (uint8_t)register_of(&operands[i]);
  if (direct)
    return rm_of_location(encoder, direct);
  struct rm rm = instruction->address.anchor ? rm_of_address(encoder, instruction->address)
                                             : at_anchor(instruction->address);
  rm.base = base == NO_REGISTER ? rm.base : base;
  rm.index = index;
  return rm;
}

struct rm rm_of(const struct encoder *encoder, const struct mir_instruction *instruction) {
  unsigned reg;
  return fields_of(encoder, instruction, &reg);
}

void put_load(struct assembler *assembler, unsigned to, struct rm from, unsigned size) {
  from.is_wide = size == WIDE;
  if (to < XMM0)
    put(assembler, X_MOV, 8, to, from);
  else if (from.direct != NO_REGISTER)
    put(assembler, X_MOVAPS, 4, to, from);
  else
    put(assembler, size > 8 ? X_MOVUPS : X_FLOAD, 8, to, from);
}

void put_store(struct assembler *assembler, struct rm to, unsigned from, unsigned size) {
  to.is_wide = size == WIDE;
  if (from < XMM0)
    put(assembler, X_MOV_TO, 8, from, to);
  else
    put(assembler, size > 8 ? X_MOVUPS_TO : X_FLOAD_TO, 8, from, to);
}

static void put_constant(struct encoder *encoder, unsigned to, const struct mir_value *value,
                         bool may_clobber_flags) {
  struct assembler *assembler = &encoder->assembler;
  if (value->kind == MIR_ADDRESS)
    put(assembler, X_LEA, 8, to, rm_of_address(encoder, value->address));
  else if (value->kind == MIR_CONTENTS)
    put_load(assembler, to, rm_of_address(encoder, value->address), value->size);
  else if (to >= XMM0) /* the only number in that bank is 0 */
    put_zero_vector(assembler, to);
  else if (!value->number && may_clobber_flags)
    put(assembler, X_XOR, 4, to, in_register(to));
  else if (value->number == (uint32_t)value->number)
    put_immediate(assembler, X_MOV_WIDE_I, 4, in_register(to), value->number);
  else
    put_immediate(assembler, value->number == (int32_t)value->number ? X_MOV_I : X_MOV_WIDE_I, 8,
                  in_register(to), value->number);
}

/* Between slots it uses the other bank's scratch register, since its own may be breaking a cycle.
 */
void put_move(struct encoder *encoder, mir_location to, mir_location from, struct mir_value type,
              bool may_clobber_flags) {
  struct assembler *assembler = &encoder->assembler;
  if (to == from)
    return;
  struct rm target = rm_of_location(encoder, to);
  if (mir_place_of(from) == MIR_IN_CONSTANT) {
    const struct mir_value *value = &encoder->mir->values.at[mir_index_of(from)];
    if (target.direct != NO_REGISTER) {
      put_constant(encoder, target.direct, value, may_clobber_flags);
    } else if (value->kind == MIR_NUMBER && type.size <= 8 &&
               value->number == (int32_t)value->number) {
      put_immediate(assembler, X_MOV_I, 8, target, value->number);
    } else {
      put_constant(encoder, x64_target.scratch[type.bank], value, false);
      put_store(assembler, target, x64_target.scratch[type.bank], type.size);
    }
    return;
  }
  struct rm source = rm_of_location(encoder, from);
  if (target.direct != NO_REGISTER) {
    put_load(assembler, target.direct, source, type.size);
  } else if (source.direct != NO_REGISTER) {
    put_store(assembler, target, source.direct, type.size);
  } else {
    for (unsigned done = 0; done < type.size;
         done += 8, source.address.offset += 8, target.address.offset += 8) {
      put_load(assembler, x64_target.scratch[!type.bank], source, 8);
      put_store(assembler, target, x64_target.scratch[!type.bank], 8);
    }
  }
}

static bool is_move(const struct mir_instruction *instruction) {
  return instruction->opcode == MIR_MOVE || instruction->opcode == MIR_COPY;
}

enum { LONGEST_LOOK = 16 };

/* Whether a general register has just been copied to where this move would take it back from. */
static bool undoes_move(const struct encoder *encoder, const struct mir_instruction *move) {
  const struct mir_operand *own = mir_operands(encoder->mir, move);
  const struct mir_instruction *first = &encoder->mir->instructions.at[encoder->block->first];
  if (mir_place_of(own[0].location) != MIR_IN_REGISTER || register_of(own) >= XMM0 ||
      register_of(own) == SCRATCH)
    return false;
  for (const struct mir_instruction *at = move;
       at > first && move - at < LONGEST_LOOK && is_move(at - 1); at--) {
    const struct mir_operand *other = mir_operands(encoder->mir, at - 1);
    if (other[0].location == own[0].location || other[0].location == own[1].location)
      return other[0].location == own[1].location && other[1].location == own[0].location;
  }
  return false;
}

static void encode_move(struct encoder *encoder, const struct mir_instruction *move) {
  const struct mir_operand *operands = mir_operands(encoder->mir, move);
  if (undoes_move(encoder, move))
    return;
  struct mir_value type = {.size = move->size, .bank = move->condition};
  if (move->opcode == MIR_COPY)
    type = encoder->mir->values.at[operands[0].value];
  const struct mir_instruction *next = move + 1;
  while (mir_place_of(operands[1].location) == MIR_IN_CONSTANT && is_move(next) &&
         next < move + LONGEST_LOOK)
    next++;
  put_move(encoder, operands[0].location, operands[1].location, type,
           !is_move(next) && !(x64_encodings[next->opcode].form & READS_FLAGS));
}

void put_jump_to_edge(struct encoder *encoder, uint32_t edge) {
  uint32_t target = encoder->destination[mir_edges(encoder->mir, encoder->block)[edge].target];
  if (target != encoder->next_block)
    put_branch(&encoder->assembler, ALWAYS, target);
}

/* Code that knows only SSE is slow while the upper halves of the registers are in use. */
static void clear_upper_halves(struct encoder *encoder, const struct mir_instruction *leaving) {
  if (!encoder->function->uses_wide_registers)
    return;
  struct mir_span operands = {mir_operands(encoder->mir, leaving), leaving->operand_count};
  EACH (operand, operands)
    if ((operand->flags & (MIR_FIXED | MIR_DEF)) == MIR_FIXED &&
        encoder->mir->values.at[operand->value].size == WIDE)
      return;
  put_bare(&encoder->assembler, X_VZEROUPPER);
}

static void encode_call(struct encoder *encoder, const struct mir_instruction *instruction) {
  struct assembler *assembler = &encoder->assembler;
  const struct mir_call *call = mir_call_of(encoder->mir, instruction);
  bool is_tail = instruction->opcode == MIR_TAIL_CALL;
  if (is_tail && instruction->immediate)
    put_epilogue_with_arguments(encoder, (int32_t)instruction->immediate);
  else if (is_tail && encoder->block->has_frame)
    put_epilogue(encoder);
  clear_upper_halves(encoder, instruction);
  struct mark start = here(assembler);
  if (call->patch_bytes) {
    put_nops(&assembler->bytes, call->patch_bytes);
  } else if (call->group_size[MIR_CALLEE]) {
    put(assembler, is_tail ? X_JUMP_INDIRECT : X_CALL_INDIRECT, 4, NO_REGISTER,
        in_register(register_of(mir_group_of(encoder->mir, instruction, MIR_CALLEE).at)));
  } else {
    put_bare(assembler, is_tail ? X_JUMP_DIRECT : X_CALL_DIRECT);
    put_fixup(assembler, R_X86_64_PLT32, instruction->address.target, -4);
  }
  if (instruction->opcode == MIR_STATEPOINT)
    PUSH(encoder->mir->arena, encoder->safepoints, {instruction, here(assembler), true});
  if (call->landing_pad) {
    uint32_t pad = encoder->destination[mir_edges(encoder->mir, encoder->block)[1].target];
    PUSH(encoder->mir->arena, encoder->invokes, {start, here(assembler), pad, call->landing_pad});
    put_jump_to_edge(encoder, 0);
  }
}

/* Under VEX, the source that would be tied has a field of its own. In a shift, which has no reg
 * field, that is where the result goes. */
static void add_vex_operands(const struct encoder *encoder,
                             const struct mir_instruction *instruction, struct rm *rm) {
  const struct mir_operand *operands = mir_operands(encoder->mir, instruction);
  if (instruction->flags & MIR_THREE_ADDRESS) {
    bool is_shift = operands[0].field == IN_RM;
    rm->second = (uint8_t)register_of(&operands[!is_shift]);
    rm->direct = is_shift ? (uint8_t)register_of(&operands[1]) : rm->direct;
  } else if (instruction->opcode >= X_VMASKMOVPS && instruction->opcode <= X_VFNMSUB231P) {
    rm->second = (uint8_t)register_of(operand_in(encoder, instruction, IN_SECOND));
  } else if (instruction->opcode == X_CVTSI2SS || instruction->opcode == X_CVTSI2SD) {
    rm->second = (uint8_t)register_of(&operands[0]);
  }
  rm->is_wide =
      instruction->size == WIDE || instruction->opcode == X_VEXTRACTF128 ||
      (instruction->opcode == X_MOVMSK &&
       encoder->mir->values.at[operands[1].value].size == WIDE) ||
      (operands[0].flags & MIR_DEF && encoder->mir->values.at[operands[0].value].size == WIDE);
}

static void encode_instruction(struct encoder *encoder, const struct mir_instruction *instruction) {
  if (is_move(instruction)) {
    encode_move(encoder, instruction);
  } else if (instruction->opcode == MIR_JUMP) {
    put_jump_to_edge(encoder, 0);
  } else if (instruction->opcode == MIR_RETURN) {
    if (encoder->block->has_frame)
      put_epilogue(encoder);
    clear_upper_halves(encoder, instruction);
    uint32_t popped = encoder->function->popped_size;
    put_immediate(&encoder->assembler, popped ? X_RET_I : X_RET, 2, in_register(0), popped);
  } else if (mir_is_call(instruction)) {
    bool is_inline = mir_call_of(encoder->mir, instruction)->convention != MIR_CONVENTION_C;
    (is_inline ? put_fast_path : encode_call)(encoder, instruction);
  } else if (instruction->opcode != MIR_ENTRY && !expand_sequence(encoder, instruction)) {
    unsigned reg = NO_REGISTER;
    struct rm rm = fields_of(encoder, instruction, &reg);
    if (encoder->assembler.uses_vex && has_vex_form(instruction->opcode))
      add_vex_operands(encoder, instruction, &rm);
    put_conditional(&encoder->assembler, instruction->opcode, instruction->size, reg, rm,
                    instruction->immediate, instruction->condition);
  }
}

static bool only_jumps(const struct mir_function *mir, const struct mir_block *block) {
  for (uint32_t i = block->first; i + 1 < block->end; i++) {
    const struct mir_instruction *move = &mir->instructions.at[i];
    if (!is_move(move) ||
        mir_operands(mir, move)[0].location != mir_operands(mir, move)[1].location)
      return false;
  }
  return mir->instructions.at[block->end - 1].opcode == MIR_JUMP && !block->opens_frame &&
         !block->symbol;
}

/* A jump back is followed only to a block with code of its own, so no cycle is skipped whole. */
static void thread_jumps(struct encoder *encoder) {
  const struct mir_function *mir = encoder->mir;
  for (uint32_t number = mir->blocks.count; number-- > 0;) {
    encoder->destination[number] = number;
    if (!only_jumps(mir, &mir->blocks.at[number]))
      continue;
    uint32_t target = mir_edges(mir, &mir->blocks.at[number])->target;
    if (target > number)
      encoder->destination[number] = encoder->destination[target];
    else if (!only_jumps(mir, &mir->blocks.at[target]))
      encoder->destination[number] = target;
  }
}

static void encode_blocks(struct encoder *encoder) {
  const struct mir_function *mir = encoder->mir;
  for (uint32_t number = 0; number != NONE; number = encoder->next_block) {
    uint32_t next = number + 1;
    while (next < mir->blocks.count && encoder->destination[next] != next)
      next++;
    encoder->next_block = next < mir->blocks.count ? next : NONE;
    const struct mir_block *block = encoder->block = &mir->blocks.at[number];
    set_unwind_state(encoder, block->has_frame && !block->opens_frame);
    if (block->aligned)
      put_loop_alignment(&encoder->assembler);
    bind_label(&encoder->assembler, number);
    if (block->opens_frame)
      put_prologue(encoder);
    for (uint32_t i = block->first; i < block->end; i++) {
      if (encoder->starts) {
        encoder->starts[i] = here(&encoder->assembler);
        note_origin(encoder, &mir->instructions.at[i]);
      }
      encode_instruction(encoder, &mir->instructions.at[i]);
    }
    /* Blocks that only jump are skipped, and so end where they start. */
    uint32_t resumed =
        next < mir->blocks.count ? mir->blocks.at[next].first : mir->instructions.count;
    for (uint32_t i = block->end; encoder->starts && i <= resumed; i++)
      encoder->starts[i] = here(&encoder->assembler);
  }
}

static uint32_t offset_of_label(const struct encoder *encoder, uint32_t label) {
  return offset_of(&encoder->assembler, encoder->assembler.labels.at[label]);
}

static void resolve_labels(struct encoder *encoder, uint32_t literals) {
  const struct assembler *assembler = &encoder->assembler;
  struct code *code = &encoder->function->code;
  EACH (use, encoder->tables)
    for (uint32_t i = 0; i < use->table->edges.count; i++) {
      uint32_t target =
          encoder->destination[mir_edges(encoder->mir, use->block)[use->table->edges.at[i]].target];
      uint32_t table = literals + use->offset;
      store_number(code->bytes.at + table + (size_t)4 * i, offset_of_label(encoder, target) - table,
                   4);
    }
  EACH (invoke, encoder->invokes)
    PUSH(code->bytes.arena, code->call_sites,
         {offset_of(assembler, invoke->start), offset_of(assembler, invoke->end),
          offset_of_label(encoder, invoke->pad), invoke->landing_pad});
  for (uint32_t number = 0; number < encoder->mir->blocks.count; number++)
    if (encoder->mir->blocks.at[number].symbol)
      PUSH(code->bytes.arena, code->labels,
           {encoder->mir->blocks.at[number].symbol - 1, offset_of_label(encoder, number)});
}

void x64_encode(struct x64_function *function) {
  struct mir_function *mir = &function->mir;
  struct encoder encoder = {
      .function = function,
      .mir = mir,
      .assembler = {.arena = mir->arena, .bytes.arena = mir->arena, .uses_vex = function->uses_vex},
      .destination = NEW(mir->arena, uint32_t, mir->blocks.count),
      .unwind_bytes.arena = mir->arena};
  RESERVE(mir->arena, encoder.assembler.bytes, (size_t)mir->instructions.count * 6);
  for (uint32_t i = 0; i < mir->blocks.count; i++)
    new_label(&encoder.assembler);
  lay_out_frame(&encoder);
  if (function->fault)
    return;
  if (function->debug)
    encoder.starts = NEW(mir->arena, struct mark, mir->instructions.count + 1);
  thread_jumps(&encoder);
  encode_blocks(&encoder);
  put_slow_paths(&encoder);
  relax(&encoder.assembler);
  resolve_labels(&encoder, assemble(&encoder.assembler, &function->literals, &function->code));
  finish_unwind(&encoder);
  record_safepoints(&encoder);
  if (function->debug)
    record_for_debugger(&encoder);
}
