/* The heap's size, limits and messages. Each scenario gets a new process, and so a new heap. */
#include "runtime/heap/layouts.h"
#include "runtime/heap/policy.h"
#include "runtime/heap/remembered.h"
#include "runtime/heap/stats.h"
#include "runtime/support/fatal.h"
#include "runtime/tests/unit.h"

#include "runtime/support/public.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define REQUIRE(condition) ((condition) ? (void)0 : sp_fatal("not true: %s", #condition))

static uintptr_t *fields(size_t root) {
  return (uintptr_t *)roots[root];
}

static void grow_list(size_t root, size_t cells) {
  for (size_t i = 0; i < cells; i++) {
    uintptr_t cell = new_object(1, 8, false);
    sp_word(cell)[0] = roots[root];
    sp_word(cell)[1] = i;
    roots[root] = cell;
  }
}

static void require_list(size_t root, size_t cells, size_t step) {
  for (const uintptr_t *cell = fields(root); cell; cell = sp_word(cell[0]), cells -= step)
    REQUIRE(cell[1] == cells - 1);
  REQUIRE(cells == 0);
}

static void thin_list(size_t root, size_t step) {
  for (uintptr_t *cell = fields(root); cell; cell = sp_word(cell[0]))
    for (size_t i = 1; i < step; i++)
      store_full(cell, *sp_word(cell[0]));
}

