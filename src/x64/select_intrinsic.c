/* The intrinsics and markers that selection takes as they are, and empty inline assembly. */
#include "src/x64/abi.h"

#include <string.h>

/* Code in an executable, or a variable that asks for it, uses a model without a call. */
mir_id emit_thread_local(struct selector *selector, LLVMValueRef variable) {
  struct module *module = selector->module;
  struct mir_address address = {.target = symbol_of(selector->function->object, variable)};
  LLVMThreadLocalMode mode = LLVMIsAGlobalVariable(variable) ? LLVMGetThreadLocalMode(variable)
                                                             : LLVMGeneralDynamicTLSModel;
  if (!has_static_thread_locals(module) && mode != LLVMInitialExecTLSModel &&
      mode != LLVMLocalExecTLSModel) {
    mir_id result = new_value(selector, MIR_GENERAL, 8);
    address.anchor = MIR_THREAD_SYMBOL;
    need_symbol(selector, RUNTIME_FIND_THREAD_LOCAL);
    struct mir_instruction *call = emit(selector, X_FIND_THREAD_LOCAL, 0);
    call->address = address;
    call->clobbers = CALLER_SAVED;
    call->flags = MIR_NEEDS_FRAME;
    add_fixed(selector, result, MIR_DEF, RAX);
    selector->function->makes_calls = true;
    return result;
  }
  mir_id thread =
      emit_from(selector, X_MOV, 8, from_memory((struct address){.at.anchor = MIR_THREAD}), 0);
  bool is_own =
      mode == LLVMLocalExecTLSModel || (module->options->executable && is_emitted(variable));
  address.anchor = is_own ? MIR_THREAD_SYMBOL : MIR_THREAD_ENTRY;
  if (is_own)
    return emit_from(selector, X_LEA, 8,
                     from_memory((struct address){.base = thread, .at = address}), 0);
  return emit_binary(selector, X_ADD, 8, thread, from_memory((struct address){.at = address}));
}

static void select_va_start(struct selector *selector, LLVMValueRef call) {
  struct address list = address_of(selector, LLVMGetOperand(call, 0));
  struct address on_stack = {
      .at = {MIR_INCOMING, .offset = (int32_t)selector->variadic.stack_used}};
  struct address in_registers = {.at = {MIR_FRAME_OBJECT, .target = selector->variadic.registers}};
  emit_store(selector, (struct part){.size = 4}, list,
             number(selector, (int64_t)8 * selector->variadic.general_used));
  emit_store(selector, (struct part){.size = 4, .offset = 4}, list,
             number(selector,
                    (int64_t)8 * GENERAL_ARGUMENTS + (int64_t)16 * selector->variadic.vector_used));
  emit_store(selector, (struct part){.size = 8, .offset = 8}, list,
             emit_address(selector, on_stack));
  emit_store(selector, (struct part){.size = 8, .offset = 16}, list,
             emit_address(selector, in_registers));
}

mir_id read_register(struct selector *selector, unsigned register_number) {
  mir_id value = new_value(selector, MIR_GENERAL, 8);
  emit(selector, X_READ_REGISTER, 8)->immediate = register_number;
  add_operand(selector, value, MIR_DEF, IN_NO_FIELD);
  return value;
}

static mir_id select_frame_address(struct selector *selector, LLVMValueRef call) {
  selector->function->has_frame_pointer = true;
  mir_id frame = read_register(selector, RBP);
  for (uint64_t depth = MIN(LLVMConstIntGetZExtValue(LLVMGetOperand(call, 0)), 1024); depth;
       depth--)
    frame = emit_load(selector, (struct part){.size = 8}, (struct address){.base = frame});
  return frame;
}

static bool select_stack_intrinsic(struct selector *selector, LLVMValueRef call, enum known known,
                                   mir_id *parts) {
  enum { VA_LIST_SIZE = 24 };
  if (known == KNOWN_STACK_SAVE) {
    parts[0] = read_register(selector, RSP);
    selector->function->has_dynamic_stack = true;
  } else if (known == KNOWN_STACK_RESTORE) {
    emit_effect(selector, X_RESTORE_STACK, 8, 0,
                from_value(value_of(selector, LLVMGetOperand(call, 0))), 0);
    selector->function->has_dynamic_stack = true;
  } else if (known == KNOWN_FRAME_ADDRESS) {
    parts[0] = select_frame_address(selector, call);
  } else if (known == KNOWN_RETURN_ADDRESS) {
    parts[0] = emit_load(selector, (struct part){.size = 8, .offset = 8},
                         (struct address){.base = select_frame_address(selector, call)});
  } else if (known == KNOWN_VA_START) {
    select_va_start(selector, call);
  } else if (known == KNOWN_VA_COPY) {
    struct address to = address_of(selector, LLVMGetOperand(call, 0));
    emit_memory_copy(selector, to, address_of(selector, LLVMGetOperand(call, 1)), VA_LIST_SIZE);
  } else if (known == KNOWN_RUN_LIST) {
    PUSH(selector->mir->arena, selector->mir->runs,
         {.object = address_of(selector, LLVMGetOperand(call, 0)).at.target});
  } else {
    return false;
  }
  return true;
}

