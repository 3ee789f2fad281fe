/* Mutates a random graph in the heap and a model of it in plain memory, and compares the two. */
#include "abi/unit.h"
#include "runtime/heap/policy.h"
#include "runtime/heap/remembered.h"
#include "runtime/heap/settings.h"
#include "runtime/tests/unit.h"

#include "runtime/support/public.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* A node and an offset into it, or with no node the bits of a value that is not in the heap. */
struct edge {
  struct node *node;
  uintptr_t offset;
};

struct node {
  struct node *older;
  size_t refs, bytes, visit;
  bool compressed;
  uint8_t fill;
  uintptr_t address; /* at the last visit */
  struct edge edges[];
};

static struct edge model[ROOT_COUNT], compressed_model[ROOT_COUNT];
static struct node *newest;
static size_t visit;
static uintptr_t stack_object; /* lies above the heap, so the barrier takes it for young */
static uint64_t seed = 1;

static size_t below(size_t bound) {
  seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (seed >> 33) % bound;
}

static size_t width(const struct node *node) {
  return node->compressed ? 4 : 8;
}

static size_t data_offset(const struct node *node) {
  return sp_round_up(node->refs * width(node), 8);
}

static uintptr_t address_in_root(size_t root) {
  return roots[root] - model[root].offset - reference_tag();
}

static size_t random_size(size_t usual) {
  size_t rarity = below(2000);
  return below(rarity == 0 ? 12000 * usual / 4 : rarity < 40 ? 100 * usual : usual);
}

static void create(size_t root, size_t refs, size_t bytes) {
  struct node *node = calloc(1, sizeof *node + refs * sizeof *node->edges);
  *node = (struct node){.older = newest,
                        .refs = refs,
                        .bytes = bytes,
                        .compressed = unit_flags & SP_UNIT_COMPRESSED && below(2),
                        .fill = (uint8_t)below(256)};
  newest = node;
  roots[root] = new_object(refs, bytes, node->compressed);
  model[root] = (struct edge){node, 0};
  uint8_t *memory = (uint8_t *)address_in_root(root), seen = 0;
  for (size_t i = 0; i < data_offset(node) + bytes; i++)
    seen |= memory[i];
  assert_int_equal(seen, 0);
  memset(memory + data_offset(node), node->fill, bytes);
}

/* Null, an address outside the heap, or a tagged integer that looks like an address in it. */
static uintptr_t foreign_value(bool compressed) {
  uintptr_t lookalike = roots[below(ROOT_COUNT)] & ~(uintptr_t)1;
  if (unit_flags & (SP_UNIT_EVEN_INTS | SP_UNIT_ODD_INTS) && below(2))
    return (compressed ? compress(lookalike) : lookalike) | !reference_tag();
  return compressed || below(2) ? 0 : stack_object;
}

static void write_slot(uintptr_t slot, bool compressed, struct edge *edge) {
  size_t root = below(ROOT_COUNT);
  struct node *node = model[root].node;
  uintptr_t value;
  if (node && below(8)) {
    size_t words = (data_offset(node) + node->bytes + 7) / 8;
    *edge = (struct edge){node, unit_flags & SP_UNIT_INTERIOR ? 8 * below(words + 1) : 0};
    value = address_in_root(root) + edge->offset + reference_tag();
    value = compressed ? compress(value) : value;
  } else {
    *edge = (struct edge){NULL, value = foreign_value(compressed)};
  }
  if (compressed)
    store_compressed((uint32_t *)slot, (uint32_t)value);
  else
    store_full((uintptr_t *)slot, value);
}

static uintptr_t read_slot(uintptr_t slot, bool compressed, struct edge edge) {
  if (!compressed)
    return *(uintptr_t *)slot;
  return edge.node ? decompress(*(uint32_t *)slot) : *(uint32_t *)slot;
}

static void copy_fields(size_t to, size_t from) {
  struct node *target = model[to].node, *source = model[from].node;
  if (!source || source->compressed != target->compressed)
    return;
  size_t count = sp_min(target->refs, source->refs), skip = below(count + 1);
  void *start = (void *)(address_in_root(to) + skip * width(target));
  memmove(start, (void *)address_in_root(from), (count - skip) * width(target));
  memmove(target->edges + skip, source->edges, (count - skip) * sizeof *target->edges);
  if (below(2))
    sp_remember_range(start, (count - skip) * width(target));
  else
    sp_remember_object(start);
}

