/* The managed code that is loaded in this process, found through the notes of abi/unit.h or added
 * by a JIT. */
#ifndef SP_RUNTIME_ROOTS_UNITS_H
#define SP_RUNTIME_ROOTS_UNITS_H

#include "abi/jit.h"
#include "runtime/roots/sections.h"
#include "runtime/support/vector.h"

#include <pthread.h>
#include <stdbool.h>

/* A program, a shared library or added code that holds at least one unit. */
struct sp_image {
  const uint8_t *maps, *maps_end;
  const struct sp_root_run *globals, *globals_end;
};

struct sp_units {
  SP_VECTOR(struct sp_image) images;
  SP_VECTOR(struct sp_section) llvm_maps; /* one for each file that has LLVM's version 3 maps */
  uint32_t in_any, in_all; /* the sp_unit_flags that some unit has, and that every unit has */
  /* How many files the process has loaded and unloaded, managed or not. */
  unsigned long long loads, unloads;
  unsigned long long changes; /* grows with those, and when a JIT adds or removes code */
};

/* Looks again only if a file was loaded or unloaded since the last call. An unknown format or
 * mixed tagging is fatal. A library counts once it is relocated. The answer lasts until any thread
 * calls again, so with several threads it is for the one that has stopped the world. */
const struct sp_units *sp_units(void);

/* One thread's copies of the thread-local variables that hold references. Only that thread can
 * ask where they are, so it does so before it stops. */
struct sp_thread_locals {
  SP_VECTOR(struct sp_local_run {
    const struct sp_root_run *listed;
    void *start;
  })
  runs;
  unsigned long long changes; /* to the loaded code, that `runs` accounts for */
  unsigned long long files;   /* the loads and unloads by then, or 0 if one was unfinished */
};

/* Whether there is no need to find them again. It takes no lock of the runtime's. */
bool sp_has_found_thread_locals(const struct sp_thread_locals *locals);
void sp_find_thread_locals(struct sp_thread_locals *locals);
void sp_clear_thread_locals(struct sp_thread_locals *locals);

/* Drops those of libraries that sp_units has found to be gone. */
void sp_forget_unloaded(struct sp_thread_locals *locals);

/* Says whether this thread may unmap a library at any moment. While it may, other threads wait
 * before they ask libraries for their thread-locals, so it must not stop meanwhile. */
void sp_set_unloading(bool is_unloading);

bool sp_has_thread_locals(const struct sp_added_code *code);

/* They require that the world is not stopped. The first returns false if the tagging differs. */
bool sp_units_add(const struct sp_added_code *code);
void sp_units_remove(const struct sp_added_code *code);
void sp_forget_thread_locals(struct sp_thread_locals *locals, const struct sp_added_code *code);

extern pthread_mutex_t sp_units_lock;

/* Names a code address for a message, as a file and an offset that addr2line accepts, or as a
 * function of added code. The text lasts until the next call. */
const char *sp_describe_code(uintptr_t address);

#endif
