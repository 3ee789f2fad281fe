/* Builds machine instructions with the operand constraints that their encodings have. */
#include "src/x64/selector.h"

mir_id new_value(struct selector *selector, unsigned bank, unsigned size) {
  return mir_add_value(selector->mir,
                       (struct mir_value){.bank = (uint8_t)bank, .size = (uint8_t)size});
}

mir_id new_part(struct selector *selector, struct part part) {
  bool is_whole = part.bank == MIR_VECTOR && (part.size > 8 || !part.size);
  return new_value(selector, part.bank, is_whole ? MAX(part.size, 16) : 8);
}

mir_id number(struct selector *selector, int64_t value) {
  return mir_add_value(selector->mir,
                       (struct mir_value){.kind = MIR_NUMBER, .size = 8, .number = value});
}

mir_id zero_vector(struct selector *selector) {
  return mir_add_value(
      selector->mir,
      (struct mir_value){.kind = MIR_NUMBER, .bank = MIR_VECTOR, .size = selector->vector_size});
}

static struct mir_value *about(const struct selector *selector, mir_id id) {
  return &selector->mir->values.at[id];
}

bool is_number(const struct selector *selector, mir_id id, int64_t *value) {
  if (about(selector, id)->kind != MIR_NUMBER)
    return false;
  *value = about(selector, id)->number;
  return true;
}

static int64_t sign_extend(int64_t value, unsigned bits) {
  return (int64_t)((uint64_t)value << (64 - bits)) >> (64 - bits);
}

bool is_immediate(const struct selector *selector, mir_id id, unsigned size, int64_t *value) {
  if (!is_number(selector, id, value))
    return false;
  *value = sign_extend(*value, size * 8);
  return *value == (int32_t)*value;
}

struct mir_instruction *emit(struct selector *selector, unsigned opcode, unsigned size) {
  struct mir_function *mir = selector->mir;
  RESERVE(mir->arena, mir->instructions, 1);
  struct mir_instruction *instruction = &mir->instructions.at[mir->instructions.count++];
  *instruction = (struct mir_instruction){.opcode = (uint16_t)opcode,
                                          .size = (uint8_t)size,
                                          .first_operand = mir->operands.count,
                                          .origin = selector->instruction};
  return instruction;
}

void add_operand(struct selector *selector, mir_id id, unsigned flags, enum x64_field field) {
  PUSH(selector->mir->arena, selector->mir->operands,
       {.value = id, .flags = (uint8_t)flags, .field = (uint8_t)field});
  last_instruction(selector)->operand_count++;
}

void add_fixed(struct selector *selector, mir_id id, unsigned flags, unsigned register_number) {
  add_operand(selector, id, flags | MIR_ANY | MIR_FIXED, IN_NO_FIELD);
  LAST(selector->mir->operands).other = (uint16_t)register_number;
  last_instruction(selector)->clobbers |= mir_bit(register_number);
}

void add_address(struct selector *selector, struct address address, unsigned flags) {
  last_instruction(selector)->address = address.at;
  if (address.base)
    add_operand(selector, address.base, flags, IN_BASE);
  if (address.index)
    add_operand(selector, address.index, flags, IN_INDEX);
}

mir_id emit_copy(struct selector *selector, mir_id id) {
  mir_id copy = new_value(selector, about(selector, id)->bank, about(selector, id)->size);
  about(selector, copy)->bits = about(selector, id)->bits;
  emit(selector, MIR_COPY, 0)->flags = MIR_REMOVABLE;
  add_operand(selector, copy, MIR_DEF | MIR_ANY, IN_NO_FIELD);
  add_operand(selector, id, MIR_ANY, IN_NO_FIELD);
  return copy;
}

mir_id in_a_register(struct selector *selector, mir_id id) {
  return id && mir_is_constant(about(selector, id)) ? emit_copy(selector, id) : id;
}

