/* What is asked of the code as a whole: that the names which it can reach exist, and that a program
 * does without a process of its own. */
#include "src/jit/link.h"

#include <dlfcn.h>
#include <string.h>

static bool starts_with_any(const char *name, const char *const *prefixes, size_t count) {
  while (count--)
    if (!strncmp(name, prefixes[count], strlen(prefixes[count])))
      return true;
  return false;
}

static bool is_variable_of_library(const char *name) {
  void *address = dlsym(RTLD_DEFAULT, name), *symbol = NULL;
  Dl_info file;
  return address && dladdr1(address, &file, &symbol, RTLD_DL_SYMENT) && symbol &&
         ELF64_ST_TYPE(((const Elf64_Sym *)symbol)->st_info) == STT_OBJECT;
}

/* The libraries have been bound to their own allocators and variables, `getopt` has been used, and
 * those that the program opens could not see the runtime. */
static bool needs_fresh_process(const struct jit_object *object, uint32_t number) {
  static const char *const replaceable[] = {
      "malloc",        "free", "calloc", "realloc", "memalign", "posix_memalign",
      "aligned_alloc", "_Znw", "_Zna",   "_Zdl",    "_Zda"};
  static const char *const of_linker[] = {
      "__executable_start", "__ehdr_start", "__etext", "__bss_start",    "__init_array_",
      "__fini_array_",      "_DYNAMIC",     "getopt",  "__posix_getopt", "dlopen"};
  static const char *const bounds[] = {"etext", "edata", "end"};
  const Elf64_Sym *symbol = &object->symbols[number];
  const char *name = symbol_name(object, number);
  if (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
    return false;
  if (symbol->st_shndx != SHN_UNDEF && starts_with_any(name, replaceable, COUNT_OF(replaceable)))
    return dlsym(RTLD_DEFAULT, name);
  if (symbol->st_shndx != SHN_UNDEF)
    return symbol->st_info == ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT) && is_variable_of_library(name);
  for (size_t i = 0; i < COUNT_OF(bounds); i++)
    if (!strcmp(name + (*name == '_'), bounds[i]))
      return true;
  return starts_with_any(name, of_linker, COUNT_OF(of_linker));
}

void check_needs_no_linker(struct link *link) {
  static const char *const of_start_up[] = {".preinit_array", ".ctors", ".dtors"};
  bool needs = false;
  EACH (piece, link->pieces)
    needs |= starts_with_any(piece->name, of_start_up, COUNT_OF(of_start_up));
  for (size_t k = 0; k < link->code->object_count; k++)
    for (uint32_t i = 0; i < link->objects[k].object->symbol_count; i++)
      needs |= needs_fresh_process(link->objects[k].object, i);
  if (needs)
    refuse(link->module, NULL, "the program needs a process of its own");
}

static void reach(struct link *link, index_array *work, uint32_t piece) {
  if (piece != NONE && !link->pieces.at[piece].is_reached) {
    link->pieces.at[piece].is_reached = true;
    PUSH(&link->module->arena, *work, piece);
  }
}

static bool is_root(const struct piece *piece) {
  static const char *const prefixes[] = {".init_array", ".fini_array", ".eh_frame"};
  return starts_with_any(piece->name, prefixes, COUNT_OF(prefixes)) ||
         piece->section->sh_flags & SHF_GNU_RETAIN;
}

/* An unwind table names every function, and keeps none of them. */
static void follow(struct link *link, index_array *work, const struct piece *piece) {
  bool is_unwind_table = !strcmp(piece->name, ".eh_frame");
  size_t count;
  for (const Elf64_Rela *at = relocations_of(piece, &count); count--; at++) {
    uint32_t symbol = (uint32_t)ELF64_R_SYM(at->r_info);
    struct binding *target = &piece->owner->targets[symbol];
    if (target->is_missing)
      report_in_piece(link, piece,
                      arena_format(&link->module->arena, "undefined reference to '%s'",
                                   symbol_name(piece->owner->object, symbol)));
    target->is_missing = false;
    if (target->piece != NONE &&
        !(is_unwind_table && link->pieces.at[target->piece].section->sh_flags & SHF_EXECINSTR))
      reach(link, work, target->piece);
  }
}

void check_missing_symbols(struct link *link) {
  index_array work = {0};
  for (uint32_t i = 0; i < link->pieces.count; i++)
    if (!link->program->entry || is_root(&link->pieces.at[i]))
      reach(link, &work, i);
  if (link->program->entry) {
    const struct definition *entry = find_definition(link->jit, link->program->entry);
    if (!entry || entry->code != link->code)
      refuse(link->module, NULL, "the program has no function @%s", link->program->entry);
    reach(link, &work, entry->piece);
  }
  for (uint32_t i = 0; i < work.count; i++)
    follow(link, &work, &link->pieces.at[work.at[i]]);
  stop_if_reported(link->module);
}
