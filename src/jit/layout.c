/* Gives the objects' sections their places: what is writable among the JIT's data, and the rest
 * among its text. */
#include "src/jit/link.h"

#include <stdlib.h>
#include <string.h>

#define THREAD_GROUP "."

void *lasting_array(struct link *link, size_t count, size_t size) {
  void *memory = calloc(count + !count, size);
  if (!memory)
    longjmp(link->module->escape, 1);
  return memory;
}

static void gather_pieces(struct link *link, struct linked_object *linked) {
  struct arena *arena = &link->module->arena;
  struct jit_object *object = linked->object;
  linked->piece_of = arena_indices(arena, object->section_count);
  for (uint32_t i = 1; i < object->section_count; i++) {
    Elf64_Shdr *section = &object->sections[i];
    if (!(section->sh_flags & SHF_ALLOC))
      continue;
    struct piece piece = {linked, section, .name = object->section_names + section->sh_name,
                          .is_writable = section->sh_flags & (SHF_WRITE | SHF_TLS)};
    piece.group = is_bounded_section(piece.name) ? piece.name : "";
    if (section->sh_flags & SHF_TLS)
      piece.group = THREAD_GROUP;
    PUSH(arena, link->pieces, piece);
  }
}

static int compare_places(const struct piece *a, const struct piece *b) {
  if (a->owner != b->owner)
    return a->owner < b->owner ? -1 : 1;
  return (a->section > b->section) - (a->section < b->section);
}

static int compare_groups(const void *left, const void *right) {
  const struct piece *a = left, *b = right;
  int order = strcmp(a->group, b->group);
  return order ? order : compare_places(a, b);
}

static int compare_pieces(const void *left, const void *right) {
  const struct piece *a = left, *b = right;
  return a->is_writable != b->is_writable ? a->is_writable - b->is_writable : compare_groups(a, b);
}

/* A group is writable if any of its pieces is. */
static void order_pieces(struct link *link) {
  struct piece *pieces = link->pieces.at;
  uint32_t count = link->pieces.count;
  if (!count)
    return;
  qsort(pieces, count, sizeof *pieces, compare_groups);
  for (uint32_t first = 0, end = 0; first < count; first = end) {
    bool is_writable = false;
    for (; end < count && !strcmp(pieces[end].group, pieces[first].group); end++)
      is_writable |= pieces[end].is_writable;
    for (uint32_t i = first; i < end && *pieces[first].group; i++)
      pieces[i].is_writable = is_writable;
  }
  qsort(pieces, count, sizeof *pieces, compare_pieces);
  for (uint32_t i = 0; i < count; i++)
    pieces[i].owner->piece_of[pieces[i].section - pieces[i].owner->object->sections] = i;
}

static bool goes_through_entry(uint32_t type) {
  return type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX ||
         type == R_X86_64_REX_GOTPCRELX || type == R_X86_64_GOTTPOFF || type == R_X86_64_TLSGD ||
         type == R_X86_64_TLSLD;
}

static void count_entries(struct link *link, struct linked_object *linked) {
  const struct jit_object *object = linked->object;
  linked->targets = NEW(&link->module->arena, struct binding, object->symbol_count);
  for (uint32_t i = 0; i < object->symbol_count; i++) {
    const Elf64_Sym *symbol = &object->symbols[i];
    bool may_be_far =
        i && (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_WEAK ||
              ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC);
    linked->targets[i].entry = may_be_far ? link->entry_count++ : NONE;
  }
  for (uint32_t i = 1; i < object->section_count; i++) {
    const Elf64_Shdr *section = &object->sections[i];
    if (section->sh_type != SHT_RELA || linked->piece_of[section->sh_info] == NONE)
      continue;
    struct piece *piece = &link->pieces.at[linked->piece_of[section->sh_info]];
    piece->relocations = section;
    size_t count;
    for (const Elf64_Rela *at = relocations_of(piece, &count); count--; at++) {
      struct binding *target = &linked->targets[ELF64_R_SYM(at->r_info)];
      if (target->entry == NONE && goes_through_entry(ELF64_R_TYPE(at->r_info)))
        target->entry = link->entry_count++;
    }
  }
}

struct layout {
  uint64_t size, alignment;
};

static uint64_t place(struct layout *layout, uint64_t size, uint64_t alignment) {
  uint64_t offset = align_up(layout->size, MAX(alignment, 1));
  layout->size = offset + size;
  layout->alignment = MAX(layout->alignment, alignment);
  return offset;
}

