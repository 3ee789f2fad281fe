/* Reads frame rules with libdw. It expects a linked file, so it gets a copy of the object in which
 * each section of code has been given an address. */
#include "src/llvm/backend.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

static void relocate_starts(struct frames *frames, const struct elf_section *unwind,
                            uint32_t number) {
  enum { START_FIELD = 8 };
  for (size_t entry = 0; entry + START_FIELD + 4 <= unwind->size;) {
    uint32_t header[2];
    memcpy(header, unwind->bytes + entry, sizeof header);
    if (header[1]) {
      struct elf_function function = elf_function_at(&frames->file, number, entry + START_FIELD, 0);
      store_number(unwind->bytes + entry + START_FIELD,
                   frames->addresses[function.section] + function.value - (entry + START_FIELD), 4);
    }
    entry += header[0] + 4;
  }
}

static void close_rules(void *rules) {
  dwarf_cfi_end(rules);
}

struct frames frames_open(struct module *module, const struct bytes *object) {
  char *copy = memcpy(NEW(&module->arena, char, object->count), object->at, object->count);
  struct frames frames = {elf_file_open(module, elf_memory(copy, object->count))};
  frames.addresses = NEW(&module->arena, uint64_t, frames.file.sections.count);
  uint64_t next = 1;
  for (uint32_t i = 0; i < frames.file.sections.count; i++) {
    frames.addresses[i] = next;
    next += frames.file.sections.at[i].header.sh_flags & SHF_EXECINSTR
                ? frames.file.sections.at[i].size + 1
                : 0;
  }
  for (uint32_t i = 0; i < frames.file.sections.count; i++)
    if (!strcmp(frames.file.sections.at[i].name, ".eh_frame"))
      relocate_starts(&frames, &frames.file.sections.at[i], i);
  frames.rules = dwarf_getcfi_elf(frames.file.elf);
  at_close(module, close_rules, frames.rules);
  return frames;
}

static bool describe_address(const struct frames *frames, Dwarf_Frame *frame,
                             struct map_records *map) {
  Dwarf_Op *rule;
  size_t length;
  if (dwarf_frame_cfa(frame, &rule, &length) || length != 1 || rule->atom != DW_OP_bregx)
    return false;
  for (unsigned kind = SP_PLACE_STACK; kind <= SP_PLACE_FRAME; kind++)
    if (rule->number == elf_place_registers(&frames->file)[kind]) {
      map_claim_once(map, (struct sp_fact){SP_FACT_FRAME,
                                           {sp_place_in_memory((enum sp_place_kind)kind,
                                                               (int64_t)rule->number2)}});
      return true;
    }
  return false;
}

/* Registers that lie side by side, in the order of the list, share a fact. */
static bool describe_saves(const struct frames *frames, Dwarf_Frame *frame,
                           struct map_records *map) {
  const uint8_t *numbers;
  struct sp_fact saves = {SP_FACT_SAVES};
  for (unsigned i = 0, count = elf_saved_registers(&frames->file, &numbers); i < count; i++) {
    Dwarf_Op room[3], *rule;
    size_t length;
    if (dwarf_frame_register(frame, numbers[i], room, &rule, &length))
      return false;
    if (!length)
      continue;
    if (length != 2 || rule[0].atom != DW_OP_call_frame_cfa || rule[1].atom != DW_OP_plus_uconst ||
        rule[1].number % 8)
      return false;
    uint64_t depth = -rule[1].number / 8;
    if (saves.operand[0] && depth != saves.operand[1] + __builtin_popcountll(saves.operand[0])) {
      map_claim_once(map, saves);
      saves.operand[0] = 0;
    }
    saves.operand[1] = saves.operand[0] ? saves.operand[1] : depth;
    saves.operand[0] |= 1U << i;
  }
  if (saves.operand[0])
    map_claim_once(map, saves);
  return true;
}

void describe_frame_at(const struct frames *frames, struct elf_function function, uint32_t offset,
                       struct map_records *map) {
  Dwarf_Frame *frame = NULL;
  bool is_known = !dwarf_cfi_addrframe(
                      frames->rules,
                      frames->addresses[function.section] + function.value + offset - 1, &frame) &&
                  describe_address(frames, frame, map) && describe_saves(frames, frame, map);
  free(frame);
  if (!is_known)
    refuse(frames->file.module, NULL,
           "LLVM gave @%s a stack frame that a compact map cannot describe",
           function.name ? function.name : "?");
}
