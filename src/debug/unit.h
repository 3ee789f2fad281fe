/* What the parts of the DWARF writer share. An object has one compilation unit. */
#ifndef STILLPOINT_DEBUG_UNIT_H
#define STILLPOINT_DEBUG_UNIT_H

#include "src/debug/debug.h"
#include "src/debug/entries.h"
#include "src/debug/metadata.h"

struct debug {
  struct module *module;
  struct object *object;
  struct arena *arena;
  struct entry *root;
  uint32_t lines, ranges, locations; /* sections */

  struct table entries; /* by node */
  metadata_array unfilled;
  struct table definitions; /* by subprogram: the entry of its code */
  struct table expressions;
  ARRAY(struct function_span {
    uint32_t symbol;
    uint32_t size;
  })
  functions;

  struct table file_numbers;
  struct bytes files, line_program;
  ARRAY(struct relocation) line_relocations;
};

/* declarations.c. The entry of a type or a namespace, or of a function apart from any code; null
 * for null. It is empty until `fill_declarations`. */
struct entry *declaration_of(struct debug *debug, LLVMMetadataRef metadata);
void fill_declarations(struct debug *debug);
/* Adds the name, place and type of a variable or of any of those. */
void add_basics(struct debug *debug, struct entry *entry, const struct node *node);
void add_function_basics(struct debug *debug, struct entry *entry, const struct node *node);
struct entry *enclosing_entry(struct debug *debug, const struct node *node);

/* lines.c */
const char *path_of(struct debug *debug, LLVMMetadataRef file);
uint32_t file_number(struct debug *debug, LLVMMetadataRef file);
/* The source location of a stretch of code, or null if it has none of its own. */
LLVMMetadataRef location_of(const struct code_origin *origin);
void add_lines(struct debug *debug, const struct code *code, uint32_t start);
void write_lines(struct debug *debug);

/* locations.c. For each piece, the function's places that are for it, in order. */
index_array *places_by_piece(struct debug *debug, const struct code *code);
void add_location(struct debug *debug, struct entry *entry, const struct code *code, uint32_t start,
                  const struct variable *variable, const index_array *places);

/* Makes the offsets that follow in a list of ranges or locations relative to a symbol. */
static inline void put_base_address(struct debug *debug, uint32_t section, uint32_t symbol) {
  put_number(&debug->object->sections.at[section].data, UINT64_MAX, ADDRESS_SIZE);
  put_relocated(debug->object, section, ADDRESS_SIZE, R_X86_64_64, symbol, 0);
}

static inline void put_range(struct debug *debug, uint32_t section, uint32_t from, uint32_t to) {
  put_number(&debug->object->sections.at[section].data, from, ADDRESS_SIZE);
  put_number(&debug->object->sections.at[section].data, to, ADDRESS_SIZE);
}

#endif
