// What may happen within a blocking call, or a call that holds a lock, while another thread
// collects. A fault here loses an object or leaves the program waiting.
//
// RUN: %cc -O1 -c %S/Inputs/foreign.c -o %t.o
// RUN: %everywhere %s %t.o | FileCheck %s --match-full-lines
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include "Inputs/cell.h"

#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

int try_call(void (*body)(void));
void throw_out(void);
void join_handlers(int number);

static atomic_int collections;
static atomic_bool is_done, wants_bytes;
static int channel[2];
static pthread_mutex_t guarded = PTHREAD_MUTEX_INITIALIZER;

static void *keep_collecting(void *unused) {
  while (!is_done) {
    bool writes = atomic_exchange(&wants_bytes, false);
    pthread_mutex_lock(&guarded);
    for (int i = 0; i < (writes ? 20 : 1); i++)
      sp_collect();
    pthread_mutex_unlock(&guarded);
    collections++;
    if (writes && write(channel[1], "filled", 7) != 7)
      break;
    usleep(100);
  }
  return unused;
}

/* It ends only if the caller holds up no collection. */
__attribute__((noinline)) static void await_collections(void) {
  for (int start = collections; collections < start + 3;)
    __asm__ volatile("" ::: "memory");
}

static void *loop_and_nap(void *unused) {
  int (*volatile nap)(unsigned) = usleep;
  await_collections();
  int start = collections;
  while (collections < start + 3)
    nap(1000);
  return unused;
}

static void *jump_within(void *unused) {
  static jmp_buf inner;
  if (!setjmp(inner))
    longjmp(inner, 1);
  return loop_and_nap(unused);
}

static void *jump_away(void *unused) {
  throw_out();
  return unused;
}

static void block_and_jump(void) {
  sp_blocking(jump_away, NULL);
}

static void read_through_variable(void) {
  struct {
    char SP_GC *base;
    size_t length;
  } part = {sp_alloc(0, 8), 7};
  wants_bytes = true;
  if (readv(channel[0], (struct iovec *)&part, 1) == 7)
    printf("%s\n", part.base);
}

static int count_file(struct dl_phdr_info *file, size_t size, void *count) {
  usleep(2000);
  *(int *)count += file && size;
  return 0;
}

static void lock(void) {
  pthread_mutex_lock(&guarded);
}

static void unlock(void) {
  pthread_mutex_unlock(&guarded);
}

static void (*earlier_handler)(int);

static void first_handler(int number) {
  write(STDOUT_FILENO, "first handler\n", number == SIGUSR1 ? 14 : 0);
}

static void last_handler(int number) {
  write(STDOUT_FILENO, "last handler\n", 13);
  earlier_handler(number);
}

int main(void) {
  pthread_t collector;
  if (pthread_atfork(lock, unlock, unlock) || pipe(channel))
    return 1;
  pthread_create(&collector, NULL, keep_collecting, NULL);
  Cell list = range(3);

  sp_blocking(loop_and_nap, NULL);
  sp_blocking(jump_within, NULL);
  for (int i = 0; i < 20; i++) {
    list = cons(try_call(block_and_jump), list);
    await_collections();
  }
  printf("%ld\n", sum(list)); // CHECK: 26

  read_through_variable(); // CHECK-NEXT: filled

  int files = 0, children = 0;
  dl_iterate_phdr(count_file, &files);
  for (int i = 0, status; i < 20; i++) {
    pid_t child = fork();
    if (!child)
      _exit((int)sum(range(3)));
    children += waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 6;
  }
  printf("%d %d\n", files > 1, children); // CHECK-NEXT: 1 20
  fflush(stdout);

  // CHECK-NEXT: last handler
  // CHECK-NEXT: foreign handler
  // CHECK-NEXT: first handler
  signal(SIGUSR1, first_handler);
  join_handlers(SIGUSR1);
  earlier_handler = signal(SIGUSR1, last_handler);
  raise(SIGUSR1);

  is_done = true;
  return pthread_join(collector, NULL);
}
