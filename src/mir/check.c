/* The symbolic checker. It runs allocated code with the names of values in place of their contents,
 * and requires each operand's location to hold the operand's value on every path. At a safepoint it
 * forgets each copy of a reference that the roots leave out, so a later use of one fails. It uses
 * nothing that the allocator computed but the code itself. */
#include "src/mir/parallel_move.h"
#include "src/mir/statepoint.h"

#include <stdlib.h>

/* A name beside the values' own: the location holds something that a collector may look at. */
enum { TRACEABLE = 0 };

/* Pairs of a location's number and a name, sorted. */
struct snapshot {
  ARRAY(uint64_t) pairs;
  bool reached, changed;
};

struct checker {
  const struct mir_function *function;
  struct arena *arena;
  index_array *names;             /* by location */
  struct mir_root *roots;         /* by location; MIR_PLAIN where it is no root */
  struct snapshot *snapshots;     /* at the start of each block */
  struct snapshot passing;        /* along the current edge */
  uint32_t *owner;                /* by value: the block that has it as a parameter */
  uint32_t *first_fed, *next_fed; /* by argument and by parameter: what the current edge passes */
  uint32_t changes_seen;
};

static bool holds(const struct checker *checker, mir_location location, mir_id name) {
  if (mir_place_of(location) == MIR_IN_CONSTANT)
    return mir_index_of(location) == name;
  EACH (held, checker->names[location_number(location)])
    if (*held == name)
      return true;
  return false;
}

static bool is_traceable(const struct mir_value *value) {
  return value->kind == MIR_REFERENCE || value->kind == MIR_COMPRESSED ||
         (value->kind == MIR_NUMBER && !value->number);
}

static void add_name(struct checker *checker, mir_location location, mir_id name) {
  index_array *names = &checker->names[location_number(location)];
  PUSH(checker->arena, *names, name);
  if (is_traceable(&checker->function->values.at[name]))
    PUSH(checker->arena, *names, TRACEABLE);
}

/* A move into a slot goes through a scratch register unless it comes from a register. */
static void run_move(struct checker *checker, const struct mir_instruction *move) {
  mir_location to = mir_operands(checker->function, move)[0].location;
  mir_location from = mir_operands(checker->function, move)[1].location;
  for (unsigned bank = 0; bank < MIR_BANKS; bank++)
    if (mir_place_of(to) == MIR_IN_SLOT &&
        (mir_place_of(from) == MIR_IN_CONSTANT ||
         (mir_place_of(from) == MIR_IN_SLOT && bank != move->condition)))
      checker->names[checker->function->target->scratch[bank]].count = 0;
  checker->names[location_number(to)].count = 0;
  if (mir_place_of(from) == MIR_IN_CONSTANT) {
    add_name(checker, to, mir_index_of(from));
    return;
  }
  EACH (name, checker->names[location_number(from)])
    PUSH(checker->arena, checker->names[location_number(to)], *name);
}

static void update_slot_roots(struct checker *checker, const struct mir_instruction *statepoint) {
  const struct mir_function *function = checker->function;
  while (checker->changes_seen < mir_call_of(function, statepoint)->slot_changes_end) {
    const struct mir_root_change *change = &function->slot_changes.at[checker->changes_seen++];
    checker->roots[location_number(change->root.location)] =
        change->added ? change->root : (struct mir_root){0};
  }
}

static bool survives(const struct checker *checker, const struct mir_root *root, mir_id name) {
  const struct mir_value *value = &checker->function->values.at[name];
  if (name == TRACEABLE)
    return root->kind == MIR_REFERENCE || root->kind == MIR_COMPRESSED;
  if (!mir_is_traced(value))
    return root->kind == MIR_PLAIN && !value->is_fleeting;
  if (value->kind != root->kind)
    return false;
  return value->kind != MIR_DERIVED ||
         (checker->roots[location_number(root->base)].kind == MIR_REFERENCE &&
          holds(checker, root->base, value->base));
}

