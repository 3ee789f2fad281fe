/* An ELF object that the JIT loads. */
#ifndef STILLPOINT_JIT_OBJECT_H
#define STILLPOINT_JIT_OBJECT_H

#include <elf.h>
#include <stdbool.h>

/* As gdb's manual lays it out, under "JIT Compilation Interface". */
struct debugger_entry {
  struct debugger_entry *next, *previous;
  char *file;
  uint64_t size;
};

/* It comes from our own compiler, so nothing in it is checked. Loading gives each section its
 * address, which is all that gdb needs. */
struct jit_object {
  struct debugger_entry entry;
  char *name;
  Elf64_Shdr *sections;
  const Elf64_Sym *symbols;
  const Elf64_Word *extended_sections; /* by symbol */
  const char *section_names, *symbol_names;
  uint32_t section_count, symbol_count;
  uint32_t unit_flags; /* NONE if it is not managed */
  void *unwind_table;  /* or null */
  char *first_code;
  bool is_announced;
};

/* Finds the tables in `entry.file`. */
void open_object(struct jit_object *object);

/* The number of the section that defines a symbol; 0 if none does. */
static inline uint32_t section_of_symbol(const struct jit_object *object, uint32_t symbol) {
  uint32_t number = object->symbols[symbol].st_shndx;
  if (number == SHN_XINDEX)
    return object->extended_sections[symbol];
  return number < SHN_LORESERVE ? number : 0;
}

static inline uintptr_t address_of_symbol(const struct jit_object *object, uint32_t symbol) {
  return object->sections[section_of_symbol(object, symbol)].sh_addr +
         object->symbols[symbol].st_value;
}

static inline const char *symbol_name(const struct jit_object *object, uint32_t symbol) {
  return object->symbol_names + object->symbols[symbol].st_name;
}

#endif
