/* Replaces struct and array values that hold references by their leaves. Aggregates remain only as
 * arguments and results, where the calling convention needs them. */
#include "src/passes/passes.h"

#include <string.h>

/* A first-class value with more bytes than this belongs in memory. */
enum { LARGEST_VALUE = 1 << 16 };

struct flattening {
  struct module *module;
  struct table leaves; /* aggregate value -> array of leaf values, in the order of `leaves_of` */
  value_array replaced;
};

static bool is_flattened(struct module *module, LLVMValueRef value) {
  return is_aggregate(LLVMTypeOf(value)) && holds_references(module, LLVMTypeOf(value));
}

static void take_apart(struct module *module, LLVMValueRef value, value_array *leaves) {
  LLVMTypeRef type = LLVMTypeOf(value);
  if (!size_of(module, type))
    return;
  if (!is_aggregate(type))
    PUSH(&module->scratch, *leaves,
         LLVMIsUndef(value) && is_traced(type) ? LLVMConstNull(type) : value);
  else
    for (unsigned i = 0; i < member_count(type); i++)
      take_apart(module, LLVMBuildExtractValue(module->builder, value, i, ""), leaves);
}

static LLVMValueRef put_together(struct module *module, LLVMTypeRef type, LLVMValueRef **leaves) {
  LLVMValueRef value = LLVMGetPoison(type);
  if (!size_of(module, type))
    return value;
  if (!is_aggregate(type))
    return *(*leaves)++;
  for (unsigned i = 0; i < member_count(type); i++)
    value = LLVMBuildInsertValue(module->builder, value,
                                 put_together(module, member_type(type, i), leaves), i, "");
  return value;
}

/* A value that has no leaves on record is taken apart at the builder. */
static LLVMValueRef *leaves_for(struct flattening *state, LLVMValueRef value) {
  LLVMValueRef *known = table_get(&state->leaves, value);
  if (known)
    return known;
  value_array leaves = {0};
  RESERVE(&state->module->scratch, leaves, 1);
  take_apart(state->module, value, &leaves);
  return leaves.at;
}

/* How many leaves the first members of a type have, or all of it if there are no more. */
static uint32_t count_leaves(struct module *module, LLVMTypeRef type, uint64_t members) {
  if (!size_of(module, type) || !is_aggregate(type))
    return size_of(module, type) != 0;
  members = MIN(members, member_count(type));
  if (LLVMGetTypeKind(type) == LLVMArrayTypeKind)
    return (uint32_t)members * count_leaves(module, member_type(type, 0), UINT64_MAX);
  uint32_t count = 0;
  for (uint64_t i = 0; i < members; i++)
    count += count_leaves(module, member_type(type, i), UINT64_MAX);
  return count;
}

static uint32_t first_leaf(struct module *module, LLVMValueRef indexing) {
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(indexing, 0));
  uint32_t first = 0;
  for (unsigned i = 0; i < LLVMGetNumIndices(indexing); i++) {
    first += count_leaves(module, type, LLVMGetIndices(indexing)[i]);
    type = member_type(type, LLVMGetIndices(indexing)[i]);
  }
  return first;
}

/* A chain of insertions shares one array. */
static LLVMValueRef *insert_leaves(struct flattening *state, LLVMValueRef insertion) {
  struct module *module = state->module;
  LLVMValueRef whole = LLVMGetOperand(insertion, 0), member = LLVMGetOperand(insertion, 1);
  LLVMValueRef *leaves = leaves_for(state, whole);
  if (!LLVMIsAInsertValueInst(whole) || !has_one_use(whole)) {
    uint32_t count = count_leaves(module, LLVMTypeOf(whole), UINT64_MAX);
    leaves = memcpy((void *)NEW(&module->scratch, LLVMValueRef, count), (void *)leaves,
                    count * sizeof *leaves);
  }
  memcpy((void *)(leaves + first_leaf(module, insertion)), (void *)leaves_for(state, member),
         count_leaves(module, LLVMTypeOf(member), UINT64_MAX) * sizeof *leaves);
  return leaves;
}

static void keep_memory_flags(LLVMValueRef access, LLVMValueRef model, uint64_t offset) {
  uint64_t alignment = LLVMGetAlignment(model) | offset;
  LLVMSetAlignment(access, (unsigned)(alignment & -alignment));
  LLVMSetVolatile(access, LLVMGetVolatile(model));
}

/* The leaves of a result that is made from its operands' leaves; null if it is a root. */
static LLVMValueRef *compute_leaves(struct flattening *state, LLVMValueRef instruction) {
  struct module *module = state->module;
  LLVMBuilderRef builder = module->builder;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  LLVMValueRef *first = NULL, *second = NULL;
  if (opcode == LLVMInsertValue)
    return insert_leaves(state, instruction);
  if (opcode == LLVMSelect) {
    first = leaves_for(state, LLVMGetOperand(instruction, 1));
    second = leaves_for(state, LLVMGetOperand(instruction, 2));
  } else if (opcode == LLVMFreeze) {
    first = leaves_for(state, LLVMGetOperand(instruction, 0));
  } else if (opcode != LLVMPHI && opcode != LLVMLoad) {
    return NULL;
  }
  leaf_array shape = leaves_of(module, LLVMTypeOf(instruction));
  LLVMValueRef *leaves = NEW(&module->scratch, LLVMValueRef, shape.count);
  for (uint32_t i = 0; i < shape.count; i++) {
    if (opcode == LLVMPHI) {
      leaves[i] = add_phi_like(module, instruction, shape.at[i].type);
    } else if (opcode == LLVMLoad) {
      LLVMValueRef address = build_offset(module, LLVMGetOperand(instruction, 0),
                                          constant_i64(module, shape.at[i].offset));
      leaves[i] = LLVMBuildLoad2(builder, shape.at[i].type, address, "");
      keep_memory_flags(leaves[i], instruction, shape.at[i].offset);
    } else if (opcode == LLVMSelect) {
      leaves[i] = LLVMBuildSelect(builder, LLVMGetOperand(instruction, 0), first[i], second[i], "");
    } else {
      leaves[i] = LLVMBuildFreeze(builder, first[i], "");
    }
  }
  return leaves;
}

