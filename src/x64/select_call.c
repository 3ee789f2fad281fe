/* Calls and invokes. One that may collect becomes a STATEPOINT. */
#include "src/x64/abi.h"

#include <stdlib.h>
#include <string.h>

struct byval {
  LLVMValueRef pointer;
  uint64_t size;
  uint32_t offset;
};

struct calling {
  LLVMValueRef call;
  struct placement arguments, results;
  struct address hidden_result; /* if the result comes back in memory */
  ARRAY(struct byval) byvals;
  bool has_hidden_result, is_safepoint;
  bool must_leave;      /* it is sure to be a tail call */
  uint32_t popped_size; /* by the callee */
  mir_id stack_pointer; /* to be restored after the call; or 0 */
  struct mir_call about;
  index_array deopt, pinned, kept;
  mir_id callee; /* 0 for a direct call */
  struct mir_address symbol;
};

struct mir_call *emit_call(struct selector *selector, unsigned opcode, struct mir_call call) {
  PUSH(selector->mir->arena, selector->mir->calls, call);
  struct mir_instruction *instruction = emit(selector, opcode, 0);
  instruction->call = selector->mir->calls.count - 1;
  if (call.convention == MIR_CONVENTION_C && opcode != MIR_TAIL_CALL) {
    instruction->clobbers = CALLER_SAVED;
    instruction->flags = MIR_NEEDS_FRAME;
    selector->function->makes_calls = true;
    selector->thread = selector->heap_base = 0;
    selector->last_boundary = selector->mir->instructions.count;
  }
  return &LAST(selector->mir->calls);
}

void emit_library_call(struct selector *selector, const char *name, const mir_id *arguments,
                       unsigned count) {
  emit_call(selector, MIR_CALL, (struct mir_call){.group_size[MIR_ARGUMENTS] = count});
  last_instruction(selector)->address = (struct mir_address){
      .anchor = MIR_SYMBOL, .target = runtime_symbol(selector->function->object, name, STT_NOTYPE)};
  for (unsigned i = 0; i < count; i++)
    add_fixed(selector, arguments[i], 0, general_arguments[i]);
}

static void gather_arguments(struct selector *selector, struct calling *calling) {
  LLVMValueRef call = calling->call;
  struct placement *placement = &calling->arguments;
  placement->is_variadic = LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call));
  if (!place_result(selector, &calling->results, LLVMTypeOf(call),
                    LLVMGetInstructionCallConv(call))) {
    calling->hidden_result =
        aligned_room(selector, size_of(selector->module, LLVMTypeOf(call)),
                     LLVMPreferredAlignmentOfType(selector->module->layout, LLVMTypeOf(call)));
    calling->has_hidden_result = true;
    calling->results.pieces.count = 0;
    place_argument(selector, placement, selector->module->pointer);
    placement->pieces.at[0].value = calling->must_leave
                                        ? selector->result_pointer
                                        : emit_address(selector, calling->hidden_result);
  }
  for (unsigned i = 0, count = LLVMGetNumArgOperands(call); i < count; i++) {
    LLVMValueRef argument = LLVMGetOperand(call, i);
    enum passing passing = passing_of(selector, call, i, LLVMTypeOf(argument));
    if (passing == IN_MEMORY) {
      PUSH(selector->arena, calling->byvals,
           {argument, size_of(selector->module, byval_type(call, i)),
            place_memory(selector, placement, call, i)});
      continue;
    }
    uint32_t first = placement->pieces.count;
    place_as(selector, placement, LLVMTypeOf(argument), passing);
    if (placement->pieces.count > first)
      parts_to_pieces(selector, LLVMTypeOf(argument), passed_parts(selector, call, i + 1, argument),
                      &placement->pieces.at[first]);
    LLVMValueRef pinned =
        calling->is_safepoint ? pinned_by_argument(selector->module, call, i) : NULL;
    mir_id object = pinned ? value_of(selector, base_of(selector->bases, pinned)) : 0;
    if (selector->mir->values.at[object].kind == MIR_REFERENCE)
      PUSH(selector->arena, calling->pinned, object);
  }
  /* A variadic musttail call passes on whatever unnamed arguments its function got. */
  for (uint32_t i = 0; calling->must_leave && i < selector->variadic.unnamed_count; i++)
    PUSH(selector->arena, placement->pieces, selector->variadic.unnamed[i]);
  if (placement->is_variadic && !calling->must_leave)
    PUSH(selector->arena, placement->pieces,
         {.value = number(selector, placement->vector), .place = RAX});
  calling->popped_size = popped_size(selector, LLVMGetInstructionCallConv(call), placement);
  placement->stack_size = MAX(placement->stack_size, calling->popped_size);
}

