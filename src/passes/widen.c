/* Moves pointers into the heap that are not references into the references' address space, where
 * the later passes track them. There are two kinds: raw pointers cast from a reference, and offsets
 * from a compressed reference. Each such value gets a *twin* of reference type, which takes over
 * its uses. */
#include "src/passes/passes.h"

struct twin {
  LLVMValueRef original, value;
  /* False for what a call returns after it was given heap bytes, as strdup is: that may
   * point into the heap, so it is tracked, but it may be stored like any pointer. */
  bool certain;
};

struct widening {
  struct module *module;
  bool strict;
  struct table twins; /* original -> struct twin */
  value_array replaced;
};

static LLVMValueRef build_widened(struct module *module, LLVMValueRef pointer) {
  LLVMTypeRef type = shaped_like(module->reference, LLVMTypeOf(pointer));
  if (LLVMIsNull(pointer) || LLVMIsUndef(pointer))
    return LLVMConstNull(type);
  return LLVMBuildPointerCast(module->builder, pointer, type, "");
}

/* The twin, or else a cast at the builder. */
static LLVMValueRef wide(struct widening *state, LLVMValueRef pointer) {
  const struct twin *twin = table_get(&state->twins, pointer);
  return twin ? twin->value : build_widened(state->module, pointer);
}

static bool passes_pointer_on(struct module *module, LLVMValueRef instruction) {
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMGetElementPtr:
  case LLVMPHI:
  case LLVMSelect:
  case LLVMFreeze:
  case LLVMExtractElement:
  case LLVMInsertElement:
  case LLVMShuffleVector:
    return true;
  default:
    return known_callee(module, instruction) == KNOWN_PTRMASK;
  }
}

static bool is_seed(struct module *module, LLVMValueRef instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (opcode == LLVMGetElementPtr || opcode == LLVMCall)
    return is_compressed(LLVMTypeOf(instruction)) && passes_pointer_on(module, instruction);
  return opcode == LLVMAddrSpaceCast && !is_traced(LLVMTypeOf(instruction)) &&
         is_traced(LLVMTypeOf(LLVMGetOperand(instruction, 0)));
}

static bool may_return_argument(LLVMValueRef user) {
  return is_call(user) && (space_of(LLVMTypeOf(user)) == 0 || is_aggregate(LLVMTypeOf(user))) &&
         LLVMGetFirstUse(user) && !is_guaranteed_tail_call(user) &&
         !find_attribute(user, LLVMAttributeReturnIndex, "noalias");
}

/* Each of our leaves that returns a pointer returns one into its first argument, as strchr does. */
static bool points_into(struct module *module, LLVMValueRef call, LLVMValueRef argument) {
  return uses_builtin_collector(module) && known_callee(module, call) == KNOWN_LIBRARY_LEAF &&
         LLVMGetOperand(call, 0) == argument;
}

static void mark(struct widening *state, value_array *work, LLVMValueRef value, bool certain) {
  struct twin *twin = table_get(&state->twins, value);
  if (twin && (twin->certain || !certain))
    return;
  if (!twin)
    table_set(&state->twins, value, twin = NEW(&state->module->scratch, struct twin, 1));
  *twin = (struct twin){.original = value, .certain = certain};
  PUSH(&state->module->scratch, *work, value);
}

/* A pointer in a struct must be tracked from the call on, however late it is taken out. */
static void mark_members(struct widening *state, value_array *work, LLVMValueRef call) {
  EACH_USE (use, call) {
    LLVMValueRef member = LLVMIsAExtractValueInst(LLVMGetUser(use));
    if (!member || space_of(LLVMTypeOf(member)) != 0 || table_get(&state->twins, member))
      continue;
    /* The builder cannot stand before the instruction that it moves. */
    build_after(state->module, call);
    LLVMValueRef place =
        LLVMBuildFreeze(state->module->builder, LLVMGetPoison(state->module->i1), "");
    build_before(state->module, place);
    move_to_builder(state->module, member);
    LLVMInstructionEraseFromParent(place);
    mark(state, work, member, false);
  }
}

static void mark_all_reached(struct widening *state, value_array *work) {
  while (work->count) {
    const struct twin *twin = table_get(&state->twins, POP(*work));
    EACH_USE (use, twin->original) {
      LLVMValueRef user = LLVMGetUser(use);
      if (passes_pointer_on(state->module, user))
        mark(state, work, user, twin->certain);
      else if (may_return_argument(user) && is_aggregate(LLVMTypeOf(user)))
        mark_members(state, work, user);
      else if (may_return_argument(user))
        mark(state, work, user, twin->certain && points_into(state->module, user, twin->original));
    }
  }
}

