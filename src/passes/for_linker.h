/* The last passes before a back end, which make the module fit what will link it. Both require
 * `prepare_module`. */
#ifndef STILLPOINT_PASSES_FOR_LINKER_H
#define STILLPOINT_PASSES_FOR_LINKER_H

#include "src/ir/module.h"

enum { DEFAULT_PRIORITY = 65535 }; /* of constructors and destructors */

void prepare_for_linker(struct module *module);
void prepare_for_jit(struct module *module);

/* Whether a linker defines `__start_` and `__stop_` for the section. */
bool is_bounded_section(const char *name);

#endif
