/* Stillpoint's compiler as a library. It never prints or exits. */
#ifndef STILLPOINT_COMPILER_H
#define STILLPOINT_COMPILER_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum stillpoint_output {
  STILLPOINT_OBJECT,           /* a position-independent ELF object */
  STILLPOINT_ASSEMBLY,         /* text for an assembler */
  STILLPOINT_MACHINE_IR,       /* the native back end's allocated machine IR, as text */
  STILLPOINT_EXPLICIT_BITCODE, /* LLVM IR with gc.statepoint and gc.relocate */
  STILLPOINT_EXPLICIT_TEXT,
  STILLPOINT_NO_OUTPUT, /* only the checks */
};

enum stillpoint_backend {
  STILLPOINT_BACKEND_DEFAULT, /* native where it supports the target and the module, else LLVM's */
  STILLPOINT_BACKEND_NATIVE,
  STILLPOINT_BACKEND_LLVM,
};

enum stillpoint_collector {
  STILLPOINT_COLLECTOR_BUILTIN,  /* polls, barriers and inline allocation for Stillpoint's heap */
  STILLPOINT_COLLECTOR_EXTERNAL, /* none of them; sp_alloc is an ordinary call */
};

enum stillpoint_stackmap {
  STILLPOINT_STACKMAP_COMPACT,
  STILLPOINT_STACKMAP_LLVM, /* version 3, in .llvm_stackmaps */
};

enum stillpoint_roots {
  STILLPOINT_ROOTS_REGISTERS,
  STILLPOINT_ROOTS_STACK, /* for walkers that cannot recover registers */
};

enum stillpoint_tagging {
  STILLPOINT_TAGGING_OF_MODULE,
  STILLPOINT_TAGGING_EVEN_INTS,
  STILLPOINT_TAGGING_ODD_INTS,
};

enum stillpoint_polls {
  STILLPOINT_POLLS_OF_COLLECTOR,
  STILLPOINT_POLLS_OF_MODULE, /* its own gc.safepoint_poll */
  STILLPOINT_POLLS_NONE,
};

/* All zero gives the defaults. docs/command.md describes each under its option's name. */
struct stillpoint_options {
  unsigned optimization; /* 0 to 3 */
  enum stillpoint_output output;
  enum stillpoint_backend backend;
  enum stillpoint_collector collector;
  enum stillpoint_stackmap stackmap;
  enum stillpoint_roots roots;
  enum stillpoint_tagging tagging;
  enum stillpoint_polls polls;
  const char *target, *cpu;
  unsigned jobs;   /* the most threads to use; 0 leaves that to the compiler */
  bool executable; /* the object will not go into a shared library, which allows faster code */
  bool check;      /* run the machine verifier and the symbolic checker */
  bool print_bases, print_live;
  bool exits_next;    /* the process ends after this compilation, which then need not free memory */
  unsigned drop_root; /* to test the checks: leave the Nth root out of the maps */
};

struct stillpoint_result {
  char *data; /* the output, on success */
  size_t size;
  char *errors; /* on failure: each error with its place and its cause, as lines of text */
  char *notes;  /* what the options asked to have printed, or null */
};

/* Compiles a module from its text or bitcode. `name` stands for it in errors. Whether this succeeds
 * or not, the caller frees the result. */
bool stillpoint_compile(const char *name, const void *input, size_t size,
                        const struct stillpoint_options *options, struct stillpoint_result *result);

enum stillpoint_view { STILLPOINT_VIEW_TABLE, STILLPOINT_VIEW_JSON, STILLPOINT_VIEW_DISASSEMBLY };

/* Describes the stack maps of an ELF object, shared library or program, as text. */
bool stillpoint_show_maps(const char *name, const void *input, size_t size,
                          enum stillpoint_view view, struct stillpoint_result *result);

void stillpoint_result_free(struct stillpoint_result *result);

#ifdef __cplusplus
}
#endif

#endif