static LLVMValueRef build_wide_gep(struct widening *state, LLVMValueRef gep) {
  unsigned count = LLVMGetNumOperands(gep) - 1;
  LLVMValueRef *indices = NEW(&state->module->scratch, LLVMValueRef, count);
  for (unsigned i = 0; i < count; i++)
    indices[i] = LLVMGetOperand(gep, i + 1);
  LLVMValueRef pointer = wide(state, LLVMGetOperand(gep, 0));
  return LLVMBuildGEPWithNoWrapFlags(state->module->builder, LLVMGetGEPSourceElementType(gep),
                                     pointer, indices, count, "", LLVMGEPGetNoWrapFlags(gep));
}

static LLVMValueRef build_twin(struct widening *state, LLVMValueRef original) {
  struct module *module = state->module;
  LLVMBuilderRef builder = module->builder;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(original);
  if (opcode == LLVMPHI)
    return add_phi_like(module, original, shaped_like(module->reference, LLVMTypeOf(original)));
  if (opcode == LLVMGetElementPtr)
    return build_wide_gep(state, original);
  LLVMValueRef first = wide(state, LLVMGetOperand(original, opcode == LLVMSelect));
  switch (opcode) {
  case LLVMAddrSpaceCast:
  case LLVMFreeze:
    return first;
  case LLVMSelect:
    return LLVMBuildSelect(builder, LLVMGetOperand(original, 0), first,
                           wide(state, LLVMGetOperand(original, 2)), "");
  case LLVMExtractElement:
    return LLVMBuildExtractElement(builder, first, LLVMGetOperand(original, 1), "");
  case LLVMInsertElement:
    return LLVMBuildInsertElement(builder, first, wide(state, LLVMGetOperand(original, 1)),
                                  LLVMGetOperand(original, 2), "");
  case LLVMShuffleVector:
    return LLVMBuildShuffleVector(builder, first, wide(state, LLVMGetOperand(original, 1)),
                                  shuffle_mask(module, original), "");
  default: {
    LLVMValueRef mask = LLVMGetOperand(original, 1);
    mask = LLVMBuildIntCast2(builder, mask, shaped_like(module->i64, LLVMTypeOf(mask)), true, "");
    return build_intrinsic(module, KNOWN_PTRMASK, TYPES(LLVMTypeOf(first), LLVMTypeOf(mask)),
                           VALUES(first, mask));
  }
  }
}

static void report_escape(struct module *module, LLVMValueRef user, LLVMValueRef pointer) {
  if (is_compressed(LLVMTypeOf(pointer)))
    report(module, user,
           "a pointer into the middle of an object cannot stay compressed; cast the reference to "
           "addrspace(1) before taking the offset");
  else
    report(module, user,
           "a raw pointer into the heap is stored or returned, and would be stale once its object "
           "moves; keep it in addrspace(1), and cast it only as the argument of a call");
}

/* Intrinsics that copy or fill memory take any address space. */
static bool retype_memory_call(struct widening *state, LLVMValueRef call) {
  struct module *module = state->module;
  enum known known = known_callee(module, call);
  bool is_fill = known == KNOWN_MEMSET || known == KNOWN_MEMSET_INLINE;
  bool is_hidden = known == KNOWN_HIDDEN_COPY || known == KNOWN_HIDDEN_MOVE;
  if (!is_fill && !is_hidden && known != KNOWN_MEMCPY && known != KNOWN_MEMMOVE)
    return false;
  LLVMValueRef operands[4];
  LLVMTypeRef types[3];
  unsigned type_count = 0;
  for (unsigned i = 0; i < 4; i++) {
    operands[i] = LLVMGetOperand(call, i);
    if (table_get(&state->twins, operands[i]) || is_compressed(LLVMTypeOf(operands[i])))
      operands[i] = wide(state, operands[i]);
    if (i < 3 && !(is_fill && i == 1))
      types[type_count++] = LLVMTypeOf(operands[i]);
  }
  if (is_hidden)
    build_marker(module, known, module->nothing, operands, 4);
  else
    build_intrinsic(module, known, types, type_count, operands, 4);
  PUSH(&module->scratch, state->replaced, call);
  return true;
}

/* The full address of an offset can be compared only with the full address of the start. */
static void widen_other_addresses(struct widening *state, LLVMValueRef address) {
  EACH_USE (use, address) {
    LLVMValueRef user = LLVMGetUser(use);
    if (!LLVMIsAICmpInst(user) && LLVMGetInstructionOpcode(user) != LLVMSub)
      continue;
    unsigned side = LLVMGetOperand(user, 0) == address;
    LLVMValueRef other = LLVMIsAPtrToIntInst(LLVMGetOperand(user, side));
    LLVMValueRef start = other ? LLVMGetOperand(other, 0) : NULL;
    if (!start || !is_compressed(LLVMTypeOf(start)) || table_get(&state->twins, start))
      continue;
    build_before(state->module, other);
    LLVMSetOperand(
        user, side,
        LLVMBuildPtrToInt(state->module->builder, wide(state, start), LLVMTypeOf(other), ""));
  }
}