/* A literal is as good as memory where it is wide enough. Other constants go into a register. */
static struct source prepare(struct selector *selector, enum x64_opcode opcode,
                             struct source source) {
  const struct mir_value *value = about(selector, source.value);
  uint32_t form = x64_encodings[opcode].form;
  bool takes_memory = !(form & VECTOR_SOURCE) && opcode != X_MOVD_TO && opcode != X_CMOV_VECTOR;
  if (value->kind == MIR_CONTENTS && takes_memory &&
      (!(form & WHOLE) || value->size >= selector->vector_size))
    return from_memory((struct address){.at = value->address});
  source.value = in_a_register(selector, source.value);
  return source;
}

static inline void add_source(struct selector *selector, struct source source, unsigned flags) {
  bool takes_slot =
      !(x64_encodings[last_instruction(selector)->opcode].form & (WHOLE | VECTOR_SOURCE));
  if (source.value)
    add_operand(selector, source.value, flags | (takes_slot ? MIR_ANY : 0), IN_RM);
  else
    add_address(selector, source.address, flags);
}

static inline mir_id new_result(struct selector *selector, enum x64_opcode opcode, unsigned size) {
  uint32_t form = x64_encodings[opcode].form;
  mir_id result = new_value(selector, form & (TO_VECTOR | WHOLE) ? MIR_VECTOR : MIR_GENERAL,
                            form & WHOLE ? selector->vector_size : 8);
  if (opcode == X_MOVZX8 || opcode == X_MOVZX16)
    about(selector, result)->bits = opcode == X_MOVZX8 ? 8 : 16;
  else if (size == 4 && about(selector, result)->bank == MIR_GENERAL)
    about(selector, result)->bits = 32;
  return result;
}

mir_id emit_from(struct selector *selector, enum x64_opcode opcode, unsigned size,
                 struct source source, int64_t immediate) {
  source = prepare(selector, opcode, source);
  mir_id result = new_result(selector, opcode, size);
  emit(selector, opcode, size)->immediate = immediate;
  add_operand(selector, result, MIR_DEF, IN_REG);
  add_source(selector, source, 0);
  return result;
}

static mir_id emit_tied(struct selector *selector, enum x64_opcode opcode, unsigned size,
                        mir_id value, enum x64_field field) {
  mir_id result = new_result(selector, opcode, size);
  bool needs_no_tie = opcode == X_ADD_I || (selector->features & HAS_AVX2 && has_vex_form(opcode));
  emit(selector, opcode, size)->flags = needs_no_tie ? MIR_THREE_ADDRESS : 0;
  add_operand(selector, result, MIR_DEF | MIR_TIED, field);
  LAST(selector->mir->operands).other = 1;
  add_operand(selector, value, MIR_ANY | MIR_TIED, IN_NO_FIELD);
  return result;
}

/* How many low bits of a value may be set. */
static unsigned width_of(const struct selector *selector, mir_id id) {
  return about(selector, id)->bits ? about(selector, id)->bits : 64;
}

static void narrow_to(struct selector *selector, mir_id id, unsigned bits) {
  if (bits < width_of(selector, id))
    about(selector, id)->bits = (uint8_t)MAX(bits, 1);
}

/* The left operand is moved into the result's register first, so the right must not be there. */
mir_id emit_binary(struct selector *selector, enum x64_opcode opcode, unsigned size, mir_id left,
                   struct source right) {
  right = prepare(selector, opcode, right);
  uint32_t form = x64_encodings[opcode].form;
  bool commutes = form & COMMUTES && right.value && !mir_is_constant(about(selector, left));
  mir_id result = emit_tied(selector, opcode, size, left, IN_REG);
  struct mir_instruction *instruction = last_instruction(selector);
  instruction->flags |= commutes ? MIR_COMMUTES | (opcode == X_ADD ? MIR_THREE_ADDRESS : 0) : 0;
  add_source(selector, right, commutes ? 0 : MIR_LATE);
  struct mir_operand *operands = mir_operands(selector->mir, instruction);
  for (uint32_t i = 2; i < instruction->operand_count; i++)
    if (operands[i].value == left)
      operands[i].flags &= (uint8_t)~MIR_LATE;
  unsigned first = width_of(selector, left), second = width_of(selector, right.value);
  if (opcode == X_AND || opcode == X_OR || opcode == X_XOR)
    narrow_to(selector, result, opcode == X_AND ? MIN(first, second) : MAX(first, second));
  else if (opcode == X_ADD)
    narrow_to(selector, result, MAX(first, second) + 1);
  /* After a swap the left operand is the source, which may have to be a register. */
  if (commutes && form & WHOLE)
    operands[1].flags &= (uint8_t)~MIR_ANY;
  return result;
}

