/* Runs one call of the library: catches its refusal, tries again where that helps, and turns what
 * the module has gathered into the caller's result. */
#ifndef STILLPOINT_DRIVER_JOB_H
#define STILLPOINT_DRIVER_JOB_H

#include "src/ir/module.h"

#include <stillpoint/jit.h>

struct job {
  /* Gives the result its output, or refuses. */
  void (*run)(struct module *module, struct job *job, struct stillpoint_result *result);
  struct stillpoint_source source;
  struct stillpoint_options options;
  bool keeps_names, is_for_jit;
  void *extra;         /* for `run` */
  uint32_t unit_flags; /* as `compile_for_jit` gives them */
};

bool run_job(struct job *job, struct stillpoint_result *result);

/* For a call that fails before it has a job. Returns false. */
bool fail_at_once(const char *name, const char *cause, struct stillpoint_result *result);

const char *name_of_source(const struct stillpoint_source *source);

void set_output(struct module *module, struct stillpoint_result *result,
                const struct bytes *output);

/* compile.c. The result's data is then an object for the JIT's loader, and the flags are those of
 * abi/unit.h, or NONE if the module is not managed. */
bool compile_for_jit(const struct stillpoint_source *source,
                     const struct stillpoint_options *options, uint32_t *unit_flags,
                     struct stillpoint_result *result);

#endif
