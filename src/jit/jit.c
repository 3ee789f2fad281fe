/* The entry points of <stillpoint/jit.h>. */
#include "src/driver/job.h"
#include "src/jit/link.h"
#include "src/jit/thread_exits.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The C library keeps destructors by the file that they belong to, which any address can stand for.
 */
int add_destructor(void (*destructor)(void *), void *argument, void *file) __asm__("__cxa_atexit");
void run_destructors(void *file) __asm__("__cxa_finalize");

static bool run(void (*step)(struct module *, struct job *, struct stillpoint_result *),
                const char *name, void *extra, struct stillpoint_result *result) {
  return run_job(&(struct job){step, {.name = name}, .extra = extra}, result);
}

static char *lasting_copy(struct module *module, const char *text) {
  char *copy = text ? strdup(text) : NULL;
  if (text && !copy)
    longjmp(module->escape, 1);
  return copy;
}

static void add_to_runtime(struct module *module, const struct stillpoint_jit *jit,
                           const struct sp_added_code *code) {
  const char *refusal = jit->runtime->add(code);
  if (refusal)
    refuse(module, NULL, "%s", refusal);
}

struct opening {
  struct stillpoint_jit *jit;
  const struct sp_jit_runtime *runtime;
};

static void open_jit(struct module *module, struct job *job, struct stillpoint_result *result) {
  (void)result;
  struct opening *opening = job->extra;
  struct stillpoint_options options = job->options;
  if (!opening->runtime || opening->runtime->version != SP_JIT_VERSION)
    refuse(module, NULL, "the JIT needs the sp_jit_runtime of this release");
  if (options.stackmap != STILLPOINT_STACKMAP_COMPACT || options.output != STILLPOINT_OBJECT)
    refuse(module, NULL, "the JIT makes machine code with compact stack maps, and nothing else");
  struct stillpoint_jit *jit = opening->jit = calloc(1, sizeof *jit);
  if (!jit)
    longjmp(module->escape, 1);
  *jit = (struct stillpoint_jit){opening->runtime, options, PTHREAD_MUTEX_INITIALIZER,
                                 .perf_map = open_perf_map()};

  jit->options.target = jit->options.cpu = jit->options.print_after = jit->options.function = NULL;
  jit->options.target = lasting_copy(module, options.target);
  jit->options.cpu = lasting_copy(module, options.cpu);
  jit->options.print_after = lasting_copy(module, options.print_after);
  jit->options.function = lasting_copy(module, options.function);
  if (!regions_open(&jit->text, &jit->data))
    longjmp(module->escape, 1);
  static const uint32_t taggings[] = {[STILLPOINT_TAGGING_EVEN_INTS] = SP_UNIT_EVEN_INTS,
                                      [STILLPOINT_TAGGING_ODD_INTS] = SP_UNIT_ODD_INTS};
  uint32_t flags = taggings[options.tagging] | (options.compressed ? SP_UNIT_COMPRESSED : 0);
  if (flags)
    add_to_runtime(module, jit,
                   &(struct sp_added_code){"a JIT", .flags = flags, .common_flags = UINT32_MAX});
}

struct stillpoint_jit *stillpoint_jit_new(const struct sp_jit_runtime *runtime,
                                          const struct stillpoint_options *options,
                                          struct stillpoint_result *result) {
  struct opening opening = {NULL, runtime};
  struct job job = {open_jit,
                    {.name = "<jit>"},
                    options ? *options : (struct stillpoint_options){0},
                    .extra = &opening};
  job.options.exits_next = false;
  if (run_job(&job, result))
    return opening.jit;
  stillpoint_jit_free(opening.jit);
  return NULL;
}

/* Requires: the lock. Undoes as much as was done. */
static void release(struct stillpoint_jit *jit, struct stillpoint_code *code) {
  if (code->is_in_runtime)
    jit->runtime->remove(&code->added);
  for (size_t i = 0; i < code->definition_count; i++)
    tdelete(&code->definitions[i], &jit->definitions, compare_definitions);
  for (size_t i = 0; i < code->used_count; i++)
    code->used[i]->user_count--;
  for (size_t i = 0; i < code->object_count; i++) {
    if (code->objects[i].is_announced)
      withdraw_object(&code->objects[i]);
    free(code->objects[i].entry.file);
    free(code->objects[i].name);
  }
  if (code->thread_block.generation)
    thread_block_close(&code->thread_block);
  /* perf's map cannot say that a function has gone. */
  region_give(&jit->text, code->text, !jit->perf_map);
  region_give(&jit->data, code->data, true);
  free(code->objects);
  free(code->definitions);
  free(code->used);
  free(code->actions);
  free(code);
}

