/* From debug records to the lists that say where each variable is. */
#include "src/debug/unit.h"

#include <stdlib.h>
#include <string.h>

/* A DIExpression. */
struct expression {
  struct bytes operations; /* without the final DW_OP_stack_value or DW_OP_deref */
  bool is_understood, is_value, ends_in_load;
  uint64_t offset, size; /* of its fragment */
};

static uint64_t operand_at(const struct node *node, uint32_t index) {
  return index < node->fields.count ? strtoull(node->fields.at[index].text, NULL, 10) : 0;
}

static int depth_change(uint32_t opcode) {
  if (opcode == DW_OP_consts || opcode == DW_OP_constu)
    return 1;
  bool is_unary = opcode == DW_OP_deref || opcode == DW_OP_neg || opcode == DW_OP_not ||
                  opcode == DW_OP_plus_uconst || opcode == DW_OP_stack_value;
  return is_unary ? 0 : -1;
}

static const struct expression *expression_of(struct debug *debug, LLVMMetadataRef metadata) {
  struct expression *expression = table_get(&debug->expressions, metadata);
  if (expression)
    return expression;
  table_set(&debug->expressions, metadata, expression = NEW(debug->arena, struct expression, 1));
  *expression = (struct expression){.operations.arena = debug->arena, .is_understood = true};
  struct node node = read_node(debug->module, metadata);
  uint32_t count = node.fields.count;
  if (count >= 3 && !strcmp(node.fields.at[count - 3].text, "DW_OP_LLVM_fragment")) {
    expression->offset = operand_at(&node, count - 2);
    expression->size = operand_at(&node, count - 1);
    count -= 3;
  }
  int depth = 1; /* an expression that starts from no value ends with one too many */
  for (uint32_t i = 0; i < count; i++) {
    uint32_t opcode = dwarf_constant(node.fields.at[i].text);
    expression->is_understood &= opcode != NONE;
    depth += depth_change(opcode);
    expression->is_value = opcode == DW_OP_stack_value;
    expression->ends_in_load = opcode == DW_OP_deref && i + 1 == count;
    if (!expression->is_value && !expression->ends_in_load)
      put_byte(&expression->operations, opcode);
    if (opcode == DW_OP_consts)
      put_sleb(&expression->operations, (int64_t)operand_at(&node, ++i));
    else if (opcode == DW_OP_constu || opcode == DW_OP_plus_uconst)
      put_uleb(&expression->operations, operand_at(&node, ++i));
  }
  expression->is_understood &= depth == 1;
  return expression;
}

static uint32_t variable_of(struct variables *variables, LLVMDbgRecordRef record) {
  struct variable wanted = {LLVMDbgVariableRecordGetVariable(record),
                            LLVMDILocationGetInlinedAt(LLVMDbgRecordGetDebugLoc(record))};
  for (uint64_t hash = hash_mix(hash_mix(0, (uintptr_t)wanted.node), (uintptr_t)wanted.inlined_at);;
       hash += 2) {
    uintptr_t *cell = table_cell(&variables->numbers, hash | 1);
    if (!*cell) {
      PUSH(variables->arena, variables->all, wanted);
      *cell = variables->all.count;
    }
    const struct variable *found = &variables->all.at[*cell - 1];
    if (found->node == wanted.node && found->inlined_at == wanted.inlined_at)
      return (uint32_t)*cell - 1;
  }
}

static uint32_t piece_of(struct variables *variables, struct variable_piece wanted) {
  index_array *own = &variables->all.at[wanted.variable].pieces;
  EACH (number, *own)
    if (variables->pieces.at[*number].offset == wanted.offset &&
        variables->pieces.at[*number].size == wanted.size)
      return *number;
  RESERVE(variables->arena, *own, 1);
  uint32_t position = own->count++;
  for (; position && variables->pieces.at[own->at[position - 1]].offset > wanted.offset; position--)
    own->at[position] = own->at[position - 1];
  own->at[position] = variables->pieces.count;
  PUSH(variables->arena, variables->pieces, wanted);
  return own->at[position];
}

LLVMValueRef value_in_record(struct debug *debug, LLVMDbgRecordRef record) {
  return expression_of(debug, LLVMDbgVariableRecordGetExpression(record))->is_understood
             ? LLVMDbgVariableRecordGetValue(record, 0)
             : NULL;
}

/* The C API does not give the address in an assignment record, and its value may be out of date. */
struct derivation *read_record(struct debug *debug, struct variables *variables,
                               LLVMDbgRecordRef record, uint64_t offset, uint64_t size) {
  const struct expression *expression =
      expression_of(debug, LLVMDbgVariableRecordGetExpression(record));
  LLVMDbgRecordKind kind = LLVMDbgRecordGetKind(record);
  bool can_follow = expression->is_understood && kind != LLVMDbgRecordAssign &&
                    (!size || (!expression->operations.count && !expression->ends_in_load));
  struct derivation *derivation = NEW(variables->arena, struct derivation, 1);
  struct variable_piece piece = {variable_of(variables, record), expression->offset + offset,
                                 size ? size : expression->size};
  *derivation = (struct derivation){piece_of(variables, piece), can_follow ? expression : NULL, 64,
                                    kind == LLVMDbgRecordDeclare};
  return derivation;
}

