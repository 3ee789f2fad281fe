/* Stillpoint's compiler as a library. docs/library.md is the reference.
 *
 * It never prints, and returns errors as values. Any number of threads may call it at once. Whether
 * a call succeeds or not, it fills in its result, which the caller frees. */
#ifndef STILLPOINT_COMPILER_H
#define STILLPOINT_COMPILER_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A pointer to it is an LLVMModuleRef. */
struct LLVMOpaqueModule;

enum stillpoint_output {
  STILLPOINT_OBJECT,           /* a position-independent ELF object */
  STILLPOINT_ASSEMBLY,         /* text for an assembler */
  STILLPOINT_MACHINE_IR,       /* the native back end's allocated machine IR, as text */
  STILLPOINT_EXPLICIT_BITCODE, /* LLVM IR with gc.statepoint and gc.relocate */
  STILLPOINT_EXPLICIT_TEXT,
  STILLPOINT_NO_OUTPUT,         /* only the checks */
  STILLPOINT_PROTECTED_BITCODE, /* LLVM IR that is safe to optimize */
  STILLPOINT_PROTECTED_TEXT,
  STILLPOINT_GRAPH, /* for Graphviz: each function with its safepoints and live references */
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

/* All zero gives the defaults, and so does a null pointer. docs/command.md describes each under its
 * option's name. */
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
  bool debug_text;    /* give IR text without debug info a line table of that text, as -g does */
  bool time_passes;
  const char *print_after; /* a pass's name, or "all" */
  const char *function;    /* the only one that `print_after` and a graph show */
  bool compressed;         /* for a JIT: later modules will use compressed references */
  bool in_place; /* with an explicit back end: compile the caller's module itself, which saves a
                     copy and leaves the module good only for disposal */
};

struct stillpoint_error {
  const char *file;      /* the source file that debug info names, else the module's name */
  unsigned line, column; /* from 1; 0 if unknown */
  const char *function;  /* the function or global, without its @; or null */
  const char *code;      /* the instruction, or the line that could not be parsed; or null */
  const char *cause;     /* what is wrong, and the fix */
};

struct stillpoint_result {
  char *data; /* the output, with a zero byte after it; null on failure, or if it has none */
  size_t size;
  char *errors; /* on failure: all of `error_list` as lines of text */
  char *notes;  /* what the options asked to have printed, or null */
  struct stillpoint_error *error_list;
  size_t error_count;
};

void stillpoint_result_free(struct stillpoint_result *result);

/* Compiles a module from its text or bitcode. `name` stands for it in errors. */
bool stillpoint_compile(const char *name, const void *input, size_t size,
                        const struct stillpoint_options *options, struct stillpoint_result *result);

/* These three leave the caller's module as it is, but for `in_place`. No other thread may use its
 * context meanwhile. */
bool stillpoint_compile_module(struct LLVMOpaqueModule *module,
                               const struct stillpoint_options *options,
                               struct stillpoint_result *result);

/* The steps before the optimizer. Returns a new module in the same context, or null. The caller may
 * run LLVM's optimizer on it, but no pass that outlines code, and then pass it to any function here
 * or to the JIT, which take up the steps after the optimizer. */
struct LLVMOpaqueModule *stillpoint_protect(struct LLVMOpaqueModule *module,
                                            const struct stillpoint_options *options,
                                            struct stillpoint_result *result);

/* Returns a new module with explicit statepoints, for LLVM's own code generator; or null. */
struct LLVMOpaqueModule *stillpoint_rewrite(struct LLVMOpaqueModule *module,
                                            const struct stillpoint_options *options,
                                            struct stillpoint_result *result);

enum stillpoint_view { STILLPOINT_VIEW_TABLE, STILLPOINT_VIEW_JSON, STILLPOINT_VIEW_DISASSEMBLY };

/* Describes the stack maps of an ELF object, shared library or program, as text. */
bool stillpoint_show_maps(const char *name, const void *input, size_t size,
                          enum stillpoint_view view, struct stillpoint_result *result);

/* Such as "0.2.0 (LLVM 22.1.8)". */
const char *stillpoint_version(void);

#ifdef __cplusplus
}
#endif

#endif
