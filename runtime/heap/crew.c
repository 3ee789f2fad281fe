#include "runtime/heap/crew.h"

#include "runtime/support/event.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

enum {
  TURN = 2048,
  STRETCH = 8 * TURN, /* a trace that is shorter than this would end before a helper woke */
  SLOW_STRETCHES = 3,
  ATOMIC_NANOSECONDS = 6,
  SHARED_SLOTS = 1024,
  IDLE_SECONDS = 1, /* then a helper ends, so that it never keeps a process alive */
};

struct sp_worker sp_workers[SP_MOST_WORKERS];

static struct {
  pthread_mutex_t lock;
  struct sp_event changed;
  sp_words stacks[SP_STACK_KINDS]; /* these two are the pool */
  SP_VECTOR(struct sp_chore) chores;
  atomic_bool full;
  atomic_uint busy; /* the workers that have work, and the pool if it is full */
  struct sp_region young_pages, old_pages; /* still to be populated */
  bool started[SP_MOST_WORKERS];
  sp_turn *alone, *together;
  unsigned size;
  enum sp_sharing sharing;
} crew = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void forget_helpers(void) {
  pthread_mutex_init(&crew.lock, NULL);
  memset(crew.started, 0, sizeof crew.started);
}

void sp_crew_init(unsigned workers, enum sp_sharing sharing) {
  crew.size = workers;
  crew.sharing = sharing;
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
  for (enum sp_stack_kind kind = 0; kind < SP_STACK_KINDS; kind++)
    for (sp_words *pool = &crew.stacks[kind]; pool->count;)
      SP_PUSH(worker->stacks[kind], pool->items[--pool->count]);
  while (crew.chores.count)
    SP_PUSH(worker->chores, crew.chores.items[--crew.chores.count]);
  pthread_mutex_unlock(&crew.lock);
  return taken;
}

/* Every other entry near the top. */
static void split_stack(sp_words *stack, sp_words *pool) {
  size_t first = stack->count - sp_min(stack->count, (size_t)2 * SHARED_SLOTS), kept = first;
  for (size_t i = first; i < stack->count; i++) {
    if ((i - first) % 2)
      stack->items[kept++] = stack->items[i];
    else
      SP_PUSH(*pool, stack->items[i]);
  }
  stack->count = kept;
}

/* Half of each of the oldest chores, or failing that a part of each stack. */
static void fill_pool(struct sp_worker *worker) {
  for (size_t i = 0; i < sp_min(worker->chores.count, SP_MOST_WORKERS); i++) {
    struct sp_chore *chore = &worker->chores.items[i], half = *chore;
    half.from = chore->to -= (chore->to - chore->from) / 2;
    if (half.from < half.to)
      SP_PUSH(crew.chores, half);
  }
  for (enum sp_stack_kind kind = 0; kind < SP_STACK_KINDS && !crew.chores.count; kind++)
    split_stack(&worker->stacks[kind], &crew.stacks[kind]);
}

static void *help(void *argument);

static void start_helpers(unsigned workers) {
  for (unsigned i = 1; i < workers; i++) {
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
  size_t waiting = worker->stacks[SP_SLOTS].count + worker->stacks[SP_GREY].count;
  if (crew.busy >= crew.size || crew.full || (waiting < 4 && !worker->chores.count))
    return;
  pthread_mutex_lock(&crew.lock);
  if (!crew.full) {
    fill_pool(worker);
    crew.busy++;
    crew.full = true;
    start_helpers(crew.size);
  }
  pthread_mutex_unlock(&crew.lock);
  sp_event_signal(&crew.changed);
}

static void work(struct sp_worker *worker) {
  while ((crew.busy == 1 ? crew.alone : crew.together)(worker,
                                                       crew.sharing == SP_SHARE_EAGERLY ? 4 : TURN))
    share(worker);
  if (--crew.busy == 0)
    sp_event_signal(&crew.changed);
}

static bool is_empty(struct sp_region region) {
  return region.start >= region.end;
}

/* One page at a time, so that a trace does not wait long for its helper. */
static bool populate(void) {
  pthread_mutex_lock(&crew.lock);
  struct sp_region *pages = is_empty(crew.young_pages) ? &crew.old_pages : &crew.young_pages;
  uintptr_t page = is_empty(*pages) ? 0 : pages->start;
  pages->start += page ? SP_HUGE_PAGE : 0;
  pthread_mutex_unlock(&crew.lock);
  if (page)
    sp_populate(page, page + SP_HUGE_PAGE);
  return page;
}

static void extend(struct sp_region *pages, struct sp_region more) {
  if (is_empty(*pages))
    pages->start = sp_round_up(more.start, SP_HUGE_PAGE);
  pages->end = more.end & ~(SP_HUGE_PAGE - 1);
}

void sp_crew_populate(struct sp_region young, struct sp_region old) {
  pthread_mutex_lock(&crew.lock);
  extend(&crew.young_pages, young);
  extend(&crew.old_pages, old);
  bool any = !is_empty(crew.young_pages) || !is_empty(crew.old_pages);
  if (any)
    start_helpers(2);
  pthread_mutex_unlock(&crew.lock);
  if (any)
    sp_event_signal(&crew.changed);
}

static void *help(void *argument) {
  struct sp_worker *worker = argument;
  for (;;) {
    unsigned seen = sp_event_count(&crew.changed);
    if (take(worker))
      work(worker);
    else if (!populate() && !sp_event_wait(&crew.changed, seen, crew.busy != 0, IDLE_SECONDS))
      break;
  }
  pthread_mutex_lock(&crew.lock);
  crew.started[worker - sp_workers] = false;
  pthread_mutex_unlock(&crew.lock);
  return NULL;
}

static uint64_t processor_time(void) {
  struct timespec time = {0};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Sharing adds an atomic operation to each step, so a few workers gain only if steps are slow, as
 * when they miss the cache. One slow stretch may be a page fault. Returns false at the end. */
static bool work_until_sharing_pays(sp_turn *alone) {
  if (!alone(sp_workers, crew.sharing == SP_SHARE_EAGERLY ? 1 : STRETCH))
    return false;
  uint64_t start = crew.sharing == SP_SHARE_IF_IT_PAYS ? processor_time() : 0;
  for (unsigned slow = 0; crew.sharing == SP_SHARE_IF_IT_PAYS && slow < SLOW_STRETCHES;) {
    if (!alone(sp_workers, STRETCH))
      return false;
    uint64_t end = processor_time(), time = end - start;
    uint64_t shared = (time + (uint64_t)STRETCH * ATOMIC_NANOSECONDS) / crew.size;
    slow = shared < time / 3 * 2 ? slow + 1 : 0;
    start = end;
  }
  return true;
}

void sp_crew_run(sp_turn *alone, sp_turn *together) {
  if (!together || crew.size == 1) {
    alone(sp_workers, SIZE_MAX);
    return;
  }
  if (!work_until_sharing_pays(alone))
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
