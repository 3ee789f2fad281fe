/* Machine IR as text, one instruction a line; docs/native-back-end.md explains how to read it. */
#include "src/mir/statepoint.h"

#include <inttypes.h>

struct printing {
  const struct mir_function *function;
  const struct mir_printer *printer;
  struct bytes *text;
};

static void print_address(const struct printing *state, struct mir_address address) {
  static const char *const anchors[] = {[MIR_NO_ANCHOR] = "",
                                        [MIR_FRAME_OBJECT] = "frame",
                                        [MIR_INCOMING] = "incoming",
                                        [MIR_OUTGOING] = "outgoing",
                                        [MIR_SYMBOL] = "",
                                        [MIR_SYMBOL_ENTRY] = "got ",
                                        [MIR_THREAD] = "thread",
                                        [MIR_THREAD_SYMBOL] = "thread ",
                                        [MIR_THREAD_ENTRY] = "thread got ",
                                        [MIR_LITERAL] = "literals"};
  put_text(state->text, "%s", anchors[address.anchor]);
  bool has_symbol =
      address.anchor >= MIR_SYMBOL && address.anchor != MIR_THREAD && address.anchor != MIR_LITERAL;
  if (has_symbol && state->printer)
    put_text(state->text, "@%s",
             state->printer->symbol_name(state->printer->context, address.target));
  else if (has_symbol || address.anchor == MIR_FRAME_OBJECT)
    put_text(state->text, ".%u", address.target);
  if (address.offset)
    put_text(state->text, "%+d", address.offset);
}

static void print_location(const struct printing *state, mir_location location) {
  uint32_t index = mir_index_of(location);
  if (mir_place_of(location) == MIR_IN_REGISTER) {
    put_text(state->text, "%s", state->function->target->register_names[index]);
  } else if (mir_place_of(location) == MIR_IN_SLOT) {
    put_text(state->text, "slot.%u", index);
  } else if (mir_place_of(location) == MIR_IN_CONSTANT) {
    const struct mir_value *constant = &state->function->values.at[index];
    if (constant->kind == MIR_NUMBER) {
      put_text(state->text, "%" PRId64, constant->number);
      return;
    }
    put_text(state->text, constant->kind == MIR_CONTENTS ? "[" : "&(");
    print_address(state, constant->address);
    put_text(state->text, constant->kind == MIR_CONTENTS ? "]" : ")");
  }
}

static void print_operand(const struct printing *state, const struct mir_operand *operand) {
  static const char *const kinds[] = {[MIR_PLAIN] = "",
                                      [MIR_REFERENCE] = ".ref",
                                      [MIR_COMPRESSED] = ".compressed",
                                      [MIR_DERIVED] = ".derived"};
  const struct mir_value *value = &state->function->values.at[operand->value];
  if (operand->value && !mir_is_constant(value))
    put_text(state->text, "%%%u%s:", operand->value, kinds[value->kind]);
  print_location(state, operand->location);
  if (operand->flags & MIR_TIED)
    put_text(state->text, " tied %u", operand->other);
}

/* Prints those whose MIR_DEF flag is as given, and returns how many they were. */
static unsigned print_operands(const struct printing *state, struct mir_span operands,
                               bool definitions) {
  unsigned printed = 0;
  EACH (operand, operands)
    if (operand->location && !(operand->flags & MIR_DEF) != definitions) {
      put_text(state->text, "%s", printed++ ? ", " : "");
      print_operand(state, operand);
    }
  return printed;
}

static void print_slot_changes(const struct printing *state, uint32_t first, uint32_t end) {
  for (uint32_t i = first; i < end; i++) {
    const struct mir_root_change *change = &state->function->slot_changes.at[i];
    put_text(state->text, "%s%c", i == first ? " slots(" : ", ", change->added ? '+' : '-');
    print_location(state, change->root.location);
    if (change->root.kind == MIR_DERIVED) {
      put_text(state->text, " from ");
      print_location(state, change->root.base);
    }
    put_text(state->text, "%s%s", change->root.kind == MIR_COMPRESSED ? " compressed" : "",
             i + 1 == end ? ")" : "");
  }
}

