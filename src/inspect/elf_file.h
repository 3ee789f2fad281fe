/* An ELF file in memory, read through libelf: its sections, and the functions that its maps point
 * to. A damaged file is refused. */
#ifndef STILLPOINT_INSPECT_ELF_FILE_H
#define STILLPOINT_INSPECT_ELF_FILE_H

#include "abi/llvm_map.h"
#include "src/ir/module.h"

#include <libelf.h>

struct elf_section {
  Elf64_Shdr header;
  const char *name;
  uint8_t *bytes;
  size_t size;
  uint32_t symbol; /* that stands for its start, or 0 */
};

/* In an object, a section and an offset in it. In a linked file, a section and an address. */
struct elf_function {
  uint32_t section;
  uint64_t value, size;
  const char *name; /* null without a symbol */
};

struct elf_file {
  struct module *module;
  Elf *elf;
  bool is_object, is_x86;
  ARRAY(struct elf_section) sections;
  uint32_t symbol_table;    /* a section, or 0 */
  struct table functions;   /* by `key_of` their place */
  struct table relocations; /* likewise: the entry's section and index */
};

/* The module owns the handle from here on. */
struct elf_file elf_file_open(struct module *module, Elf *elf);

/* The function whose address a field holds; `stored` is what its bytes say that is. */
struct elf_function elf_function_at(struct elf_file *file, uint32_t section, uint64_t offset,
                                    uint64_t stored);

/* The name of what a relocation at this place refers to, or null. */
const char *elf_target_name(struct elf_file *file, uint32_t section, uint64_t offset);

static inline const uint8_t *elf_place_registers(const struct elf_file *file) {
  static const uint8_t registers[2][4] = {SP_AARCH64_PLACE_REGISTERS, SP_X86_64_PLACE_REGISTERS};
  return registers[file->is_x86];
}

/* The registers that SP_FACT_SAVES can name; returns their number. */
static inline unsigned elf_saved_registers(const struct elf_file *file, const uint8_t **numbers) {
  static const uint8_t of_x86[] = SP_X86_64_SAVED_REGISTERS,
                       of_aarch64[] = SP_AARCH64_SAVED_REGISTERS;
  *numbers = file->is_x86 ? of_x86 : of_aarch64;
  return file->is_x86 ? COUNT_OF(of_x86) : COUNT_OF(of_aarch64);
}

#endif