/* A map can name a number or a place in the frame. Any other constant needs a location. */
static void gather_deopt(struct selector *selector, struct calling *calling) {
  value_array values = {0};
  find_bundle(selector->module, calling->call, "deopt", &values);
  struct bytes sizes = {.arena = selector->mir->arena};
  EACH (value, values) {
    const struct shape *shape = shape_of(selector, LLVMTypeOf(*value));
    const mir_id *parts = parts_of(selector, *value);
    for (uint32_t i = 0; i < shape->count; i++) {
      const struct mir_value *part = &selector->mir->values.at[parts[i]];
      bool can_be_named = (part->kind == MIR_NUMBER && shape->parts[i].size <= 8) ||
                          (part->kind == MIR_ADDRESS && part->address.anchor == MIR_FRAME_OBJECT &&
                           part->address.offset % 4 == 0);
      PUSH(selector->arena, calling->deopt,
           can_be_named ? parts[i] : in_a_register(selector, parts[i]));
      put_byte(&sizes, shape->parts[i].size);
    }
  }
  calling->about.deopt_sizes = sizes.at;
}

static void gather_kept(struct selector *selector, struct calling *calling) {
  value_array values = {0};
  find_bundle(selector->module, calling->call, "gc-live", &values);
  EACH (value, values) {
    const mir_id *parts = parts_of(selector, *value);
    bool is_plain_alloca = LLVMIsAAllocaInst(*value) && is_static_alloca(*value) &&
                           LLVMGetAlignment(*value) <= 16 &&
                           !holds_references(selector->module, LLVMGetAllocatedType(*value));
    for (uint32_t i = 0; i < shape_of(selector, LLVMTypeOf(*value))->count; i++)
      if (is_plain_alloca || mir_is_traced(&selector->mir->values.at[parts[i]]))
        PUSH(selector->arena, calling->kept, parts[i]);
  }
}

static void describe_safepoint(struct selector *selector, struct calling *calling) {
  const char *id = string_attribute(selector->module, calling->call, "statepoint-id");
  const char *patch_bytes =
      string_attribute(selector->module, calling->call, "statepoint-num-patch-bytes");
  calling->about.id = id ? strtoull(id, NULL, 10) : SP_DEFAULT_STATEPOINT_ID;
  calling->about.patch_bytes = patch_bytes ? (uint32_t)strtoul(patch_bytes, NULL, 10) : 0;
  calling->about.calling_convention = (uint16_t)LLVMGetInstructionCallConv(calling->call);
  if (!LLVMGetNumOperandBundles(calling->call))
    return;
  gather_deopt(selector, calling);
  gather_kept(selector, calling);
  if (find_bundle(selector->module, calling->call, "gc-transition", &(value_array){0}))
    calling->about.flags |= MIR_CALL_TRANSITION;
}

static bool extends_alike(LLVMValueRef call, LLVMValueRef function, const char *attribute) {
  return !find_attribute(function, LLVMAttributeReturnIndex, attribute) ||
         find_attribute(call, LLVMAttributeReturnIndex, attribute);
}