static void print_call(const struct printing *state, const struct mir_instruction *instruction) {
  static const char *const conventions[] = {"c", "allocate", "poll"};
  static const char *const groups[MIR_GROUPS] = {
      [MIR_CALLEE] = "callee", [MIR_ARGUMENTS] = "arguments", [MIR_DEOPT] = "deopt",
      [MIR_PINNED] = "pinned", [MIR_KEPT] = "kept",           [MIR_REFERENCES] = "references",
      [MIR_BASES] = "bases"};
  const struct mir_call *call = mir_call_of(state->function, instruction);
  if (instruction->opcode == MIR_STATEPOINT)
    put_text(state->text, " id=%" PRIu64 " patch=%u convention=%s flags=%u", call->id,
             call->patch_bytes, conventions[call->convention], call->flags);
  if (call->convention == MIR_CONVENTION_C && instruction->address.anchor) {
    put_text(state->text, " callee(");
    print_address(state, instruction->address);
    put_text(state->text, ")");
  }
  for (unsigned group = MIR_CALLEE; group < MIR_GROUPS; group++)
    if (call->group_size[group]) {
      put_text(state->text, " %s(", groups[group]);
      print_operands(state, mir_group_of(state->function, instruction, (enum mir_group)group),
                     false);
      put_text(state->text, ")");
    }
}

static void print_instruction(const struct printing *state,
                              const struct mir_instruction *instruction) {
  static const char *const names[] = {"ENTRY",  "COPY", "MOVE",      "JUMP",
                                      "RETURN", "CALL", "TAIL_CALL", "STATEPOINT"};
  struct mir_span operands = {mir_operands(state->function, instruction),
                              instruction->operand_count};
  bool is_generic = instruction->opcode < MIR_FIRST_TARGET_OPCODE;
  if (print_operands(state, operands, true))
    put_text(state->text, " = ");
  put_text(state->text, "%s",
           is_generic ? names[instruction->opcode]
                      : state->function->target->opcode_name(instruction->opcode));
  if (mir_is_call(instruction)) {
    print_call(state, instruction);
    return;
  }
  if (!is_generic && instruction->size)
    put_text(state->text, ".%u", instruction->size * 8);
  put_text(state->text, " ");
  print_operands(state, operands, false);
  if (instruction->address.anchor || instruction->address.offset) {
    put_text(state->text, " [");
    print_address(state, instruction->address);
    put_text(state->text, "]");
  }
  if (instruction->address.scale > 1)
    put_text(state->text, " scale=%u", instruction->address.scale);
  if (instruction->immediate)
    put_text(state->text, " $%" PRId64, instruction->immediate);
  if (!is_generic && instruction->condition)
    put_text(state->text, " condition=%u", instruction->condition);
}

static void print_edges(const struct printing *state, const struct mir_block *block) {
  const struct mir_function *function = state->function;
  for (uint32_t e = 0; e < block->edge_count; e++) {
    const struct mir_edge *edge = &mir_edges(function, block)[e];
    struct mir_span arguments = {&function->operands.at[edge->first_argument],
                                 function->blocks.at[edge->target].parameter_count};
    put_text(state->text, "    -> block.%u(", edge->target);
    print_operands(state, arguments, false);
    put_text(state->text, ")\n");
  }
}

void mir_print(const struct mir_function *function, const struct mir_printer *printer) {
  struct printing state = {function, printer, printer->text};
  uint32_t changes_seen = 0;
  put_text(state.text, "function @%s\n", function->name);
  EACH (block, function->blocks) {
    put_text(state.text, "block.%u(", (unsigned)(block - function->blocks.at));
    print_operands(
        &state,
        (struct mir_span){&function->operands.at[block->first_parameter], block->parameter_count},
        true);
    put_text(state.text, "): frequency=%.3g%s\n", (double)block->frequency,
             block->opens_frame ? " prologue" : "");
    for (uint32_t i = block->first; i < block->end; i++) {
      const struct mir_instruction *instruction = &function->instructions.at[i];
      put_text(state.text, "  ");
      print_instruction(&state, instruction);
      if (instruction->opcode == MIR_STATEPOINT) {
        print_slot_changes(&state, changes_seen,
                           mir_call_of(function, instruction)->slot_changes_end);
        changes_seen = mir_call_of(function, instruction)->slot_changes_end;
      }
      put_text(state.text, "\n");
    }
    print_edges(&state, block);
  }
  put_text(state.text, "\n");
}

const char *mir_describe(const struct mir_function *function,
                         const struct mir_instruction *instruction, const char *fault) {
  struct bytes text = {.arena = function->arena};
  put_text(&text, "%s\n  ", fault);
  print_instruction(&(struct printing){function, NULL, &text}, instruction);
  return (const char *)text.at;
}