/* A pin takes the place of an earlier one, whose object must not have moved. */
static void pin(size_t root) {
  enum { PINS = 256 };
  static struct {
    struct sp_handle *handle;
    uintptr_t value;
  } pins[PINS];
  size_t i = below(PINS);
  if (pins[i].handle)
    assert_int_equal(sp_handle_get(pins[i].handle), pins[i].value);
  sp_handle_free(pins[i].handle);
  pins[i].handle = sp_pin((void *)(pins[i].value = roots[root]));
}

/* Root 0 always holds the hub, a long array that keeps much of the graph alive. */
static void mutate(void) {
  size_t root = below(4) ? below(ROOT_COUNT) : 0, other = 1 + below(ROOT_COUNT - 1);
  size_t choice = below(16);
  struct node *node = model[root].node;
  if (below(32) == 0)
    pin(other);
  if (choice < 4 || !node || !node->refs) {
    size_t refs = random_size(5);
    create(choice < 4 ? other : root, refs, random_size(30));
    return;
  }
  size_t field = below(node->refs);
  uintptr_t slot = address_in_root(root) + field * width(node);
  if (choice < 11) {
    write_slot(slot, node->compressed, &node->edges[field]);
  } else if (choice < 14) {
    roots[other] = read_slot(slot, node->compressed, node->edges[field]);
    model[other] = node->edges[field];
  } else if (choice < 15) {
    copy_fields(root, other);
  } else if (unit_flags & SP_UNIT_COMPRESSED) {
    write_slot((uintptr_t)&compressed_roots[other], true, &compressed_model[other]);
  }
}

static SP_VECTOR(struct node *) unvisited;

static void compare_edge(uintptr_t slot, bool compressed, struct edge edge) {
  uintptr_t value = read_slot(slot, compressed, edge);
  if (!edge.node) {
    assert_int_equal(value, edge.offset);
    return;
  }
  uintptr_t address = value - edge.offset - reference_tag();
  if (edge.node->visit != visit) {
    edge.node->visit = visit;
    edge.node->address = address;
    SP_PUSH(unvisited, edge.node);
  }
  assert_int_equal(address, edge.node->address);
}

static void compare(void) {
  visit++;
  for (size_t i = 0; i < ROOT_COUNT; i++) {
    compare_edge((uintptr_t)&roots[i], false, model[i]);
    compare_edge((uintptr_t)&compressed_roots[i], true, compressed_model[i]);
  }
  while (unvisited.count) {
    struct node *node = unvisited.items[--unvisited.count];
    for (size_t i = 0; i < node->refs; i++)
      compare_edge(node->address + i * width(node), node->compressed, node->edges[i]);
    const uint8_t *data = (const uint8_t *)node->address + data_offset(node);
    size_t right = 0;
    for (size_t i = 0; i < node->bytes; i++)
      right += data[i] == node->fill;
    assert_int_equal(right, node->bytes);
  }
  for (struct node **link = &newest, *node; (node = *link);) {
    if (node->visit == visit) {
      link = &node->older;
    } else {
      *link = node->older;
      free(node);
    }
  }
}

static void start_graph(void) {
  stack_object = (uintptr_t)__builtin_frame_address(0);
  create(0, sp_settings()->stress ? 200 : 20000, 0);
}

static void graph_matches_its_model(void **state) {
  (void)state;
  bool stress = sp_settings()->stress;
  start_graph();
  for (size_t round = 0; round < 50; round++) {
    for (size_t step = 0; step < (stress ? 100 : 10000); step++)
      mutate();
    if (below(16) == 0)
      sp_collect();
    compare();
  }
}

/* Nearly all that is allocated stays alive, so the graph's nodes are born old and young by turns.
 */
static void graph_matches_while_pretenuring(void **state) {
  (void)state;
  if (sp_settings()->stress || !(unit_flags & SP_UNIT_BARRIERS))
    skip();
  struct sp_handle *ballast = NULL;
  size_t pretenured = 0;
  start_graph();
  for (size_t step = 1; step <= 120000; step++) {
    add_ballast(&ballast, step % 2 ? 480 : 1200);
    mutate();
    pretenured += sp_policy.pretenuring;
    if (step % 10000 == 0)
      compare();
  }
  assert_in_range(pretenured, 30000, 119000);
  sp_handle_free(ballast);
}

int main(int argc, char **argv) {
  if (argc > 1)
    seed = strtoull(argv[1], NULL, 10);
  const struct CMUnitTest tests[] = {cmocka_unit_test(graph_matches_while_pretenuring),
                                     cmocka_unit_test(graph_matches_its_model)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
