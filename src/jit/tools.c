#include "src/jit/tools.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

/* libgcc's: each takes a whole .eh_frame section that ends with a zero word. */
void register_frames(void *table) __asm__("__register_frame");
void deregister_frames(void *table) __asm__("__deregister_frame");

enum { DEBUGGER_REGISTERS = 1, DEBUGGER_UNREGISTERS = 2 };

/* gdb looks for these two names among the exported ones. They are weak because LLVM's own JIT
 * defines them too. */
#define FOR_DEBUGGER __attribute__((weak, visibility("protected")))
extern struct debugger_list {
  uint32_t version, action;
  struct debugger_entry *changed, *first;
} debugger_list __asm__("__jit_debug_descriptor");
void debugger_breakpoint(void) __asm__("__jit_debug_register_code");

FOR_DEBUGGER struct debugger_list debugger_list = {.version = 1};
FOR_DEBUGGER void debugger_breakpoint(void) {}

static pthread_mutex_t debugger_lock = PTHREAD_MUTEX_INITIALIZER;

FILE *open_perf_map(void) {
  const char *setting = getenv("STILLPOINT_PERF");
  if (!setting || strcmp(setting, "1") != 0)
    return NULL;
  char path[32];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
  return file < 0 ? NULL : fdopen(file, "a");
}

static void list_functions(const struct jit_object *object, FILE *perf_map) {
  for (uint32_t i = 0; i < object->symbol_count; i++) {
    const Elf64_Sym *symbol = &object->symbols[i];
    const char *name = symbol_name(object, i);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_size)
      fprintf(perf_map, "%" PRIx64 " %" PRIx64 " %.*s\n", address_of_symbol(object, i),
              symbol->st_size, (int)strcspn(name, "\n"), name);
  }
  fflush(perf_map);
}

static void tell_debugger(struct debugger_entry *entry, uint32_t action) {
  debugger_list.changed = entry;
  debugger_list.action = action;
  void (*volatile breakpoint)(void) = debugger_breakpoint;
  breakpoint();
}

void announce_object(struct jit_object *object, FILE *perf_map) {
  if (object->unwind_table) {
    register_frames(object->unwind_table);
    /* Before version 13, libgcc sorts new tables in at the next search, and for many at once that
     * takes quadratic time. */
    _Unwind_FindEnclosingFunction(object->first_code + 1);
  }
  if (perf_map)
    list_functions(object, perf_map);
  struct debugger_entry *entry = &object->entry;
  pthread_mutex_lock(&debugger_lock);
  entry->next = debugger_list.first;
  if (entry->next)
    entry->next->previous = entry;
  debugger_list.first = entry;
  tell_debugger(entry, DEBUGGER_REGISTERS);
  pthread_mutex_unlock(&debugger_lock);
  object->is_announced = true;
}

void withdraw_object(struct jit_object *object) {
  if (object->unwind_table)
    deregister_frames(object->unwind_table);
  struct debugger_entry *entry = &object->entry;
  pthread_mutex_lock(&debugger_lock);
  *(entry->previous ? &entry->previous->next : &debugger_list.first) = entry->next;
  if (entry->next)
    entry->next->previous = entry->previous;
  tell_debugger(entry, DEBUGGER_UNREGISTERS);
  pthread_mutex_unlock(&debugger_lock);
}