/* Whether the function returns right after a call that is marked `tail`; and if so, what. */
static bool returns_next(struct selector *selector, LLVMValueRef call, LLVMValueRef *returned) {
  if (!LLVMIsACallInst(call) || LLVMGetTailCallKind(call) != LLVMTailCallKindTail ||
      LLVMGetNumOperandBundles(call))
    return false;
  LLVMValueRef next = LLVMGetNextInstruction(call);
  if (LLVMIsAReturnInst(next)) {
    *returned = LLVMGetNumOperands(next) ? LLVMGetOperand(next, 0) : NULL;
    return true;
  }
  return LLVMIsABranchInst(next) && !LLVMIsConditional(next) &&
         leads_to_return(selector, LLVMGetSuccessor(next, 0), returned);
}

/* Between functions of tailcc, `tail` is a promise too. */
static bool must_leave_function(struct selector *selector, LLVMValueRef call) {
  LLVMValueRef returned;
  return is_guaranteed_tail_call(call) ||
         (selector->function->popped_size && LLVMGetInstructionCallConv(call) == TAIL_CONVENTION &&
          !LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call)) &&
          returns_next(selector, call, &returned) &&
          (returned ? returned == call : LLVMTypeOf(call) == selector->module->nothing));
}

static bool can_leave_function(struct selector *selector, const struct calling *calling) {
  LLVMValueRef call = calling->call, function = selector->function->code.function, returned;

  if (calling->must_leave)
    return true;
  if (calling->arguments.stack_size || selector->function->popped_size ||
      calling->has_hidden_result || calling->pinned.count || selector->result_pointer ||
      calling->about.patch_bytes || selector->function->preserved ||
      (calling->is_safepoint && calling->about.id != SP_DEFAULT_STATEPOINT_ID) ||
      !returns_next(selector, call, &returned))
    return false;
  const char *disabled = string_attribute(selector->module, function, "disable-tail-calls");
  return (returned ? returned == call : !calling->results.uses_x87) &&
         (!disabled || strcmp(disabled, "true") != 0) && extends_alike(call, function, "zeroext") &&
         extends_alike(call, function, "signext") &&
         !find_attribute(call, ON_FUNCTION, "returns_twice");
}

static uint32_t add_in_registers(struct selector *selector, struct placement *placement,
                                 unsigned flags) {
  uint32_t count = 0;
  EACH (piece, placement->pieces)
    if (piece->place < ON_STACK) {
      piece->value = flags & MIR_DEF ? new_part(selector, piece->part) : piece->value;
      add_fixed(selector, piece->value, flags, piece->place);
      count++;
    }
  return count;
}

static unsigned register_for_callee(struct selector *selector, const struct placement *arguments) {
  bool taken[2] = {false};
  EACH (piece, arguments->pieces)
    if (piece->place == RAX || piece->place == R10)
      taken[piece->place == R10] = true;
  if (taken[0] && taken[1])
    unsupported(selector, "an indirect variadic call with a nest argument");
  return taken[0] ? R10 : RAX;
}

