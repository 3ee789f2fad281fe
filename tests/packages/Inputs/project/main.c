#include <pair.h>
#include <stdio.h>

int main(void) {
  long SP_GC *pair = pair_of(FIRST, 2);
  sp_collect();
  printf("%s %ld\n", GREETING, pair[0] + pair[1]);
}
