#include "src/inspect/elf_file.h"

#include <gelf.h>

static _Noreturn void refuse_damaged(const struct elf_file *file) {
  const char *cause = elf_errmsg(0);
  refuse(file->module, NULL, "the ELF file is damaged%s%s", cause ? ": " : "", cause ? cause : "");
}

static const void *key_of(const struct elf_file *file, uint64_t section, uint64_t value) {
  return (const void *)(((file->is_object ? section << 40 : 0) + value + 1) | UINT64_C(1) << 63);
}

static Elf_Data *data_of(const struct elf_file *file, size_t section) {
  Elf_Data *data = elf_getdata(elf_getscn(file->elf, section), NULL);
  if (!data)
    refuse_damaged(file);
  return data;
}

static struct elf_function read_symbol(const struct elf_file *file, uint32_t table, size_t index,
                                       unsigned *type) {
  GElf_Sym symbol;
  Elf32_Word extended = 0;
  int more = table < file->sections.count ? elf_scnshndx(elf_getscn(file->elf, table)) : 0;
  if (table >= file->sections.count ||
      !gelf_getsymshndx(data_of(file, table), more > 0 ? data_of(file, more) : NULL, (int)index,
                        &symbol, &extended))
    refuse_damaged(file);
  *type = GELF_ST_TYPE(symbol.st_info);
  return (struct elf_function){
      symbol.st_shndx == SHN_XINDEX ? extended : symbol.st_shndx, symbol.st_value, symbol.st_size,
      elf_strptr(file->elf, file->sections.at[table].header.sh_link, symbol.st_name)};
}

static void index_symbols(struct elf_file *file, uint32_t table) {
  for (size_t i = 1; i < file->sections.at[table].size / sizeof(Elf64_Sym); i++) {
    unsigned type;
    struct elf_function symbol = read_symbol(file, table, i, &type);
    if (type == STT_SECTION && symbol.section < file->sections.count)
      file->sections.at[symbol.section].symbol = (uint32_t)i;
    if (type != STT_FUNC || !symbol.section ||
        table_get(&file->functions, key_of(file, symbol.section, symbol.value)))
      continue;
    struct elf_function *kept = NEW(&file->module->arena, struct elf_function, 1);
    *kept = symbol;
    table_set(&file->functions, key_of(file, symbol.section, symbol.value), kept);
  }
}

static void index_relocations(struct elf_file *file, uint32_t section) {
  Elf_Data *data = data_of(file, section);
  GElf_Rela entry;
  for (uint32_t i = 0; gelf_getrela(data, (int)i, &entry); i++)
    table_set(&file->relocations,
              key_of(file, file->sections.at[section].header.sh_info, entry.r_offset),
              (const void *)((uintptr_t)section << 32 | i));
}

static void read_sections(struct elf_file *file) {
  size_t count, names;
  if (elf_getshdrnum(file->elf, &count) || elf_getshdrstrndx(file->elf, &names) || !count)
    refuse_damaged(file);
  for (size_t i = 0; i < count; i++) {
    struct elf_section section = {0};
    if (!gelf_getshdr(elf_getscn(file->elf, i), &section.header))
      refuse_damaged(file);
    section.name = elf_strptr(file->elf, names, section.header.sh_name);
    if (!section.name)
      refuse_damaged(file);
    if (i && section.header.sh_type != SHT_NOBITS && section.header.sh_size) {
      section.bytes = data_of(file, i)->d_buf;
      section.size = section.bytes ? data_of(file, i)->d_size : 0;
    }
    PUSH(&file->module->arena, file->sections, section);
  }
}

static void close_elf(void *elf) {
  elf_end(elf);
}

struct elf_file elf_file_open(struct module *module, Elf *elf) {
  struct elf_file file = {module, elf, .functions.arena = &module->arena,
                          .relocations.arena = &module->arena};
  at_close(module, close_elf, elf);
  GElf_Ehdr header;
  if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header))
    refuse(module, NULL, "this is not an ELF object, shared library or program");
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
      (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64))
    refuse(module, NULL, "unsupported target: the file is not for x86-64 or AArch64");
  file.is_object = header.e_type == ET_REL;
  file.is_x86 = header.e_machine == EM_X86_64;
  read_sections(&file);
  for (uint32_t i = 1; i < file.sections.count; i++) {
    uint32_t type = file.sections.at[i].size ? file.sections.at[i].header.sh_type : SHT_NULL;
    if (type == SHT_SYMTAB || type == SHT_DYNSYM)
      index_symbols(&file, file.symbol_table = i);
    else if (type == SHT_RELA)
      index_relocations(&file, i);
  }
  return file;
}

/* The symbol of the relocation at a place, with the addend in its value. */
static bool find_relocation(struct elf_file *file, uint32_t section, uint64_t offset,
                            struct elf_function *target) {
  uintptr_t found = (uintptr_t)table_get(
      &file->relocations,
      key_of(file, section, file->sections.at[section].header.sh_addr + offset));
  GElf_Rela entry;
  unsigned type;
  if (!found || !gelf_getrela(data_of(file, found >> 32), (int)(uint32_t)found, &entry))
    return false;
  *target = GELF_R_SYM(entry.r_info)
                ? read_symbol(file, file->sections.at[found >> 32].header.sh_link,
                              GELF_R_SYM(entry.r_info), &type)
                : (struct elf_function){0};
  target->value += entry.r_addend;
  return true;
}

const char *elf_target_name(struct elf_file *file, uint32_t section, uint64_t offset) {
  struct elf_function target;
  return find_relocation(file, section, offset, &target) && target.name && *target.name
             ? target.name
             : NULL;
}

struct elf_function elf_function_at(struct elf_file *file, uint32_t section, uint64_t offset,
                                    uint64_t stored) {
  struct elf_function place = {.value = stored};
  find_relocation(file, section, offset, &place);
  const struct elf_function *known =
      table_get(&file->functions, key_of(file, place.section, place.value));
  if (known)
    return *known;
  for (uint32_t i = 0; !file->is_object && i < file->sections.count; i++)
    if (file->sections.at[i].header.sh_flags & SHF_EXECINSTR &&
        place.value - file->sections.at[i].header.sh_addr < file->sections.at[i].size)
      place.section = i;
  return (struct elf_function){place.section, place.value};
}
