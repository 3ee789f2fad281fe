/* Finds what each name stands for: added code and the program's definitions first, then what a
 * linker would supply, then the runtime, and last whatever the process exports. */
#include "abi/fast_path.h"
#include "src/jit/link.h"
#include "src/jit/thread_exits.h"

#include <dlfcn.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* libgcc has these for __builtin_cpu_supports. */
extern char cpu_model[] __asm__("__cpu_model"), cpu_features[] __asm__("__cpu_features2");
void find_cpu(void) __asm__("__cpu_indicator_init");

int compare_definitions(const void *left, const void *right) {
  return strcmp(((const struct definition *)left)->name, ((const struct definition *)right)->name);
}

struct definition *find_definition(const struct stillpoint_jit *jit, const char *name) {
  struct definition *const *found =
      tfind(&(struct definition){name}, &jit->definitions, compare_definitions);
  return found ? *found : NULL;
}

void report_in_piece(struct link *link, const struct piece *piece, const char *cause) {
  const struct jit_object *object = piece->owner->object;
  struct arena *arena = &link->module->arena;
  struct stillpoint_error error = {arena_format(arena, "%s", object->name), .cause = cause};
  for (uint32_t i = 0; i < object->symbol_count && !error.function; i++)
    if (&object->sections[section_of_symbol(object, i)] == piece->section &&
        object->symbols[i].st_size)
      error.function = arena_format(arena, "%s", symbol_name(object, i));
  add_error(link->module, error);
  if (link->module->error_count >= MOST_ERRORS)
    stop_if_reported(link->module);
}

static void place_own_symbol(struct link *link, struct linked_object *linked, uint32_t number) {
  const Elf64_Sym *symbol = &linked->object->symbols[number];
  struct binding *target = &linked->targets[number];
  uint32_t section = section_of_symbol(linked->object, number);
  target->piece = section ? linked->piece_of[section] : NONE;
  target->code = link->code;
  if (symbol->st_shndx != SHN_COMMON)
    target->address = address_of_symbol(linked->object, number);
  if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC && section) {
    link->entries[target->entry].address = target->address;
    target->address = (uintptr_t)link->entries[target->entry].jump;
  }
}

/* Why `new` cannot give way to `old`, or null. */
static const char *conflict(const struct definition *old, const struct definition *new) {
  if (!new->is_weak)
    return "this name is already defined; give each definition its own, or make them internal";
  if (old->code && old->code != new->code &&
      (new->variable_size > old->variable_size || new->is_writable > old->is_writable))
    return "the variable that already has this name is smaller or constant; give this one another "
           "name";
  return NULL;
}

/* What earlier code defines is in use already, so only a definition of this code can give way. */
static void define(struct link *link, const struct linked_object *linked, uint32_t number) {
  struct stillpoint_code *code = link->code;
  const Elf64_Sym *symbol = &linked->object->symbols[number];
  unsigned type = ELF64_ST_TYPE(symbol->st_info);
  uint32_t piece = linked->targets[number].piece;
  bool is_common = symbol->st_shndx == SHN_COMMON;
  struct definition *new = &code->definitions[code->definition_count];
  *new = (struct definition){
      .name = symbol_name(linked->object, number),
      .address = linked->targets[number].address,
      .code = code,
      .is_weak = is_common || ELF64_ST_BIND(symbol->st_info) == STB_WEAK,
      .is_thread_local = type == STT_TLS,
      .is_common = is_common,
      .is_writable = type == STT_TLS || piece == NONE || link->pieces.at[piece].is_writable,
      .variable_size = type == STT_OBJECT || type == STT_TLS ? symbol->st_size : 0,
      .piece = piece};
  struct definition **found = tsearch(new, &link->jit->definitions, compare_definitions);
  if (!found)
    longjmp(link->module->escape, 1);
  struct definition *old = *found;
  bool is_larger = old->is_common && is_common && new->variable_size > old->variable_size;
  if (old == new)
    code->definition_count++;
  else if (old->code == code && old->is_weak && (!new->is_weak || is_larger))
    *old = *new;
  else if (conflict(old, new))
    add_error(link->module, (struct stillpoint_error){
                                arena_format(&link->module->arena, "%s", linked->object->name),
                                .function = arena_format(&link->module->arena, "%s", new->name),
                                .cause = conflict(old, new)});
}

static bool find_bound(const struct link *link, const char *name, uintptr_t *address) {
  bool is_start = !strncmp(name, "__start_", strlen("__start_"));
  if (!is_start && strncmp(name, "__stop_", strlen("__stop_")) != 0)
    return false;
  struct extent group = extent_of_group(link, strchr(name + 2, '_') + 1);
  *address = group.start + (is_start ? 0 : group.size);
  return *address;
}

