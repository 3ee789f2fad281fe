// Threads mutate one graph under locks and check it against a model in plain memory, while others
// block, spin and come and go. The arguments are a seed, the threads, and the steps of each.
//
// RUN: stillpoint build -O2 %s -o %t
// RUN: env SP_STRESS=1 %t 1 3 400 | FileCheck %s
// RUN: env SP_STRESS=7 SP_WORKERS=3 %t 2 4 1500 | FileCheck %s
// RUN: %t 3 4 100000 | FileCheck %s
// RUN: %t 4 200 500 | FileCheck %s
// RUN: stillpoint build -O0 %s -o %t && env SP_STRESS=3 %t 5 2 500 | FileCheck %s
// RUN: env SP_HEAP_MAX=2M %t 6 50 2000 | FileCheck %s
// CHECK: the graph matches its model
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <stillpoint.h>

enum { PLACES = 512, DEGREE = 3, LOCKS = 8, MOST_THREADS = 200 };

// An edge holds the node that was in its place when the edge was made; the model knows which.
typedef struct Node SP_GC *Node;
struct Node {
  Node edges[DEGREE];
  long SP_GC *payload;
  long serial;
};

static Node SP_GC *places;
static struct {
  long serial, edges[DEGREE];
} model[PLACES];
static pthread_mutex_t locks[LOCKS];
static _Thread_local Node latest;
static _Atomic long serials;
static long steps;

static long below(uint64_t *seed, long bound) {
  *seed = *seed * 6364136223846793005U + 1442695040888963407U;
  return (long)(*seed >> 33) % bound;
}

static long length_of(long serial) {
  return serial % 4999 == 0 ? 9000 : 1 + serial % 40;
}

static void check_node(Node node, long serial) {
  if (serial ? node && node->serial == serial && node->payload[length_of(serial) - 1] == ~serial
             : !node)
    return;
  printf("node %ld is damaged\n", serial);
  exit(1);
}

static Node new_node(void) {
  long serial = ++serials;
  Node node = sp_alloc(DEGREE + 1, sizeof(long));
  node->serial = serial;
  node->payload = sp_alloc(0, length_of(serial) * sizeof(long));
  node->payload[length_of(serial) - 1] = ~serial;
  return node;
}

static void check_place(long place) {
  check_node(places[place], model[place].serial);
  for (int i = 0; places[place] && i < DEGREE; i++)
    check_node(places[place]->edges[i], model[place].edges[i]);
}

static void replace(long place) {
  for (int i = 0; places[place] && i < DEGREE; i++)
    places[place]->edges[i] = NULL;
  places[place] = latest = new_node();
  model[place].serial = latest->serial;
  for (int i = 0; i < DEGREE; i++)
    model[place].edges[i] = 0;
}

static void *mutate(void *argument) {
  uint64_t seed = (uintptr_t)argument;
  Node carried = NULL;
  long carried_serial = 0, latest_serial = 0;
  for (long step = 0; step < steps; step++) {
    long place = below(&seed, PLACES), choice = below(&seed, 8), edge = below(&seed, DEGREE);
    pthread_mutex_lock(&locks[place % LOCKS]);
    check_place(place);
    if (choice < 3 || !places[place]) {
      replace(place);
      latest_serial = model[place].serial;
    } else if (choice < 6) {
      places[place]->edges[edge] = carried;
      model[place].edges[edge] = carried_serial;
    } else {
      carried = places[place];
      carried_serial = model[place].serial;
    }
    pthread_mutex_unlock(&locks[place % LOCKS]);
    if (below(&seed, 20000) == 0)
      sp_collect();
    check_node(carried, carried_serial);
    check_node(latest, latest_serial);
  }
  return NULL;
}

static _Atomic int finished;

// Only a poll can stop this loop. The argument is a reference.
static void *spin(void *argument) {
  Node node = (Node)argument;
  long serial = node->serial;
  while (!finished)
    check_node(node, serial);
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  long seed = strtol(argv[1], NULL, 10), count = strtol(argv[2], NULL, 10);
  steps = strtol(argv[3], NULL, 10);
  places = sp_alloc(PLACES, 0);
  for (int i = 0; i < LOCKS; i++)
    pthread_mutex_init(&locks[i], NULL);
  pthread_t spinner, threads[MOST_THREADS];
  if (count > MOST_THREADS || pthread_create(&spinner, NULL, spin, (void *)new_node()))
    return 2;
  for (long i = 0; i < count; i++)
    if (pthread_create(&threads[i], NULL, mutate, (void *)(seed * 1000 + i)))
      return 2;
  for (long i = 0; i < count; i++)
    pthread_join(threads[i], NULL);
  finished = 1;
  pthread_join(spinner, NULL);
  sp_collect();
  for (long place = 0; place < PLACES; place++)
    check_place(place);
  puts("the graph matches its model");
}
