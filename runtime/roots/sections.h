/* Finds a section of a loaded file by name. Only the file on disk has the section headers. */
#ifndef SP_RUNTIME_ROOTS_SECTIONS_H
#define SP_RUNTIME_ROOTS_SECTIONS_H

#include <stddef.h>
#include <stdint.h>

struct dl_phdr_info;

struct sp_section {
  const uint8_t *start; /* in memory */
  size_t size;
};

/* Empty if there is none, or if the file cannot be read or is no longer the one that was loaded. */
struct sp_section sp_find_section(const struct dl_phdr_info *file, const char *name);

#endif
