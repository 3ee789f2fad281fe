/* Follows a reference's address through integer arithmetic, to the casts that make a pointer of it
 * again. The same arithmetic is then done on the reference itself, so the result is an ordinary
 * derived pointer and is right however often the object moves in between. */
#include "src/passes/origins.h"

struct tracing {
  struct module *module;
  struct origins origins;
  struct table pointers;  /* ADDRESS integer -> the same as a derived pointer */
  LLVMTypeRef compressed; /* the type of the function's compressed references */
};

static LLVMTypeRef type_for(const struct tracing *state, LLVMValueRef integer) {
  return LLVMTypeOf(integer) == state->module->i64 ? state->module->reference : state->compressed;
}

/* An unrelated integer that is merged with an address is an offset from null. */
static LLVMValueRef pointer_for(struct tracing *state, LLVMValueRef integer) {
  LLVMValueRef pointer = table_get(&state->pointers, integer);
  if (pointer)
    return pointer;
  struct module *module = state->module;
  if (has_immediates(module))
    return LLVMBuildIntToPtr(module->builder, integer, type_for(state, integer), "");
  return build_offset(module, LLVMConstNull(module->reference), integer);
}

static LLVMValueRef build_pointer(struct tracing *state, LLVMValueRef integer) {
  struct module *module = state->module;
  LLVMBuilderRef builder = module->builder;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(integer);
  if (addressed_reference(module, integer))
    return addressed_reference(module, integer);
  if (opcode == LLVMPHI)
    return add_phi_like(module, integer, type_for(state, integer));
  if (opcode == LLVMSelect) {
    LLVMValueRef if_true = pointer_for(state, LLVMGetOperand(integer, 1));
    return LLVMBuildSelect(builder, LLVMGetOperand(integer, 0), if_true,
                           pointer_for(state, LLVMGetOperand(integer, 2)), "");
  }
  unsigned side = origin_of(&state->origins, LLVMGetOperand(integer, 0)) != ADDRESS;
  LLVMValueRef pointer = pointer_for(state, LLVMGetOperand(integer, side));
  if (!LLVMIsABinaryOperator(integer))
    return pointer;
  LLVMValueRef other = LLVMGetOperand(integer, !side);
  if (opcode == LLVMAnd)
    return build_intrinsic(module, KNOWN_PTRMASK, TYPES(module->reference, module->i64),
                           VALUES(pointer, other));
  if (opcode == LLVMSub) {
    other = LLVMBuildNeg(builder, other, "");
  } else if (opcode != LLVMAdd) {
    LLVMValueRef tag =
        LLVMBuildAnd(builder, LLVMGetOperand(integer, side), constant_i64(module, 7), "");
    bool keeps_parity = !lowest_bit(other);
    other = LLVMBuildSub(builder, LLVMBuildBinOp(builder, opcode, tag, other, ""), tag, "");
    if (keeps_parity) /* so that `lowest_bit` sees it */
      other = LLVMBuildAnd(builder, other, constant_i64(module, -2), "");
  }
  return build_offset(module, pointer, other);
}

/* Checks an integer that reaches a cast, directly or through merges, and is no ADDRESS. */
static void check_untraced(struct tracing *state, LLVMValueRef cast, LLVMValueRef integer) {
  struct module *module = state->module;
  bool is_scrambled = origin_of(&state->origins, integer) != UNRELATED;
  if (!uses_builtin_collector(module) || LLVMIsConstant(integer))
    return;
  if (is_call(cast)) {
    if (is_scrambled &&
        (lowest_bit(integer) == !integer_tag(module) || addressed_reference(module, integer)))
      report(module, cast,
             "a reference is made from another's bits in a way that cannot be traced, and would be "
             "stale once the object moves; only add, subtract, or change the lowest bits, or, if "
             "the other is an integer, test its tag first");
  } else if (!is_traced(LLVMTypeOf(cast))) {
    if (is_scrambled)
      report(module, cast,
             "a pointer is made from an object's address in a way that cannot be traced, and would "
             "be stale once the object moves; use getelementptr on the reference, and keep other "
             "pointers in plain data, not in tagged values");
  } else if (integer_tag(module) == NONE || lowest_bit(integer) != integer_tag(module)) {
    report(module, cast,
           "this integer cannot be traced to a reference, so the collector would lose its object; "
           "derive the pointer with getelementptr, or, for a tagged integer, set a tagging scheme "
           "and use llvm.experimental.gc.inttoptr");
  }
}

/* Bits that were compressed make only a compressed reference. */
static bool is_traceable(const struct tracing *state, LLVMValueRef cast) {
  LLVMValueRef integer = LLVMGetOperand(cast, 0);
  return origin_of(&state->origins, integer) == ADDRESS &&
         (LLVMTypeOf(integer) == state->module->i64 || is_compressed(LLVMTypeOf(cast)));
}

static void find_needed(struct tracing *state, LLVMValueRef cast, struct table *needed) {
  struct module *module = state->module;
  value_array work = {0};
  PUSH(&module->scratch, work, LLVMGetOperand(cast, 0));
  while (work.count) {
    LLVMValueRef value = POP(work);
    if (origin_of(&state->origins, value) != ADDRESS || !table_add(needed, value))
      continue;
    if (addressed_reference(module, value) && LLVMTypeOf(value) != module->i64)
      state->compressed = LLVMTypeOf(addressed_reference(module, value));
    for (int i = LLVMIsASelectInst(value) != NULL; i < LLVMGetNumOperands(value); i++) {
      LLVMValueRef operand = LLVMGetOperand(value, i);
      if (!LLVMIsABinaryOperator(value) && origin_of(&state->origins, operand) == SCRAMBLED)
        check_untraced(state, cast, operand);
      PUSH(&module->scratch, work, operand);
    }
  }
}

