#include "src/passes/origins.h"

/* A set of these. A pointer at an odd offset has an integer's tag, so a test proves nothing. */
enum { EVEN = 1, ODD = 2 };

static enum origin origin_of_arithmetic(const struct origins *state, LLVMValueRef instruction) {
  enum origin left = origin_of(state, LLVMGetOperand(instruction, 0));
  enum origin right = origin_of(state, LLVMGetOperand(instruction, 1));
  if (!left && !right)
    return UNRELATED;
  int64_t mask = INT64_MAX;
  is_small_constant(LLVMGetOperand(instruction, left == UNRELATED ? 0 : 1), &mask);
  bool is_one_address = (left == ADDRESS) != (right == ADDRESS);
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMAdd:
    return is_one_address ? ADDRESS : SCRAMBLED;
  case LLVMSub:
    if (left == ADDRESS)
      return right == ADDRESS ? UNRELATED : ADDRESS;
    return SCRAMBLED;
  case LLVMAnd:
    if ((uint64_t)mask < 8)
      return UNRELATED;
    return is_one_address && mask < 0 && mask >= -4096 ? ADDRESS : SCRAMBLED;
  case LLVMOr:
  case LLVMXor:
    return is_one_address && (uint64_t)mask < 8 ? ADDRESS : SCRAMBLED;
  default:
    return SCRAMBLED;
  }
}

static bool is_merge(LLVMValueRef value) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  return opcode == LLVMPHI || opcode == LLVMSelect || opcode == LLVMFreeze;
}

/* With tagging, arithmetic on untested values gives an integer, which may meet an address. */
static enum origin origin_of_merge(const struct origins *state, LLVMValueRef merge) {
  enum origin origin = UNRELATED;
  for (int i = LLVMIsASelectInst(merge) != NULL; i < LLVMGetNumOperands(merge); i++) {
    origin = MAX(origin, origin_of(state, LLVMGetOperand(merge, i)));
    if (has_immediates(state->module) && origin_of(state, LLVMGetOperand(merge, i)) == ADDRESS)
      return ADDRESS;
  }
  return origin;
}

static enum origin compute_origin(const struct origins *state, LLVMValueRef instruction) {
  struct module *module = state->module;
  LLVMValueRef reference = addressed_reference(module, instruction);
  LLVMTypeRef type = LLVMTypeOf(instruction);
  if (reference) {
    if (table_get(&state->immediates, reference) || LLVMIsConstant(reference))
      return UNRELATED;
    if (is_compressed(LLVMTypeOf(reference)))
      return type == module->i32 && has_immediates(module) ? ADDRESS : SCRAMBLED;
    return type == module->i64 ? ADDRESS : SCRAMBLED;
  }
  if (is_merge(instruction))
    return origin_of_merge(state, instruction);
  enum origin origin = UNRELATED;
  if (LLVMIsABinaryOperator(instruction))
    origin = origin_of_arithmetic(state, instruction);
  else if (LLVMIsACastInst(instruction))
    origin = origin_of(state, LLVMGetOperand(instruction, 0));
  return origin && (type != module->i64 || LLVMTypeOf(LLVMGetOperand(instruction, 0)) != type)
             ? SCRAMBLED
             : origin;
}

/* Empty for what has no base. */
static unsigned parities_of(const struct origins *state, LLVMValueRef value) {
  if (!LLVMIsAInstruction(value))
    return LLVMIsAArgument(value) && is_reference(LLVMTypeOf(value)) ? EVEN : 0;
  bool has_base = is_reference(LLVMTypeOf(value)) ? !table_get(&state->immediates, value)
                                                  : origin_of(state, value) == ADDRESS;
  return has_base ? (unsigned)(uintptr_t)table_get(&state->parities, value) : 0;
}

static unsigned add_parity(unsigned parities, unsigned added) {
  if (!parities || !added)
    return parities;
  return added == NONE || parities == (EVEN | ODD) ? EVEN | ODD : parities ^ (EVEN | ODD);
}

static unsigned parities_of_arithmetic(const struct origins *state, LLVMValueRef value,
                                       LLVMOpcode opcode) {
  unsigned side = !is_call(value) && origin_of(state, LLVMGetOperand(value, 0)) != ADDRESS;
  unsigned bit = lowest_bit(LLVMGetOperand(value, !side));
  if (opcode == LLVMAnd || opcode == LLVMOr)
    bit = bit == (opcode == LLVMAnd) ? 0 : NONE;
  return add_parity(parities_of(state, LLVMGetOperand(value, side)), bit);
}

