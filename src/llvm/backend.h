/* LLVM's code generator as a back end: our rewriter before it, and our maps in its object. */
#ifndef STILLPOINT_LLVM_BACKEND_H
#define STILLPOINT_LLVM_BACKEND_H

#include "src/explicit/explicit.h"
#include "src/inspect/elf_file.h"
#include "src/maps/records.h"

/* Requires: `prepare_module`. Writes an object or assembly. */
void compile_through_llvm(struct module *module, struct bytes *out);

/* Replaces the version 3 maps of an object by compact ones. */
void convert_maps(struct module *module, const statepoint_notes *notes, struct bytes *object);

/* The rules of an object's .eh_frame. */
struct frames {
  struct elf_file file;
  struct Dwarf_CFI_s *rules;
  uint64_t *addresses; /* by section: where its code is taken to be */
};

struct frames frames_open(struct module *module, const struct bytes *object);

/* Claims, for the next record, how to find the caller from this return address. */
void describe_frame_at(const struct frames *frames, struct elf_function function, uint32_t offset,
                       struct map_records *map);

#endif