mir_id emit_ternary(struct selector *selector, enum x64_opcode opcode, unsigned size, mir_id first,
                    mir_id second, struct source third) {
  second = in_a_register(selector, second);
  third = prepare(selector, opcode, third);
  mir_id result = emit_tied(selector, opcode, size, first, IN_REG);
  last_instruction(selector)->flags = 0;
  add_operand(selector, second, second == first ? 0 : MIR_LATE, IN_SECOND);
  add_source(selector, third, third.value == first ? 0 : MIR_LATE);
  return result;
}

mir_id emit_unary(struct selector *selector, enum x64_opcode opcode, unsigned size, mir_id value,
                  int64_t immediate) {
  mir_id result = emit_tied(selector, opcode, size, value, IN_RM);
  last_instruction(selector)->immediate = immediate;

  unsigned before = MIN(width_of(selector, value), size * 8);
  unsigned own = immediate < 0 ? 64 : 64 - (unsigned)__builtin_clzll((uint64_t)immediate | 1);
  if (opcode == X_AND_I)
    narrow_to(selector, result, MIN(before, own));
  else if (opcode == X_OR_I || opcode == X_XOR_I || opcode == X_ADD_I)
    narrow_to(selector, result, MAX(before, own) + (opcode == X_ADD_I));
  else if (opcode == X_SHR_I)
    narrow_to(selector, result, before - MIN(before, (unsigned)immediate));
  else if (opcode == X_SHL_I)
    narrow_to(selector, result, before + (unsigned)immediate);
  return result;
}

mir_id emit_arithmetic(struct selector *selector, enum x64_opcode opcode, unsigned size,
                       mir_id left, struct source right) {
  int64_t immediate;
  if (right.value && is_immediate(selector, right.value, size, &immediate))
    return emit_unary(selector, opcode + 1, size, left, immediate);
  return emit_binary(selector, opcode, size, left, right);
}

void emit_effect(struct selector *selector, enum x64_opcode opcode, unsigned size, mir_id reg,
                 struct source rm, int64_t immediate) {
  reg = in_a_register(selector, reg);
  rm = prepare(selector, opcode, rm);
  emit(selector, opcode, size)->immediate = immediate;
  if (reg)
    add_operand(selector, reg, 0, IN_REG);
  add_source(selector, rm, 0);
}

void emit_compare(struct selector *selector, unsigned size, struct source left, mir_id right) {
  int64_t immediate;
  if (is_immediate(selector, right, size, &immediate))
    emit_effect(selector, X_CMP_I, size, 0, left, immediate);
  else if (left.value)
    emit_effect(selector, X_CMP, size, left.value, from_value(right), 0);
  else
    emit_effect(selector, X_CMP_TO, size, right, left, 0);
}

mir_id emit_set(struct selector *selector, unsigned condition) {
  mir_id result = new_value(selector, MIR_GENERAL, 8);
  about(selector, result)->bits = 1;
  emit(selector, X_SET, 4)->condition = (uint8_t)condition;
  last_instruction(selector)->flags = MIR_REMOVABLE;
  add_operand(selector, result, MIR_DEF, IN_REG);
  return result;
}

