#include "runtime/roots/units.h"

#include "abi/llvm_map.h"
#include "runtime/roots/llvm_source.h"
#include "runtime/support/event.h"
#include "runtime/support/fatal.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/single_threaded.h>

enum { TAGGING = SP_UNIT_EVEN_INTS | SP_UNIT_ODD_INTS };

static struct sp_units units;
pthread_mutex_t sp_units_lock = PTHREAD_MUTEX_INITIALIZER;

typedef SP_VECTOR(const struct sp_added_code *) code_list;

/* What a JIT has added. Its flags count for good, since objects outlive the code that made them. */
static struct {
  code_list code, with_thread_locals;
  uint32_t in_any, in_all;
  bool changed;
} added = {.in_all = UINT32_MAX};
static size_t images_of_files; /* they come first */
static void *unready;          /* an address in a managed library that was left out, or null */

/* The files that have thread-local roots. */
static struct {
  SP_VECTOR(struct sp_image) images;
  bool any_library, are_registered;
  pthread_t unloader; /* or 0 */
  struct sp_event unloaded;
} local_files;
static atomic_ullong thread_local_changes;

/* The first unit ever seen sets the tagging for good, or the heap does if it is made before that.
 */
static struct {
  bool seen;
  uint32_t tagging;
  char file[160];
} first;

static const char *file_name(const struct dl_phdr_info *file) {
  return file->dlpi_name[0] ? file->dlpi_name : program_invocation_name;
}

static const char *tagging_name(uint32_t tagging) {
  return tagging == SP_UNIT_EVEN_INTS ? "even-ints" : tagging ? "odd-ints" : "no tagging";
}

static bool agrees_on_tagging(const char *name, uint32_t tagging) {
  if (!first.seen) {
    first.seen = true;
    first.tagging = tagging;
    snprintf(first.file, sizeof first.file, "%s", name);
  }
  return tagging == first.tagging;
}

static void check_tagging(const struct dl_phdr_info *file, uint32_t tagging) {
  if (!agrees_on_tagging(file_name(file), tagging))
    sp_fatal("mixed tagging: %s has code built with %s, and %s has code built with %s; "
             "compile all of it with the same --tagging",
             first.file, tagging_name(first.tagging), file_name(file), tagging_name(tagging));
}

static const void *bound(const int32_t *field) {
  return (const char *)field + *field;
}

static bool is_relocated(void *address) {
  struct dl_find_object found;
  return _dl_find_object(address, &found) == 0;
}

/* dl_iterate_phdr lists a library as soon as it is mapped. The unwinder's index has it only once it
 * is relocated and its loading can no longer fail, which is before any constructor runs. */
static bool is_ready(const struct dl_phdr_info *file, const void *inside) {
  if (!file->dlpi_name[0] || is_relocated((void *)inside))
    return true;
  unready = (void *)inside;
  return false;
}

static bool any_thread_local(const struct sp_root_run *run, const struct sp_root_run *end) {
  for (; run < end; run++)
    if (run->flags & SP_RUN_THREAD_LOCAL)
      return true;
  return false;
}

static void add_image(const struct dl_phdr_info *file, const struct sp_unit *unit) {
  struct sp_image image = {bound(&unit->maps_start), bound(&unit->maps_stop),
                           bound(&unit->globals_start), bound(&unit->globals_stop)};
  SP_PUSH(units.images, image);
  if (any_thread_local(image.globals, image.globals_end)) {
    SP_PUSH(local_files.images, image);
    local_files.any_library |= file->dlpi_name[0] != 0;
  }
}

static void add_unit(const struct dl_phdr_info *file, const struct sp_unit *unit, bool new_image) {
  if (new_image && !is_ready(file, unit))
    return;
  check_tagging(file, unit->flags & TAGGING);
  units.in_any |= unit->flags;
  units.in_all &= unit->flags;
  if (new_image)
    add_image(file, unit);
}

static void read_notes(const struct dl_phdr_info *file, const Elf64_Phdr *segment,
                       size_t earlier_images) {
  const char *notes = (const char *)(file->dlpi_addr + segment->p_vaddr);
  size_t padding = segment->p_align == 8 ? 7 : 3;
  for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= segment->p_memsz;) {
    const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
    size_t descriptor = (at + sizeof *note + note->n_namesz + padding) & ~padding;
    at = (descriptor + note->n_descsz + padding) & ~padding;
    if (descriptor + note->n_descsz > segment->p_memsz || note->n_namesz != sizeof SP_NOTE_NAME ||
        memcmp(note + 1, SP_NOTE_NAME, sizeof SP_NOTE_NAME) != 0)
      continue;
    if (note->n_type != SP_FORMAT_VERSION || note->n_descsz < sizeof(struct sp_unit))
      sp_fatal("%s has stack maps of format version %u, and this runtime reads version %d; "
               "link with the runtime of the release that compiled it",
               file_name(file), note->n_type, SP_FORMAT_VERSION);
    add_unit(file, (const struct sp_unit *)(notes + descriptor),
             units.images.count == earlier_images);
  }
}

