#include "abi/llvm_map.h"

#include <string.h>

enum {
  VERSION = 3,
  HEADER_SIZE = 16,
  FUNCTION_SIZE = 24,
  LOCATION_SIZE = 12,
  LEADING_CONSTANTS = 3
};

struct location {
  uint8_t kind, reserved;
  uint16_t size, number, reserved_too;
  int32_t offset;
};

static uint64_t number_at(const uint8_t *at, size_t size) {
  uint64_t value = 0;
  memcpy(&value, at, size);
  return value;
}

static struct location location_at(const struct sp_llvm_record *record, size_t index) {
  struct location location;
  memcpy(&location, record->locations + index * LOCATION_SIZE, LOCATION_SIZE);
  return location;
}

/* Everything in a table is padded to 8 bytes. Returns null past the end. */
static const uint8_t *take(struct sp_llvm_reader *reader, uint64_t size) {
  const uint8_t *start = reader->next;
  size = (size + 7) / 8 * 8;
  reader->damaged |= size > (uint64_t)(reader->end - start);
  if (reader->damaged)
    return NULL;
  reader->next += size;
  return start;
}

static bool open_table(struct sp_llvm_reader *reader) {
  while (reader->next < reader->end && !*reader->next) /* a linker's padding */
    reader->next++;
  const uint8_t *header = reader->next < reader->end ? take(reader, HEADER_SIZE) : NULL;
  if (!header)
    return false;
  reader->damaged = *header != VERSION;
  reader->functions_left = number_at(header + 4, 4);
  reader->record.constant_count = (uint32_t)number_at(header + 8, 4);
  reader->next_function = take(reader, reader->functions_left * FUNCTION_SIZE);
  reader->record.constants = take(reader, (uint64_t)reader->record.constant_count * 8);
  return !reader->damaged;
}

static bool read_record(struct sp_llvm_reader *reader) {
  struct sp_llvm_record *record = &reader->record;
  while (!reader->records_left) {
    if (!reader->functions_left) {
      if (!open_table(reader))
        return false;
      continue;
    }
    record->function_field = reader->next_function;
    record->function = number_at(record->function_field, 8);
    record->frame_size = number_at(record->function_field + 8, 8);
    reader->records_left = number_at(record->function_field + 16, 8);
    reader->next_function += FUNCTION_SIZE;
    reader->functions_left--;
  }
  reader->records_left--;
  const uint8_t *header = take(reader, HEADER_SIZE);
  if (!header)
    return false;
  record->id = number_at(header, 8);
  record->offset = (uint32_t)number_at(header + 8, 4);
  record->location_count = (uint32_t)number_at(header + 14, 2);
  record->locations = take(reader, (uint64_t)record->location_count * LOCATION_SIZE);
  const uint8_t *live_outs = take(reader, 8); /* padding, their count, and room for one */
  if (live_outs && number_at(live_outs + 2, 2))
    take(reader, (number_at(live_outs + 2, 2) - 1) * 4);
  return !reader->damaged;
}

/* The section also has the records of llvm.experimental.stackmap and patchpoint. */
static bool is_statepoint(const struct sp_llvm_record *record) {
  for (unsigned i = 0; i < LEADING_CONSTANTS; i++)
    if (i == record->location_count || location_at(record, i).kind != SP_LLVM_CONSTANT)
      return false;
  return (uint32_t)location_at(record, 2).offset <= record->location_count - LEADING_CONSTANTS;
}

bool sp_llvm_next(struct sp_llvm_reader *reader) {
  while (read_record(reader))
    if (is_statepoint(&reader->record))
      return true;
  return false;
}

struct translation {
  const struct sp_llvm_record *record;
  const uint8_t *place_registers;
  void (*add)(void *context, struct sp_fact fact);
  void *context;
  bool failed;
};

static uint64_t place_of(struct translation *state, struct location location, unsigned skip) {
  if (location.kind == SP_LLVM_REGISTER)
    return sp_place_in_register(location.number);
  for (unsigned kind = SP_PLACE_STACK; kind <= SP_PLACE_BASE; kind++)
    if (location.number == state->place_registers[kind] && location.offset % 4 == 0)
      return sp_place_in_memory((enum sp_place_kind)kind, (int64_t)location.offset + skip);
  state->failed = true;
  return 0;
}

