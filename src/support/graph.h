/* Directed graphs over dense numbers, rooted at node 0: depth-first order, dominators and loops.
 * Control flow in IR and in machine IR uses them, and so does the flow of base pointers. */
#ifndef STILLPOINT_SUPPORT_GRAPH_H
#define STILLPOINT_SUPPORT_GRAPH_H

#include "src/support/arena.h"

struct arc {
  uint32_t from, to;
};
typedef ARRAY(struct arc) arc_array;

/* The neighbours of node n are node[start[n]] up to node[start[n + 1]], in the order of the arcs.
 */
struct adjacency {
  uint32_t *start, *node;
};

struct graph {
  uint32_t count;
  struct adjacency successors, predecessors;
  uint32_t reachable;
  /* The reachable nodes in reverse postorder. A node's last successor is explored last, which
   * puts it right after the node where that is possible. */
  uint32_t *order;
  uint32_t *preorder;      /* each node's depth-first number; NONE if unreachable */
  uint32_t *by_preorder;   /* the inverse */
  uint32_t *subtree_end;   /* the first such number after the node's descendants */
  uint32_t *search_parent; /* the node from which the search reached this one */
};

struct graph graph_build(struct arena *arena, uint32_t count, const arc_array *arcs);

static inline bool graph_reaches(const struct graph *graph, uint32_t node) {
  return graph->preorder[node] != NONE;
}

/* Whether `node` is `ancestor` or below it in the search. An arc to an ancestor closes a cycle. */
static inline bool graph_descends(const struct graph *graph, uint32_t node, uint32_t ancestor) {
  return graph->preorder[ancestor] <= graph->preorder[node] &&
         graph->preorder[node] < graph->subtree_end[ancestor];
}

struct dominators {
  uint32_t *parent;       /* the immediate dominator; NONE for the root and unreachable nodes */
  uint32_t *first, *size; /* each subtree as an interval */
};

struct dominators graph_dominators(struct arena *arena, const struct graph *graph);

static inline bool dominates(const struct dominators *tree, uint32_t above, uint32_t below) {
  return tree->first[below] - tree->first[above] < tree->size[above];
}

/* A loop is named by its header. In an irreducible one, that is where the search entered it. */
struct loops {
  uint32_t *innermost; /* for any node; a header gives itself; NONE outside all loops */
  uint32_t *outer;     /* for a header: the loop around its own, or NONE */
};

struct loops graph_loops(struct arena *arena, const struct graph *graph);

/* The representative of a set in a union-find forest, where a root's link is NONE. */
uint32_t find_root(uint32_t *link, uint32_t node);

#endif
