/* Short-lived binary trees of many sizes, beside one that lives throughout. SIZE is the depth. */
#include "common.h"

typedef struct Tree SP_GC *Tree;
struct Tree {
  Tree left, right;
};

static Tree build(long depth) {
  Tree tree = sp_alloc(2, 0);
  if (depth > 0) {
    tree->left = build(depth - 1);
    tree->right = build(depth - 1);
  }
  return tree;
}

static long count(Tree tree) {
  return tree->left ? 1 + count(tree->left) + count(tree->right) : 1;
}

int main(int argc, char **argv) {
  long depth = size_argument(argc, argv, 18);
  Tree lasting = build(depth);
  uint64_t checksum = 0;
  for (long small = 2; small <= depth; small += 2)
    for (long i = 0; i < 8L << (depth - small); i++)
      checksum = mix(checksum, count(build(small)));
  return report(mix(checksum, count(lasting)));
}
