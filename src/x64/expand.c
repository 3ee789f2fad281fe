/* Spells out the machine instructions that stand for a short sequence, or that change their form
 * once their registers are known. */
#include "src/x64/encoder.h"

static void expand_branch(struct encoder *encoder, unsigned condition) {
  struct assembler *assembler = &encoder->assembler;
  const struct mir_edge *edges = mir_edges(encoder->mir, encoder->block);
  unsigned taken = encoder->destination[edges[0].target] == encoder->next_block ||
                   (encoder->destination[edges[1].target] != encoder->next_block &&
                    edges[1].weight > edges[0].weight);
  uint32_t target = encoder->destination[edges[taken].target];
  condition ^= taken;
  if (condition >= IF_ORDERED_EQUAL) {
    bool wants_equal = condition == IF_ORDERED_EQUAL;
    put_branch(assembler, IF_PARITY,
               wants_equal ? encoder->destination[edges[!taken].target] : target);
    condition = wants_equal ? IF_EQUAL : IF_NOT_EQUAL;
  }
  put_branch(assembler, condition, target);
  put_jump_to_edge(encoder, !taken);
}

/* An entry is the distance from the table to its block. The result is a spare register. */
static void expand_jump_table(struct encoder *encoder, const struct mir_instruction *instruction) {
  struct assembler *assembler = &encoder->assembler;
  const struct mir_operand *operands = mir_operands(encoder->mir, instruction);
  struct bytes *literals = &encoder->function->literals;
  const struct jump_table *table = &encoder->function->jump_tables.at[instruction->immediate];
  unsigned spare = register_of(&operands[0]);
  put_padding(literals, 4);
  PUSH(assembler->arena, encoder->tables, {literals->count, table, encoder->block});
  put(assembler, X_LEA, 8, SCRATCH,
      at_anchor((struct mir_address){.anchor = MIR_LITERAL, .offset = (int32_t)literals->count}));
  put_zeros(literals, (size_t)4 * table->edges.count);
  put(assembler, X_MOVSX32, 8, spare,
      (struct rm){NO_REGISTER, SCRATCH, (uint8_t)register_of(&operands[1]), {.scale = 4}});
  put(assembler, X_ADD, 8, spare, in_register(SCRATCH));
  put(assembler, X_JUMP_INDIRECT, 4, NO_REGISTER, in_register(spare));
}

static void put_unless(struct assembler *assembler, unsigned condition, enum x64_opcode opcode,
                       unsigned reg, struct rm rm) {
  uint32_t after = new_label(assembler);
  put_branch(assembler, condition, after);
  put(assembler, opcode, 4, reg, rm);
  bind_label(assembler, after);
}

static void expand_vector_choice(struct encoder *encoder,
                                 const struct mir_instruction *instruction) {
  const struct mir_operand *result = mir_operands(encoder->mir, instruction);
  struct rm other = rm_of(encoder, instruction);
  other.is_wide = encoder->mir->values.at[result->value].size == WIDE;
  put_unless(&encoder->assembler, instruction->condition ^ 1, X_MOVAPS, register_of(result), other);
}

static void expand_gather(struct encoder *encoder, const struct mir_instruction *instruction) {
  const struct mir_operand *operands = mir_operands(encoder->mir, instruction);
  struct rm addresses = {NO_REGISTER,
                         NO_REGISTER,
                         (uint8_t)register_of(&operands[3]),
                         {.scale = 1},
                         .second = VECTOR_SCRATCH,
                         .is_wide = true};
  put_load(&encoder->assembler, VECTOR_SCRATCH, in_register(register_of(&operands[2])), WIDE);
  put(&encoder->assembler, X_VGATHERQ, instruction->size, register_of(operands), addresses);
}

static void expand_division(struct encoder *encoder, const struct mir_instruction *instruction) {
  struct assembler *assembler = &encoder->assembler;
  if (instruction->immediate)
    put(assembler, X_SIGN_OF_RAX, instruction->size, NO_REGISTER, in_register(0));
  else
    put(assembler, X_XOR, 4, RDX, in_register(RDX));
  put(assembler, instruction->immediate ? X_IDIV : X_DIV, instruction->size, NO_REGISTER,
      rm_of(encoder, instruction));
}