static uintptr_t find_export(const struct sp_export *list, const char *name) {
  while (list->name && strcmp(list->name, name) != 0)
    list++;
  return (uintptr_t)list->function;
}

static uintptr_t find_outside(const struct link *link, const char *name) {
  static const struct sp_export linked_in[] = {
      {"__tls_get_addr", (action)find_thread_local},
      {"__cxa_thread_atexit", (action)add_thread_exit},
      {"__cxa_thread_atexit_impl", (action)add_thread_exit},
      {"__cpu_indicator_init", find_cpu},
      {0}};
  const struct sp_jit_runtime *runtime = link->jit->runtime;
  uintptr_t address = 0;
  if (!strcmp(name, SP_MUTATOR))
    return (uintptr_t)__builtin_thread_pointer() + runtime->mutator_offset();
  if (!strcmp(name, "__dso_handle") || !strcmp(name, "_GLOBAL_OFFSET_TABLE_"))
    return link->text.start;
  if (!strcmp(name, "__cpu_model") || !strcmp(name, "__cpu_features2"))
    return (uintptr_t)(strcmp(name, "__cpu_model") ? cpu_features : cpu_model);
  if (find_bound(link, name, &address))
    return address;
  const struct sp_export *lists[] = {linked_in, runtime->exports[0], runtime->exports[1]};
  for (size_t i = 0; i < COUNT_OF(lists) && !address; i++)
    address = find_export(lists[i], name);
  return address ? address : (uintptr_t)dlsym(RTLD_DEFAULT, name);
}

static void resolve(struct link *link, struct linked_object *linked, uint32_t number,
                    struct table *used) {
  struct stillpoint_code *code = link->code;
  struct binding *target = &linked->targets[number];
  const char *name = symbol_name(linked->object, number);
  const struct definition *found = find_definition(link->jit, name);
  if (found && found->is_thread_local &&
      ELF64_ST_TYPE(linked->object->symbols[number].st_info) != STT_TLS)
    refuse(link->module, NULL, "'%s' is thread-local, but %s does not declare it so", name,
           linked->object->name);
  target->address = found ? found->address : find_outside(link, name);
  target->code = found ? found->code : NULL;
  target->piece = found && found->code == code ? found->piece : NONE;
  target->is_missing = !found && !target->address &&
                       ELF64_ST_BIND(linked->object->symbols[number].st_info) != STB_WEAK;
  if (target->code && target->code != code && table_add(used, target->code)) {
    code->used[code->used_count++] = target->code;
    target->code->user_count++;
  }
}

/* A comdat is known by its signature, so it is a duplicate if that resolves to another object. */
static void mark_duplicates(struct link *link, const struct linked_object *linked) {
  const struct jit_object *object = linked->object;
  for (const Elf64_Shdr *group = object->sections; group < object->sections + object->section_count;
       group++) {
    const Elf64_Word *words = (const Elf64_Word *)(object->entry.file + group->sh_offset);
    if (group->sh_type != SHT_GROUP || !(words[0] & GRP_COMDAT))
      continue;
    const struct binding *signature = &linked->targets[group->sh_info];
    bool is_duplicate = signature->piece == NONE
                            ? signature->code != link->code && signature->code
                            : link->pieces.at[signature->piece].owner != linked;
    for (size_t i = 1; i < group->sh_size / sizeof *words; i++)
      if (linked->piece_of[words[i]] != NONE)
        link->pieces.at[linked->piece_of[words[i]]].is_duplicate = is_duplicate;
  }
}

static bool is_global(const struct jit_object *object, uint32_t symbol) {
  return ELF64_ST_BIND(object->symbols[symbol].st_info) != STB_LOCAL;
}

void resolve_symbols(struct link *link) {
  struct stillpoint_code *code = link->code;
  struct linked_object *end = link->objects + code->object_count;
  size_t globals = 0;
  for (struct linked_object *linked = link->objects; linked < end; linked++)
    for (uint32_t i = 0; i < linked->object->symbol_count; i++)
      globals += is_global(linked->object, i);
  code->definitions = lasting_array(link, globals, sizeof *code->definitions);
  code->used = lasting_array(link, globals, sizeof(struct stillpoint_code *));
  for (struct linked_object *linked = link->objects; linked < end; linked++)
    for (uint32_t i = 0; i < linked->object->symbol_count; i++) {
      place_own_symbol(link, linked, i);
      if (is_global(linked->object, i) && linked->object->symbols[i].st_shndx != SHN_UNDEF)
        define(link, linked, i);
    }
  stop_if_reported(link->module);
  struct table used = {.arena = &link->module->arena};
  for (struct linked_object *linked = link->objects; linked < end; linked++) {
    for (uint32_t i = 0; i < linked->object->symbol_count; i++)
      if (is_global(linked->object, i))
        resolve(link, linked, i, &used);
    mark_duplicates(link, linked);
  }
}