static void flatten_extraction(struct flattening *state, LLVMValueRef extraction) {
  struct module *module = state->module;
  LLVMValueRef *leaves =
      leaves_for(state, LLVMGetOperand(extraction, 0)) + first_leaf(module, extraction);
  if (is_flattened(module, extraction))
    table_set(&state->leaves, extraction, leaves);
  else
    LLVMReplaceAllUsesWith(extraction, put_together(module, LLVMTypeOf(extraction), &leaves));
}

static void flatten_store(struct flattening *state, LLVMValueRef store) {
  struct module *module = state->module;
  leaf_array shape = leaves_of(module, LLVMTypeOf(LLVMGetOperand(store, 0)));
  LLVMValueRef *leaves = leaves_for(state, LLVMGetOperand(store, 0));
  EACH (leaf, shape) {
    LLVMValueRef address =
        build_offset(module, LLVMGetOperand(store, 1), constant_i64(module, leaf->offset));
    keep_memory_flags(LLVMBuildStore(module->builder, *leaves++, address), store, leaf->offset);
  }
}

static void take_root_apart(struct flattening *state, LLVMValueRef root) {
  if (is_guaranteed_tail_call(root))
    return;
  build_after(state->module, root);
  table_set(&state->leaves, root, leaves_for(state, root));
}

static void flatten(struct flattening *state, LLVMValueRef instruction) {
  struct module *module = state->module;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  bool makes_one = is_flattened(module, instruction);
  bool takes_one = (opcode == LLVMExtractValue || opcode == LLVMStore) &&
                   is_flattened(module, LLVMGetOperand(instruction, 0));
  build_before(module, instruction);
  LLVMValueRef *leaves = makes_one && !takes_one ? compute_leaves(state, instruction) : NULL;
  if (leaves)
    table_set(&state->leaves, instruction, leaves);
  else if (takes_one)
    (opcode == LLVMStore ? flatten_store : flatten_extraction)(state, instruction);
  if (leaves || takes_one) {
    PUSH(&module->scratch, state->replaced, instruction);
    return;
  }
  for (int i = 0, count = LLVMGetNumOperands(instruction); i < count; i++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, i);
    leaves = table_get(&state->leaves, operand);
    if (leaves)
      LLVMSetOperand(instruction, i, put_together(module, LLVMTypeOf(operand), &leaves));
  }
  if (makes_one)
    take_root_apart(state, instruction);
}

static void fill_phis(struct flattening *state, LLVMValueRef phi) {
  uint32_t count = leaves_of(state->module, LLVMTypeOf(phi)).count;
  LLVMValueRef *phis = table_get(&state->leaves, phi);
  for (unsigned edge = 0; edge < LLVMCountIncoming(phi); edge++) {
    LLVMValueRef *incoming = leaves_for(state, LLVMGetIncomingValue(phi, edge));
    for (uint32_t i = 0; i < count; i++)
      LLVMSetOperand(phis[i], edge, incoming[i]);
  }
}

static bool is_work(struct module *module, LLVMValueRef value, LLVMValueRef place) {
  if (!is_flattened(module, value))
    return false;
  if (size_of(module, LLVMTypeOf(value)) > LARGEST_VALUE)
    refuse(module, place,
           "a value of more than %d bytes holds references; copy it with llvm.memcpy",
           LARGEST_VALUE);
  return true;
}

static bool has_work(struct module *module, LLVMValueRef function) {
  bool any = false;
  for (LLVMValueRef argument = LLVMGetFirstParam(function); argument;
       argument = LLVMGetNextParam(argument))
    any |= is_work(module, argument, argument);
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      LLVMValueRef value =
          LLVMIsAStoreInst(instruction) ? LLVMGetOperand(instruction, 0) : instruction;
      any |= is_work(module, value, instruction);
    }
  return any;
}

void flatten_aggregates(struct module *module, LLVMValueRef function) {
  if (!has_work(module, function))
    return;
  struct flattening state = {.module = module, .leaves.arena = &module->scratch};
  struct flow flow = flow_of(module, function);
  value_array instructions = instructions_in_order(module, &flow);
  for (LLVMValueRef argument = LLVMGetFirstParam(function); argument;
       argument = LLVMGetNextParam(argument))
    if (is_flattened(module, argument))
      take_root_apart(&state, argument);
  EACH (instruction, instructions)
    if (!LLVMIsAPHINode(*instruction) || is_flattened(module, *instruction))
      flatten(&state, *instruction);
  EACH (instruction, state.replaced)
    if (LLVMIsAPHINode(*instruction))
      fill_phis(&state, *instruction);
  erase_all(&state.replaced);
}
