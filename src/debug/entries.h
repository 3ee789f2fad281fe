/* The tree of entries in .debug_info, and the abbreviations that describe their forms. */
#ifndef STILLPOINT_DEBUG_ENTRIES_H
#define STILLPOINT_DEBUG_ENTRIES_H

#include "src/object/object.h"

#include <dwarf.h>

enum { DWARF_VERSION = 4, ADDRESS_SIZE = 8 };

/* A place in an entry's values that refers to another entry or, without one, to a symbol. */
struct link {
  struct entry *entry;
  struct relocation relocation;
};

struct entry {
  unsigned tag;
  uint32_t offset; /* once written */
  struct entry *parent, *first_child, *last_child, *next;
  struct bytes forms, values;
  ARRAY(struct link) links;
};

/* The parent may be null, and given later. */
struct entry *new_entry(struct arena *arena, unsigned tag, struct entry *parent);
void adopt_entry(struct entry *parent, struct entry *child);

/* Starts an attribute, whose value the caller appends. */
void open_attribute(struct entry *entry, unsigned attribute, unsigned form);
void put_linked(struct entry *entry, unsigned size, uint32_t type, uint32_t symbol, int64_t addend);

/* The first two do nothing for null. */
void add_text(struct entry *entry, unsigned attribute, const char *text);
void add_reference(struct entry *entry, unsigned attribute, struct entry *target);
void add_number(struct entry *entry, unsigned attribute, int64_t number);

/* Refers to the present end of a section. */
void add_section_offset(struct entry *entry, unsigned attribute, struct object *object,
                        uint32_t section);

static inline uint32_t add_debug_section(struct object *object, const char *name) {
  return add_section(object, name, SHT_PROGBITS, 0, NONE);
}

/* Requires: every entry that is referred to is in the tree. */
void write_entries(struct object *object, struct entry *root);

#endif
