/* A function's own side of the calling convention: its arguments and its returns. */
#include "src/x64/abi.h"

static const struct address incoming = {.at.anchor = MIR_INCOMING};

/* The registers that may hold unnamed arguments go to the area that va_arg reads. */
static void save_variadic_registers(struct selector *selector, struct placement *placement) {
  selector->variadic.general_used = placement->general;
  selector->variadic.vector_used = placement->vector;
  selector->variadic.stack_used = placement->stack_size;
  selector->variadic.registers = mir_add_frame_object(
      selector->mir, (struct mir_frame_object){
                         .size = 8 * GENERAL_ARGUMENTS + 16 * VECTOR_ARGUMENTS, .alignment = 16});
  for (unsigned i = placement->general; i < GENERAL_ARGUMENTS; i++)
    PUSH(selector->arena, placement->pieces,
         {.part = {.size = 8, .offset = 8 * i}, .place = general_arguments[i]});
  for (unsigned i = placement->vector; i < VECTOR_ARGUMENTS; i++)
    PUSH(selector->arena, placement->pieces,
         {.part = {.bank = MIR_VECTOR, .size = 16, .offset = 8 * GENERAL_ARGUMENTS + 16 * i},
          .place = (uint8_t)(XMM0 + i)});
  PUSH(selector->arena, placement->pieces, {.part.size = 8, .place = RAX});
}

static void place_parameters(struct selector *selector, struct placement *placement,
                             uint32_t *memory_offsets) {
  LLVMValueRef function = selector->function->code.function;
  for (unsigned i = 0; i < LLVMCountParams(function); i++) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(function, i));
    enum passing passing = passing_of(selector, function, i, type);
    if (passing == IN_MEMORY)
      memory_offsets[i] = place_memory(selector, placement, function, i);
    else
      place_as(selector, placement, type, passing);
  }
}

/* Our own calls count on no more than C's convention, but those that llc compiles do. */
static void preserve_registers(struct selector *selector, unsigned convention,
                               const struct placement *results, bool has_hidden_result) {
  uint64_t preserved = CALLER_SAVED & ~mir_bit(RAX);
  if (convention == LLVMPreserveMostCallConv)
    preserved = (preserved | mir_bit(RAX)) & (mir_bit(XMM0) - 1) & ~mir_bit(SCRATCH);
  EACH (piece, results->pieces)
    if (piece->place < ON_STACK && !has_hidden_result)
      preserved &= ~mir_bit(piece->place);
  selector->function->preserved = preserved;
  selector->function->preserved_area = mir_add_frame_object(
      selector->mir, (struct mir_frame_object){16 * __builtin_popcountll(preserved), 16});
  selector->mir->always_has_frame = true;
}

void select_entry(struct selector *selector) {
  LLVMValueRef function = selector->function->code.function;
  LLVMTypeRef signature = LLVMGlobalGetValueType(function);
  unsigned convention = LLVMGetFunctionCallConv(function);
  check_convention(selector, convention, true);
  struct placement placement = {.is_variadic = LLVMIsFunctionVarArg(signature)}, results = {0};
  bool has_hidden_result =
      !place_result(selector, &results, LLVMGetReturnType(signature), convention);
  if (preserves_more(convention))
    preserve_registers(selector, convention, &results, has_hidden_result);
  if (has_hidden_result)
    place_argument(selector, &placement, selector->module->pointer);
  uint32_t *memory_offsets = arena_indices(selector->arena, LLVMCountParams(function));
  place_parameters(selector, &placement, memory_offsets);
  selector->function->popped_size = popped_size(selector, convention, &placement);
  uint32_t named = placement.pieces.count;
  if (placement.is_variadic) {
    save_variadic_registers(selector, &placement);
    selector->variadic.unnamed = placement.pieces.at + named;
    selector->variadic.unnamed_count = placement.pieces.count - named;
  }

  emit(selector, MIR_ENTRY, 0);
  EACH (piece, placement.pieces)
    if (piece->place != ON_STACK)
      add_fixed(selector, piece->value = new_part(selector, piece->part), MIR_DEF, piece->place);
  for (uint32_t i = 0; i < placement.pieces.count; i++) {
    struct piece *piece = &placement.pieces.at[i];
    if (i >= named && piece->place != RAX)
      emit_store(selector, piece->part,
                 (struct address){.at = {MIR_FRAME_OBJECT, .target = selector->variadic.registers}},
                 piece->value);
    else if (piece->place == ON_STACK)
      piece->value = emit_load(selector, piece->part, incoming);
  }

  const struct piece *next = placement.pieces.at;
  if (has_hidden_result && next)
    selector->result_pointer = next++->value;
  for (unsigned i = 0; i < LLVMCountParams(function); i++) {
    LLVMValueRef argument = LLVMGetParam(function, i);
    struct selected *result = new_selected(selector, LLVMTypeOf(argument));
    if (memory_offsets[i] != NONE)
      result->parts[0] = emit_address(selector, displaced(incoming, memory_offsets[i]));
    else
      next = pieces_to_parts(selector, LLVMTypeOf(argument), next, result->parts);
    define_value(selector, argument, result, 0);
    if (i < 2 && find_attribute(function, i + 1, "sret"))
      selector->result_pointer = result->parts[0];
  }
}

/* The first of them ends up on top. */
static void push_x87_results(struct selector *selector, const struct placement *placement) {
  for (uint32_t i = placement->pieces.count; i-- > 0;) {
    const struct piece *piece = &placement->pieces.at[i];
    if (piece->place != ON_X87)
      continue;
    i -= shape_of(selector, piece->type)->count - 1;
    push_x87(selector, piece->type, (mir_id[]){placement->pieces.at[i].value, piece->value});
  }
}

void select_return(struct selector *selector, LLVMValueRef value) {
  LLVMTypeRef type = value ? LLVMTypeOf(value) : selector->module->nothing;
  struct placement placement = {0};
  if (!place_result(selector, &placement, type,
                    LLVMGetFunctionCallConv(selector->function->code.function))) {
    const struct shape *shape = shape_of(selector, type);
    const mir_id *parts = parts_of(selector, value);
    for (uint32_t i = 0; i < shape->count; i++)
      emit_store(selector, shape->parts[i], (struct address){.base = selector->result_pointer},
                 parts[i]);
    placement.pieces.count = 0;
  } else if (placement.pieces.count) {
    parts_to_pieces(
        selector, type,
        passed_parts(selector, selector->function->code.function, LLVMAttributeReturnIndex, value),
        placement.pieces.at);
    push_x87_results(selector, &placement);
  }
  emit(selector, MIR_RETURN, 0);
  EACH (piece, placement.pieces)
    if (piece->place != ON_X87)
      add_fixed(selector, piece->value, 0, piece->place);
  if (selector->result_pointer && !placement.pieces.count)
    add_fixed(selector, selector->result_pointer, 0, RAX);
  close_block(selector);
}