static int read_file(struct dl_phdr_info *file, size_t size, void *started) {
  (void)size;
  if (!*(bool *)started) {
    if (file->dlpi_adds == units.loads && file->dlpi_subs == units.unloads &&
        !(unready && is_relocated(unready)))
      return 1;
    *(bool *)started = true;
    units.loads = file->dlpi_adds;
    units.unloads = file->dlpi_subs;
    unready = NULL;
    units.images.count = units.llvm_maps.count = local_files.images.count = 0;
    local_files.any_library = local_files.are_registered = false;
    units.in_any = first.tagging;
    units.in_all = UINT32_MAX;
  }
  size_t earlier_images = units.images.count;
  for (unsigned i = 0; i < file->dlpi_phnum; i++)
    if (file->dlpi_phdr[i].p_type == PT_NOTE)
      read_notes(file, &file->dlpi_phdr[i], earlier_images);
  /* Nothing ties a version 3 table to a note, so its code is taken to be the most demanding. */
  struct sp_section maps = sp_find_section(file, SP_LLVM_MAP_SECTION);
  if (maps.size && is_ready(file, maps.start)) {
    SP_PUSH(units.llvm_maps, maps);
    units.in_any |= SP_UNIT_INTERIOR | (sp_llvm_has_compressed(maps) ? SP_UNIT_COMPRESSED : 0);
    units.in_all = 0;
  }
  return 0;
}

static void append_added_code(void) {
  units.images.count = images_of_files;
  for (size_t i = 0; i < added.code.count; i++) {
    const struct sp_added_code *code = added.code.items[i];
    SP_PUSH(units.images,
            (struct sp_image){code->maps, code->maps_end, code->globals, code->globals_end});
  }
  units.in_any |= added.in_any;
  units.in_all &= added.in_all;
  units.changes++;
  added.changed = false;
}

static void lock_current_files(void) {
  int program_errno = errno;
  bool started = false;
  pthread_mutex_lock(&sp_units_lock);
  dl_iterate_phdr(read_file, &started);
  if (started)
    images_of_files = units.images.count;
  added.changed |= started;
  thread_local_changes += started;
  errno = program_errno;
}

const struct sp_units *sp_units(void) {
  lock_current_files();
  if (added.changed)
    append_added_code();
  agrees_on_tagging("a program that used the heap before it loaded managed code", 0);
  pthread_mutex_unlock(&sp_units_lock);
  return &units;
}

bool sp_has_thread_locals(const struct sp_added_code *code) {
  return any_thread_local(code->globals, code->globals_end);
}

bool sp_units_add(const struct sp_added_code *code) {
  lock_current_files();
  bool agrees = agrees_on_tagging(code->name, code->flags & TAGGING);
  if (agrees) {
    added.in_any |= code->flags;
    added.in_all &= code->common_flags;
    added.changed = true;
  }
  if (agrees && code->start)
    SP_PUSH(added.code, code);
  if (agrees && sp_has_thread_locals(code)) {
    SP_PUSH(added.with_thread_locals, code);
    thread_local_changes++;
  }
  pthread_mutex_unlock(&sp_units_lock);
  return agrees;
}

static void remove_from(code_list *list, const struct sp_added_code *code) {
  for (size_t i = list->count; i--;)
    if (list->items[i] == code) {
      list->items[i] = list->items[--list->count];
      return;
    }
}

void sp_units_remove(const struct sp_added_code *code) {
  pthread_mutex_lock(&sp_units_lock);
  remove_from(&added.code, code);
  remove_from(&added.with_thread_locals, code);
  added.changed = true;
  pthread_mutex_unlock(&sp_units_lock);
}

void sp_forget_thread_locals(struct sp_thread_locals *locals, const struct sp_added_code *code) {
  pthread_mutex_lock(&sp_units_lock);
  for (size_t i = locals->runs.count; i--;)
    if (locals->runs.items[i].listed >= code->globals &&
        locals->runs.items[i].listed < code->globals_end)
      locals->runs.items[i] = locals->runs.items[--locals->runs.count];
  pthread_mutex_unlock(&sp_units_lock);
}

static bool is_loaded(const struct sp_root_run *run) {
  for (size_t i = 0; i < local_files.images.count; i++)
    if (run >= local_files.images.items[i].globals && run < local_files.images.items[i].globals_end)
      return true;
  for (size_t i = 0; i < added.with_thread_locals.count; i++)
    if (run >= added.with_thread_locals.items[i]->globals &&
        run < added.with_thread_locals.items[i]->globals_end)
      return true;
  return false;
}