/* Each piece is followed by the zeros that end an unwind table, if it is one. */
static void place_pieces(struct link *link, struct layout *layout, bool writable) {
  struct thread_block *block = &link->code->thread_block;
  EACH (piece, link->pieces) {
    Elf64_Shdr *section = piece->section;
    if (piece->is_writable != writable)
      continue;
    bool is_per_thread = section->sh_flags & SHF_TLS;
    if (is_per_thread && !block->size)
      block->image = place(layout, 0, block->alignment);
    section->sh_addr = place(layout, section->sh_size + (strcmp(piece->name, ".eh_frame") ? 0 : 4),
                             section->sh_addralign);
    if (is_per_thread)
      block->size = MAX(layout->size - block->image, 1);
  }
}

static void place_commons(struct link *link, struct layout *layout, uintptr_t base) {
  for (size_t k = 0; k < link->code->object_count; k++) {
    const struct jit_object *object = link->objects[k].object;
    for (uint32_t i = 0; i < object->symbol_count; i++)
      if (object->symbols[i].st_shndx == SHN_COMMON)
        link->objects[k].targets[i].address =
            base + place(layout, object->symbols[i].st_size, object->symbols[i].st_value);
  }
}

static void fill(struct link *link, uintptr_t data) {
  EACH (piece, link->pieces) {
    struct jit_object *object = piece->owner->object;
    Elf64_Shdr *section = piece->section;
    section->sh_addr += piece->is_writable ? data : link->text.start;
    if (section->sh_type != SHT_NOBITS && section->sh_size)
      memcpy((void *)section->sh_addr, object->entry.file + section->sh_offset, section->sh_size);
    if (section->sh_size && section->sh_flags & SHF_EXECINSTR && !object->first_code)
      object->first_code = (char *)section->sh_addr;
    if (section->sh_size && !strcmp(piece->name, ".eh_frame"))
      object->unwind_table = (void *)section->sh_addr;
  }
}

/* Returns the address of the layout's start. */
static uintptr_t take(struct link *link, struct region *region, struct layout layout,
                      struct extent *taken) {
  if (!layout.size)
    return region->whole.start;
  *taken = region_take(region, layout.size + layout.alignment - PAGE_SIZE);
  if (!taken->size)
    refuse(link->module, NULL, "the JIT has no room for %zu more bytes", (size_t)layout.size);
  return align_up(taken->start, layout.alignment);
}

void lay_out(struct link *link) {
  struct stillpoint_code *code = link->code;
  struct thread_block *block = &code->thread_block;
  link->objects = NEW(&link->module->arena, struct linked_object, code->object_count);
  for (size_t i = 0; i < code->object_count; i++) {
    open_object(link->objects[i].object = &code->objects[i]);
    gather_pieces(link, &link->objects[i]);
  }
  order_pieces(link);
  for (size_t i = 0; i < code->object_count; i++)
    count_entries(link, &link->objects[i]);
  block->alignment = _Alignof(max_align_t);
  EACH (piece, link->pieces)
    if (piece->section->sh_flags & SHF_TLS)
      block->alignment = MAX(block->alignment, piece->section->sh_addralign);

  struct layout text = {.alignment = PAGE_SIZE}, data = text;
  /* The entries come first, since clang's -fsanitize=function reads the bytes before a callee. */
  place(&text, (link->entry_count + 1) * sizeof(struct got_entry), 1);
  place_pieces(link, &text, false);
  place_pieces(link, &data, true);
  struct layout without_commons = data;
  place_commons(link, &data, 0);

  link->text = (struct extent){take(link, &link->jit->text, text, &code->text), text.size};
  link->entries = (struct got_entry *)link->text.start;
  uintptr_t base = take(link, &link->jit->data, data, &code->data);
  place_commons(link, &without_commons, base);
  block->image += base;
  fill(link, base);
  if (block->size && !thread_block_open(block, link->jit->runtime))
    longjmp(link->module->escape, 1);
}

struct extent extent_of_group(const struct link *link, const char *group) {
  struct extent extent = {0};
  EACH (piece, link->pieces)
    if (*group && !strcmp(piece->group, group)) {
      extent.start = extent.start ? extent.start : piece->section->sh_addr;
      extent.size = piece->section->sh_addr + piece->section->sh_size - extent.start;
    }
  return extent;
}
