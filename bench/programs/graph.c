/* Breadth-first searches of a large random graph, with some rewiring between them: a big, lasting
 * heap with poor locality. SIZE is the number of vertices. */
#include "common.h"

enum { DEGREE = 4, SEARCHES = 3 };

typedef struct Vertex SP_GC *Vertex;
typedef struct Link SP_GC *Link;

struct Vertex {
  Link edges;
  long last_search;
};

struct Link {
  Vertex vertex;
  Link next;
};

static Link prepend(Vertex vertex, Link next) {
  Link link = sp_alloc(2, 0);
  link->vertex = vertex;
  link->next = next;
  return link;
}

static void rewire(Vertex vertex, Vertex SP_GC *vertices, long count) {
  vertex->edges = NULL;
  for (int i = 0; i < DEGREE; i++)
    vertex->edges = prepend(vertices[random_below(count)], vertex->edges);
}

static long total_distance(Vertex start, long search) {
  long total = 0;
  start->last_search = search;
  Link frontier = prepend(start, NULL);
  for (long distance = 0; frontier; distance++) {
    Link reached = NULL;
    for (; frontier; frontier = frontier->next) {
      total += distance;
      for (Link edge = frontier->vertex->edges; edge; edge = edge->next) {
        if (edge->vertex->last_search != search) {
          edge->vertex->last_search = search;
          reached = prepend(edge->vertex, reached);
        }
      }
    }
    frontier = reached;
  }
  return total;
}

int main(int argc, char **argv) {
  long count = size_argument(argc, argv, 700000);
  Vertex SP_GC *vertices = sp_alloc(count, 0);
  for (long i = 0; i < count; i++)
    vertices[i] = sp_alloc(1, sizeof(long));
  for (long i = 0; i < count; i++)
    rewire(vertices[i], vertices, count);
  uint64_t checksum = 0;
  for (long search = 1; search <= SEARCHES; search++) {
    checksum = mix(checksum, total_distance(vertices[random_below(count)], search));
    for (long i = 0; i < count / 4; i++)
      rewire(vertices[random_below(count)], vertices, count);
  }
  return report(checksum);
}
