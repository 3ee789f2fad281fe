/* Threads use every shared part of the runtime at once. It needs no compiler, so it can be built
 * under ThreadSanitizer. Each thread keeps a tree in its own root, and a list in a shared array. */
#include "runtime/heap/policy.h"
#include "runtime/heap/settings.h"
#include "runtime/support/fatal.h"
#include "runtime/support/public.h"
#include "runtime/tests/unit.h"

#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define REQUIRE(condition) ((condition) ? (void)0 : sp_fatal("not true: %s", #condition))

enum { THREADS = 4, SHARED = THREADS };

static size_t leaves, rounds;
static bool with_ballast;
static _Atomic size_t finalized, pretenured;

static uintptr_t *fields(uintptr_t object) {
  return (uintptr_t *)object;
}

static void count_finalized(void *object, void *unused) {
  (void)unused;
  finalized += *(size_t *)object == 1;
}

static void *pause_briefly(void *unused) {
  sched_yield();
  return unused;
}

/* Neighbouring leaves share an object, so workers race to move it. */
static void fill(size_t self, size_t round, struct sp_handle **ballast) {
  roots[self] = new_object(leaves, 0, false);
  for (size_t i = 0; i < leaves; i++) {
    if (with_ballast)
      add_ballast(ballast, 400);
    if (sp_policy.pretenuring)
      pretenured++;
    uintptr_t leaf = new_object(1, 8, false);
    fields(leaf)[0] = i ? fields(roots[self])[i / 2 * 7919 % i] : 0;
    fields(leaf)[1] = i + round;
    store_full(&fields(roots[self])[i], leaf);
    if (i % 64 == 0)
      store_full(&fields(roots[SHARED])[self], leaf);
  }
}

static void check(size_t self, size_t round) {
  const uintptr_t *array = fields(roots[self]);
  for (size_t i = 1; i < leaves; i++)
    REQUIRE(fields(array[i])[1] == i + round && fields(array[i])[0] == array[i / 2 * 7919 % i]);
  REQUIRE(fields(roots[SHARED])[self] == array[(leaves - 1) / 64 * 64]);
}

static void *work(void *argument) {
  size_t self = (size_t)argument;
  struct sp_handle *ballast = NULL;
  sp_attach();
  for (size_t round = 0; round < rounds; round++) {
    uint32_t hash = sp_identity_hash((void *)roots[SHARED]);
    uintptr_t doomed = new_object(0, 8, false);
    fields(doomed)[0] = 1;
    sp_finalize((void *)doomed, count_finalized, NULL);
    fill(self, round, &ballast);
    struct sp_handle *weak = sp_handle_new(sp_weak_new((void *)roots[self]));
    sp_blocking(pause_briefly, NULL);
    if (round % THREADS == self)
      sp_collect();
    check(self, round);
    REQUIRE((uintptr_t)sp_weak_get(sp_handle_get(weak)) == roots[self]);
    REQUIRE(hash == sp_identity_hash((void *)roots[SHARED]));
    sp_handle_free(weak);
    sp_run_finalizers();
  }
  sp_handle_free(ballast);
  sp_detach();
  return NULL;
}

static void *join(void *thread) {
  pthread_join(*(pthread_t *)thread, NULL);
  return NULL;
}

static void run_threads(void) {
  finalized = 0;
  roots[SHARED] = new_object(THREADS, 0, false);
  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++)
    assert_int_equal(
        (i < 2 ? pthread_create : sp_pthread_create)(&threads[i], NULL, work, (void *)i), 0);
  for (size_t i = 0; i < THREADS; i++)
    sp_blocking(join, &threads[i]);
  sp_collect();
  sp_run_finalizers();
  assert_int_equal(finalized, THREADS * rounds);
}

static void threads_share_the_heap(void **state) {
  (void)state;
  leaves = sp_settings()->stress ? 100 : 30000;
  rounds = 6;
  run_threads();
}

static void threads_pretenure(void **state) {
  (void)state;
  if (sp_settings()->stress)
    skip();
  leaves = 30000;
  rounds = 2;
  with_ballast = true;
  run_threads();
  assert_true(pretenured > leaves);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(threads_share_the_heap),
                                     cmocka_unit_test(threads_pretenure)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
