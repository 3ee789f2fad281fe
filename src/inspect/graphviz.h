/* Draws a function for Graphviz: its blocks, its safepoints, and the references live across each.
 */
#ifndef STILLPOINT_INSPECT_GRAPHVIZ_H
#define STILLPOINT_INSPECT_GRAPHVIZ_H

#include "src/passes/bases.h"

/* Requires: `finish_function`. Gives the table, for each safepoint, a list of what is live. */
void note_safepoints(struct module *module, const struct flow *flow, const struct bases *bases,
                     struct table *live);

/* Appends a graph for each function that was noted. */
void draw_functions(struct module *module, const struct table *live, struct bytes *out);

#endif
