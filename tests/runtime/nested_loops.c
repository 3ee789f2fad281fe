// Short loops multiply through calls, so the outer ones must poll. Without that, this waits for hours.
//
// RUN: stillpoint build -O2 %s -o %t && timeout 60 %t
#include <stdlib.h>
#include <stillpoint.h>
#include <unistd.h>

static volatile long turns = 4000, sink;
static volatile bool started;

#define REPEAT(name, step)                                                                         \
  __attribute__((noinline)) static unsigned long name(unsigned long state, long count) {           \
    for (long i = 0; i < count; i++)                                                               \
      state = (step);                                                                              \
    return state;                                                                                  \
  }
REPEAT(first, state * 5 + (state >> 7))
REPEAT(second, first(state, count))
REPEAT(third, second(state, count))
REPEAT(fourth, third(state, count))

static void *work(void *unused) {
  started = true;
  sink = (long)fourth(1, turns);
  return unused;
}

int main(void) {
  pthread_t thread;
  sp_alloc(0, 8);
  pthread_create(&thread, NULL, work, NULL);
  while (!started)
    usleep(1000);
  sp_collect();
  _Exit(0);
}
