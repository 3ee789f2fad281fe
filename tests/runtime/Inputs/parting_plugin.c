/* Compiled by clang alone, into a managed library. */
#include <unistd.h>

extern _Atomic int stage;

__attribute__((destructor)) static void announce(void) {
  stage++;
  usleep(10000);
}
