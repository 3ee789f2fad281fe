/* What the two programs that time the library share. */
#ifndef BENCH_LIBRARY_TIMING_H
#define BENCH_LIBRARY_TIMING_H

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <stdio.h>
#include <stdlib.h>
#include <stillpoint/jit.h>
#include <time.h>

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static inline void require(bool holds, const char *message) {
  if (!holds) {
    fprintf(stderr, "%s\n", message);
    exit(1);
  }
}

static inline void check(bool succeeded, struct stillpoint_result *result) {
  require(succeeded, result->errors);
  stillpoint_result_free(result);
}

static inline LLVMMemoryBufferRef read_input(const char *path) {
  LLVMMemoryBufferRef buffer = NULL;
  char *message = NULL;
  bool failed = LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message);
  require(!failed, message);
  return buffer;
}

static inline LLVMModuleRef parse(LLVMContextRef context, LLVMMemoryBufferRef buffer) {
  LLVMModuleRef module = NULL;
  char *message = NULL;
  bool failed = LLVMParseIRInContext2(context, buffer, &module, &message);
  require(!failed, message);
  return module;
}

static inline int compare_times(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static inline double median(double *times, size_t count) {
  qsort(times, count, sizeof *times, compare_times);
  return times[count / 2];
}

#endif