static void rewrite_operand(struct widening *state, LLVMValueRef user, unsigned operand) {
  struct module *module = state->module;
  LLVMValueRef pointer = LLVMGetOperand(user, operand);
  const struct twin *twin = table_get(&state->twins, pointer);
  LLVMOpcode opcode = LLVMGetInstructionOpcode(user);
  if (operand == address_operand(user) || opcode == LLVMPtrToInt || opcode == LLVMICmp) {
    LLVMSetOperand(user, operand, wide(state, pointer));
    if (opcode == LLVMPtrToInt && is_compressed(LLVMTypeOf(pointer)))
      widen_other_addresses(state, user);
    return;
  }
  if (!twin)
    return;
  bool is_raw = !is_compressed(LLVMTypeOf(pointer));
  if (twin->certain && (is_raw ? state->strict && !is_call(user) : true))
    report_escape(module, user, pointer);
  LLVMSetOperand(user, operand,
                 LLVMBuildAddrSpaceCast(module->builder, twin->value, LLVMTypeOf(pointer), ""));
  if (is_call(user) && state->strict && meets_optimizer(module)) {
    keep_loan_in_place(module, user);
    build_before(module, user);
  }
}

static bool dereferences_compressed(struct module *module, LLVMValueRef instruction) {
  unsigned address = address_operand(instruction);
  if (address != NONE)
    return is_compressed(LLVMTypeOf(LLVMGetOperand(instruction, address)));
  enum known known = known_callee(module, instruction);
  if (is_masked_access(known) && is_compressed(LLVMTypeOf(masked_access_of(instruction).address)))
    refuse(module, instruction,
           "a masked access cannot take a compressed address; cast it to addrspace(1) first");
  return (known == KNOWN_MEMSET || known == KNOWN_MEMSET_INLINE || known == KNOWN_HIDDEN_COPY ||
          known == KNOWN_HIDDEN_MOVE || is_copy(instruction, known)) &&
         (is_compressed(LLVMTypeOf(LLVMGetOperand(instruction, 0))) ||
          is_compressed(LLVMTypeOf(LLVMGetOperand(instruction, 1))));
}

static void rewrite_user(struct widening *state, LLVMValueRef user) {
  int count = LLVMGetNumOperands(user);
  bool affected = dereferences_compressed(state->module, user);
  bool has_twin = false;
  for (int i = 0; i < count && !has_twin; i++)
    has_twin = table_get(&state->twins, LLVMGetOperand(user, i));
  if ((!affected && !has_twin) || retype_memory_call(state, user))
    return;
  if (LLVMIsAAddrSpaceCastInst(user)) {
    LLVMValueRef twin = wide(state, LLVMGetOperand(user, 0));
    LLVMReplaceAllUsesWith(
        user, LLVMBuildPointerCast(state->module->builder, twin, LLVMTypeOf(user), ""));
    PUSH(&state->module->scratch, state->replaced, user);
    return;
  }
  for (int i = 0; i < count; i++)
    if (has_twin || (unsigned)i == address_operand(user))
      rewrite_operand(state, user, i);
}

static void rewrite(struct widening *state, LLVMValueRef instruction) {
  struct module *module = state->module;
  struct twin *twin = table_get(&state->twins, instruction);
  build_before(module, instruction);
  if (twin && (passes_pointer_on(module, instruction) || is_seed(module, instruction))) {
    twin->value = build_twin(state, instruction);
    PUSH(&module->scratch, state->replaced, instruction);
    return;
  }
  if (!LLVMIsAPHINode(instruction))
    rewrite_user(state, instruction);
  if (twin) {
    build_after(module, instruction);
    twin->value = build_widened(module, instruction);
  }
}

static void fill_phi(struct widening *state, LLVMValueRef phi) {
  LLVMValueRef twin = wide(state, phi);
  for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
    build_at_use(state->module, phi, i);
    set_operand(twin, i, wide(state, LLVMGetIncomingValue(phi, i)));
  }
}

void widen_pointers(struct module *module, LLVMValueRef function, bool strict) {
  struct widening state = {.module = module, .strict = strict, .twins.arena = &module->scratch};
  value_array work = {0};
  bool any = false;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      if (is_seed(module, instruction))
        mark(&state, &work, instruction, true);
      any = dereferences_compressed(module, instruction) || any || work.count;
    }
  if (!any)
    return;
  mark_all_reached(&state, &work);
  struct flow flow = flow_of(module, function);
  value_array instructions = instructions_in_order(module, &flow);
  EACH (instruction, instructions)
    rewrite(&state, *instruction);
  EACH (instruction, state.replaced)
    if (LLVMIsAPHINode(*instruction))
      fill_phi(&state, *instruction);
  erase_all(&state.replaced);
}