static void add_deopt(struct translation *state, struct location location, unsigned index) {
  struct sp_fact fact = {SP_FACT_DEOPT,
                         {index, (uint64_t)location.size << 2, (uint64_t)location.offset}};
  if (location.kind < SP_LLVM_CONSTANT) {
    fact.operand[1] |=
        location.kind == SP_LLVM_DIRECT ? SP_DEOPT_ADDRESS_OF_PLACE : SP_DEOPT_IN_PLACE;
    fact.operand[2] = place_of(state, location, 0);
  } else if (location.kind == SP_LLVM_CONSTANT_INDEX &&
             (uint32_t)location.offset < state->record->constant_count) {
    fact.operand[2] = number_at(state->record->constants + (size_t)location.offset * 8, 8);
  } else {
    state->failed |= location.kind != SP_LLVM_CONSTANT;
  }
  state->add(state->context, fact);
}

static bool holds_value(struct location location) {
  return location.kind == SP_LLVM_REGISTER || location.kind == SP_LLVM_INDIRECT;
}

/* A location of more than 8 bytes is a vector, whose base may be a scalar. */
static void add_pair(struct translation *state, struct location base, struct location pointer) {
  bool is_compressed = pointer.size == 4 ||
                       (base.kind == SP_LLVM_CONSTANT && base.offset == SP_LLVM_COMPRESSED_BASE);
  for (unsigned at = 0; at < pointer.size; at += 8) {
    if (is_compressed && holds_value(pointer))
      state->add(state->context,
                 (struct sp_fact){SP_FACT_COMPRESSED, {place_of(state, pointer, at)}});
    if (is_compressed || !holds_value(base))
      continue;
    uint64_t base_place = place_of(state, base, at < base.size ? at : 0);
    state->add(state->context, (struct sp_fact){SP_FACT_REFERENCE, {base_place}});
    if (holds_value(pointer) && place_of(state, pointer, at) != base_place)
      state->add(state->context,
                 (struct sp_fact){SP_FACT_DERIVED, {place_of(state, pointer, at), base_place}});
  }
}

static bool is_among(const struct sp_llvm_record *record, uint32_t start, uint32_t end,
                     struct location address) {
  for (uint32_t i = start; i < end; i++) {
    struct location other = location_at(record, i);
    if (other.kind == SP_LLVM_DIRECT && other.number == address.number &&
        other.offset == address.offset)
      return true;
  }
  return false;
}

/* The allocas that hold roots follow the pairs. A reference to a stack object is a pair of its
 * address twice, and then stands among those too, though it holds none. */
static bool is_pair(const struct sp_llvm_record *record, uint32_t at) {
  if (at + 1 >= record->location_count)
    return false;
  struct location second = location_at(record, at + 1);
  return location_at(record, at).kind != SP_LLVM_DIRECT || second.kind != SP_LLVM_DIRECT ||
         (is_among(record, at, at + 1, second) &&
          is_among(record, at + 2, record->location_count, second));
}

bool sp_llvm_facts(const struct sp_llvm_record *record, const uint8_t place_registers[4],
                   void (*add)(void *context, struct sp_fact fact), void *context) {
  struct translation state = {record, place_registers, add, context, false};
  if (record->id != SP_DEFAULT_STATEPOINT_ID)
    add(context, (struct sp_fact){SP_FACT_ID, {record->id}});
  uint32_t next = LEADING_CONSTANTS;
  for (unsigned i = 0; i < (unsigned)location_at(record, 2).offset; i++) {
    struct location before = location_at(record, next - 1), location = location_at(record, next++);
    add_deopt(&state, location, i);
    if (i && before.kind == SP_LLVM_CONSTANT && before.offset == SP_LLVM_COMPRESSED_ALLOCA &&
        location.kind == SP_LLVM_DIRECT)
      add(context, (struct sp_fact){SP_FACT_COMPRESSED, {place_of(&state, location, 0)}});
  }
  uint32_t first_pair = next;
  for (; is_pair(record, next); next += 2)
    add_pair(&state, location_at(record, next), location_at(record, next + 1));
  for (uint32_t end_of_pairs = next; next < record->location_count; next++) {
    struct location alloca = location_at(record, next);
    if (alloca.kind != SP_LLVM_DIRECT)
      return false;
    if (!is_among(record, first_pair, end_of_pairs, alloca))
      add(context, (struct sp_fact){SP_FACT_RUN, {place_of(&state, alloca, 0), 1, 2}});
  }
  return !state.failed;
}
