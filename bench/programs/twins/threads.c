/* A fixed number of short-lived trees, divided among SIZE threads. */
#include "../common.h"

enum { TREES = 120000, DEPTH = 10, MOST_THREADS = 64 };

typedef struct Tree SP_GC *Tree;
struct Tree {
  Tree left, right;
};

static long threads;
static _Atomic long nodes;

static Tree build(long depth) {
  Tree left = depth ? build(depth - 1) : NULL, right = depth ? build(depth - 1) : NULL;
  Tree tree = sp_alloc(2, 0);
  tree->left = left;
  tree->right = right;
  return tree;
}

static long count(Tree tree) {
  return tree->left ? 1 + count(tree->left) + count(tree->right) : 1;
}

static void *work(void *first) {
  long total = 0;
  for (long i = (long)first; i < TREES; i += threads)
    total += count(build(DEPTH));
  nodes += total;
  return NULL;
}

int main(int argc, char **argv) {
  pthread_t handles[MOST_THREADS];
  long count = threads = size_argument(argc, argv, 2);
  if (count > MOST_THREADS)
    return 2;
  for (long i = 1; i < count; i++)
    if (pthread_create(&handles[i], NULL, work, (void *)i))
      return 1;
  work(NULL);
  for (long i = 1; i < count; i++)
    pthread_join(handles[i], NULL);
  return report(nodes);
}
