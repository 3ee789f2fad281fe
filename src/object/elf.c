/* Numbers an object's sections and symbols as ELF wants them, and writes the file. libelf writes
 * only to a descriptor, which would take longer than compiling a small function. */
#include "src/object/object.h"

#include <string.h>

/* The three tables come first, then the groups, since each must precede its members. */
enum { STRINGS = 1, SYMBOLS, SYMBOL_SECTIONS, FIRST_GROUP };

struct output_section {
  Elf64_Shdr header;
  void *data;
};

struct writer {
  struct object *object;
  struct arena *arena;
  struct bytes strings;
  struct table string_offsets; /* by address, which the names of most sections share */
  uint32_t *symbol_numbers;
  ARRAY(struct output_section) sections; /* from number 1 */
};

static uint32_t add_string(struct writer *writer, const char *prefix, const char *text) {
  if (!*text)
    return 0;
  uint32_t offset = writer->strings.count;
  put_bytes(&writer->strings, prefix, strlen(prefix));
  put_bytes(&writer->strings, text, strlen(text) + 1);
  return offset;
}

/* The offset of ".rela" followed by the name. */
static uint32_t relocations_name(struct writer *writer, const char *name) {
  uint32_t offset = table_get_index(&writer->string_offsets, name);
  if (offset == NONE)
    table_set_index(&writer->string_offsets, name, offset = add_string(writer, ".rela", name));
  return offset;
}

static uint32_t section_name(struct writer *writer, const char *name) {
  return relocations_name(writer, name) + (uint32_t)strlen(".rela");
}

static uint32_t section_number(const struct writer *writer, uint32_t section) {
  return FIRST_GROUP + writer->object->groups.count + section;
}

static void write_symbol(struct writer *writer, const struct symbol *symbol, Elf64_Sym *entry,
                         Elf32_Word *extended) {
  uint32_t section = symbol->section == COMMON ? SHN_COMMON : SHN_UNDEF;
  if (symbol->section == SIGNATURE)
    section = SHN_ABS;
  if (symbol->section >= 0)
    section = section_number(writer, (uint32_t)symbol->section);
  if (symbol->section >= 0 && section >= SHN_LORESERVE) {
    *extended = section;
    section = SHN_XINDEX;
  }
  *entry = (Elf64_Sym){.st_name = add_string(writer, "", symbol->name),
                       .st_info = (unsigned char)ELF64_ST_INFO(symbol->binding, symbol->type),
                       .st_other = symbol->visibility,
                       .st_shndx = (Elf64_Section)section,
                       .st_value = symbol->value,
                       .st_size = symbol->size};
}

static void add_symbols(struct writer *writer) {
  const struct object *object = writer->object;
  uint32_t count = object->symbols.count + 1, next = 1, first_global = 1;
  Elf64_Sym *entries = NEW(writer->arena, Elf64_Sym, count);
  Elf32_Word *extended = NEW(writer->arena, Elf32_Word, count);
  for (int locals = 1; locals >= 0; locals--) {
    first_global = next;
    for (uint32_t i = 0; i < object->symbols.count; i++)
      if ((object->symbols.at[i].binding == STB_LOCAL) == locals) {
        write_symbol(writer, &object->symbols.at[i], &entries[next], &extended[next]);
        writer->symbol_numbers[i] = next++;
      }
  }
  PUSH(writer->arena, writer->sections,
       {{.sh_name = section_name(writer, ".symtab"),
         .sh_type = SHT_SYMTAB,
         .sh_size = count * sizeof *entries,
         .sh_link = STRINGS,
         .sh_info = first_global,
         .sh_addralign = 8,
         .sh_entsize = sizeof *entries},
        entries});
  PUSH(writer->arena, writer->sections,
       {{.sh_name = section_name(writer, ".symtab_shndx"),
         .sh_type = SHT_SYMTAB_SHNDX,
         .sh_size = count * sizeof *extended,
         .sh_link = SYMBOLS,
         .sh_addralign = 4,
         .sh_entsize = sizeof *extended},
        extended});
}