/* An invoke also defines what the unwinder leaves in rax and rdx. */
static void emit_the_call(struct selector *selector, struct calling *calling, unsigned opcode,
                          mir_id exception[2]) {
  struct mir_call *about = emit_call(selector, opcode, calling->about);
  if (opcode != MIR_TAIL_CALL)
    about->group_size[MIR_RESULTS] = add_in_registers(selector, &calling->results, MIR_DEF);
  for (unsigned i = 0; exception && i < 2; i++, about->group_size[MIR_RESULTS]++)
    add_fixed(selector, exception[i] = new_value(selector, MIR_GENERAL, 8), MIR_DEF, i ? RDX : RAX);
  last_instruction(selector)->address = calling->symbol;
  if (calling->callee)
    add_fixed(selector, calling->callee, 0, register_for_callee(selector, &calling->arguments));
  about->group_size[MIR_CALLEE] = calling->callee != 0;
  about->group_size[MIR_ARGUMENTS] = add_in_registers(selector, &calling->arguments, 0);
  EACH (value, calling->deopt)
    add_operand(selector, *value, MIR_ANY | MIR_LATE, IN_NO_FIELD);
  EACH (object, calling->pinned)
    add_operand(selector, *object, MIR_ANY | MIR_LATE, IN_NO_FIELD);
  EACH (value, calling->kept)
    add_operand(selector, *value, MIR_ANY | MIR_LATE, IN_NO_FIELD);
  about->group_size[MIR_KEPT] = calling->kept.count;
  about->group_size[MIR_DEOPT] = calling->deopt.count;
  about->group_size[MIR_PINNED] = calling->pinned.count;
  if (find_attribute(calling->call, ON_FUNCTION, "returns_twice")) {
    /* The second return restores registers that may be stale, so nothing is left in one. */
    last_instruction(selector)->flags |= MIR_RETURNS_TWICE;
    last_instruction(selector)->clobbers = ALL_REGISTERS;
    selector->mir->always_has_frame = true;
  }
}

static void restore_stack(struct selector *selector, const struct calling *calling) {
  if (calling->stack_pointer)
    emit_effect(selector, X_RESTORE_STACK, 8, 0, from_value(calling->stack_pointer), 0);
}

static void receive_results(struct selector *selector, struct calling *calling, mir_id fresh) {
  restore_stack(selector, calling);
  LLVMTypeRef type = LLVMTypeOf(calling->call);
  const struct shape *shape = shape_of(selector, type);
  struct selected *result = new_selected(selector, type);
  for (uint32_t i = 0; i < calling->results.pieces.count; i++) {
    struct piece *piece = &calling->results.pieces.at[i];
    mir_id parts[2];
    if (piece->place != ON_X87)
      continue;
    pop_x87(selector, piece->type, parts);
    piece->value = parts[0];
    if (shape_of(selector, piece->type)->count > 1)
      calling->results.pieces.at[++i].value = parts[1];
  }
  for (uint32_t i = 0; calling->has_hidden_result && i < shape->count; i++)
    result->parts[i] = emit_load(selector, shape->parts[i], calling->hidden_result);
  if (!calling->has_hidden_result)
    pieces_to_parts(selector, type, calling->results.pieces.at, result->parts);
  define_value(selector, calling->call, result, fresh);
}

static void enter_landing_pad(struct selector *selector, LLVMValueRef landing_pad,
                              const mir_id exception[2]) {
  const struct shape *shape = shape_of(selector, LLVMTypeOf(landing_pad));
  for (uint32_t i = 0; i < shape->count; i++)
    if (i >= 2 || shape->parts[i].bank != MIR_GENERAL || shape->parts[i].kind != MIR_PLAIN)
      unsupported(selector, "a landing pad that gives more than a raw pointer and a selector");
  struct exit exit = prepare_exit(selector, LLVMGetInstructionParent(landing_pad));
  memcpy(exit.arguments + selector->mir->blocks.at[exit.block].parameter_count - shape->count,
         exception, shape->count * sizeof *exception);
  emit_jump(selector, exit);
}

static void finish_invoke(struct selector *selector, struct calling *calling, unsigned opcode) {
  LLVMValueRef landing_pad = LLVMGetFirstInstruction(LLVMGetUnwindDest(calling->call));
  while (LLVMIsAPHINode(landing_pad))
    landing_pad = LLVMGetNextInstruction(landing_pad);
  if (!LLVMIsALandingPadInst(landing_pad))
    unsupported(selector, "Windows exception handling");
  calling->about.landing_pad = landing_pad;
  mir_id exception[2], fresh = selector->mir->values.count;
  emit_the_call(selector, calling, opcode, exception);
  struct exit normal = {new_block(selector)}, unwinding = {new_block(selector)};
  add_edge(selector, normal, 1);
  add_edge(selector, unwinding, 0);
  close_block(selector);
  open_block(selector, normal.block);
  receive_results(selector, calling, fresh);
  emit_jump(selector, prepare_exit(selector, LLVMGetNormalDest(calling->call)));
  open_block(selector, unwinding.block);
  restore_stack(selector, calling);
  enter_landing_pad(selector, landing_pad, exception);
}

