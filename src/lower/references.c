/* Vectors of references. A map describes a reference only in a place of its own, so selection keeps
 * such a vector in lanes. But one that no safepoint sees needs no description, and this *packs* it:
 * makes it a vector of integers, which has real vector code. */
#include "src/ir/liveness.h"
#include "src/lower/lower.h"
#include "src/passes/bases.h"

struct packing {
  struct module *module;
  struct bases bases;
  struct table packed; /* from each instruction that is to be packed; at first to itself */
  struct table recent; /* vectors in lanes that have been packed since the last safepoint */
};

static bool is_packable(struct module *module, LLVMTypeRef type) {
  enum { MOST_LANES = 256 }; /* each step of building one handles all of it */
  return is_vector(type) && is_traced(type) && lane_count(type) > 1 &&
         lane_count(type) <= MOST_LANES && is_power_of_two(lane_count(type)) &&
         bits_of(module, lane_type(type)) == (is_compressed(type) ? 32 : 64);
}

static bool has_packed_form(struct module *module, LLVMValueRef instruction) {
  LLVMTypeRef type = LLVMTypeOf(instruction);
  if (!is_packable(module, type))
    return false;
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMPHI:
    /* A lane would be read before the invoke, which may move its object. */
    for (unsigned i = 0; i < LLVMCountIncoming(instruction); i++)
      if (is_call(LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(instruction, i))))
        return false;
    return true;
  case LLVMShuffleVector:
    return is_packable(module, LLVMTypeOf(LLVMGetOperand(instruction, 0)));
  case LLVMGetElementPtr:
    return is_reference(type);
  case LLVMLoad:
    return !LLVMIsAtomic(instruction);
  case LLVMSelect:
  case LLVMInsertElement:
    return true;
  default:
    return known_callee(module, instruction) == KNOWN_MASKED_LOAD ||
           known_callee(module, instruction) == KNOWN_MASKED_GATHER;
  }
}

/* Whether an instruction that gives no references can take this operand packed. A store of derived
 * pointers cannot: `check_escapes` has yet to see it. */
static bool consumes(const struct packing *state, LLVMValueRef user, unsigned operand) {
  LLVMValueRef value = LLVMGetOperand(user, operand);
  enum known known = known_callee(state->module, user);
  if (!is_packable(state->module, LLVMTypeOf(value)))
    return false;
  if ((LLVMIsAStoreInst(user) && !LLVMIsAtomic(user)) || known == KNOWN_MASKED_STORE)
    return base_of(&state->bases, value) == value;
  if (known == KNOWN_MASKED_GATHER || known == KNOWN_MASKED_SCATTER)
    return is_reference(LLVMTypeOf(value)) && !is_traced(LLVMTypeOf(masked_access_of(user).data));
  return known == KNOWN_BARRIER || LLVMIsAICmpInst(user) || LLVMIsAPtrToIntInst(user);
}

static bool is_needed_in_lanes(const struct packing *state, LLVMValueRef value) {
  EACH_USE (use, value)
    if (!table_get(&state->packed, LLVMGetUser(use)) &&
        !consumes(state, LLVMGetUser(use), operand_number(use)))
      return true;
  return false;
}

/* Nothing is ever unpacked: whatever leads to a vector in lanes stays in lanes too. */
static void choose(struct packing *state, struct liveness *liveness) {
  struct module *module = state->module;
  value_array in_lanes = {0};
  EACH (instruction, liveness->instructions)
    if (has_packed_form(module, *instruction) &&
        !crosses_safepoint(liveness, live_ranges_of(liveness, *instruction, NULL)))
      table_set(&state->packed, *instruction, *instruction);
  EACH (instruction, liveness->instructions)
    if (table_get(&state->packed, *instruction) && is_needed_in_lanes(state, *instruction))
      PUSH(&module->scratch, in_lanes, *instruction);
  while (in_lanes.count) {
    LLVMValueRef value = POP(in_lanes);
    if (!table_get(&state->packed, value))
      continue;
    table_set(&state->packed, value, NULL);
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
      PUSH(&module->scratch, in_lanes, LLVMGetOperand(value, i));
  }
}

/* The marker lets the symbolic checker see that the integers are addresses. */
static LLVMValueRef marked(struct module *module, LLVMValueRef packed) {
  return LLVMIsConstant(packed)
             ? packed
             : build_marker(module, KNOWN_PACKED, LLVMTypeOf(packed), VALUES(packed));
}

static LLVMValueRef pack_lanes(struct module *module, LLVMValueRef vector) {
  LLVMTypeRef type = bits_type(module, LLVMTypeOf(vector));
  LLVMValueRef result = LLVMGetPoison(type);
  for (unsigned lane = 0; lane < lane_count(type); lane++) {
    LLVMValueRef bits =
        LLVMBuildPtrToInt(module->builder, lane_of(module, vector, lane), lane_type(type), "");
    if (is_splat(vector))
      return build_splat(module, bits, type);
    result = with_lane(module, result, lane, bits);
  }
  return result;
}

static LLVMValueRef as_integers(struct packing *state, LLVMValueRef value) {
  struct module *module = state->module;
  LLVMValueRef packed = table_get(&state->packed, value);
  packed = packed ? packed : table_get(&state->recent, value);
  if (packed)
    return packed;
  packed =
      is_vector(LLVMTypeOf(value))
          ? marked(module, pack_lanes(module, value))
          : LLVMBuildPtrToInt(module->builder, value, bits_type(module, LLVMTypeOf(value)), "");
  table_set(&state->recent, value, packed);
  return packed;
}