static unsigned compute_parities(const struct origins *state, LLVMValueRef value) {
  struct module *module = state->module;
  enum known known = known_callee(module, value);
  LLVMOpcode opcode = known == KNOWN_PTRMASK ? LLVMAnd : LLVMGetInstructionOpcode(value);
  if (LLVMIsABinaryOperator(value) || known == KNOWN_PTRMASK)
    return parities_of_arithmetic(state, value, opcode);
  if (opcode == LLVMGetElementPtr)
    return add_parity(parities_of(state, LLVMGetOperand(value, 0)),
                      parity_of_offset(module, value));
  if (known == KNOWN_DERIVED || is_foreign_result(module, value))
    return EVEN | ODD;
  if (!is_merge(value) && !is_pointer_cast(module, value) && !addressed_reference(module, value) &&
      known != KNOWN_PROVEN_INTEGER && !gives_first_argument(known) && opcode != LLVMBitCast &&
      opcode != LLVMExtractElement && opcode != LLVMInsertElement && opcode != LLVMShuffleVector)
    return EVEN;
  unsigned parities = 0;
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    parities |= parities_of(state, LLVMGetOperand(value, i));
  return parities;
}

static bool compute_is_immediate(const struct origins *state, LLVMValueRef instruction) {
  struct module *module = state->module;
  if (known_callee(module, instruction) == KNOWN_PROVEN_INTEGER)
    return !(parities_of(state, LLVMGetOperand(instruction, 0)) & ODD);
  if (is_pointer_cast(module, instruction))
    return uses_builtin_collector(module) &&
           origin_of(state, LLVMGetOperand(instruction, 0)) != ADDRESS;
  if (!LLVMIsAPHINode(instruction) && !LLVMIsASelectInst(instruction))
    return false;
  for (int i = !LLVMIsAPHINode(instruction); i < LLVMGetNumOperands(instruction); i++)
    if (!LLVMIsConstant(LLVMGetOperand(instruction, i)) &&
        !table_get(&state->immediates, LLVMGetOperand(instruction, i)))
      return false;
  return true;
}

/* In loops an origin can fall as well as rise, as a difference of addresses does. So each gets a
 * few changes, and is then scrambled. */
static bool update_origin(struct origins *state, struct table *changes, LLVMValueRef integer) {
  enum { MOST_CHANGES = 4 };
  enum origin origin = compute_origin(state, integer);
  if (origin == origin_of(state, integer) ||
      *table_cell(changes, (uintptr_t)integer) > MOST_CHANGES)
    return false;
  bool gives_up = ++*table_cell(changes, (uintptr_t)integer) > MOST_CHANGES;
  *table_cell(&state->of_integers, (uintptr_t)integer) = gives_up ? SCRAMBLED : origin;
  return true;
}

/* Returns whether anything about the value has changed. */
static bool update(struct origins *state, struct table *changes, LLVMValueRef value) {
  bool changed = table_get(&state->immediates, value) && !compute_is_immediate(state, value);
  if (changed)
    table_set(&state->immediates, value, NULL);
  else if (is_integer(lane_type(LLVMTypeOf(value))))
    changed = update_origin(state, changes, value);
  if (!has_immediates(state->module) ||
      (!is_reference(LLVMTypeOf(value)) && origin_of(state, value) != ADDRESS))
    return changed;
  uintptr_t parities = compute_parities(state, value),
            *known = table_cell(&state->parities, (uintptr_t)value);
  changed |= parities & ~*known;
  *known |= parities;
  return changed;
}

/* Starts from the hope that every reference is an immediate and every integer unrelated, and
 * revisits an instruction when an operand has changed. */
struct origins find_origins(struct module *module, const value_array *instructions) {
  struct arena *arena = &module->scratch;
  struct origins state = {module, {.arena = arena}, {.arena = arena}, {.arena = arena}};
  struct table changes = {.arena = arena}, is_settled = {.arena = arena};
  value_array queue = {0};
  EACH (instruction, *instructions) {
    if (is_reference(LLVMTypeOf(*instruction)))
      table_add(&state.immediates, *instruction);
    PUSH(arena, queue, *instruction);
  }
  table_reserve(&is_settled, queue.count);
  for (uint32_t next = 0; next < queue.count; next++) {
    LLVMValueRef value = queue.at[next];
    table_add(&is_settled, value);
    if (!update(&state, &changes, value))
      continue;
    EACH_USE (use, value)
      if (table_get(&is_settled, LLVMGetUser(use))) {
        table_set(&is_settled, LLVMGetUser(use), NULL);
        PUSH(arena, queue, LLVMGetUser(use));
      }
  }
  return state;
}
