#include "src/support/graph.h"

static struct adjacency index_arcs(struct arena *arena, uint32_t count, const arc_array *arcs,
                                   bool forward) {
  struct adjacency result = {NEW(arena, uint32_t, count + 2), NEW(arena, uint32_t, arcs->count)};
  EACH (arc, *arcs)
    result.start[(forward ? arc->from : arc->to) + 2]++;
  for (uint32_t node = 0; node < count; node++)
    result.start[node + 2] += result.start[node + 1];
  EACH (arc, *arcs)
    result.node[result.start[(forward ? arc->from : arc->to) + 1]++] =
        forward ? arc->to : arc->from;
  return result;
}

static void search(struct arena *arena, struct graph *graph) {
  uint32_t *explored = NEW(arena, uint32_t, graph->count);
  uint32_t unfinished = graph->count;
  graph->preorder[0] = graph->reachable++;
  for (uint32_t node = 0; node != NONE;) {
    uint32_t arc = graph->successors.start[node] + explored[node]++;
    if (arc == graph->successors.start[node + 1]) {
      graph->subtree_end[node] = graph->reachable;
      graph->order[--unfinished] = node;
      node = graph->search_parent[node];
      continue;
    }
    uint32_t next = graph->successors.node[arc];
    if (!graph_reaches(graph, next)) {
      graph->by_preorder[graph->reachable] = next;
      graph->preorder[next] = graph->reachable++;
      graph->search_parent[next] = node;
      node = next;
    }
  }
  graph->order += unfinished;
}

struct graph graph_build(struct arena *arena, uint32_t count, const arc_array *arcs) {
  struct graph graph = {
      .count = count,
      .successors = index_arcs(arena, count, arcs, true),
      .predecessors = index_arcs(arena, count, arcs, false),
      .order = NEW(arena, uint32_t, count),
      .preorder = arena_indices(arena, count),
      .by_preorder = NEW(arena, uint32_t, count),
      .subtree_end = NEW(arena, uint32_t, count),
      .search_parent = arena_indices(arena, count),
  };
  search(arena, &graph);
  return graph;
}

/* Dominators by semidominators and nearest common ancestors. Nodes are preorder numbers here. */
struct forest {
  uint32_t *ancestor, *least, *path;
};

/* The least semidominator on the path from `node` up through the nodes numbered above `limit`. */
static uint32_t least_semidominator(struct forest *forest, uint32_t node, uint32_t limit) {
  if (node <= limit)
    return node;
  uint32_t length = 0;
  for (uint32_t at = node; forest->ancestor[at] > limit; at = forest->ancestor[at])
    forest->path[length++] = at;
  while (length) {
    uint32_t at = forest->path[--length];
    uint32_t above = forest->ancestor[at];
    forest->least[at] = MIN(forest->least[at], forest->least[above]);
    forest->ancestor[at] = forest->ancestor[above];
  }
  return forest->least[node];
}

static void find_immediate_dominators(struct arena *arena, const struct graph *graph,
                                      uint32_t *parent) {
  uint32_t count = graph->reachable;
  struct forest forest = {NEW(arena, uint32_t, count), NEW(arena, uint32_t, count),
                          NEW(arena, uint32_t, count)};
  uint32_t *semidominator = NEW(arena, uint32_t, count);
  for (uint32_t number = count - 1; number > 0; number--) {
    uint32_t node = graph->by_preorder[number];
    uint32_t least = forest.ancestor[number] = graph->preorder[graph->search_parent[node]];
    for (uint32_t i = graph->predecessors.start[node]; i < graph->predecessors.start[node + 1];
         i++) {
      uint32_t from = graph->preorder[graph->predecessors.node[i]];
      uint32_t candidate = from == NONE ? least : least_semidominator(&forest, from, number);
      least = MIN(least, candidate);
    }
    semidominator[number] = forest.least[number] = least;
  }
  for (uint32_t number = 1; number < count; number++) {
    uint32_t node = graph->by_preorder[number];
    uint32_t above = graph->search_parent[node];
    while (graph->preorder[above] > semidominator[number])
      above = parent[above];
    parent[node] = above;
  }
}

struct dominators graph_dominators(struct arena *arena, const struct graph *graph) {
  struct dominators tree = {arena_indices(arena, graph->count), arena_indices(arena, graph->count),
                            NEW(arena, uint32_t, graph->count)};
  find_immediate_dominators(arena, graph, tree.parent);
  for (uint32_t i = graph->reachable; i-- > 0;) {
    uint32_t node = graph->order[i];
    tree.size[node]++;
    if (i)
      tree.size[tree.parent[node]] += tree.size[node];
  }
  uint32_t *next_free = NEW(arena, uint32_t, graph->count);
  for (uint32_t i = 0; i < graph->reachable; i++) {
    uint32_t node = graph->order[i];
    tree.first[node] = i ? next_free[tree.parent[node]] : 0;
    if (i)
      next_free[tree.parent[node]] += tree.size[node];
    next_free[node] = tree.first[node] + 1;
  }
  return tree;
}

uint32_t find_root(uint32_t *link, uint32_t node) {
  uint32_t root = node;
  while (link[root] != NONE)
    root = link[root];
  while (node != root) {
    uint32_t next = link[node];
    link[node] = root;
    node = next;
  }
  return root;
}

static void push_predecessors_below(struct arena *arena, const struct graph *graph, uint32_t node,
                                    uint32_t header, index_array *work) {
  for (uint32_t i = graph->predecessors.start[node]; i < graph->predecessors.start[node + 1]; i++)
    if (graph_descends(graph, graph->predecessors.node[i], header))
      PUSH(arena, *work, graph->predecessors.node[i]);
}

/* Inner headers come first, and each finished loop shrinks to its header. */
struct loops graph_loops(struct arena *arena, const struct graph *graph) {
  struct loops loops = {arena_indices(arena, graph->count), arena_indices(arena, graph->count)};
  uint32_t *merged_into = arena_indices(arena, graph->count);
  index_array work = {0};
  for (uint32_t number = graph->reachable; number-- > 0;) {
    uint32_t header = graph->by_preorder[number];
    push_predecessors_below(arena, graph, header, header, &work);
    if (work.count)
      loops.innermost[header] = header;
    while (work.count) {
      uint32_t node = find_root(merged_into, POP(work));
      if (node == header)
        continue;
      merged_into[node] = header;
      if (loops.innermost[node] == node)
        loops.outer[node] = header;
      else
        loops.innermost[node] = header;
      push_predecessors_below(arena, graph, node, header, &work);
    }
  }
  return loops;
}
