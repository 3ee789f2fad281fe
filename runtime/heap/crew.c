#include "runtime/heap/crew.h"

#include "runtime/support/event.h"

#include <pthread.h>
#include <signal.h>

enum {
  TURN = 2048,
  LEAD_TURNS = 8, /* a trace that is shorter than this would end before a helper woke */
  SHARED_SLOTS = 1024,
  IDLE_SECONDS = 1, /* then a helper ends, so that it never keeps a process alive */
};

struct sp_worker sp_workers[SP_MOST_WORKERS];

static struct {
  pthread_mutex_t lock;
  struct sp_event changed;
  sp_words slots; /* these two are the pool */
  SP_VECTOR(struct sp_chore) chores;
  atomic_bool full;
  atomic_uint busy; /* the workers that have work, and the pool if it is full */
  bool started[SP_MOST_WORKERS];
  sp_turn *alone, *together;
  unsigned size;
  bool eager;
} crew = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void forget_helpers(void) {
  pthread_mutex_init(&crew.lock, NULL);
  memset(crew.started, 0, sizeof crew.started);
}

void sp_crew_init(unsigned workers, bool eager) {
  crew.size = workers;
  crew.eager = eager;
  for (unsigned i = 0; i < workers; i++)
    sp_workers[i].filler = &sp_old.fillers[i];
  pthread_atfork(NULL, NULL, forget_helpers);
}

unsigned sp_crew_size(void) {
  return crew.size;
}

static bool take(struct sp_worker *worker) {
  if (!crew.full)
    return false;
  pthread_mutex_lock(&crew.lock);
  bool taken = atomic_exchange(&crew.full, false);
  while (crew.slots.count)
    SP_PUSH(worker->stack, crew.slots.items[--crew.slots.count]);
  while (crew.chores.count)
    SP_PUSH(worker->chores, crew.chores.items[--crew.chores.count]);
  pthread_mutex_unlock(&crew.lock);
  return taken;
}

/* Half of each of the oldest chores, or failing that every other slot near the top of the stack. */
static void fill_pool(struct sp_worker *worker) {
  for (size_t i = 0; i < sp_min(worker->chores.count, SP_MOST_WORKERS); i++) {
    struct sp_chore *chore = &worker->chores.items[i], half = *chore;
    half.from = chore->to -= (chore->to - chore->from) / 2;
    if (half.from < half.to)
      SP_PUSH(crew.chores, half);
  }
  if (crew.chores.count)
    return;
  sp_words *stack = &worker->stack;
  size_t first = stack->count - sp_min(stack->count, (size_t)2 * SHARED_SLOTS), kept = first;
  for (size_t i = first; i < stack->count; i++) {
    if ((i - first) % 2)
      stack->items[kept++] = stack->items[i];
    else
      SP_PUSH(crew.slots, stack->items[i]);
  }
  stack->count = kept;
}

static void *help(void *argument);

static void start_helpers(void) {
  for (unsigned i = 1; i < crew.size; i++) {
    if (crew.started[i])
      continue;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    crew.started[i] = pthread_create(&thread, NULL, help, &sp_workers[i]) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (crew.started[i]) {
      pthread_setname_np(thread, "stillpoint");
      pthread_detach(thread);
    }
  }
}

/* A list leaves a slot or two on the stack, and handing those over would only move the work. */
static void share(struct sp_worker *worker) {
  if (crew.busy >= crew.size || crew.full || (worker->stack.count < 4 && !worker->chores.count))
    return;
  pthread_mutex_lock(&crew.lock);
  if (!crew.full) {
    fill_pool(worker);
    crew.busy++;
    crew.full = true;
    start_helpers();
  }
  pthread_mutex_unlock(&crew.lock);
  sp_event_signal(&crew.changed);
}

static void work(struct sp_worker *worker) {
  while ((crew.busy == 1 ? crew.alone : crew.together)(worker, crew.eager ? 4 : TURN))
    share(worker);
  if (--crew.busy == 0)
    sp_event_signal(&crew.changed);
}

static void *help(void *argument) {
  struct sp_worker *worker = argument;
  for (;;) {
    unsigned seen = sp_event_count(&crew.changed);
    if (take(worker))
      work(worker);
    else if (!sp_event_wait(&crew.changed, seen, crew.busy != 0, IDLE_SECONDS))
      break;
  }
  pthread_mutex_lock(&crew.lock);
  crew.started[worker - sp_workers] = false;
  pthread_mutex_unlock(&crew.lock);
  return NULL;
}

void sp_crew_run(sp_turn *alone, sp_turn *together) {
  if (!together || crew.size == 1) {
    alone(sp_workers, SIZE_MAX);
    return;
  }
  if (!alone(sp_workers, crew.eager ? 1 : (size_t)LEAD_TURNS * TURN))
    return;
  crew.alone = alone;
  crew.together = together;
  crew.busy = 1;
  work(sp_workers);
  for (unsigned seen; seen = sp_event_count(&crew.changed), crew.busy;) {
    if (take(sp_workers))
      work(sp_workers);
    else
      sp_event_wait(&crew.changed, seen, true, 0);
  }
}
