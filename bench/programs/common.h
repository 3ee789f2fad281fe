/* What the benchmark programs share: their size argument, random numbers and checksums. */
#ifndef BENCH_COMMON_H
#define BENCH_COMMON_H

#include <inttypes.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <stillpoint.h>

static inline long size_argument(int argc, char **argv, long standard) {
  if (argc < 2)
    return standard;
  char *end;
  long size = strtol(argv[1], &end, 10);
  if (argc > 2 || *end || size < 1) {
    fprintf(stderr, "usage: %s [SIZE], where SIZE is at least 1 (default %ld)\n", argv[0],
            standard);
    exit(2);
  }
  return size;
}

/* A number from 0 up to a limit of at most 2^32. The sequence is the same in every run. */
static inline long random_below(long limit) {
  static uint64_t state = 1;
  state = state * UINT64_C(6364136223846793005) + 1;
  return (long)((state >> 32) * (uint64_t)limit >> 32);
}

static inline uint64_t mix(uint64_t checksum, uint64_t value) {
  return (checksum ^ checksum >> 31) * UINT64_C(0x9E3779B97F4A7C15) + value;
}

static inline int report(uint64_t checksum) {
  printf("%016" PRIx64 "\n", checksum);
  return 0;
}

#endif
