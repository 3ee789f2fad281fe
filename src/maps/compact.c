/* Writes the compact map that docs/stack-maps.md specifies and abi/stack_map.c reads. */
#include "src/maps/records.h"

struct bit_writer {
  struct bytes bytes;
  uint64_t pending;
  unsigned pending_count;
};

/* Takes at most 32 bits. */
static void write_bits(struct bit_writer *writer, uint64_t value, unsigned count) {
  writer->pending |= value << writer->pending_count;
  for (writer->pending_count += count; writer->pending_count >= 8; writer->pending_count -= 8) {
    put_byte(&writer->bytes, writer->pending & 0xff);
    writer->pending >>= 8;
  }
}

static void write_number(struct bit_writer *writer, uint64_t value, unsigned width) {
  for (; value >> width; value >>= width)
    write_bits(writer, (value & ((1U << width) - 1)) | 1U << width, width + 1);
  write_bits(writer, value, width + 1);
}

static uint64_t number_size(uint64_t value, unsigned width) {
  uint64_t groups = 1;
  while (value >>= width)
    groups++;
  return groups * (width + 1);
}

static void write_fact(struct bit_writer *writer, const struct sp_fact *fact) {
  write_number(writer, fact->kind, SP_WIDTH_KIND);
  for (unsigned i = 0; i < SP_FACT_OPERANDS && sp_fact_widths[fact->kind][i]; i++)
    write_number(writer, fact->operand[i], sp_fact_widths[fact->kind][i]);
}

static bool is_fixed(const struct map_fact *fact) {
  return fact->from_start && fact->changes == 1;
}

/* `position` gives each fact's place among the varying ones, or NONE. */
static void write_records(struct bit_writer *writer, const struct map_records *map,
                          const uint32_t *position, uint32_t varying) {
  bool *holds = NEW(map->arena, bool, varying);
  uint32_t offsets[2] = {0}, first = 0;
  EACH (record, map->records) {
    write_bits(writer, record->out_of_line, 1);
    write_number(writer, record->offset - offsets[record->out_of_line], SP_WIDTH_DISTANCE);
    offsets[record->out_of_line] = record->offset;
    uint64_t changed = 0;
    for (uint32_t i = first; i < record->changes_end; i++)
      if (position[map->changes.at[i]] != NONE) {
        holds[position[map->changes.at[i]]] ^= true;
        changed++;
      }
    bool as_bitmap =
        varying <= SP_ALWAYS_BITMAP ||
        varying <= number_size(changed, SP_WIDTH_CHANGES) + changed * sp_map_index_width(varying);
    if (varying > SP_ALWAYS_BITMAP)
      write_bits(writer, as_bitmap, 1);
    for (uint32_t i = 0; as_bitmap && i < varying; i++)
      write_bits(writer, holds[i], 1);
    if (!as_bitmap)
      write_number(writer, changed, SP_WIDTH_CHANGES);
    for (; first < record->changes_end; first++)
      if (!as_bitmap && position[map->changes.at[first]] != NONE)
        write_bits(writer, position[map->changes.at[first]], sp_map_index_width(varying));
  }
}

void map_write_compact(const struct map_records *map, uint32_t code_size, struct bytes *out) {
  uint32_t *position = arena_indices(map->arena, map->facts.count);
  uint32_t fixed = 0, varying = 0;
  for (uint32_t i = 0; i < map->facts.count; i++) {
    if (is_fixed(&map->facts.at[i]))
      fixed++;
    else if (map->facts.at[i].changes)
      position[i] = varying++;
  }
  struct bit_writer writer = {.bytes.arena = map->arena};
  write_number(&writer, code_size, SP_WIDTH_SIZE);
  write_number(&writer, fixed, SP_WIDTH_FIXED_COUNT);
  write_number(&writer, varying, SP_WIDTH_COUNT);
  write_number(&writer, map->records.count, SP_WIDTH_COUNT);
  EACH (fact, map->facts)
    if (is_fixed(fact))
      write_fact(&writer, &fact->fact);
  for (uint32_t i = 0; i < map->facts.count; i++)
    if (position[i] != NONE)
      write_fact(&writer, &map->facts.at[i].fact);
  write_records(&writer, map, position, varying);
  write_bits(&writer, 0, 7);
  put_number(out, 0, 4);
  put_uleb(out, writer.bytes.count);
  put_bytes(out, writer.bytes.at, writer.bytes.count);
}
