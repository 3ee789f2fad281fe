/* What the JIT needs of the runtime that is linked into the program. */
#ifndef SP_ABI_JIT_H
#define SP_ABI_JIT_H

#include "abi/unit.h"

#include <stdbool.h>
#include <stddef.h>

enum { SP_JIT_VERSION = 2 };

/* A list of these ends with a null name. */
struct sp_export {
  const char *name;
  void (*function)(void);
};

/* Managed code in memory that no program header describes. It must stay where it is while added. */
struct sp_added_code {
  const char *name;
  uintptr_t start,
      end; /* of its instructions; both 0 if it only declares `flags` for what is to come */
  const uint8_t *maps, *maps_end;
  const struct sp_root_run *globals, *globals_end;
  uint32_t flags;        /* enum sp_unit_flag: those that any of its units has */
  uint32_t common_flags; /* those that all have */
  const char *(*function_at)(const struct sp_added_code *code, uintptr_t address); /* its name */
};

struct sp_jit_runtime {
  uint32_t version;
  const struct sp_export *exports[2];
  ptrdiff_t (*mutator_offset)(void); /* of `sp_mutator` from the thread pointer */
  /* Both wait for a collection that is under way. The first returns null, or else why the heap
   * cannot take the code. */
  const char *(*add)(const struct sp_added_code *code);
  void (*remove)(const struct sp_added_code *code);
  bool (*is_attached)(void); /* whether collections read the calling thread's thread-locals */
};

#endif
