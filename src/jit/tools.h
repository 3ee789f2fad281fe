/* How the unwinder, gdb and perf get to know of a loaded object. */
#ifndef STILLPOINT_JIT_TOOLS_H
#define STILLPOINT_JIT_TOOLS_H

#include "src/jit/object.h"

#include <stdio.h>

void announce_object(struct jit_object *object, FILE *perf_map);
void withdraw_object(struct jit_object *object);

/* Null unless STILLPOINT_PERF=1, since the file outlasts the process. */
FILE *open_perf_map(void);

#endif
