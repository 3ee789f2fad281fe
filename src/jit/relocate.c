/* The relocations of the x86-64 ABI that position-independent code has. */
#include "abi/fast_path.h"
#include "src/jit/link.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

static bool fits(uintptr_t value) {
  return (intptr_t)value == (int32_t)value;
}

static bool is_mutator(const struct jit_object *object, uint32_t symbol) {
  return !strcmp(symbol_name(object, symbol), SP_MUTATOR);
}

static void fill_entry(struct link *link, const struct linked_object *linked, uint32_t symbol) {
  static const uint8_t jump_through_next_word[] = {0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc};
  const struct binding *target = &linked->targets[symbol];
  struct got_entry *entry = &link->entries[target->entry];
  memcpy(entry->jump, jump_through_next_word, sizeof entry->jump);
  if (ELF64_ST_TYPE(linked->object->symbols[symbol].st_info) != STT_TLS) {
    /* An indirect function's own entry holds its resolver for now. */
    if (target->address != (uintptr_t)entry->jump)
      entry->address = target->address;
    return;
  }
  entry->from_thread_pointer = (ptrdiff_t)(target->address - (uintptr_t)__builtin_thread_pointer());
  const struct thread_block *block = target->code ? &target->code->thread_block : NULL;
  if (block && target->address - block->image < block->size)
    entry->index = (struct thread_index){(uintptr_t)block, target->address - block->image};
  else if (target->address && !is_mutator(linked->object, symbol) &&
           !index_of_foreign(target->address, &entry->index))
    refuse(link->module, NULL, "'%s' is declared thread-local, but its definition is not",
           symbol_name(linked->object, symbol));
}

/* Returns why it cannot be applied, or null. The last entry is for the code's own thread block. */
static const char *apply(struct link *link, const struct piece *piece, const Elf64_Rela *at) {
  uint32_t symbol = (uint32_t)ELF64_R_SYM(at->r_info), type = ELF64_R_TYPE(at->r_info);
  const struct binding *target = &piece->owner->targets[symbol];
  const struct got_entry *entry = &link->entries[MIN(target->entry, link->entry_count)];
  uintptr_t place = piece->section->sh_addr + at->r_offset, value = at->r_addend;
  unsigned size = 4;
  switch (type) {
  case R_X86_64_NONE:
    return NULL;
  case R_X86_64_64:
  case R_X86_64_PC64:
    value += target->address - (type == R_X86_64_PC64 ? place : 0);
    size = 8;
    break;
  case R_X86_64_PC32:
  case R_X86_64_PLT32:
    value += target->address - place;
    if (!fits(value) && type == R_X86_64_PLT32)
      value = (uintptr_t)entry->jump + at->r_addend - place;
    break;
  case R_X86_64_GOTPCREL:
  case R_X86_64_GOTPCRELX:
  case R_X86_64_REX_GOTPCRELX:
  case R_X86_64_TLSGD:
    value += (uintptr_t)&entry->address - place;
    break;
  case R_X86_64_TLSLD:
    value += (uintptr_t)&link->entries[link->entry_count].index - place;
    break;
  case R_X86_64_DTPOFF32:
    if (target->code != link->code)
      return "belongs to other code, so it must not be hidden or dso_local here";
    value += target->address - link->code->thread_block.image;
    break;
  case R_X86_64_GOTTPOFF:
  case R_X86_64_TPOFF32:
    if (!is_mutator(piece->owner->object, symbol))
      return "has no fixed distance from the thread pointer";
    value += type == R_X86_64_TPOFF32 ? (uintptr_t)entry->from_thread_pointer
                                      : (uintptr_t)&entry->from_thread_pointer - place;
    break;
  default:
    return "is reached by code that is not position-independent";
  }
  if (size == 4 && !fits(value))
    return "is too far away for a 32-bit offset";
  store_number((uint8_t *)place, value, size);
  return NULL;
}

static void set_access(struct link *link, int protection) {
  if (mprotect((void *)link->text.start, link->text.size, protection))
    refuse(link->module, NULL, "the system refuses the JIT its memory: %s", strerrordesc_np(errno));
}

static void resolve_indirect_functions(struct link *link, const struct linked_object *linked) {
  for (uint32_t i = 0; i < linked->object->symbol_count; i++) {
    const struct binding *target = &linked->targets[i];
    struct got_entry *entry = &link->entries[MIN(target->entry, link->entry_count)];
    if (target->address != (uintptr_t)entry->jump)
      continue;
    uintptr_t chosen = ((uintptr_t (*)(void))entry->address)();
    set_access(link, PROT_READ | PROT_WRITE);
    entry->address = chosen;
    set_access(link, PROT_READ | PROT_EXEC);
  }
}

void apply_relocations(struct link *link) {
  const struct linked_object *end = link->objects + link->code->object_count;
  link->entries[link->entry_count].index.block = (uintptr_t)&link->code->thread_block;
  for (const struct linked_object *linked = link->objects; linked < end; linked++)
    for (uint32_t i = 0; i < linked->object->symbol_count; i++)
      if (linked->targets[i].entry != NONE)
        fill_entry(link, linked, i);
  EACH (piece, link->pieces) {
    size_t count;
    for (const Elf64_Rela *at = relocations_of(piece, &count); count--; at++) {
      const char *fault = apply(link, piece, at);
      if (fault && piece->is_reached)
        report_in_piece(
            link, piece,
            arena_format(&link->module->arena, "'%s' %s",
                         symbol_name(piece->owner->object, (uint32_t)ELF64_R_SYM(at->r_info)),
                         fault));
    }
  }
  stop_if_reported(link->module);
  set_access(link, PROT_READ | PROT_EXEC);
  for (const struct linked_object *linked = link->objects; linked < end; linked++)
    resolve_indirect_functions(link, linked);
}