/* Empty assembly is a barrier to the optimizer, which has had its turn. A result must be tied to
 * the only operand. */
static void select_assembly(struct selector *selector, LLVMValueRef call, mir_id *parts) {
  size_t length;
  LLVMValueRef assembly = LLVMGetCalledValue(call);
  LLVMGetInlineAsmAsmString(assembly, &length);
  bool has_result = LLVMTypeOf(call) != selector->module->nothing;
  if (length ||
      (has_result && (LLVMGetNumArgOperands(call) != 1 ||
                      LLVMTypeOf(LLVMGetOperand(call, 0)) != LLVMTypeOf(call) ||
                      !strstr(LLVMGetInlineAsmConstraintString(assembly, &length), ",0") ||
                      holds_references(selector->module, LLVMTypeOf(call)))))
    unsupported(selector, "inline assembly");
  if (has_result)
    memcpy(parts, parts_of(selector, LLVMGetOperand(call, 0)),
           shape_of(selector, LLVMTypeOf(call))->count * sizeof *parts);
}

static mir_id select_float_intrinsic(struct selector *selector, LLVMValueRef call,
                                     enum known known) {
  unsigned size = shape_of(selector, LLVMTypeOf(call))->parts[0].size;
  mir_id value = in_a_register(selector, value_of(selector, LLVMGetOperand(call, 0)));
  if (known == KNOWN_SQRT)
    return emit_binary(selector, X_FSQRT, size, value, from_value(value));
  return emit_packed(selector, X_ANDPS, value,
                     splat_literal(selector, (UINT64_C(1) << (size * 8 - 1)) - 1, size));
}

static void select_other(struct selector *selector, LLVMValueRef call, enum known known,
                         mir_id *parts) {
  LLVMValueRef first = LLVMGetOperand(call, 0);
  switch (known) {
  case KNOWN_ALLOC:
  case KNOWN_ALLOC_COMPRESSED:
    parts[0] = select_allocation(selector, call);
    break;
  case KNOWN_BARRIER:
    select_barrier(selector, call);
    break;
  case KNOWN_DERIVED:
    parts[0] = emit_copy(selector, value_of(selector, LLVMGetOperand(call, 1)));
    break;
  case KNOWN_POLL:
    select_poll(selector);
    break;
  case KNOWN_PTRMASK: {
    mir_id pointer = value_of(selector, first);
    parts[0] = emit_arithmetic(selector, X_AND, 8, pointer,
                               from_value(value_of(selector, LLVMGetOperand(call, 1))));
    break;
  }
  case KNOWN_PREFETCH:
    emit_effect(selector, X_PREFETCH, 4, 0, from_memory(address_of(selector, first)), 0);
    break;
  case KNOWN_TRAP:
  case KNOWN_SANITIZER_TRAP:
  case KNOWN_DEBUG_TRAP:
    emit(selector, known == KNOWN_DEBUG_TRAP ? X_BREAKPOINT : X_TRAP, 0);
    break;
  case KNOWN_TYPE_ID:
    parts[0] =
        number(selector, selector_for_type(selector->module, &selector->function->code, first));
    break;
  case KNOWN_SQRT:
  case KNOWN_FABS:
    parts[0] = select_float_intrinsic(selector, call, known);
    break;
  default:
    select_assembly(selector, call, parts);
  }
}

void select_intrinsic(struct selector *selector, LLVMValueRef call, enum known known,
                      mir_id *parts) {
  uint32_t count = shape_of(selector, LLVMTypeOf(call))->count;
  if (is_only_a_hint(known)) {
    for (uint32_t i = 0; i < count; i++)
      parts[i] = number(selector, 0);
  } else if (gives_first_argument(known)) {
    memcpy(parts, parts_of(selector, LLVMGetOperand(call, 0)), count * sizeof *parts);
  } else if (known >= KNOWN_MEMCPY && known <= KNOWN_MEMSET_INLINE) {
    select_block_operation(selector, call, known);
  } else if (known == KNOWN_OTHER_INTRINSIC) {
    select_target_intrinsic(selector, call, parts);
  } else if (is_rounding(known)) {
    select_rounding(selector, call, known, parts);
  } else if (is_fused(known)) {
    select_fused(selector, call, parts);
  } else if (known >= KNOWN_MASKED_LOAD) {
    select_masked(selector, call, known, parts);
  } else if (known == KNOWN_PACKED) {
    select_packed_references(selector, call, parts);
  } else if (known && is_vector(LLVMTypeOf(call))) {
    select_packed(selector, call, parts);
  } else if (!select_integer_intrinsic(selector, call, known, parts) &&
             !select_stack_intrinsic(selector, call, known, parts)) {
    select_other(selector, call, known, parts);
  }
}