/* Gives a pointer to each ADDRESS that a cast needs, operands first. Plain casts are held to the
 * stricter check, so they have the first look. */
static void build_pointers(struct tracing *state, const value_array *instructions,
                           const value_array *casts) {
  struct module *module = state->module;
  struct table needed = {.arena = &module->scratch};
  for (int of_tags = 0; of_tags < 2; of_tags++)
    EACH (cast, *casts)
      if (is_call(*cast) == of_tags && is_traceable(state, *cast))
        find_needed(state, *cast, &needed);
  EACH (instruction, *instructions)
    if (table_get(&needed, *instruction)) {
      build_before(module, *instruction);
      table_set(&state->pointers, *instruction, build_pointer(state, *instruction));
    }
  EACH (phi, *instructions)
    if (LLVMIsAPHINode(*phi) && table_get(&needed, *phi))
      for (unsigned i = 0; i < LLVMCountIncoming(*phi); i++) {
        build_at_use(module, *phi, i);
        set_operand(table_get(&state->pointers, *phi), i,
                    pointer_for(state, LLVMGetIncomingValue(*phi, i)));
      }
}

static bool is_tag_cast(struct module *module, LLVMValueRef instruction) {
  enum known known = known_callee(module, instruction);
  if (known != KNOWN_GC_PTRTOINT && known != KNOWN_GC_INTTOPTR)
    return false;
  bool to_pointer = known == KNOWN_GC_INTTOPTR;
  LLVMTypeRef result = LLVMTypeOf(instruction),
              operand = LLVMTypeOf(LLVMGetOperand(instruction, 0));
  if (!LLVMIsACallInst(instruction) || LLVMGetNumArgOperands(instruction) != 1 ||
      !is_traced(to_pointer ? result : operand) || !is_integer(to_pointer ? operand : result) ||
      is_vector(to_pointer ? result : operand))
    refuse(module, instruction, "a tag cast must be a call between one integer and one reference");
  if (uses_builtin_collector(module) && integer_tag(module) == NONE)
    refuse(module, instruction,
           "a tag cast needs a tagging scheme: set the module flag \"stillpoint.tagging\", or pass "
           "--tagging=even-ints or --tagging=odd-ints");
  return true;
}

/* Returns what takes the instruction's place, or null. */
static LLVMValueRef lower(struct tracing *state, LLVMValueRef instruction) {
  struct module *module = state->module;
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef type = LLVMTypeOf(instruction);
  enum known known = known_callee(module, instruction);
  build_before(module, instruction);
  if (known == KNOWN_PROVEN_INTEGER) {
    if (!table_get(&state->origins.immediates, instruction))
      return LLVMGetOperand(instruction, 0);
    LLVMValueRef bits = build_marker(module, KNOWN_PLAIN_ADDRESS, module->i64,
                                     VALUES(LLVMGetOperand(instruction, 0)));
    return LLVMBuildIntToPtr(builder, bits, type, "");
  }
  if (addressed_reference(module, instruction) && !origin_of(&state->origins, instruction))
    return build_marker(module, KNOWN_PLAIN_ADDRESS, type, VALUES(LLVMGetOperand(instruction, 0)));
  if (!is_pointer_cast(module, instruction))
    return NULL;
  LLVMValueRef integer = LLVMGetOperand(instruction, 0);
  if (is_traceable(state, instruction))
    return LLVMBuildPointerCast(builder, table_get(&state->pointers, integer), type, "");
  check_untraced(state, instruction, integer);
  return is_call(instruction) ? LLVMBuildIntToPtr(builder, integer, type, "") : NULL;
}

bool trace_addresses(struct module *module, LLVMValueRef function) {
  value_array casts = {0};
  bool any = false, makes_raw = false;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      any |= is_tag_cast(module, instruction) ||
             known_callee(module, instruction) == KNOWN_PROVEN_INTEGER;
      if (is_pointer_cast(module, instruction))
        PUSH(&module->scratch, casts, instruction);
    }
  if (!any && !casts.count)
    return false;
  struct arena *arena = &module->scratch;
  struct flow flow = flow_of(module, function);
  value_array instructions = instructions_in_order(module, &flow);
  struct tracing state = {module, find_origins(module, &instructions), {.arena = arena}};
  build_pointers(&state, &instructions, &casts);
  /* Nothing is replaced until all is decided, since the tables name the old values. */
  LLVMValueRef *replacements = NEW(arena, LLVMValueRef, instructions.count);
  for (uint32_t i = 0; i < instructions.count; i++)
    replacements[i] = lower(&state, instructions.at[i]);
  value_array replaced = {0};
  for (uint32_t i = instructions.count; i-- > 0;)
    if (replacements[i]) {
      makes_raw |= LLVMIsAAddrSpaceCastInst(replacements[i]) != NULL;
      LLVMReplaceAllUsesWith(instructions.at[i], replacements[i]);
      PUSH(arena, replaced, instructions.at[i]);
    }
  erase_all(&replaced);
  return makes_raw;
}