static const char *collect(struct checker *checker, const struct mir_instruction *statepoint) {
  struct mir_root in_registers[MIR_BANK_SIZE];
  for (unsigned r = 0; r < MIR_BANK_SIZE; r++)
    checker->roots[r] = (struct mir_root){0};
  for (uint32_t i = mir_register_roots(checker->function, statepoint, in_registers); i-- > 0;)
    checker->roots[location_number(in_registers[i].location)] = in_registers[i];
  for (uint32_t location = 0; location < location_count(checker->function); location++) {
    const struct mir_root *root = &checker->roots[location];
    if (root->kind == MIR_DERIVED
            ? checker->roots[location_number(root->base)].kind != MIR_REFERENCE
            : root->kind != MIR_PLAIN && !holds(checker, root->location, TRACEABLE))
      return root->kind == MIR_DERIVED ? "a derived root's base is no root"
                                       : "a root holds no reference";
    index_array *names = &checker->names[location];
    uint32_t kept = 0;
    EACH (name, *names)
      if (survives(checker, root, *name))
        names->at[kept++] = *name;
    names->count = kept;
  }
  return NULL;
}

static void forget_results(struct checker *checker, struct mir_span operands) {
  EACH (operand, operands)
    if (operand->flags & MIR_DEF)
      checker->names[location_number(operand->location)].count = 0;
}

static const char *run(struct checker *checker, const struct mir_instruction *instruction) {
  const struct mir_function *function = checker->function;
  if (instruction->opcode == MIR_MOVE) {
    run_move(checker, instruction);
    return NULL;
  }
  struct mir_span operands = {mir_operands(function, instruction), instruction->operand_count};
  EACH (operand, operands)
    if (!(operand->flags & MIR_DEF) && !holds(checker, operand->location, operand->value))
      return arena_format(checker->arena, "%%%u is lost or stale where it is used", operand->value);
  EACH_BIT (r, instruction->clobbers)
    checker->names[r].count = 0;
  for (unsigned bank = 0; bank < MIR_BANKS; bank++)
    checker->names[function->target->scratch[bank]].count = 0;
  if (instruction->opcode == MIR_STATEPOINT) {
    operands = mir_group_of(function, instruction, MIR_RESULTS);
    /* A fast path has used its result's register by the time that it calls the runtime. */
    forget_results(checker, operands);
    const char *fault = collect(checker, instruction);
    if (fault)
      return fault;
  }
  /* A call that may unwind defines one register twice, once for each of its edges. */
  forget_results(checker, operands);
  EACH (operand, operands)
    if (operand->flags & MIR_DEF)
      add_name(checker, operand->location, operand->value);
  return NULL;
}

static int ascending(const void *left, const void *right) {
  uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
  return (a > b) - (a < b);
}

/* What the locations hold once the edge has given its arguments the names of the parameters. */
static void pass_along(struct checker *checker, const struct mir_edge *edge) {
  const struct mir_function *function = checker->function;
  const struct mir_block *target = &function->blocks.at[edge->target];
  const struct mir_operand *operands = function->operands.at;
  for (uint32_t i = 0; i < target->parameter_count; i++) {
    mir_id parameter = operands[target->first_parameter + i].value,
           argument = operands[edge->first_argument + i].value;
    checker->next_fed[parameter] = checker->first_fed[argument];
    checker->first_fed[argument] = parameter;
    checker->owner[parameter] = parameter ? edge->target : NONE;
  }
  struct snapshot *passing = &checker->passing;
  passing->pairs.count = 0;
  for (uint64_t location = 0; location < location_count(function); location++)
    EACH (name, checker->names[location]) {
      if (checker->owner[*name] != edge->target)
        PUSH(checker->arena, passing->pairs, location << 32 | *name);
      for (mir_id parameter = checker->first_fed[*name]; parameter;
           parameter = checker->next_fed[parameter]) {
        PUSH(checker->arena, passing->pairs, location << 32 | parameter);
        if (is_traceable(&function->values.at[parameter]))
          PUSH(checker->arena, passing->pairs, location << 32 | TRACEABLE);
      }
    }
  for (uint32_t i = 0; i < target->parameter_count; i++)
    checker->first_fed[operands[edge->first_argument + i].value] = 0;
  if (passing->pairs.count)
    qsort(passing->pairs.at, passing->pairs.count, sizeof(uint64_t), ascending);
}

