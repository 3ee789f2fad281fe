/* What a debugger needs of selection and of encoding: which values the source's variables have, and
 * where each instruction and each of those values ended up. */
#include "src/debug/debug.h"
#include "src/x64/encoder.h"
#include "src/x64/selector.h"

/* A value that would take an instruction to compute counts as unknown, so -g changes no code. */
static mir_id known_part(struct selector *selector, LLVMValueRef value, uint32_t part) {
  const struct selected *known = value ? table_get(&selector->values, value) : NULL;
  if (known)
    return known->deferred ? 0 : known->parts[part];
  int64_t bits = 0;
  if (!value || !LLVMIsConstant(value) || LLVMIsUndef(value) || is_aggregate(LLVMTypeOf(value)) ||
      !LLVMTypeIsSized(LLVMTypeOf(value)) ||
      size_of(selector->module, LLVMTypeOf(value)) > sizeof bits ||
      !store_bits(selector->module, value, (uint8_t *)&bits))
    return 0;
  return number(selector, bits);
}

/* A declaration's address in the frame holds for the whole function. */
static void bind(struct selector *selector, struct derivation *derivation, mir_id value) {
  struct mir_function *mir = selector->mir;
  struct variables *variables = selector->function->code.variables;
  struct variable_piece piece = variables->pieces.at[derivation->piece];
  EACH (other, variables->all.at[piece.variable].pieces)
    if (*other != derivation->piece && pieces_overlap(piece, variables->pieces.at[*other]))
      PUSH(mir->arena, mir->bindings, {mir->instructions.count, *other});
  const struct mir_value *about = &mir->values.at[value];
  bool is_in_frame = about->kind == MIR_ADDRESS && (about->address.anchor == MIR_FRAME_OBJECT ||
                                                    about->address.anchor == MIR_INCOMING);
  if (!derivation->expression || (about->kind > MIR_NUMBER && !is_in_frame))
    value = 0;
  PUSH(mir->arena, mir->bindings,
       {mir->instructions.count, derivation->piece, value,
        value && is_in_frame && derivation->is_address, derivation});
}

static void select_record(struct selector *selector, LLVMDbgRecordRef record) {
  struct x64_function *function = selector->function;
  LLVMValueRef value = value_in_record(function->debug, record);
  const struct shape *shape =
      value && table_get(&selector->values, value) ? shape_of(selector, LLVMTypeOf(value)) : NULL;
  if (shape && shape->count > 1 && shape->parts[0].size) {
    for (uint32_t i = 0; i < shape->count; i++)
      bind(selector,
           read_record(function->debug, function->code.variables, record,
                       UINT64_C(8) * shape->parts[i].offset, UINT64_C(8) * shape->parts[i].size),
           known_part(selector, value, i));
    return;
  }
  struct derivation *derivation =
      read_record(function->debug, function->code.variables, record, 0, 0);
  if (value && is_integer(LLVMTypeOf(value)))
    derivation->bits = LLVMGetIntTypeWidth(LLVMTypeOf(value));
  bind(selector, derivation,
       shape && (!shape->count || !shape->parts[0].size) ? 0 : known_part(selector, value, 0));
}

void select_records(struct selector *selector, LLVMValueRef instruction) {
  struct code *code = &selector->function->code;
  if (!code->variables) {
    code->variables = NEW(selector->mir->arena, struct variables, 1);
    *code->variables = (struct variables){selector->mir->arena, .numbers.arena = selector->arena};
  }
  for (LLVMDbgRecordRef record = LLVMGetFirstDbgRecord(instruction); record;
       record = LLVMGetNextDbgRecord(record))
    if (LLVMDbgRecordGetKind(record) != LLVMDbgRecordLabel)
      select_record(selector, record);
}

void note_origin(struct encoder *encoder, const struct mir_instruction *instruction) {
  if (instruction->origin &&
      (!encoder->origins.count || LAST(encoder->origins).instruction != instruction->origin))
    PUSH(encoder->mir->arena, encoder->origins, {here(&encoder->assembler), instruction->origin});
}

static void add_place(struct encoder *encoder, const struct mir_binding *binding,
                      mir_location location, uint32_t from, uint32_t to) {
  const struct mir_function *mir = encoder->mir;
  struct code *code = &encoder->function->code;
  struct code_place place = {binding->meaning, from, to};
  const struct mir_value *value = &mir->values.at[binding->value];
  if (mir_place_of(location) == MIR_IN_REGISTER) {
    place.kind = PLACE_REGISTER;
    place.number = dwarf_number(mir_index_of(location));
  } else if (mir_place_of(location) == MIR_IN_SLOT) {
    place.kind = PLACE_SLOT;
    place.number = mir->frame.at[mir_index_of(location)].offset;
  } else if (value->kind == MIR_NUMBER) {
    place.kind = PLACE_NUMBER;
    place.number = value->number;
  } else {
    place.kind = PLACE_FRAME_ADDRESS;
    place.number =
        value->address.offset +
        (value->address.anchor == MIR_INCOMING ? 0 : mir->frame.at[value->address.target].offset);
  }
  if (from < to)
    PUSH(code->bytes.arena, code->places, place);
}

static uint32_t offset_of_moment(const struct encoder *encoder, uint32_t moment) {
  return offset_of(&encoder->assembler, encoder->starts[moment / 2]) + moment % 2;
}

void record_for_debugger(struct encoder *encoder) {
  const struct mir_function *mir = encoder->mir;
  struct code *code = &encoder->function->code;
  EACH (origin, encoder->origins) {
    uint32_t offset = offset_of(&encoder->assembler, origin->mark);
    code->origins.count -= code->origins.count && LAST(code->origins).offset == offset;
    if (offset < code->size)
      PUSH(code->bytes.arena, code->origins, {offset, origin->instruction});
  }
  EACH (binding, mir->bindings)
    if (binding->is_for_good)
      add_place(encoder, binding, mir_locate(MIR_IN_CONSTANT, binding->value), 0, code->size);
  EACH (stay, mir->whereabouts)
    add_place(encoder, &mir->bindings.at[stay->binding], stay->location,
              offset_of_moment(encoder, stay->from), offset_of_moment(encoder, stay->to));
}
