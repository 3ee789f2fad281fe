// The routine of a once and the functions of a stream are called from within calls that wait. They
// may collect, and no collection passes them by unless they come to a safepoint.
//
// RUN: %everywhere %s | FileCheck %s
// RUN: stillpoint build -O2 %s -o %t && env SP_STRESS=1 %t | FileCheck %s
// CHECK: pthread_once: 6 6
// CHECK-NEXT: call_once: 6 6
// CHECK-NEXT: stream: 6 6
// CHECK-NEXT: 3 callbacks held off a collection
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include "Inputs/cell.h"

#include <threads.h>
#include <unistd.h>

// A sleep that lets no other thread collect.
static int (*volatile sleep_unseen)(useconds_t) = usleep;

static Cell made;
static FILE *stream;
static _Atomic enum { IDLE, CALLED, COLLECTED } stage;
static int held_off;

static void make(void) {
  stage = CALLED;
  sleep_unseen(50000);
  held_off += stage == CALLED;
  while (stage != COLLECTED)
    sp_safepoint();
  made = range(3); // The other thread is on its way to wait for this one.
  sp_collect();
}

static ssize_t make_on_write(void *cookie, const char *bytes, size_t size) {
  if (!made && cookie == &stream && *bytes == 's')
    make();
  return (ssize_t)size;
}

static void enter(const char *name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static once_flag c11_once = ONCE_FLAG_INIT;
  if (*name == 'p')
    pthread_once(&once, make);
  else if (*name == 'c')
    call_once(&c11_once, make);
  else
    fputs(name, stream);
}

static void *follow(void *name) {
  while (stage != CALLED)
    sched_yield();
  sp_collect();
  stage = COLLECTED;
  enter(name);
  return (void *)sum(made);
}

static void race(char *name) {
  pthread_t thread;
  void *seen = NULL;
  Cell mine = range(3);
  made = NULL;
  stage = IDLE;
  pthread_create(&thread, NULL, follow, name);
  enter(name);
  pthread_join(thread, &seen);
  printf("%s: %ld %ld\n", name, sum(mine), (long)seen);
}

int main(void) {
  alarm(60);
  stream = fopencookie(&stream, "w", (cookie_io_functions_t){.write = make_on_write});
  setvbuf(stream, NULL, _IONBF, 0);
  race("pthread_once");
  race("call_once");
  race("stream");
  printf("%d callbacks held off a collection\n", held_off);
  return fclose(stream);
}
