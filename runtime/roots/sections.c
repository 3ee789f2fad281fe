#include "runtime/roots/sections.h"

#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool holds(struct sp_section image, uint64_t offset, uint64_t size) {
  return offset <= image.size && size <= image.size - offset;
}

static struct sp_section search(const struct dl_phdr_info *file, struct sp_section image,
                                const char *name) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image.start;
  size_t segments = file->dlpi_phnum * sizeof(Elf64_Phdr), length = strlen(name) + 1;
  if (!holds(image, 0, sizeof *header) || !holds(image, header->e_phoff, segments) ||
      memcmp(image.start + header->e_phoff, file->dlpi_phdr, segments) != 0 ||
      !holds(image, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)) ||
      header->e_shstrndx >= header->e_shnum)
    return (struct sp_section){0};
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(image.start + header->e_shoff);
  for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
    uint64_t named_at = sections[header->e_shstrndx].sh_offset + section->sh_name;
    if (section->sh_flags & SHF_ALLOC && holds(image, named_at, length) &&
        !memcmp(image.start + named_at, name, length))
      return (struct sp_section){(const uint8_t *)(file->dlpi_addr + section->sh_addr),
                                 section->sh_size};
  }
  return (struct sp_section){0};
}

struct sp_section sp_find_section(const struct dl_phdr_info *file, const char *name) {
  struct sp_section found = {0};
  int descriptor =
      open(file->dlpi_name[0] ? file->dlpi_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return found;
  struct stat status;
  void *image = fstat(descriptor, &status) == 0
                    ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                    : MAP_FAILED;
  close(descriptor);
  if (image != MAP_FAILED) {
    found = search(file, (struct sp_section){image, status.st_size}, name);
    munmap(image, status.st_size);
  }
  return found;
}
