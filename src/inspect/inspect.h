/* `stillpoint maps`: reads the maps of a file in either format, and shows them. */
#ifndef STILLPOINT_INSPECT_INSPECT_H
#define STILLPOINT_INSPECT_INSPECT_H

#include "src/inspect/elf_file.h"

typedef ARRAY(struct sp_fact) fact_array;

struct shown_record {
  uint64_t offset;
  fact_array facts; /* in order of kind */
};

struct shown_function {
  struct elf_function place;
  bool is_compact;
  uint64_t frame_size;                /* of version 3 */
  ARRAY(struct shown_record) records; /* in order of offset */
};
typedef ARRAY(struct shown_function) shown_array;

shown_array read_maps(struct elf_file *file);

/* As in "rbx" and "[rsp+8]". */
const char *name_of_place(const struct elf_file *file, uint64_t place);
const char *name_of_register(const struct elf_file *file, unsigned number);

void show_as_text(struct elf_file *file, const shown_array *functions, bool disassemble,
                  struct bytes *out);
void show_as_json(struct elf_file *file, const shown_array *functions, struct bytes *out);

#endif
