/* Counts occurrences in a mutable red-black map with boxed keys and counts, one map for each batch
 * of input. SIZE is the length of a batch. */
#include "../common.h"

#include <stdbool.h>

enum { BATCHES = 12 };

typedef long SP_GC *Box;

typedef struct Node SP_GC *Node;
struct Node {
  Node left, right;
  Box key, count;
  bool red;
};

static Box box(long number) {
  Box value = sp_alloc(0, sizeof(long));
  *value = number;
  return value;
}

static bool is_red(Node node) {
  return node && node->red;
}

static Node promote(Node child, Node parent) {
  child->red = parent->red;
  parent->red = true;
  return child;
}

/* Red links lean left. */
static Node rebalance(Node node) {
  if (is_red(node->right) && !is_red(node->left)) {
    Node child = node->right;
    node->right = child->left;
    child->left = node;
    node = promote(child, node);
  }
  if (is_red(node->left) && is_red(node->left->left)) {
    Node child = node->left;
    node->left = child->right;
    child->right = node;
    node = promote(child, node);
  }
  if (is_red(node->left) && is_red(node->right)) {
    node->red = true;
    node->left->red = node->right->red = false;
  }
  return node;
}

static Node add(Node node, Box key) {
  if (!node) {
    node = sp_alloc(4, sizeof(long));
    node->key = key;
    node->count = box(1);
    node->red = true;
    return node;
  }
  if (*key < *node->key)
    node->left = add(node->left, key);
  else if (*key > *node->key)
    node->right = add(node->right, key);
  else
    node->count = box(*node->count + 1);
  return rebalance(node);
}

static uint64_t digest(Node node, uint64_t checksum) {
  if (!node)
    return checksum;
  return digest(node->right, mix(digest(node->left, checksum), *node->key * *node->count));
}

int main(int argc, char **argv) {
  long length = size_argument(argc, argv, 200000);
  uint64_t checksum = 0;
  for (long batch = 0; batch < BATCHES; batch++) {
    Node map = NULL;
    for (long i = 0; i < length; i++) {
      map = add(map, box(random_below(1 + random_below(length))));
      map->red = false;
    }
    checksum = digest(map, checksum);
  }
  return report(checksum);
}