static const char *function_at(const struct sp_added_code *added, uintptr_t address) {
  const struct stillpoint_code *code = (const struct stillpoint_code *)added;
  for (const struct jit_object *object = code->objects; object < code->objects + code->object_count;
       object++)
    for (uint32_t i = 0; i < object->symbol_count; i++)
      if (ELF64_ST_TYPE(object->symbols[i].st_info) == STT_FUNC &&
          address - address_of_symbol(object, i) < object->symbols[i].st_size)
        return symbol_name(object, i);
  return added->name;
}

static void register_units(struct link *link) {
  struct stillpoint_code *code = link->code;
  struct extent maps = extent_of_group(link, SP_MAP_SECTION),
                globals = extent_of_group(link, SP_GLOBALS_SECTION);
  struct sp_added_code *added = &code->added;
  *added = (struct sp_added_code){code->objects[0].name,
                                  code->text.start,
                                  code->text.start + code->text.size,
                                  (const uint8_t *)maps.start,
                                  (const uint8_t *)(maps.start + maps.size),
                                  (const struct sp_root_run *)globals.start,
                                  (const struct sp_root_run *)(globals.start + globals.size),
                                  .common_flags = UINT32_MAX,
                                  .function_at = function_at};
  bool is_managed = false;
  for (const struct jit_object *object = code->objects; object < code->objects + code->object_count;
       object++) {
    if (object->unit_flags == NONE)
      continue;
    if (is_managed && (object->unit_flags ^ added->flags) & (SP_UNIT_EVEN_INTS | SP_UNIT_ODD_INTS))
      refuse(link->module, NULL, "mixed tagging: %s differs; give all managed code the same scheme",
             object->name);
    is_managed = true;
    added->flags |= object->unit_flags;
    added->common_flags &= object->unit_flags;
  }
  if (is_managed)
    add_to_runtime(link->module, link->jit, added);
  code->is_in_runtime = is_managed;
}

static void link_code(struct module *module, struct job *job, struct stillpoint_result *result) {
  (void)result;
  struct link *link = job->extra;
  link->module = module;
  /* Only names that are missing or defined twice would stop a linker as well. */
  link->program->needs_linker = true;
  lay_out(link);
  if (link->program->entry)
    check_needs_no_linker(link);
  link->program->needs_linker = false;
  resolve_symbols(link);
  check_missing_symbols(link);
  link->program->needs_linker = true;
  apply_relocations(link);
  link->program->needs_linker = false;
  gather_actions(link);
  register_units(link);
}

static void gather_notes(char **notes, struct stillpoint_result *result) {
  char *joined = NULL;
  if (result->notes && asprintf(&joined, "%s%s", *notes ? *notes : "", result->notes) >= 0) {
    free(*notes);
    *notes = joined;
  }
  free(result->notes);
  result->notes = NULL;
}

static bool compile_all(const struct stillpoint_jit *jit, struct stillpoint_code *code,
                        const struct stillpoint_source *sources, size_t count, char **notes,
                        struct stillpoint_result *result) {
  code->objects = calloc(count + 1, sizeof *code->objects);
  if (!code->objects)
    return fail_at_once("<jit>", "out of memory", result);
  for (size_t i = 0; i < count; i++) {
    bool compiled =
        compile_for_jit(&sources[i], &jit->options, &code->objects[i].unit_flags, result);
    gather_notes(notes, result);
    if (!compiled)
      return false;
    struct jit_object *object = &code->objects[code->object_count++];
    object->entry = (struct debugger_entry){.file = result->data, .size = result->size};
    object->name = strdup(name_of_source(&sources[i]));
    if (!object->name)
      return fail_at_once("<jit>", "out of memory", result);
  }
  return true;
}

struct stillpoint_code *jit_load(struct stillpoint_jit *jit,
                                 const struct stillpoint_source *sources, size_t count,
                                 struct program_request *program,
                                 struct stillpoint_result *result) {
  struct stillpoint_code *code = calloc(1, sizeof *code);
  if (!code) {
    fail_at_once("<jit>", "out of memory", result);
    return NULL;
  }
  char *notes = NULL;
  bool compiled = compile_all(jit, code, sources, count, &notes, result);
  pthread_mutex_lock(&jit->lock);
  struct link link = {.jit = jit, .code = code, .program = program};
  if (compiled && run(link_code, code->objects[0].name, &link, result)) {
    code->jit = jit;
    code->handle = (void *)link.text.start;
    for (size_t i = 0; i < count; i++)
      announce_object(&code->objects[i], jit->perf_map);
    code->older = jit->newest;
    if (code->older)
      code->older->newer = code;
    jit->newest = code;
  } else {
    release(jit, code);
    code = NULL;
  }
  pthread_mutex_unlock(&jit->lock);
  result->notes = notes;
  return code;
}

