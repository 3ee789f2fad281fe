/* Builds millions of tree nodes and never frees one. Run it with
 *
 *   ./dev run examples/trees.c
 *
 * and put SP_STATS=1 in front to see what the collector did. */
#include <stdio.h>

#include <stillpoint.h>

/* SP_GC marks a pointer as a reference to a collected object. An object's references come first,
 * then its plain data. */
struct Node {
  struct Node SP_GC *left;
  struct Node SP_GC *right;
  long value;
};

static struct Node SP_GC *build(int depth) {
  /* Two references and one long, all zero. */
  struct Node SP_GC *node = sp_alloc(2, sizeof(long));
  node->value = depth;
  if (depth > 0) {
    /* Either call may collect and move `node`. Stillpoint finds the variable, in a register or on
     * the stack, and updates it, so the code is written as if nothing ever moved. */
    node->left = build(depth - 1);
    node->right = build(depth - 1);
  }
  return node;
}

static long sum(struct Node SP_GC *node) {
  return node ? node->value + sum(node->left) + sum(node->right) : 0;
}

int main(void) {
  struct Node SP_GC *kept = build(16);

  long total = 0;
  for (int i = 0; i < 1000; i++)
    total += sum(build(12)); /* garbage as soon as it is summed */

  printf("1000 short-lived trees sum to %ld\n", total);
  printf("the tree that outlived them sums to %ld\n", sum(kept));
  return 0;
}
