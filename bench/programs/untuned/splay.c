/* A splay tree as a cache of constant size: each step adds an entry with a small tree as its
 * payload, and drops a neighbour. SIZE is the number of entries. */
#include "../common.h"

enum { PAYLOAD_DEPTH = 3, LEAF_WORDS = 6, STEPS_PER_ENTRY = 20 };

typedef struct Payload SP_GC *Payload;
struct Payload {
  Payload left, right;
  long SP_GC *numbers;
};

typedef struct Node SP_GC *Node;
struct Node {
  Node left, right;
  Payload payload;
  long key;
};

static Payload new_payload(long depth, long seed) {
  Payload payload = sp_alloc(3, 0);
  if (depth) {
    payload->left = new_payload(depth - 1, seed);
    payload->right = new_payload(depth - 1, seed + depth);
  } else {
    payload->numbers = sp_alloc(0, LEAF_WORDS * sizeof(long));
    for (long i = 0; i < LEAF_WORDS; i++)
      payload->numbers[i] = seed + i;
  }
  return payload;
}

static long last_number(Payload payload) {
  return payload->right ? last_number(payload->right) : payload->numbers[LEAF_WORDS - 1];
}

/* Brings the key, or a neighbour of it, to the root. */
static Node splay(Node node, long key) {
  Node sides = sp_alloc(3, sizeof(long)), less = sides, more = sides;
  for (;;) {
    if (key < node->key && node->left) {
      if (key < node->left->key && node->left->left) {
        Node child = node->left;
        node->left = child->right;
        child->right = node;
        node = child;
      }
      more->left = node;
      more = node;
      node = node->left;
    } else if (key > node->key && node->right) {
      if (key > node->right->key && node->right->right) {
        Node child = node->right;
        node->right = child->left;
        child->left = node;
        node = child;
      }
      less->right = node;
      less = node;
      node = node->right;
    } else {
      break;
    }
  }
  less->right = node->left;
  more->left = node->right;
  node->left = sides->right;
  node->right = sides->left;
  return node;
}

static Node insert(Node root, long key) {
  Node node = sp_alloc(3, sizeof(long));
  node->key = key;
  node->payload = new_payload(PAYLOAD_DEPTH, key);
  if (!root)
    return node;
  root = splay(root, key);
  if (key < root->key) {
    node->left = root->left;
    node->right = root;
    root->left = NULL;
  } else {
    node->left = root;
    node->right = root->right;
    root->right = NULL;
  }
  return node;
}

static Node without_root(Node root) {
  if (!root->left)
    return root->right;
  Node greatest = splay(root->left, root->key);
  greatest->right = root->right;
  return greatest;
}

int main(int argc, char **argv) {
  long entries = size_argument(argc, argv, 20000);
  Node root = NULL;
  uint64_t checksum = 0;
  for (long step = 0; step < STEPS_PER_ENTRY * entries; step++) {
    root = insert(root, random_below(1 << 30) << 30 | step);
    if (step >= entries) {
      root = splay(root, random_below(1 << 30) << 30);
      checksum = mix(checksum, last_number(root->payload));
      root = without_root(root);
    }
  }
  return report(checksum);
}
