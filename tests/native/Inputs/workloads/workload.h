/* What the stb workloads share: a made-up picture, a checksum and the number of rounds. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 256 };
static unsigned char picture[SIDE * SIDE * 4];
static uint64_t checksum;

static inline void digest(const void *data, size_t size) {
  for (size_t i = 0; i < size; i += 7)
    checksum = checksum * 31 + ((const unsigned char *)data)[i];
}

static void work(int round);

int main(int argc, char **argv) {
  for (unsigned i = 0; i < sizeof picture; i++)
    picture[i] = (unsigned char)((i / 4 % SIDE) * (i / 4 / SIDE) / 97 + i % 4 * 50 + i * i % 11);
  for (int round = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1; round > 0; round--)
    work(round);
  printf("%llx\n", (unsigned long long)checksum);
  return 0;
}
