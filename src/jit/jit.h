/* The JIT's state. Modules are compiled to ordinary ELF objects, by either back end, and the
 * objects of one call are linked together, and released together. */
#ifndef STILLPOINT_JIT_JIT_H
#define STILLPOINT_JIT_JIT_H

#include "abi/jit.h"
#include "src/ir/module.h"
#include "src/jit/region.h"
#include "src/jit/thread_locals.h"
#include "src/jit/tools.h"

#include <pthread.h>
#include <stillpoint/jit.h>

struct definition {
  const char *name;
  uintptr_t address;            /* of a thread-local: that of its initial value */
  struct stillpoint_code *code; /* null if the program gave it */
  bool is_weak, is_thread_local, is_common, is_writable;
  uint64_t variable_size;
  uint32_t piece; /* while its code is being linked */
};

typedef void (*action)(void);

struct stillpoint_code {
  struct sp_added_code added; /* first, so that the runtime's pointer to it leads here */
  struct stillpoint_jit *jit;
  struct stillpoint_code *older, *newer;
  struct jit_object *objects; /* names point into these */
  size_t object_count;
  struct extent text, data;
  void *handle; /* its `__dso_handle` */

  bool is_in_runtime;
  struct thread_block thread_block;
  struct definition *definitions;
  size_t definition_count;
  struct stillpoint_code **used; /* the other code that this refers to */
  size_t used_count, user_count;
  action *actions; /* its constructors, and then its destructors */
  size_t constructor_count, destructor_count;
};

struct stillpoint_jit {
  const struct sp_jit_runtime *runtime;
  struct stillpoint_options options;
  pthread_mutex_t lock; /* guards all below, and each code's links and counts */
  void *definitions;    /* a tree for <search.h> */
  struct stillpoint_code *newest;
  struct region text, data;
  FILE *perf_map;
};

int compare_definitions(const void *left, const void *right);
struct definition *find_definition(const struct stillpoint_jit *jit, const char *name);

/* With an entry, the code is a whole program. The entry must be defined, and a name that is not
 * matters only if the entry or a constructor can reach it. */
struct program_request {
  const char *entry;
  bool needs_linker; /* set if the load fails for want of a process of the program's own */
};

/* The two halves of `stillpoint_jit_add`. */
struct stillpoint_code *jit_load(struct stillpoint_jit *jit,
                                 const struct stillpoint_source *sources, size_t count,
                                 struct program_request *program, struct stillpoint_result *result);
void jit_start(struct stillpoint_code *code, int count, char **arguments);

#endif
