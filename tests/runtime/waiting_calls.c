// A thread that waits in the C library holds up no collection, whatever name the headers and the
// optimizer give the call. Each call can end only after the main thread has collected.
//
// RUN: %everywhere %s | FileCheck %s
// RUN: stillpoint build -O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64 %s -o %t
// RUN: env SP_STRESS=1 %t | FileCheck %s
// CHECK: 26 waits kept their lists
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include "Inputs/cell.h"

#include <semaphore.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

static FILE *stream;
static int ends[2];
static mtx_t c11_mutex;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t semaphore;
static struct timespec far;
static volatile size_t one = 1;
static _Atomic bool is_about_to_wait;

// Nothing between the flag and the call is a safepoint, so the collection finds the thread there.
#define WAIT(number, ...)                                                                          \
  case number:                                                                                     \
    is_about_to_wait = true;                                                                       \
    __VA_ARGS__;                                                                                   \
    break

enum { WAITS = 26 };

static void *wait_in(void *number) {
  char SP_GC *text = sp_alloc(0, 8);
  Cell list = range(3);
  char bytes[8], *line = NULL;
  size_t size = 0;
  text[0] = 'x';
  switch (*(int *)number) {
    WAIT(0, fwrite((char *)text, 1, one, stream));
    WAIT(1, fprintf(stream, "%s %.1f %p", (char *)text, 0.5, (struct Cell *SP_COMPRESSED)list));
    WAIT(2, fprintf(stream, "%c", 'x'));
    WAIT(3, fputs((char *)text, stream));
    WAIT(4, printf("\n"));
    WAIT(5, printf("line\n"));
    WAIT(6, printf("%zu\n", one));
    WAIT(7, putchar('\n'));
    WAIT(8, fflush(stream));
    WAIT(9, fscanf(stream, "%1s", (char *)text));
    WAIT(10, getline(&line, &size, stream), free(line));
    WAIT(11, fread(bytes, 1, one, stream));
    WAIT(12, fgets(bytes, (int)one + 1, stream));
    WAIT(13, fseeko(stream, 0, SEEK_END));
    WAIT(14, flockfile(stream), funlockfile(stream));
    WAIT(15, ungetc('x', stream));
    WAIT(16, read(ends[0], bytes, one));
    WAIT(17, mtx_timedlock(&c11_mutex, &far), mtx_unlock(&c11_mutex));
    WAIT(18, pthread_mutex_clocklock(&mutex, CLOCK_REALTIME, &far), pthread_mutex_unlock(&mutex));
    WAIT(19, pthread_rwlock_timedrdlock(&rwlock, &far), pthread_rwlock_unlock(&rwlock));
    WAIT(20, pthread_rwlock_timedwrlock(&rwlock, &far), pthread_rwlock_unlock(&rwlock));
    WAIT(21, pthread_rwlock_clockrdlock(&rwlock, CLOCK_REALTIME, &far),
         pthread_rwlock_unlock(&rwlock));
    WAIT(22, sem_clockwait(&semaphore, CLOCK_REALTIME, &far));
    WAIT(23, ftello(stream));
    WAIT(24, putc('x', stream));
    WAIT(25, fclose(stream));
  default:
    abort();
  }
  return sum(list) == 6 && text[0] ? number : NULL;
}

static bool collect_during(int number) {
  flockfile(stream);
  flockfile(stdout);
  mtx_lock(&c11_mutex);
  pthread_mutex_lock(&mutex);
  pthread_rwlock_wrlock(&rwlock);
  sem_init(&semaphore, 0, 0);
  pipe(ends);
  pthread_t thread;
  is_about_to_wait = false;
  pthread_create(&thread, NULL, wait_in, &number);
  while (!is_about_to_wait)
    sched_yield();
  sp_collect();
  close(ends[1]);
  sem_post(&semaphore);
  pthread_rwlock_unlock(&rwlock);
  pthread_mutex_unlock(&mutex);
  mtx_unlock(&c11_mutex);
  funlockfile(stdout);
  funlockfile(stream);
  void *result = NULL;
  pthread_timedjoin_np(thread, &result, &far);
  close(ends[0]);
  return result;
}

int main(void) {
  alarm(60);
  far.tv_sec = time(NULL) + 1000;
  stream = tmpfile();
  mtx_init(&c11_mutex, mtx_timed);
  int kept = 0;
  for (int number = 0; number < WAITS; number++)
    kept += collect_during(number);
  printf("%d waits kept their lists\n", kept);
}