static LLVMValueRef build_masked(struct packing *state, LLVMValueRef call, enum known known,
                                 LLVMValueRef *operands) {
  struct module *module = state->module;
  struct masked_access access = masked_access_of(call);
  LLVMValueRef *address = &operands[access.address_operand];
  if (is_integer(lane_type(LLVMTypeOf(*address))))
    *address = LLVMBuildIntToPtr(module->builder, *address,
                                 shaped_like(module->pointer, LLVMTypeOf(*address)), "");
  return build_intrinsic(module, known,
                         TYPES(LLVMTypeOf(operands[access.data_operand]), LLVMTypeOf(*address)),
                         operands, LLVMGetNumArgOperands(call));
}

/* The same instruction on integers. */
static LLVMValueRef build_packed(struct packing *state, LLVMValueRef old) {
  struct module *module = state->module;
  LLVMBuilderRef builder = module->builder;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(old);
  if (opcode == LLVMGetElementPtr)
    return build_addresses(module, old, as_integers(state, LLVMGetOperand(old, 0)));
  LLVMValueRef operands[5] = {0};
  for (int i = 0; i < LLVMGetNumOperands(old); i++) {
    LLVMValueRef operand = LLVMGetOperand(old, i);
    bool is_data = is_vector(LLVMTypeOf(operand)) || opcode == LLVMInsertElement;
    operands[i] = is_data && is_traced(LLVMTypeOf(operand)) ? as_integers(state, operand) : operand;
  }
  switch (opcode) {
  case LLVMLoad:
  case LLVMStore: {
    LLVMValueRef access =
        opcode == LLVMStore
            ? LLVMBuildStore(builder, operands[0], operands[1])
            : LLVMBuildLoad2(builder, bits_type(module, LLVMTypeOf(old)), operands[0], "");
    LLVMSetVolatile(access, LLVMGetVolatile(old));
    return access;
  }
  case LLVMShuffleVector:
    return LLVMBuildShuffleVector(builder, operands[0], operands[1], shuffle_mask(module, old), "");
  case LLVMInsertElement:
    return LLVMBuildInsertElement(builder, operands[0], operands[1], operands[2], "");
  case LLVMSelect:
    return LLVMBuildSelect(builder, operands[0], operands[1], operands[2], "");
  case LLVMICmp:
    return LLVMBuildICmp(builder, LLVMGetICmpPredicate(old), operands[0], operands[1], "");
  case LLVMPtrToInt:
    /* These integers are the program's own, and may outlast a safepoint. */
    if (known_callee(module, operands[0]) == KNOWN_PACKED)
      operands[0] = LLVMGetOperand(operands[0], 0);
    return LLVMBuildIntCast2(builder, operands[0], LLVMTypeOf(old), false, "");
  default:
    return known_callee(module, old) == KNOWN_BARRIER
               ? build_marker(module, KNOWN_BARRIER, module->nothing, operands, 2)
               : build_masked(state, old, known_callee(module, old), operands);
  }
}

/* Lanes that differ are stored sooner one by one than packed first. */
static bool gains_by_packing(const struct packing *state, LLVMValueRef user) {
  for (unsigned i = 0; i < (unsigned)MIN(LLVMGetNumOperands(user), 2); i++) {
    LLVMValueRef operand = LLVMGetOperand(user, i);
    if (consumes(state, user, i) && (table_get(&state->packed, operand) || is_splat(operand) ||
                                     LLVMIsAICmpInst(user) || LLVMIsConstant(operand)))
      return true;
  }
  return false;
}

static void fill_phi(struct packing *state, LLVMValueRef old) {
  LLVMValueRef phi = LLVMGetOperand(table_get(&state->packed, old), 0);
  for (unsigned i = 0; i < LLVMCountIncoming(old); i++) {
    state->recent = (struct table){.arena = &state->module->scratch};
    build_at_use(state->module, old, i);
    set_operand(phi, i, as_integers(state, LLVMGetIncomingValue(old, i)));
  }
}

static void rewrite(struct packing *state, const value_array *instructions) {
  struct module *module = state->module;
  value_array replaced = {0};
  LLVMBasicBlockRef block = NULL;
  EACH (each, *instructions) {
    LLVMValueRef old = *each;
    if (LLVMGetInstructionParent(old) != block || may_move_objects(module, old))
      state->recent = (struct table){.arena = &module->scratch};
    block = LLVMGetInstructionParent(old);
    bool is_chosen = table_get(&state->packed, old);
    if (!is_chosen && !gains_by_packing(state, old))
      continue;
    PUSH(&module->scratch, replaced, old);
    if (LLVMIsAPHINode(old)) {
      LLVMValueRef phi = add_phi_like(module, old, bits_type(module, LLVMTypeOf(old)));
      build_at_start(module, block);
      table_set(&state->packed, old, marked(module, phi));
      continue;
    }
    build_before(module, old);
    LLVMValueRef packed = build_packed(state, old);
    if (is_chosen)
      table_set(&state->packed, old, marked(module, packed));
    else if (LLVMGetFirstUse(old))
      LLVMReplaceAllUsesWith(old, packed);
  }
  EACH (old, replaced)
    if (LLVMIsAPHINode(*old))
      fill_phi(state, *old);
  erase_all(&replaced);
}

static bool makes_vectors_of_references(LLVMValueRef function) {
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      if (is_vector(LLVMTypeOf(instruction)) && is_traced(LLVMTypeOf(instruction)))
        return true;
  return false;
}

void pack_references(struct module *module, LLVMValueRef function) {
  if (!is_managed(function) || module->error_count || !makes_vectors_of_references(function))
    return;
  struct flow flow = flow_of(module, function);
  struct packing state = {module, find_bases(module, &flow), {.arena = &module->scratch}};
  erase_unused_bases(module, &state.bases);
  struct liveness liveness = liveness_of(module, &flow, may_move_objects);
  choose(&state, &liveness);
  rewrite(&state, &liveness.instructions);
}