/* The frame is then found from rbp: a callee that pops may move its own by a tail call. */
static void prepare_stack(struct selector *selector, struct calling *calling) {
  int64_t alignment = calling->arguments.stack_alignment;
  if (!calling->popped_size && alignment <= 16)
    return;
  calling->stack_pointer = read_register(selector, RSP);
  selector->function->has_dynamic_stack = true;
  if (alignment > 16)
    emit_effect(selector, X_RESTORE_STACK, 8, 0,
                from_value(emit_unary(selector, X_AND_I, 8, calling->stack_pointer, -alignment)),
                0);
}

static void store_arguments(struct selector *selector, const struct calling *calling,
                            enum mir_anchor anchor) {
  struct address start = {.at.anchor = (uint8_t)anchor};
  EACH (byval, calling->byvals)
    emit_memory_copy(selector, displaced(start, byval->offset),
                     address_of(selector, byval->pointer), byval->size);
  EACH (piece, calling->arguments.pieces)
    if (piece->place == ON_STACK)
      emit_store(selector, piece->part, start, piece->value);
  if (anchor == MIR_OUTGOING)
    selector->function->outgoing_size =
        MAX(selector->function->outgoing_size, calling->arguments.stack_size);
}

/* Arguments that might overwrite what is still needed are moved up only once all are ready. */
static void leave_function(struct selector *selector, struct calling *calling) {
  if (selector->function->preserved)
    unsupported(selector, "musttail under a convention that preserves more registers than C's");
  bool in_place = !calling->byvals.count && calling->popped_size == selector->function->popped_size;
  store_arguments(selector, calling, in_place ? MIR_INCOMING : MIR_OUTGOING);
  emit_the_call(selector, calling, MIR_TAIL_CALL, NULL);
  if (!in_place) {
    last_instruction(selector)->immediate = calling->arguments.stack_size;
    last_instruction(selector)->flags |= MIR_NEEDS_FRAME;
  }
  close_block(selector);
}

bool select_call(struct selector *selector, LLVMValueRef call) {
  struct calling calling = {
      .call = call, .is_safepoint = selector->is_managed && is_safepoint(selector->module, call)};
  LLVMValueRef callee = LLVMGetCalledValue(call);
  if (!is_external(known_callee(selector->module, call)) || LLVMIsAInlineAsm(callee))
    unsupported(selector, "an invoke of an intrinsic or of inline assembly");
  check_convention(selector, LLVMGetInstructionCallConv(call), false);
  if (LLVMIsAGlobalValue(callee))
    calling.symbol = (struct mir_address){.anchor = MIR_SYMBOL,
                                          .target = symbol_of(selector->function->object, callee)};
  else
    calling.callee = value_of(selector, callee);
  calling.must_leave = must_leave_function(selector, call);
  gather_arguments(selector, &calling);
  if (calling.is_safepoint)
    describe_safepoint(selector, &calling);
  if (can_leave_function(selector, &calling)) {
    leave_function(selector, &calling);
    return true;
  }
  prepare_stack(selector, &calling);
  store_arguments(selector, &calling, MIR_OUTGOING);
  unsigned opcode = calling.is_safepoint ? MIR_STATEPOINT : MIR_CALL;
  if (LLVMIsAInvokeInst(call)) {
    finish_invoke(selector, &calling, opcode);
    return true;
  }
  mir_id fresh = selector->mir->values.count;
  emit_the_call(selector, &calling, opcode, NULL);
  receive_results(selector, &calling, fresh);
  selector->mir->blocks.at[selector->block].doomed |=
      find_attribute(call, ON_FUNCTION, "cold") != NULL;
  return false;
}
