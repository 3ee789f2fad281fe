/* Decodes compact stack maps, for the stack walker and for the compiler's own tools. */
#include "abi/stack_map.h"

enum { PLACE = 6 };

const uint8_t sp_fact_widths[SP_FACT_KINDS][SP_FACT_OPERANDS] = {
    [SP_FACT_REFERENCE] = {PLACE},   [SP_FACT_FRAME] = {PLACE},
    [SP_FACT_SAVES] = {6, 2},        [SP_FACT_DERIVED] = {PLACE, PLACE},
    [SP_FACT_COMPRESSED] = {PLACE},  [SP_FACT_PINNED] = {PLACE},
    [SP_FACT_RUN] = {PLACE, 3, 3},   [SP_FACT_COMPRESSED_RUN] = {PLACE, 3, 3},
    [SP_FACT_RUN_LIST] = {PLACE},    [SP_FACT_ID] = {7},
    [SP_FACT_DEOPT] = {3, 6, PLACE},
};

static uint64_t read_bits(struct sp_map_reader *reader, unsigned count) {
  if (count > reader->bit_count - reader->bit) {
    reader->damaged = true;
    return 0;
  }
  uint64_t value = 0;
  for (unsigned done = 0; done < count;) {
    unsigned skip = reader->bit % 8;
    unsigned take = count - done < 8 - skip ? count - done : 8 - skip;
    value |= (uint64_t)(reader->bytes[reader->bit / 8] >> skip & ((1U << take) - 1)) << done;
    reader->bit += take;
    done += take;
  }
  return value;
}

static uint64_t read_number(struct sp_map_reader *reader, unsigned width) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += width) {
    uint64_t group = read_bits(reader, width + 1);
    value |= (group & ((UINT64_C(1) << width) - 1)) << shift;
    if (!(group >> width))
      return value;
  }
  reader->damaged = true;
  return 0;
}

static uint64_t read_count(struct sp_map_reader *reader, unsigned width) {
  uint64_t count = read_number(reader, width);
  if (count <= reader->bit_count)
    return count;
  reader->damaged = true;
  return 0;
}

const uint8_t *sp_map_open(struct sp_map_reader *reader, const uint8_t *entry, const uint8_t *end) {
  *reader = (struct sp_map_reader){.bytes = entry, .bit_count = (uint64_t)(end - entry) * 8};
  reader->function = (int32_t)read_bits(reader, 32);
  uint64_t size = read_number(reader, SP_WIDTH_SIZE);
  if (size > (reader->bit_count - reader->bit) / 8)
    reader->damaged = true;
  else
    reader->bit_count = reader->bit + size * 8;
  reader->code_size = read_number(reader, SP_WIDTH_SIZE);
  reader->fixed_count = read_count(reader, SP_WIDTH_FIXED_COUNT);
  reader->varying_count = read_count(reader, SP_WIDTH_COUNT);
  reader->record_count = read_count(reader, SP_WIDTH_COUNT);
  return reader->damaged ? NULL : entry + reader->bit_count / 8;
}

struct sp_fact sp_map_read_fact(struct sp_map_reader *reader) {
  struct sp_fact fact = {0};
  uint64_t kind = read_number(reader, SP_WIDTH_KIND);
  if (kind >= SP_FACT_KINDS) {
    reader->damaged = true;
    return fact;
  }
  fact.kind = (enum sp_fact_kind)kind;
  for (unsigned i = 0; i < SP_FACT_OPERANDS && sp_fact_widths[kind][i]; i++)
    fact.operand[i] = read_number(reader, sp_fact_widths[kind][i]);
  return fact;
}

uint64_t sp_map_read_record(struct sp_map_reader *reader, bool *holds) {
  uint64_t *offset = &reader->lane_offset[read_bits(reader, 1)];
  *offset += read_number(reader, SP_WIDTH_DISTANCE);
  uint64_t count = reader->varying_count;
  if (count <= SP_ALWAYS_BITMAP || read_bits(reader, 1)) {
    for (uint64_t i = 0; i < count; i++)
      holds[i] = read_bits(reader, 1);
    return *offset;
  }
  for (uint64_t changes = read_count(reader, SP_WIDTH_CHANGES); changes; changes--) {
    uint64_t index = read_bits(reader, sp_map_index_width(count));
    if (index < count)
      holds[index] = !holds[index];
    else
      reader->damaged = true;
  }
  return *offset;
}
