/* Links a code's objects in memory. The steps run in the order in which they stand here, with the
 * JIT's lock held. What they leave in the code is released with it, even if a later one refuses. */
#ifndef STILLPOINT_JIT_LINK_H
#define STILLPOINT_JIT_LINK_H

#include "src/jit/jit.h"
#include "src/passes/for_linker.h"

/* An allocated section. Pieces of one group lie together: each thread-local one, and those whose
 * name is an identifier, which `__start_` and `__stop_` can then bound. */
struct piece {
  struct linked_object *owner;
  Elf64_Shdr *section;
  const Elf64_Shdr *relocations; /* or null */
  const char *name, *group;
  bool is_writable;
  bool is_reached;   /* from the entry */
  bool is_duplicate; /* a member of a comdat that an earlier object also has */
};

/* What a symbol of an object stands for. */
struct binding {
  uintptr_t address;
  struct stillpoint_code *code; /* that defines it, or null */
  uint32_t piece;               /* of this code, or NONE */
  uint32_t entry;               /* or NONE */
  bool is_missing;
};

struct linked_object {
  struct jit_object *object;
  uint32_t *piece_of;      /* by section; NONE if it is not loaded */
  struct binding *targets; /* by symbol */
};

/* A symbol's entry in the global offset table, and a jump through it for calls that cannot reach.
 */
struct got_entry {
  uint8_t jump[8];
  union {
    uintptr_t address;
    struct thread_index index;
  };
  ptrdiff_t from_thread_pointer;
};

struct link {
  struct module *module; /* for memory and errors */
  struct stillpoint_jit *jit;
  struct stillpoint_code *code;
  struct program_request *program;
  struct linked_object *objects;
  ARRAY(struct piece) pieces; /* in address order */
  struct got_entry *entries;
  uint32_t entry_count;
  struct extent text; /* all that is not writable */
};

/* layout.c. Ensures: every piece and common symbol has its address, and the bytes are there. */
void lay_out(struct link *link);

/* program.c */
void check_needs_no_linker(struct link *link);

/* symbols.c. Ensures: the JIT knows the code's definitions, and every symbol has its target. */
void resolve_symbols(struct link *link);

/* program.c */
void check_missing_symbols(struct link *link);

/* relocate.c. Ensures: the code can run. */
void apply_relocations(struct link *link);

/* actions.c */
void gather_actions(struct link *link);

static inline const Elf64_Rela *relocations_of(const struct piece *piece, size_t *count) {
  *count = piece->relocations ? piece->relocations->sh_size / sizeof(Elf64_Rela) : 0;
  return *count ? (const Elf64_Rela *)(piece->owner->object->entry.file +
                                       piece->relocations->sh_offset)
                : NULL;
}

/* Its start is 0 if no section has the name. */
struct extent extent_of_group(const struct link *link, const char *group);

/* Zeroed memory that outlasts the link. */
void *lasting_array(struct link *link, size_t count, size_t size);

/* Records an error in the function or variable that a piece holds. */
void report_in_piece(struct link *link, const struct piece *piece, const char *cause);

#endif
