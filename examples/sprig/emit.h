/* The emitter turns a unit's tree into an LLVM module. */
#ifndef SPRIG_EMIT_H
#define SPRIG_EMIT_H

#include <llvm-c/Core.h>

#include "parse.h"

struct emit_options {
  const char *entry; /* the name of the `int (void)` that runs the unit; it returns 1 on an error */
  bool echo;         /* print the unit's value */
  bool debug;        /* give it a line table */
};

/* Release the module with dispose_module. */
LLVMModuleRef emit_unit(struct unit *unit, const struct node *tree, struct emit_options options);

#endif
