// A long list and a tree beside it survive every kind of collection. The arguments are the list's
// length and the tree's depth; 100000000 and 26 make a live heap of 5.6 GB.
//
// RUN: stillpoint build -O2 %s -o %t && %t 3000000 19 | FileCheck %s
// RUN: env SP_WORKERS=4 SP_HEAP_MAX=120M %t 3000000 19 | FileCheck %s
// CHECK: list: 1, tree: 1
#include "Inputs/cell.h"

#include <stdlib.h>

typedef struct Tree SP_GC *Tree;
struct Tree {
  Tree left, right;
};

static Tree build(long depth) {
  Tree tree = sp_alloc(2, 0);
  if (depth) {
    tree->left = build(depth - 1);
    tree->right = build(depth - 1);
  }
  return tree;
}

static long count(Tree tree) {
  return tree ? 1 + count(tree->left) + count(tree->right) : 0;
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  long length = strtol(argv[1], NULL, 10), depth = strtol(argv[2], NULL, 10);
  Cell list = range(length);
  Tree tree = build(depth);
  sp_collect();
  printf("list: %d, tree: %d\n", sum(list) == length * (length + 1) / 2,
         count(tree) == (2L << depth) - 1);
}