static void meet(struct checker *checker, struct snapshot *known) {
  const struct snapshot *passing = &checker->passing;
  if (!known->reached) {
    RESERVE(checker->arena, known->pairs, passing->pairs.count);
    EACH (pair, passing->pairs)
      if (!known->pairs.count || LAST(known->pairs) != *pair)
        PUSH(checker->arena, known->pairs, *pair);
    known->reached = known->changed = true;
    return;
  }
  uint32_t kept = 0, other = 0;
  EACH (pair, known->pairs) {
    while (other < passing->pairs.count && passing->pairs.at[other] < *pair)
      other++;
    if (other < passing->pairs.count && passing->pairs.at[other] == *pair)
      known->pairs.at[kept++] = *pair;
  }
  known->changed |= kept != known->pairs.count;
  known->pairs.count = kept;
}

/* The roots in slots are known only in the order of the code, so every block is stepped through. */
static const char *visit_block(struct checker *checker, uint32_t number) {
  const struct mir_function *function = checker->function;
  const struct mir_block *block = &function->blocks.at[number];
  bool runs = checker->snapshots[number].changed;
  checker->snapshots[number].changed = false;
  for (uint32_t location = 0; runs && location < location_count(function); location++)
    checker->names[location].count = 0;
  for (uint32_t i = 0; runs && i < checker->snapshots[number].pairs.count; i++) {
    uint64_t pair = checker->snapshots[number].pairs.at[i];
    PUSH(checker->arena, checker->names[pair >> 32], (uint32_t)pair);
  }
  for (uint32_t i = block->first; i < block->end; i++) {
    const struct mir_instruction *instruction = &function->instructions.at[i];
    if (instruction->opcode == MIR_STATEPOINT)
      update_slot_roots(checker, instruction);
    const char *fault = runs ? run(checker, instruction) : NULL;
    if (fault)
      return mir_describe(function, instruction, fault);
  }
  for (uint32_t e = 0; runs && e < block->edge_count; e++) {
    pass_along(checker, &mir_edges(function, block)[e]);
    meet(checker, &checker->snapshots[mir_edges(function, block)[e].target]);
  }
  return NULL;
}

/* What a location holds only shrinks from one round to the next, so a fault in any round is real.
 */
const char *mir_check(const struct mir_function *function) {
  struct arena *arena = function->arena;
  struct checker checker = {
      .function = function,
      .arena = arena,
      .names = NEW(arena, index_array, location_count(function)),
      .roots = NEW(arena, struct mir_root, location_count(function)),
      .snapshots = NEW(arena, struct snapshot, function->blocks.count),
      .owner = arena_indices(arena, function->values.count),
      .first_fed = NEW(arena, uint32_t, function->values.count),
      .next_fed = NEW(arena, uint32_t, function->values.count),
  };
  checker.snapshots[0].reached = checker.snapshots[0].changed = true;
  for (bool again = true; again;) {
    checker.changes_seen = 0;
    for (uint32_t location = 0; location < location_count(function); location++)
      checker.roots[location] = (struct mir_root){0};
    for (uint32_t block = 0; block < function->blocks.count; block++) {
      const char *fault = visit_block(&checker, block);
      if (fault)
        return fault;
    }
    again = false;
    for (uint32_t block = 0; block < function->blocks.count; block++)
      again |= checker.snapshots[block].changed;
  }
  return NULL;
}
