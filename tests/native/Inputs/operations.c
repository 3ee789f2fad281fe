/* Calls each function that operations.py made on many operands, and prints a checksum for each. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { TURNS = 1500, STARTS = 200 };

extern const struct operation {
  void (*run)(const char *a, const char *b, const char *c, void *out, int turn);
  const char *pool;
  uint64_t lane_size;
} cases[];

int main(void) {
  for (const struct operation *each = cases; each->run; each++) {
    uint64_t checksum = 0, state = 1;
    for (int turn = 0; turn < TURNS; turn++) {
      const char *operands[3];
      for (int i = 0; i < 3; i++) {
        state = state * 6364136223846793005U + 1;
        operands[i] = each->pool + (state >> 33) % STARTS * each->lane_size;
      }
      uint64_t out[72] = {0};
      each->run(operands[0], operands[turn % 9 != 0], operands[2], out, turn);
      for (size_t i = 0; i < sizeof out / sizeof *out; i++)
        checksum = (checksum ^ checksum >> 29 ^ out[i]) * 0x9e3779b97f4a7c15U;
    }
    printf("%llx\n", (unsigned long long)checksum);
  }
  return 0;
}
