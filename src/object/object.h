/* A relocatable ELF object while it is built: sections, symbols, relocations and groups. */
#ifndef STILLPOINT_OBJECT_OBJECT_H
#define STILLPOINT_OBJECT_OBJECT_H

#include "src/ir/constants.h"
#include "src/maps/version_3.h"

#include <elf.h>

struct relocation {
  uint32_t offset, type, symbol;
  int64_t addend;
};

struct section {
  const char *name;
  uint32_t type;
  uint64_t flags, alignment;
  struct bytes data;
  uint64_t zeros; /* the size of an SHT_NOBITS section */
  ARRAY(struct relocation) relocations;
  uint32_t linked; /* with SHF_LINK_ORDER: a symbol in the section that this lives and dies with */
  uint32_t group;  /* or NONE */
  uint32_t symbol; /* that stands for its start; NONE until one is needed */
};

/* In place of a section's number. A SIGNATURE does nothing but name a group. */
enum { UNDEFINED = -1, COMMON = -2, SIGNATURE = -3 };

struct symbol {
  const char *name;
  int32_t section;
  uint64_t value, size;
  uint8_t binding, type, visibility;
};

struct group {
  uint32_t signature; /* a symbol */
  bool deduplicates;
};

struct object {
  struct module *module;
  uint16_t machine;
  ARRAY(struct section) sections;
  ARRAY(struct symbol) symbols;
  ARRAY(struct group) groups;
  struct table symbol_numbers; /* by global, basic block, or the address of a runtime name */
  struct table group_numbers;  /* by comdat */
  uint32_t unwind_section, constants_section; /* NONE until needed */
  struct table common_entries;                /* of the unwind section, by personality */
  struct table pointers;                      /* by global: a word that holds its address */
  struct table retained;
  ARRAY(struct block_symbol {
    uint32_t symbol;
    LLVMValueRef function;
  })
  block_symbols;
  struct version_3 version_3;
};

struct object object_open(struct module *module, uint16_t machine);

uint32_t add_section(struct object *object, const char *name, uint32_t type, uint64_t flags,
                     uint32_t group);
uint32_t add_symbol(struct object *object, struct symbol symbol);
uint32_t section_symbol(struct object *object, uint32_t section);

/* Appends a field of `size` bytes that the linker fills. */
void put_relocated(struct object *object, uint32_t section, unsigned size, uint32_t type,
                   uint32_t symbol, int64_t addend);

/* The symbol of a function, variable, alias or address-taken block. */
uint32_t symbol_of(struct object *object, LLVMValueRef value);

/* The symbol of a name that the module need not declare. `name` must outlast the object. */
uint32_t runtime_symbol(struct object *object, const char *name, uint8_t type);

void define_symbol(struct object *object, uint32_t symbol, uint32_t section, uint64_t value,
                   uint64_t size);

/* Whether the global is sure to be in the same linked file as this object's code. */
bool is_in_same_file(const struct module *module, LLVMValueRef global);

bool is_thread_local(LLVMValueRef global);

/* The group of a function or variable in a comdat; else NONE. */
uint32_t group_of(struct object *object, LLVMValueRef global);

/* SHF_GNU_RETAIN if `llvm.used` names the global, so that the linker must keep it; else 0. */
uint64_t retention_of(struct object *object, LLVMValueRef global);

/* Requires: all functions are in the object. Adds the variables and aliases. */
void emit_globals(struct object *object);

void write_elf(struct object *object, struct bytes *out);
void write_assembly(struct object *object, struct bytes *out);

#endif