static void call(void *function) {
  (*(action *)function)();
}

/* What the constructors register runs before the destructors, which run last to first. */
void jit_start(struct stillpoint_code *code, int count, char **arguments) {
  for (size_t i = 0; i < code->destructor_count; i++)
    add_destructor(call, &code->actions[code->constructor_count + i], code->handle);
  for (size_t i = 0; i < code->constructor_count; i++)
    ((void (*)(int, char **, char **))code->actions[i])(count, arguments, environ);
}

struct stillpoint_code *stillpoint_jit_add(struct stillpoint_jit *jit,
                                           const struct stillpoint_source *sources, size_t count,
                                           struct stillpoint_result *result) {
  struct stillpoint_code *code =
      jit_load(jit, sources, count, &(struct program_request){0}, result);
  if (code)
    jit_start(code, 0, (char *[]){NULL});
  return code;
}

/* Nothing may come to refer to the code while its destructors run without the lock. */
static void remove_code(struct stillpoint_jit *jit, struct stillpoint_code *code) {
  for (; code->definition_count; code->definition_count--)
    tdelete(&code->definitions[code->definition_count - 1], &jit->definitions, compare_definitions);
  *(code->newer ? &code->newer->older : &jit->newest) = code->older;
  if (code->older)
    code->older->newer = code->newer;
  pthread_mutex_unlock(&jit->lock);
  finish_thread_exits(code->handle);
  run_destructors(code->handle);
  pthread_mutex_lock(&jit->lock);
  release(jit, code);
}

bool stillpoint_jit_remove(struct stillpoint_jit *jit, struct stillpoint_code *code,
                           struct stillpoint_result *result) {
  *result = (struct stillpoint_result){0};
  if (code->jit != jit)
    return fail_at_once(code->objects[0].name, "this code belongs to another JIT", result);
  pthread_mutex_lock(&jit->lock);
  bool is_free = !code->user_count;
  if (is_free)
    remove_code(jit, code);
  else
    fail_at_once(code->objects[0].name,
                 "code that was added later refers to this; remove that first", result);
  pthread_mutex_unlock(&jit->lock);
  return is_free;
}

void stillpoint_jit_free(struct stillpoint_jit *jit) {
  if (!jit)
    return;
  pthread_mutex_lock(&jit->lock);
  while (jit->newest)
    remove_code(jit, jit->newest);
  pthread_mutex_unlock(&jit->lock);
  tdestroy(jit->definitions, free);
  region_close(&jit->text);
  region_close(&jit->data);
  if (jit->perf_map)
    fclose(jit->perf_map);
  free((char *)jit->options.target);
  free((char *)jit->options.cpu);
  free((char *)jit->options.print_after);
  free((char *)jit->options.function);
  free(jit);
}

struct defining {
  struct stillpoint_jit *jit;
  struct definition definition;
};

/* The definition and its name are one block. */
static void define(struct module *module, struct job *job, struct stillpoint_result *result) {
  (void)result;
  struct defining *defining = job->extra;
  const char *name = defining->definition.name;
  if (find_definition(defining->jit, name))
    refuse(module, NULL, "'%s' is already defined", name);
  struct definition *kept = malloc(sizeof *kept + strlen(name) + 1);
  if (kept) {
    *kept = defining->definition;
    kept->name = memcpy(kept + 1, name, strlen(name) + 1);
  }
  if (!kept || !tsearch(kept, &defining->jit->definitions, compare_definitions)) {
    free(kept);
    longjmp(module->escape, 1);
  }
}

bool stillpoint_jit_define(struct stillpoint_jit *jit, const char *name, const void *address,
                           struct stillpoint_result *result) {
  pthread_mutex_lock(&jit->lock);
  bool defined = run(define, "<jit>", &(struct defining){jit, {name, (uintptr_t)address}}, result);
  pthread_mutex_unlock(&jit->lock);
  return defined;
}

void *stillpoint_jit_lookup(struct stillpoint_jit *jit, const char *name) {
  pthread_mutex_lock(&jit->lock);
  const struct definition *found = find_definition(jit, name);
  void *address = found ? (void *)found->address : NULL;
  if (found && found->is_thread_local) {
    const struct thread_block *block = &found->code->thread_block;
    address =
        find_thread_local(&(struct thread_index){(uintptr_t)block, found->address - block->image});
  }
  pthread_mutex_unlock(&jit->lock);
  return address;
}
