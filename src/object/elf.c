/* Numbers an object's sections and symbols as ELF wants them, and has libelf write the file. */
#include "src/object/object.h"

#include <libelf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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

/* Returns the file's size, or -1. */
static int64_t write_file(const struct writer *writer, Elf *elf) {
  Elf64_Ehdr *header = elf64_newehdr(elf);
  if (!header)
    return -1;
  header->e_ident[EI_DATA] = ELFDATA2LSB;
  header->e_ident[EI_OSABI] = ELFOSABI_GNU;
  header->e_type = ET_REL;
  header->e_machine = writer->object->machine;
  header->e_shstrndx = STRINGS;
  EACH (section, writer->sections) {
    Elf_Scn *handle = elf_newscn(elf);
    Elf_Data *data = handle ? elf_newdata(handle) : NULL;
    if (!data)
      return -1;
    *elf64_getshdr(handle) = section->header;
    data->d_buf = section->data;
    data->d_size = section->header.sh_size;
    data->d_align = section->header.sh_addralign;
  }
  return elf_update(elf, ELF_C_WRITE_MMAP);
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

  elf_version(EV_CURRENT);
  int file = memfd_create("object", MFD_CLOEXEC);
  Elf *elf = elf_begin(file, ELF_C_WRITE_MMAP, NULL);
  int64_t size = elf ? write_file(&writer, elf) : -1;
  const char *fault = elf_errmsg(-1);
  elf_end(elf);
  if (size >= 0) {
    RESERVE(out->arena, *out, (size_t)size);
    out->count = (uint32_t)pread(file, out->at, (size_t)size, 0);
  }
  close(file);
  if (size < 0 || out->count != size)
    refuse(object->module, NULL, "cannot write the object: %s", fault);
}