static void add_groups(struct writer *writer) {
  const struct object *object = writer->object;
  index_array *members = NEW(writer->arena, index_array, object->groups.count);
  for (uint32_t i = 0; i < object->groups.count; i++)
    PUSH(writer->arena, members[i], object->groups.at[i].deduplicates ? GRP_COMDAT : 0);
  uint32_t next_relocations = section_number(writer, object->sections.count);
  for (uint32_t i = 0; i < object->sections.count; i++) {
    const struct section *section = &object->sections.at[i];
    if (section->group != NONE)
      PUSH(writer->arena, members[section->group], section_number(writer, i));
    if (section->group != NONE && section->relocations.count)
      PUSH(writer->arena, members[section->group], next_relocations);
    next_relocations += section->relocations.count > 0;
  }
  for (uint32_t i = 0; i < object->groups.count; i++)
    PUSH(writer->arena, writer->sections,
         {{.sh_name = section_name(writer, ".group"),
           .sh_type = SHT_GROUP,
           .sh_size = members[i].count * sizeof(uint32_t),
           .sh_link = SYMBOLS,
           .sh_info = writer->symbol_numbers[object->groups.at[i].signature],
           .sh_addralign = 4,
           .sh_entsize = 4},
          members[i].at});
}

static void add_contents(struct writer *writer) {
  const struct object *object = writer->object;
  EACH (section, object->sections) {
    uint32_t link =
        section->linked == NONE
            ? 0
            : section_number(writer, (uint32_t)object->symbols.at[section->linked].section);
    PUSH(writer->arena, writer->sections,
         {{.sh_name = section_name(writer, section->name),
           .sh_type = section->type,
           .sh_flags = section->flags,
           .sh_size = section->data.count + section->zeros,
           .sh_link = link,
           .sh_addralign = section->alignment},
          section->data.at});
  }
  for (uint32_t i = 0; i < object->sections.count; i++) {
    const struct section *section = &object->sections.at[i];
    if (!section->relocations.count)
      continue;
    Elf64_Rela *entries = NEW(writer->arena, Elf64_Rela, section->relocations.count),
               *entry = entries;
    EACH (relocation, section->relocations)
      *entry++ =
          (Elf64_Rela){relocation->offset,
                       ELF64_R_INFO(writer->symbol_numbers[relocation->symbol], relocation->type),
                       relocation->addend};
    PUSH(writer->arena, writer->sections,
         {{.sh_name = relocations_name(writer, section->name),
           .sh_type = SHT_RELA,
           .sh_flags = SHF_INFO_LINK | (section->flags & SHF_GROUP),
           .sh_size = section->relocations.count * sizeof *entries,
           .sh_link = SYMBOLS,
           .sh_info = section_number(writer, i),
           .sh_addralign = 8,
           .sh_entsize = sizeof *entries},
          entries});
  }
}

/* The header, each section's bytes, and then the sections' headers. A count that does not fit its
 * field goes into the header of section 0. */
static void write_file(const struct writer *writer, struct bytes *out) {
  size_t count = writer->sections.count + 1, size = sizeof(Elf64_Ehdr);
  EACH (section, writer->sections) {
    section->header.sh_offset = size = align_up(size, MIN(section->header.sh_addralign, 16));
    size += section->header.sh_type == SHT_NOBITS ? 0 : section->header.sh_size;
  }
  Elf64_Ehdr header = {
      {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT, ELFOSABI_GNU},
      ET_REL,
      writer->object->machine,
      EV_CURRENT,
      .e_shoff = align_up(size, 8),
      .e_ehsize = sizeof header,
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = count < SHN_LORESERVE ? (Elf64_Half)count : 0,
      .e_shstrndx = STRINGS};
  RESERVE(out->arena, *out, header.e_shoff + count * sizeof(Elf64_Shdr));
  put_bytes(out, &header, sizeof header);
  EACH (section, writer->sections) {
    put_zeros(out, section->header.sh_offset - out->count);
    if (section->header.sh_type != SHT_NOBITS)
      put_bytes(out, section->data, section->header.sh_size);
  }
  put_padding(out, 8);
  put_bytes(out, &(Elf64_Shdr){.sh_size = header.e_shnum ? 0 : count}, sizeof(Elf64_Shdr));
  EACH (section, writer->sections)
    put_bytes(out, &section->header, sizeof section->header);
}

void write_elf(struct object *object, struct bytes *out) {
  struct arena *arena = &object->module->scratch;
  struct writer writer = {object, arena, .strings.arena = arena, .string_offsets.arena = arena,
                          .symbol_numbers = NEW(arena, uint32_t, object->symbols.count)};
  put_byte(&writer.strings, 0);
  RESERVE(arena, writer.sections,
          FIRST_GROUP + object->groups.count + (size_t)2 * object->sections.count);
  PUSH(arena, writer.sections,
       {{.sh_name = section_name(&writer, ".strtab"), .sh_type = SHT_STRTAB, .sh_addralign = 1}});
  add_symbols(&writer);
  add_groups(&writer);
  add_contents(&writer);
  writer.sections.at[STRINGS - 1].header.sh_size = writer.strings.count;
  writer.sections.at[STRINGS - 1].data = writer.strings.at;
  write_file(&writer, out);
}
