#include "src/mir/parallel_move.h"

struct parallel_move parallel_move_open(struct mir_function *function) {
  return (struct parallel_move){.function = function,
                                .readers = NEW(function->arena, uint32_t, location_count(function)),
                                .writer = NEW(function->arena, uint32_t, location_count(function))};
}

static void emit(const struct parallel_move *all, struct move move) {
  struct mir_function *function = all->function;
  const struct mir_value *value = &function->values.at[move.value];
  PUSH(function->arena, function->instructions,
       {.opcode = MIR_MOVE,
        .size = value->size,
        .condition = value->bank,
        .first_operand = function->operands.count,
        .operand_count = 2,
        .origin = all->origin});
  PUSH(function->arena, function->operands, {.location = move.to, .flags = MIR_DEF | MIR_ANY});
  PUSH(function->arena, function->operands, {.location = move.from, .flags = MIR_ANY});
}

static bool is_constant(const struct move *move) {
  return mir_place_of(move->from) == MIR_IN_CONSTANT;
}

/* Emits a move whose destination is free, then the one into its source if that is now free, and so
 * on. Where the source is `saved`, it is read from the scratch register. */
static void emit_chain(struct parallel_move *all, struct move *move, mir_location saved,
                       mir_location scratch) {
  for (;;) {
    uint32_t source = location_number(move->from);
    all->writer[location_number(move->to)] = 0;
    emit(all, (struct move){move->value, move->from == saved ? scratch : move->from, move->to});
    if (--all->readers[source] || !all->writer[source])
      return;
    move = &all->moves.at[all->writer[source] - 1];
  }
}

static bool is_pending(const struct parallel_move *all, const struct move *move) {
  return !is_constant(move) && all->writer[location_number(move->to)];
}

void emit_some_moves(struct parallel_move *all) {
  struct mir_function *function = all->function;
  if (all->moves.count == 1)
    emit(all, POP(all->moves));
  for (uint32_t i = 0; i < all->moves.count; i++)
    if (!is_constant(&all->moves.at[i])) {
      all->readers[location_number(all->moves.at[i].from)]++;
      all->writer[location_number(all->moves.at[i].to)] = i + 1;
    }
  EACH (move, all->moves)
    if (is_pending(all, move) && !all->readers[location_number(move->to)])
      emit_chain(all, move, 0, 0);
  /* Only cycles are left. No slot serves two banks, so each cycle lies within one. */
  EACH (move, all->moves)
    if (is_pending(all, move)) {
      const struct move *reader = move;
      while (reader->from != move->to)
        reader = &all->moves.at[all->writer[location_number(reader->from)] - 1];
      mir_location scratch = mir_locate(
          MIR_IN_REGISTER, function->target->scratch[function->values.at[reader->value].bank]);
      emit(all, (struct move){reader->value, move->to, scratch});
      emit_chain(all, move, move->to, scratch);
    }
  EACH (move, all->moves)
    if (is_constant(move))
      emit(all, *move);
  all->moves.count = 0;
}
