#include "src/jit/object.h"

void open_object(struct jit_object *object) {
  char *file = object->entry.file;
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)file;
  Elf64_Shdr *sections = object->sections = (Elf64_Shdr *)(file + header->e_shoff);
  object->section_count = header->e_shnum ? header->e_shnum : (uint32_t)sections[0].sh_size;
  uint32_t names = header->e_shstrndx == SHN_XINDEX ? sections[0].sh_link : header->e_shstrndx;
  object->section_names = file + sections[names].sh_offset;
  for (const Elf64_Shdr *section = sections; section < sections + object->section_count; section++)
    if (section->sh_type == SHT_SYMTAB) {
      object->symbols = (const Elf64_Sym *)(file + section->sh_offset);
      object->symbol_count = (uint32_t)(section->sh_size / sizeof(Elf64_Sym));
      object->symbol_names = file + sections[section->sh_link].sh_offset;
    } else if (section->sh_type == SHT_SYMTAB_SHNDX) {
      object->extended_sections = (const Elf64_Word *)(file + section->sh_offset);
    }
}
