/* Compiles modules into the running process. docs/library.md is the reference.
 *
 * Any number of threads may use one JIT at once. Results are as in compiler.h. */
#ifndef STILLPOINT_JIT_H
#define STILLPOINT_JIT_H

#include <stillpoint/compiler.h>

#ifdef __cplusplus
extern "C" {
#endif

struct stillpoint_jit;
struct stillpoint_code; /* what one call has added */

/* The runtime that is linked into the program defines this. */
struct sp_jit_runtime;
extern const struct sp_jit_runtime sp_jit_runtime;

/* Pass `&sp_jit_runtime`. The options are copied, and serve every module. Null on failure. */
struct stillpoint_jit *stillpoint_jit_new(const struct sp_jit_runtime *runtime,
                                          const struct stillpoint_options *options,
                                          struct stillpoint_result *result);

/* Removes all of its code, the newest first. */
void stillpoint_jit_free(struct stillpoint_jit *jit);

/* Gives a name to a function or variable of the program, for the modules that are added later. */
bool stillpoint_jit_define(struct stillpoint_jit *jit, const char *name, const void *address,
                           struct stillpoint_result *result);

/* A module: the caller's own if `module` is set, else its text or bitcode. */
struct stillpoint_source {
  struct LLVMOpaqueModule *module;
  const char *name;
  const void *data;
  size_t size;
};

/* Compiles and links modules, which may refer to one another, and runs their constructors. It keeps
 * nothing of the sources. On failure it returns null, and has added nothing. */
struct stillpoint_code *stillpoint_jit_add(struct stillpoint_jit *jit,
                                           const struct stillpoint_source *sources, size_t count,
                                           struct stillpoint_result *result);

/* The address of a function or variable that added code defines, or null. */
void *stillpoint_jit_lookup(struct stillpoint_jit *jit, const char *name);

/* Runs the code's destructors and releases it. No thread may be running it, or call it later. This
 * fails, and changes nothing, while other code refers to it by name. */
bool stillpoint_jit_remove(struct stillpoint_jit *jit, struct stillpoint_code *code,
                           struct stillpoint_result *result);

#ifdef __cplusplus
}
#endif

#endif
