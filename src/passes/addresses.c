/* Follows a reference's address through integer arithmetic, to the casts that make a pointer of it
 * again. The same arithmetic is then done on the reference itself, so the result is an ordinary
 * derived pointer and is right however often the object moves in between. */
#include "src/passes/passes.h"

/* What an integer has to do with the address of an object. */
enum origin {
  UNRELATED,
  ADDRESS,   /* one reference's address, plus something that a move does not change */
  SCRAMBLED, /* depends on addresses in some other way */
};

struct tracing {
  struct module *module;
  struct table origins;    /* integer -> enum origin */
  struct table immediates; /* references that are never anything but constants and integers */
  struct table pointers;   /* ADDRESS integer -> the same as a derived pointer */
};

static enum origin origin_of(const struct tracing *state, LLVMValueRef value) {
  return (enum origin)(uintptr_t)table_get(&state->origins, value);
}

static bool is_pointer_cast(struct module *module, LLVMValueRef value) {
  return LLVMIsAIntToPtrInst(value) || known_callee(module, value) == KNOWN_GC_INTTOPTR;
}

static enum origin origin_of_arithmetic(const struct tracing *state, LLVMValueRef instruction) {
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

static enum origin compute_origin(const struct tracing *state, LLVMValueRef instruction) {
  struct module *module = state->module;
  LLVMValueRef reference = addressed_reference(module, instruction);
  enum origin origin = UNRELATED;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (reference) {
    if (!table_get(&state->immediates, reference) && !LLVMIsConstant(reference))
      origin = is_reference(LLVMTypeOf(reference)) ? ADDRESS : SCRAMBLED;
  } else if (LLVMIsABinaryOperator(instruction)) {
    origin = origin_of_arithmetic(state, instruction);
  } else if (opcode == LLVMPHI || opcode == LLVMSelect || opcode == LLVMFreeze ||
             LLVMIsACastInst(instruction)) {
    for (int i = opcode == LLVMSelect; i < LLVMGetNumOperands(instruction); i++)
      origin = MAX(origin, origin_of(state, LLVMGetOperand(instruction, i)));
  }
  return origin && LLVMTypeOf(instruction) != module->i64 ? SCRAMBLED : origin;
}

static bool compute_is_immediate(const struct tracing *state, LLVMValueRef instruction) {
  struct module *module = state->module;
  if (known_callee(module, instruction) == KNOWN_PROVEN_INTEGER)
    return true;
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

/* Starts from the hope that every reference is an immediate and every integer unrelated, and
 * revisits an instruction when an operand has changed. In loops an origin can fall as well as rise,
 * as a difference of addresses does: so each gets a few changes, and is then scrambled. */
static void find_origins(struct tracing *state, const value_array *instructions) {
  enum { MOST_CHANGES = 4 };
  struct module *module = state->module;
  struct table changes = {.arena = &module->scratch};
  value_array queue = {0};
  EACH (instruction, *instructions) {
    if (is_reference(LLVMTypeOf(*instruction)))
      table_add(&state->immediates, *instruction);
    PUSH(&module->scratch, queue, *instruction);
  }
  for (uint32_t next = 0; next < queue.count; next++) {
    LLVMValueRef value = queue.at[next];
    if (table_get(&state->immediates, value) && !compute_is_immediate(state, value)) {
      table_set(&state->immediates, value, NULL);
    } else if (is_integer(lane_type(LLVMTypeOf(value)))) {
      enum origin origin = compute_origin(state, value);
      if (origin == origin_of(state, value) ||
          *table_cell(&changes, (uintptr_t)value) > MOST_CHANGES)
        continue;
      bool gives_up = ++*table_cell(&changes, (uintptr_t)value) > MOST_CHANGES;
      *table_cell(&state->origins, (uintptr_t)value) = gives_up ? SCRAMBLED : origin;
    } else {
      continue;
    }
    EACH_USE (use, value)
      PUSH(&module->scratch, queue, LLVMGetUser(use));
  }
}

/* An unrelated integer that is merged with an address is an offset from null. */
static LLVMValueRef pointer_for(struct tracing *state, LLVMValueRef integer) {
  LLVMValueRef pointer = table_get(&state->pointers, integer);
  if (pointer)
    return pointer;
  struct module *module = state->module;
  if (integer_tag(module) != NONE && uses_builtin_collector(module))
    return LLVMBuildIntToPtr(module->builder, integer, module->reference, "");
  return build_offset(module, LLVMConstNull(module->reference), integer);
}

static LLVMValueRef build_pointer(struct tracing *state, LLVMValueRef integer) {
  struct module *module = state->module;
  LLVMBuilderRef builder = module->builder;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(integer);
  if (addressed_reference(module, integer))
    return addressed_reference(module, integer);
  if (opcode == LLVMPHI)
    return add_phi_like(module, integer, module->reference);
  if (opcode == LLVMSelect) {
    LLVMValueRef if_true = pointer_for(state, LLVMGetOperand(integer, 1));
    return LLVMBuildSelect(builder, LLVMGetOperand(integer, 0), if_true,
                           pointer_for(state, LLVMGetOperand(integer, 2)), "");
  }
  unsigned side = origin_of(state, LLVMGetOperand(integer, 0)) != ADDRESS;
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
    other = LLVMBuildSub(builder, LLVMBuildBinOp(builder, opcode, tag, other, ""), tag, "");
  }
  return build_offset(module, pointer, other);
}

/* Gives a pointer to each ADDRESS that a cast needs, operands first. */
static void build_pointers(struct tracing *state, const value_array *instructions,
                           value_array work) {
  struct module *module = state->module;
  struct table needed = {.arena = &module->scratch};
  while (work.count) {
    LLVMValueRef value = POP(work);
    if (origin_of(state, value) == ADDRESS && table_add(&needed, value))
      for (int i = 0; i < LLVMGetNumOperands(value); i++)
        PUSH(&module->scratch, work, LLVMGetOperand(value, i));
  }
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

static void check_untraced(struct tracing *state, LLVMValueRef cast) {
  struct module *module = state->module;
  LLVMValueRef integer = LLVMGetOperand(cast, 0);
  if (!uses_builtin_collector(module) || is_call(cast))
    return;
  if (!is_traced(LLVMTypeOf(cast))) {
    if (origin_of(state, integer) == SCRAMBLED)
      report(module, cast,
             "a pointer is made from an object's address in a way that cannot be traced, and would "
             "be stale once the object moves; use getelementptr on the reference, and keep other "
             "pointers in plain data, not in tagged values");
  } else if (integer_tag(module) == NONE || lowest_bit(integer) != integer_tag(module)) {
    if (!LLVMIsConstant(integer))
      report(
          module, cast,
          "this integer cannot be traced to a reference, so the collector would lose its object; "
          "derive the pointer with getelementptr, or, for a tagged integer, set a tagging scheme "
          "and use llvm.experimental.gc.inttoptr");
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
    LLVMValueRef bits = build_marker(module, KNOWN_PLAIN_ADDRESS, module->i64,
                                     VALUES(LLVMGetOperand(instruction, 0)));
    return LLVMBuildIntToPtr(builder, bits, type, "");
  }
  if (addressed_reference(module, instruction) && !origin_of(state, instruction))
    return build_marker(module, KNOWN_PLAIN_ADDRESS, type, VALUES(LLVMGetOperand(instruction, 0)));
  if (!is_pointer_cast(module, instruction))
    return NULL;
  LLVMValueRef pointer = table_get(&state->pointers, LLVMGetOperand(instruction, 0));
  if (pointer)
    return LLVMBuildPointerCast(builder, pointer, type, "");
  check_untraced(state, instruction);
  return is_call(instruction) ? LLVMBuildIntToPtr(builder, LLVMGetOperand(instruction, 0), type, "")
                              : NULL;
}

bool trace_addresses(struct module *module, LLVMValueRef function) {
  value_array integers = {0};
  bool any = false, makes_raw = false;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      any |= is_tag_cast(module, instruction) ||
             known_callee(module, instruction) == KNOWN_PROVEN_INTEGER;
      if (is_pointer_cast(module, instruction))
        PUSH(&module->scratch, integers, LLVMGetOperand(instruction, 0));
    }
  if (!any && !integers.count)
    return false;
  struct arena *arena = &module->scratch;
  struct tracing state = {module, {.arena = arena}, {.arena = arena}, {.arena = arena}};
  struct flow flow = flow_of(module, function);
  value_array instructions = instructions_in_order(module, &flow);
  find_origins(&state, &instructions);
  build_pointers(&state, &instructions, integers);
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
