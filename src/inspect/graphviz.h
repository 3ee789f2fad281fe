/* Draws a function for Graphviz: its blocks, its safepoints, and the references live across each.
 */
#ifndef STILLPOINT_INSPECT_GRAPHVIZ_H
#define STILLPOINT_INSPECT_GRAPHVIZ_H

#include "src/passes/bases.h"

/* Requires: `finish_function`. Appends one graph. */
void draw_function(struct module *module, const struct flow *flow, const struct bases *bases,
                   struct bytes *out);

#endif