static size_t resident(void) {
  char text[128] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  REQUIRE(file && fgets(text, sizeof text, file));
  fclose(file);
  const char *second = strchr(text, ' ');
  REQUIRE(second);
  return strtoull(second, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static void long_list(void) {
  grow_list(0, 1000000);
  sp_collect();
  require_list(0, 1000000, 1);
}

/* Every line of the old space keeps a live object, so only evacuation can free anything. */
static void shrink_after_thinning(void) {
  grow_list(0, 4000000);
  sp_collect();
  REQUIRE(resident() > 90 * SP_MB);
  thin_list(0, 10);
  sp_collect();
  require_list(0, 4000000, 10);
  REQUIRE(sp_old.used < 16 * SP_MB);
  REQUIRE(resident() < 50 * SP_MB);
}

static void shrink_unasked(void) {
  grow_list(0, 2000000);
  REQUIRE(resident() > 45 * SP_MB);
  roots[0] = 0;
  for (size_t i = 0; i < 30000000 && sp_old.used > SP_MB; i++)
    new_object(0, 500, false);
  REQUIRE(sp_old.used <= SP_MB);
  REQUIRE(resident() < 40 * SP_MB);
}

static void compact_at_the_limit(void) {
  grow_list(0, 500000);
  thin_list(0, 5);
  roots[1] = new_object(0, 10 * SP_MB, false);
  require_list(0, 500000, 5);
}

static void large_objects_come_zeroed(void) {
  for (size_t i = 0; i < 300; i++) {
    size_t words = 8000 + i * 7919 % 100000;
    roots[i % 4] = new_object(0, 8 * words, false);
    for (size_t word = 0; word < words; word++) {
      REQUIRE(fields(i % 4)[word] == 0);
      fields(i % 4)[word] = UINTPTR_MAX;
    }
  }
}

static void one_slot_is_logged_once(void) {
  roots[0] = new_object(1000000, 0, false);
  for (size_t i = 0; i < 100; i++) {
    uintptr_t young = new_object(0, 8, false);
    store_full(&fields(0)[777777], young);
  }
  REQUIRE(sp_remembered_set(8)->logged == 1);
}

static void data_is_not_remembered(void) {
  roots[0] = new_object(1, 100000, false);
  uintptr_t young = new_object(0, 8, false);
  fields(0)[0] = fields(0)[1] = young;
  sp_remember_range(fields(0), 16);
  REQUIRE(sp_is_remembered(roots[0], 8) && !sp_is_remembered(roots[0] + 8, 8));
}

static void pretenuring_starts_and_ends(void) {
  grow_list(0, 4000000);
  REQUIRE(sp_stats.promoted < 48 * SP_MB);
  for (size_t i = 0; i < 1000000; i++)
    new_object(1, 8, false);
  REQUIRE(!sp_policy.pretenuring && sp_is_young(new_object(1, 8, false)));
  require_list(0, 4000000, 1);
}

/* A store that initializes a new object has no barrier, and needs none for a pinned survivor. */
static void pinned_survivor_counts_as_old(void) {
  roots[1] = new_object(1, 8, false);
  fields(1)[1] = 42;
  struct sp_handle *pin = sp_pin(fields(1));
  size_t born_old = 0;
  for (size_t i = 0; i < 3000000; i++) {
    size_t before = sp_stats.promoted;
    uintptr_t cell = new_object(2, 0, false);
    REQUIRE(sp_stats.promoted == before || !sp_remembered_set(8)->logged);
    born_old += sp_is_old(cell);
    sp_word(cell)[0] = roots[0];
    sp_word(cell)[1] = roots[1];
    roots[0] = cell;
  }
  REQUIRE(born_old > 1000000);
  sp_handle_free(pin);
  sp_collect();
  REQUIRE(sp_is_old(roots[1]));
  for (const uintptr_t *cell = fields(0); cell; cell = sp_word(cell[0]))
    REQUIRE(cell[1] == roots[1] && fields(1)[1] == 42);
}

/* Most objects die, so the policy has no other reason to pretenure. */
static void pins_fill_the_nursery(void) {
  enum { BYTES = 4000, COUNT = 150 * SP_MB / BYTES };
  for (size_t i = 0; i < COUNT; i++) {
    sp_pin((void *)new_object(0, BYTES, false));
    grow_list(0, 1);
    fields(0)[1] = i;
    for (size_t k = 0; k < 3; k++)
      new_object(0, BYTES / 2, false);
  }
  REQUIRE(sp_nursery.held > (sp_nursery.end - sp_nursery.start) / 4 * 3);
  sp_collect();
  require_list(0, COUNT, 1);
}

static void unpinned_survivors_go_unasked(void) {
  for (size_t i = 0; i < 200; i++) {
    struct sp_handle *pins[20];
    for (size_t k = 0; k < 20; k++) {
      new_object(0, 200, false);
      pins[k] = sp_pin((void *)new_object(1, 0, false));
    }
    for (size_t before = sp_stats.allocated; sp_stats.allocated == before;)
      new_object(0, 400, false);
    for (size_t k = 0; k < 20; k++)
      sp_handle_free(pins[k]);
    REQUIRE(sp_nursery.survivors.count < 2000);
  }
}

static void collect_young(void) {
  for (size_t before = sp_stats.allocated; sp_stats.allocated == before;)
    new_object(0, 8, false);
}

static pthread_barrier_t meeting;

static void *meet_twice(void *unused) {
  pthread_barrier_wait(&meeting);
  pthread_barrier_wait(&meeting);
  return unused;
}

/* One store has had none of its barrier, and one has its bit but no entry in the log. */
static void *stop_within_barriers(void *unused) {
  sp_attach();
  grow_list(1, 3);
  fields(0)[0] = roots[1];
  fields(0)[1000] = roots[1];
  size_t index = (roots[0] - sp_old.start) / 8 + 1000;
  sp_remembered_set(8)->bits[index / 64] |= UINT64_C(1) << index % 64;
  roots[1] = 0;
  return sp_blocking(meet_twice, unused);
}

static void *meet_and_fork(void *child) {
  pthread_t other;
  pthread_barrier_init(&meeting, NULL, 2);
  pthread_create(&other, NULL, stop_within_barriers, NULL);
  pthread_barrier_wait(&meeting);
  *(pid_t *)child = fork();
  return NULL;
}

static void fork_cuts_barriers_short(void) {
  roots[0] = new_object(10000, 0, false);
  pid_t child;
  sp_blocking(meet_and_fork, &child);
  if (child) {
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    return;
  }
  collect_young();
  REQUIRE(sp_is_old(fields(0)[0]));
  grow_list(1, 5);
  store_full(&fields(0)[1000], roots[1]);
  collect_young();
  REQUIRE(fields(0)[1000] == roots[1]);
  roots[1] = fields(0)[0];
  require_list(1, 3, 1);
  _exit(0);
}

/* All survives a while, so the policy wants to pretenure all the way to the limit. */
static void ring_of_buffers(void) {
  enum { BYTES = 16376, COUNT = 25012 };
  setenv("SP_WORKERS", "1", 1);
  roots[0] = new_object(COUNT, 0, false);
  for (size_t i = 0; i < (size_t)2 * COUNT; i++) {
    uintptr_t buffer = new_object(0, BYTES, false);
    store_full(&fields(0)[i % COUNT], buffer);
  }
}

/* Lines stay in use for one object in each, and a pass of compaction may move only a few. */
static void replace_at_random(void) {
  enum { COUNT = 20 * SP_MB / 144 };
  roots[0] = new_object(COUNT, 0, false);
  for (size_t i = 0; i < (size_t)4 * COUNT; i++) {
    uintptr_t entry = new_object(0, 128, false);
    store_full(&fields(0)[i < COUNT ? i : (size_t)random() % COUNT], entry);
  }
}

__attribute__((unused)) static size_t peak_resident(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return (size_t)usage.ru_maxrss * SP_KB;
}

static void weak_references_take_little_room(void) {
  enum { COUNT = 2000000 };
  roots[0] = new_object(COUNT, 0, false);
  roots[1] = new_object(0, 8, false);
  for (size_t i = 0; i < COUNT; i++) {
    uintptr_t weak = (uintptr_t)sp_weak_new(fields(1));
    store_full(&fields(0)[i], weak);
  }
  sp_collect();
  REQUIRE(sp_weak_get((void *)fields(0)[COUNT / 2]) == fields(1));
  roots[1] = 0;
  sp_collect();
  for (size_t i = 0; i < COUNT; i++)
    REQUIRE(!sp_weak_get((void *)fields(0)[i]));
  roots[0] = 0;
  sp_collect();
#ifndef __SANITIZE_ADDRESS__ /* which holds on to freed memory */
  REQUIRE(peak_resident() < 110 * SP_MB);
  REQUIRE(resident() < 36 * SP_MB);
#endif
}

static void lending_is_noted_once(void) {
  enum { COUNT = 100000 };
  roots[0] = new_object(COUNT, 0, false);
  grow_list(1, 3);
  store_full(&fields(0)[0], roots[1]);
  sp_remember_object(&fields(0)[5]);
  REQUIRE(sp_remembered_set(8)->logged <= 2);
  fields(0)[COUNT - 1] = fields(0)[0];
  fields(0)[0] = roots[1] = 0;
  collect_young();
  roots[1] = fields(0)[COUNT - 1];
  REQUIRE(sp_is_old(roots[1]));
  require_list(1, 3, 1);
}

static void count_slot(uintptr_t slot, size_t width, void *count) {
  (void)slot, (void)width;
  ++*(size_t *)count;
}

static void short_copy_visits_few_slots(void) {
  enum { WORDS = 64, PART = WORDS * 64 * 8 };
  uint64_t odd[WORDS];
  memset(odd, 0xAA, sizeof odd);
  struct sp_layout layout = {
      .size = PART, .references = odd, .element_size = PART, .element_references = odd};
  uintptr_t object = (uintptr_t)sp_alloc_layout(sp_define_layout(&layout), 2);
  for (size_t at = 0; at < (size_t)3 * PART; at += 4) {
    size_t count = 0, expected = 0;
    for (size_t slot = at / 16 * 16 + 8; slot < sp_min(at + 20, (size_t)3 * PART); slot += 16)
      expected++;
    sp_each_slot(object - SP_HEADER_SIZE, object + at, object + at + 20, count_slot, &count);
    REQUIRE(count == expected);
  }
}

static void stress_moves_and_poisons(void) {
  grow_list(0, 1);
  sp_collect();
  const uintptr_t *stale = fields(0);
  sp_collect();
  REQUIRE(fields(0) != stale && stale[1] == UINT64_C(0xDADADADADADADADA));
  require_list(0, 1, 1);
}

static void miss_a_barrier(void) {
  grow_list(0, 1);
  sp_collect();
  uintptr_t young = new_object(0, 8, false);
  fields(0)[0] = young;
  new_object(0, 8, false);
}

static void keep_a_stale_reference(void) {
  uintptr_t stale = new_object(0, 8, false);
  sp_collect();
  roots[0] = stale;
  sp_collect();
}

static void absurd_size(void) {
  sp_alloc(SIZE_MAX / 8 + 2, 0);
}

static void terabyte(void) {
  sp_alloc(0, 4096 * SP_GB);
}

static void little_address_space(void) {
  setrlimit(RLIMIT_AS, &(struct rlimit){200 * SP_MB, 200 * SP_MB});
  long_list();
}

__attribute__((unused)) static void outgrow_address_space(void) {
  little_address_space();
  grow_list(0, 100000000);
}

static struct scenario {
  const char *name;
  void (*run)(void);
  char *setting;
  int status;
  const char *message;
} scenarios[] = {
#define PASSES(run, setting) {#run " " setting, run, setting, 0, ""}
#define FAILS(run, setting, message) {#run " " setting, run, setting, SP_FATAL_STATUS, message}
    PASSES(long_list, "SP_HEAP_MAX=26M"),
    PASSES(shrink_after_thinning, "SP_HEAP_MAX="),
    PASSES(shrink_unasked, "SP_HEAP_MAX="),
    PASSES(compact_at_the_limit, "SP_HEAP_MAX=16m"),
    PASSES(large_objects_come_zeroed, "SP_HEAP_MAX=8192K"),
    PASSES(one_slot_is_logged_once, "SP_STRESS=0"),
    PASSES(data_is_not_remembered, "SP_STRESS=0"),
    PASSES(pretenuring_starts_and_ends, "SP_HEAP_MAX="),
    PASSES(pinned_survivor_counts_as_old, "SP_HEAP_MAX="),
    PASSES(pins_fill_the_nursery, "SP_HEAP_MAX=200M"),
    PASSES(unpinned_survivors_go_unasked, "SP_HEAP_MAX="),
    PASSES(fork_cuts_barriers_short, "SP_WORKERS=1"),
    PASSES(ring_of_buffers, "SP_HEAP_MAX=614664K"),
    PASSES(replace_at_random, "SP_HEAP_MAX=26M"),
    PASSES(weak_references_take_little_room, "SP_HEAP_MAX=80M"),
    PASSES(lending_is_noted_once, "SP_STRESS=0"),
    PASSES(short_copy_visits_few_slots, "SP_STRESS=0"),
    PASSES(stress_moves_and_poisons, "SP_STRESS=1"),
#ifndef __SANITIZE_ADDRESS__ /* which cannot work in little address space */
    PASSES(little_address_space, "SP_HEAP_MAX=100G"),
    FAILS(outgrow_address_space, "SP_HEAP_MAX=", "out of memory"),
#endif
    {"summary", long_list, "SP_STATS=1", 0, "MB, promoted 22.9 MB"},
    FAILS(miss_a_barrier, "SP_STRESS=1", "stored without a write barrier"),
    FAILS(keep_a_stale_reference, "SP_STRESS=1", "leads to no object"),
    FAILS(long_list, "SP_HEAP_MAX=20M", "limited to 20971520 bytes by SP_HEAP_MAX"),
    FAILS(long_list, "SP_HEAP_MAX=1", "out of memory"),
    FAILS(absurd_size, "SP_HEAP_MAX=", "larger than any heap"),
    FAILS(terabyte, "SP_HEAP_MAX=", "out of memory"),
    FAILS(long_list, "SP_HEAP_MAX=12X", "SP_HEAP_MAX=12X is not valid"),
    FAILS(long_list, "SP_HEAP_MAX=0", "is not valid"),
    FAILS(long_list, "SP_HEAP_MAX=99999999999999G", "is not valid"),
    FAILS(long_list, "SP_STRESS=-1", "is not valid"),
    FAILS(long_list, "SP_WORKERS=9", "a number from 1 to 8"),
    FAILS(long_list, "SP_TRACE=/dev/null/trace", "cannot be written"),
    {"full disk", long_list, "SP_TRACE=/dev/full", 0, "is incomplete"},
    FAILS(long_list, "SP_STATS=yes", "expected 0 or 1"),
};

static void run_scenario(void **state) {
  const struct scenario *scenario = *state;
  FILE *errors = tmpfile();
  REQUIRE(errors);
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    dup2(fileno(errors), STDERR_FILENO);
    clearenv();
    putenv(scenario->setting);
    scenario->run();
    exit(0);
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  char text[1024] = "";
  assert_true(pread(fileno(errors), text, sizeof text - 1, 0) >= 0);
  fclose(errors);
  if (!WIFEXITED(status) || WEXITSTATUS(status) != scenario->status ||
      !strstr(text, scenario->message))
    fail_msg("status %#x, output: %s", status, text);
}

int main(void) {
  struct CMUnitTest tests[sizeof scenarios / sizeof *scenarios];
  for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
    tests[i] = (struct CMUnitTest){scenarios[i].name, run_scenario, .initial_state = &scenarios[i]};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
