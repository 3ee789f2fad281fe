/* Compiled by clang alone, so these frames have no stack maps. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

static jmp_buf handler;

long call_back(long (*callback)(long), long argument) {
  return callback(argument) + 1;
}

int try_call(void (*body)(void)) {
  if (setjmp(handler))
    return 1;
  body();
  return 0;
}

void throw_out(void) {
  longjmp(handler, 1);
}

void *run_on_new_thread(void *function) {
  pthread_t thread;
  void *result = NULL;
  if (pthread_create(&thread, NULL, (void *(*)(void *))function, NULL) == 0)
    pthread_join(thread, &result);
  return result;
}

void sleep_unseen(unsigned seconds) {
  sleep(seconds);
}

void *open_library(void *name) {
  return dlopen(name, RTLD_NOW);
}

static void (*next_handler)(int);

static void pass_on(int number) {
  write(STDOUT_FILENO, "foreign handler\n", 16);
  next_handler(number);
}

void join_handlers(int number) {
  next_handler = signal(number, pass_on);
}