mir_id emit_choice(struct selector *selector, unsigned condition, mir_id if_true, mir_id if_false) {
  if (if_true == if_false)
    return if_true;
  bool swaps = mir_is_constant(about(selector, if_true));
  bool is_vector_bank = about(selector, if_true)->bank == MIR_VECTOR;
  mir_id result = emit_binary(selector, is_vector_bank ? X_CMOV_VECTOR : X_CMOV, 8,
                              swaps ? if_true : if_false, from_value(swaps ? if_false : if_true));
  last_instruction(selector)->condition = (uint8_t)(condition ^ swaps);
  if (about(selector, if_true)->bits && about(selector, if_false)->bits)
    about(selector, result)->bits =
        MAX(about(selector, if_true)->bits, about(selector, if_false)->bits);
  return result;
}

mir_id emit_extension(struct selector *selector, struct source source, unsigned bits, unsigned size,
                      bool is_signed) {
  int64_t value;
  if (source.value && is_number(selector, source.value, &value))
    return number(selector, is_signed ? sign_extend(value, bits)
                                      : (int64_t)((uint64_t)value << (64 - bits) >> (64 - bits)));
  unsigned known = about(selector, source.value)->bits;
  if (source.value && (bits >= size * 8 || (known && known + is_signed <= bits)))
    return source.value;
  if (bits >= size * 8)
    return emit_from(selector, X_MOV, size, source, 0);
  if (bits == 8)
    return emit_from(selector, is_signed ? X_MOVSX8 : X_MOVZX8, is_signed ? size : 4, source, 0);
  if (bits == 16)
    return emit_from(selector, is_signed ? X_MOVSX16 : X_MOVZX16, is_signed ? size : 4, source, 0);
  if (bits == 32)
    return emit_from(selector, is_signed ? X_MOVSX32 : X_MOV, is_signed ? 8 : 4, source, 0);
  if (bits == 1 && known == 1)
    return emit_unary(selector, X_NEG, size, source.value, 0);
  if (!is_signed && bits < 32)
    return emit_unary(selector, X_AND_I, 4, source.value, (INT64_C(1) << bits) - 1);
  mir_id raised = emit_unary(selector, X_SHL_I, size, source.value, size * 8 - bits);
  return emit_unary(selector, is_signed ? X_SAR_I : X_SHR_I, size, raised, size * 8 - bits);
}

mir_id emit_to_bank(struct selector *selector, mir_id id, unsigned bank, unsigned size) {
  if (about(selector, id)->bank == bank)
    return id;
  size = MAX(size, 4);
  if (bank == MIR_VECTOR)
    return emit_from(selector, X_MOVD, size, from_value(id), 0);
  id = in_a_register(selector, id);
  mir_id result = new_result(selector, X_MOVD_TO, size);
  emit(selector, X_MOVD_TO, size);
  add_operand(selector, result, MIR_DEF, IN_RM);
  add_operand(selector, id, 0, IN_REG);
  return result;
}

uint32_t new_block(struct selector *selector) {
  PUSH(selector->mir->arena, selector->mir->blocks, {0});
  return selector->mir->blocks.count - 1;
}

void open_block(struct selector *selector, uint32_t block) {
  selector->block = block;
  selector->mir->blocks.at[block].first = selector->mir->instructions.count;
  selector->mir->blocks.at[block].first_edge = selector->mir->edges.count;
  selector->mir->blocks.at[block].first_binding = selector->mir->bindings.count;
  selector->thread = selector->heap_base = 0;
  selector->last_boundary = selector->mir->instructions.count;
}

void add_edge(struct selector *selector, struct exit exit, float weight) {
  struct mir_function *mir = selector->mir;
  PUSH(mir->arena, mir->edges, {exit.block, mir->operands.count, weight});
  for (uint32_t i = 0; i < mir->blocks.at[exit.block].parameter_count; i++)
    PUSH(mir->arena, mir->operands, {.value = exit.arguments[i], .flags = MIR_ANY});
}

void close_block(struct selector *selector) {
  struct mir_block *block = &selector->mir->blocks.at[selector->block];
  block->end = selector->mir->instructions.count;
  block->end_binding = selector->mir->bindings.count;
  block->edge_count = selector->mir->edges.count - block->first_edge;
}
