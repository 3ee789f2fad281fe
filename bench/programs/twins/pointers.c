/* A four-way trie with parent links, which is little but references. With -DCOMPRESSED they take 4
 * bytes each. SIZE is the number of keys. */
#include "../common.h"

enum { WAYS = 4, LEVELS = 13 };

typedef struct Node SP_GC *Node;
#ifdef COMPRESSED
typedef struct Node *SP_COMPRESSED Field;
#define NEW_NODE() sp_alloc_compressed(WAYS + 2, 0)
#else
typedef Node Field;
#define NEW_NODE() sp_alloc(WAYS + 2, 0)
#endif

struct Node {
  Field children[WAYS], parent, older;
};

static Node insert(Node node, long key, Node newest) {
  for (int level = 0; level < LEVELS; level++, key /= WAYS) {
    Node child = (Node)node->children[key % WAYS];
    if (!child) {
      child = NEW_NODE();
      child->parent = (Field)node;
      child->older = (Field)newest;
      node->children[key % WAYS] = (Field)child;
      newest = child;
    }
    node = child;
  }
  return newest;
}

static long shared_levels(Node node, long key) {
  long levels = 0;
  for (; node; key /= WAYS, levels++)
    node = (Node)node->children[key % WAYS];
  return levels;
}

int main(int argc, char **argv) {
  long keys = size_argument(argc, argv, 1000000);
  Node root = NEW_NODE(), newest = root;
  uint64_t checksum = 0;
  for (long i = 0; i < keys; i++) {
    newest = insert(root, random_below(1L << 2 * LEVELS), newest);
    checksum = mix(checksum, shared_levels(root, random_below(1L << 2 * LEVELS)));
  }
  for (Node node = newest; node != root; node = (Node)node->older)
    checksum = mix(checksum, (Node)((Node)node->parent)->children[0] == node);
  return report(checksum);
}