void sp_forget_unloaded(struct sp_thread_locals *locals) {
  pthread_mutex_lock(&sp_units_lock);
  for (size_t i = locals->runs.count; i--;)
    if (!is_loaded(locals->runs.items[i].listed))
      locals->runs.items[i] = locals->runs.items[--locals->runs.count];
  pthread_mutex_unlock(&sp_units_lock);
}

void sp_set_unloading(bool is_unloading) {
  pthread_mutex_lock(&sp_units_lock);
  local_files.unloader = is_unloading ? pthread_self() : 0;
  pthread_mutex_unlock(&sp_units_lock);
  sp_event_signal(&local_files.unloaded);
}

static void *do_nothing(void *unused) {
  return unused;
}

/* The loader registers a library's thread-locals just after it indexes the library, under a lock
 * that it gives up before any constructor runs. Only the making of a thread waits for that lock
 * without waiting for the constructors too. */
static void await_registration(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  sigset_t signals;
  int program_errno = errno;
  sigfillset(&signals);
  pthread_attr_init(&attributes);
  pthread_attr_setsigmask_np(&attributes, &signals);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_create(&thread, &attributes, do_nothing, NULL);
  pthread_attr_destroy(&attributes);
  errno = program_errno;
}

static bool is_unloading_elsewhere(void) {
  return local_files.any_library && local_files.unloader &&
         !pthread_equal(local_files.unloader, pthread_self());
}

static void add_thread_locals(struct sp_thread_locals *locals, const struct sp_root_run *run,
                              const struct sp_root_run *end) {
  for (; run < end; run++)
    if (run->flags & SP_RUN_THREAD_LOCAL)
      SP_PUSH(locals->runs, (struct sp_local_run){run, ((void *(*)(void))(uintptr_t)run->start)()});
}

static void lock_thread_locals(struct sp_thread_locals *locals) {
  for (;;) {
    lock_current_files();
    locals->files = unready ? 0 : units.loads + units.unloads;
    if (locals->changes == thread_local_changes)
      return;
    if (!is_unloading_elsewhere())
      break;
    unsigned seen = sp_event_count(&local_files.unloaded);
    pthread_mutex_unlock(&sp_units_lock);
    sp_event_wait(&local_files.unloaded, seen, false, 0);
  }
  if (local_files.any_library && !local_files.are_registered && !__libc_single_threaded)
    await_registration();
  local_files.are_registered = true;
  locals->changes = thread_local_changes;
  locals->runs.count = 0;
  for (size_t i = 0; i < local_files.images.count; i++)
    add_thread_locals(locals, local_files.images.items[i].globals,
                      local_files.images.items[i].globals_end);
  for (size_t i = 0; i < added.with_thread_locals.count; i++) {
    const struct sp_added_code *code = added.with_thread_locals.items[i];
    add_thread_locals(locals, code->globals, code->globals_end);
  }
}

static int count_files(struct dl_phdr_info *file, size_t size, void *count) {
  (void)size;
  *(unsigned long long *)count = file->dlpi_adds + file->dlpi_subs;
  return 1;
}

bool sp_has_found_thread_locals(const struct sp_thread_locals *locals) {
  unsigned long long files = 0;
  dl_iterate_phdr(count_files, &files);
  return files == locals->files && locals->changes == thread_local_changes;
}

void sp_find_thread_locals(struct sp_thread_locals *locals) {
  lock_thread_locals(locals);
  pthread_mutex_unlock(&sp_units_lock);
}

void sp_clear_thread_locals(struct sp_thread_locals *locals) {
  lock_thread_locals(locals);
  for (size_t i = 0; i < locals->runs.count; i++) {
    const struct sp_root_run *run = locals->runs.items[i].listed;
    char *slot = (char *)locals->runs.items[i].start + run->offset;
    for (uint64_t k = 0; k < run->count; k++, slot += run->stride)
      memset(slot, 0, run->flags & SP_RUN_COMPRESSED ? 4 : 8);
  }
  pthread_mutex_unlock(&sp_units_lock);
}

static char description[256];

static int describe_in_file(struct dl_phdr_info *file, size_t size, void *address) {
  (void)size;
  uintptr_t offset = (uintptr_t)address - file->dlpi_addr;
  for (unsigned i = 0; i < file->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &file->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz)
      return snprintf(description, sizeof description, "%s+%#" PRIxPTR, file_name(file), offset);
  }
  return 0;
}

const char *sp_describe_code(uintptr_t address) {
  for (size_t i = 0; i < added.code.count; i++) {
    const struct sp_added_code *code = added.code.items[i];
    if (address - code->start < code->end - code->start)
      return code->function_at(code, address);
  }
  if (!dl_iterate_phdr(describe_in_file, (void *)address))
    snprintf(description, sizeof description, "%#" PRIxPTR, address);
  return description;
}