static void put_value(struct bytes *out, const struct code_place *place) {
  if (place->kind == PLACE_REGISTER) {
    put_byte(out, DW_OP_bregx);
    put_uleb(out, (uint64_t)place->number);
  } else {
    put_byte(out, place->kind == PLACE_NUMBER ? DW_OP_consts : DW_OP_fbreg);
  }
  put_sleb(out, place->kind == PLACE_REGISTER ? 0 : place->number);
  if (place->kind == PLACE_SLOT)
    put_byte(out, DW_OP_deref);
  if (place->derivation->bits < 64) {
    put_byte(out, DW_OP_constu);
    put_uleb(out, (UINT64_C(1) << place->derivation->bits) - 1);
    put_byte(out, DW_OP_and);
  }
}

/* An expression with operations gives an address, unless it says that it gives the value. */
static void put_place(struct bytes *out, const struct code_place *place) {
  const struct derivation *derivation = place->derivation;
  const struct expression *expression = derivation->expression;
  bool is_itself =
      !derivation->is_address && !expression->operations.count && !expression->ends_in_load;
  if (is_itself && place->kind == PLACE_REGISTER) {
    put_byte(out, DW_OP_regx);
    put_uleb(out, (uint64_t)place->number);
  } else if (is_itself && place->kind == PLACE_SLOT) {
    put_byte(out, DW_OP_fbreg);
    put_sleb(out, place->number);
  } else {
    put_value(out, place);
    put_bytes(out, expression->operations.at, expression->operations.count);
    if (derivation->is_address && expression->ends_in_load)
      put_byte(out, DW_OP_deref);
    if (is_itself || expression->is_value)
      put_byte(out, DW_OP_stack_value);
  }
}

static void put_piece(struct bytes *out, uint64_t bits) {
  if (!bits)
    return;
  put_byte(out, bits % 8 ? DW_OP_bit_piece : DW_OP_piece);
  put_uleb(out, bits % 8 ? bits : bits / 8);
  if (bits % 8)
    put_uleb(out, 0);
}

index_array *places_by_piece(struct debug *debug, const struct code *code) {
  struct arena *scratch = &debug->module->scratch;
  index_array *places = NEW(scratch, index_array, code->variables->pieces.count);
  for (uint32_t i = 0; i < code->places.count; i++)
    PUSH(scratch, places[code->places.at[i].derivation->piece], i);
  return places;
}

/* Describes the variable as it is at an offset, and returns where that next changes. `passed`
 * counts the places of each piece that have ended. */
static uint32_t put_pieces(struct bytes *out, const struct code *code,
                           const struct variable *variable, const index_array *places,
                           uint32_t *passed, uint32_t offset) {
  uint32_t end = code->size;
  uint64_t covered = 0;
  for (uint32_t i = 0; i < variable->pieces.count; i++) {
    const index_array *own = &places[variable->pieces.at[i]];
    while (passed[i] < own->count && code->places.at[own->at[passed[i]]].to <= offset)
      passed[i]++;
    if (passed[i] == own->count)
      continue;
    const struct code_place *place = &code->places.at[own->at[passed[i]]];
    struct variable_piece piece = code->variables->pieces.at[variable->pieces.at[i]];
    end = MIN(end, place->from > offset ? place->from : place->to);
    if (place->from > offset || piece.offset < covered || (!piece.size && covered))
      continue;
    put_piece(out, piece.offset - covered);
    put_place(out, place);
    put_piece(out, piece.size);
    covered = piece.size ? piece.offset + piece.size : UINT64_MAX;
  }
  return end;
}

void add_location(struct debug *debug, struct entry *entry, const struct code *code, uint32_t start,
                  const struct variable *variable, const index_array *places) {
  struct bytes expression = {.arena = &debug->module->scratch};
  struct bytes *list = &debug->object->sections.at[debug->locations].data;
  uint32_t *passed = NEW(expression.arena, uint32_t, variable->pieces.count);
  bool has_list = false;
  for (uint32_t from = 0, to; from < code->size; from = to) {
    expression.count = 0;
    to = put_pieces(&expression, code, variable, places, passed, from);
    if (!expression.count || expression.count > UINT16_MAX)
      continue;
    if (!from && to == code->size) {
      open_attribute(entry, DW_AT_location, DW_FORM_exprloc);
      put_uleb(&entry->values, expression.count);
      put_bytes(&entry->values, expression.at, expression.count);
      return;
    }
    if (!has_list) {
      add_section_offset(entry, DW_AT_location, debug->object, debug->locations);
      put_base_address(debug, debug->locations, start);
    }
    has_list = true;
    put_range(debug, debug->locations, from, to);
    put_number(list, expression.count, 2);
    put_bytes(list, expression.at, expression.count);
  }
  if (has_list)
    put_range(debug, debug->locations, 0, 0);
}