/* The linker matches these exact bytes, padding prefixes included, to pick a faster model. */
static void expand_thread_local(struct encoder *encoder,
                                const struct mir_instruction *instruction) {
  struct assembler *assembler = &encoder->assembler;
  put_bytes(&assembler->bytes, "\x66\x48\x8d\x3d", 4);
  put_fixup(assembler, R_X86_64_TLSGD, instruction->address.target, -4);
  put_bytes(&assembler->bytes, "\x66\x66\x48\xe8", 4);
  put_fixup(assembler, R_X86_64_PLT32,
            encoder->function->runtime_symbols[RUNTIME_FIND_THREAD_LOCAL], -4);
}

/* An addition whose result got a register of its own. */
static bool expand_untied_sum(struct encoder *encoder, const struct mir_instruction *instruction) {
  const struct mir_operand *operands = mir_operands(encoder->mir, instruction);
  if (!(instruction->flags & MIR_THREE_ADDRESS) || operands[0].flags & MIR_TIED)
    return false;
  struct rm sum = at_register(register_of(&operands[1]), (int32_t)instruction->immediate);
  if (instruction->opcode == X_ADD) {
    sum.index = (uint8_t)register_of(&operands[2]);
    sum.address.scale = 1;
  }
  put(&encoder->assembler, X_LEA, instruction->size, register_of(&operands[0]), sum);
  return true;
}

static bool expand_comparison_with_zero(struct encoder *encoder,
                                        const struct mir_instruction *instruction) {
  struct rm rm = rm_of(encoder, instruction);
  if (instruction->immediate || rm.direct == NO_REGISTER)
    return false;
  put(&encoder->assembler, X_TEST, instruction->size, rm.direct, rm);
  return true;
}

bool expand_sequence(struct encoder *encoder, const struct mir_instruction *instruction) {
  struct assembler *assembler = &encoder->assembler;
  unsigned first = instruction->operand_count ? register_of(mir_operands(encoder->mir, instruction))
                                              : NO_REGISTER;
  switch (instruction->opcode) {
  case X_ADD:
  case X_ADD_I:
    return expand_untied_sum(encoder, instruction);
  case X_CMP_I:
    return expand_comparison_with_zero(encoder, instruction);
  case X_CVTSI2SS:
  case X_CVTSI2SD:
    /* These keep the rest of the register, and would wait for whatever wrote it last. */
    put_zero_vector(assembler, first);
    return false;
  case X_BRANCH:
    expand_branch(encoder, instruction->condition);
    break;
  case X_JUMP_TABLE:
    expand_jump_table(encoder, instruction);
    break;
  case X_UNREACHABLE:
    put_bare(assembler, X_TRAP);
    break;
  case X_SET:
    put_conditional(assembler, X_SET_BYTE, 4, NO_REGISTER, in_register(first), 0,
                    instruction->condition);
    put(assembler, X_MOVZX8, 4, first, in_register(first));
    break;
  case X_CMOV_VECTOR:
    expand_vector_choice(encoder, instruction);
    break;
  case X_GATHER:
    expand_gather(encoder, instruction);
    break;
  case X_TRAP_IF:
    put_unless(assembler, instruction->condition ^ 1, X_TRAP, NO_REGISTER, in_register(0));
    break;
  case X_DIVIDE:
    expand_division(encoder, instruction);
    break;
  case X_GROW_STACK:
    put(assembler, X_SUB, 8, RSP, rm_of(encoder, instruction));
    put(assembler, X_LEA, 8, first, at_register(RSP, (int32_t)encoder->function->outgoing_size));
    break;
  case X_READ_REGISTER:
    put(assembler, X_MOV, 8, first, in_register((unsigned)instruction->immediate));
    break;
  case X_RESTORE_STACK:
    put(assembler, X_MOV, 8, RSP, rm_of(encoder, instruction));
    break;
  case X_FIND_THREAD_LOCAL:
    expand_thread_local(encoder, instruction);
    break;
  case X_BARRIER:
    put_fast_path(encoder, instruction);
    break;
  default:
    return false;
  }
  return true;
}
