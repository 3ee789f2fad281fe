/* A persistent AVL tree: each update copies a path, and some old versions stay in use. SIZE is the
 * number of updates. */
#include "common.h"

enum { VERSIONS = 16 };

typedef struct Map SP_GC *Map;
struct Map {
  Map left, right;
  long key;
  int value, height;
};

static int height(Map map) {
  return map ? map->height : 0;
}

static Map node(Map left, long key, int value, Map right) {
  Map map = sp_alloc(2, sizeof(long) + 2 * sizeof(int));
  map->left = left;
  map->right = right;
  map->key = key;
  map->value = value;
  map->height = 1 + (height(left) > height(right) ? height(left) : height(right));
  return map;
}

static Map with_children(Map left, Map entry, Map right) {
  return node(left, entry->key, entry->value, right);
}

static Map balance(Map left, Map entry, Map right) {
  if (left && left->height > height(right) + 1) {
    Map inner = left->right;
    if (!inner || height(left->left) >= inner->height)
      return with_children(left->left, left, with_children(inner, entry, right));
    return with_children(with_children(left->left, left, inner->left), inner,
                         with_children(inner->right, entry, right));
  }
  if (right && right->height > height(left) + 1) {
    Map inner = right->left;
    if (!inner || height(right->right) >= inner->height)
      return with_children(with_children(left, entry, inner), right, right->right);
    return with_children(with_children(left, entry, inner->left), inner,
                         with_children(inner->right, right, right->right));
  }
  return with_children(left, entry, right);
}

static Map put(Map map, long key, int value) {
  if (!map)
    return node(NULL, key, value, NULL);
  if (key < map->key)
    return balance(put(map->left, key, value), map, map->right);
  if (key > map->key)
    return balance(map->left, map, put(map->right, key, value));
  return node(map->left, key, value, map->right);
}

static int get(Map map, long key) {
  while (map && map->key != key)
    map = key < map->key ? map->left : map->right;
  return map ? map->value : -1;
}

int main(int argc, char **argv) {
  long updates = size_argument(argc, argv, 700000);
  long keys = updates / 4 + 1;
  Map SP_GC *versions = sp_alloc(VERSIONS, 0);
  Map map = NULL;
  uint64_t checksum = 0;
  for (long i = 0; i < updates; i++) {
    map = put(map, random_below(keys), (int)i);
    if (i % 64 == 0)
      versions[random_below(VERSIONS)] = map;
    Map old = versions[random_below(VERSIONS)];
    checksum = mix(checksum, get(old, random_below(keys)));
  }
  return report(mix(checksum, height(map)));
}
