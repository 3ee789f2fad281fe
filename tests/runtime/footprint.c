// A large object takes memory only where it is touched, and a fragmented heap stays near its limit.
//
// UNSUPPORTED: sanitized
// RUN: stillpoint build -O2 %s -o %t
// RUN: env SP_WORKERS=2 %t sparse 64
// RUN: env SP_HEAP_MAX=96M %t fragmented 126
#include <stdlib.h>
#include <stillpoint.h>
#include <string.h>
#include <sys/resource.h>

typedef struct node SP_GC *Node;
struct node {
  Node next;
  long padding[5];
};

/* Fills most of the heap, and drops nodes all through it, several times. */
static void fragment(void) {
  Node list = NULL;
  long live = 0;
  for (int round = 0; round < 4; round++) {
    for (; live < (80 << 20) / 56; live++) {
      Node node = sp_alloc(1, sizeof node->padding);
      node->next = list;
      list = node;
    }
    for (Node kept = list; kept; kept = kept->next)
      for (long dropped = random() % 12; dropped && kept->next; dropped--, live--)
        kept->next = kept->next->next;
  }
}

int main(int count, char **words) {
  if (count > 1 && !strcmp(words[1], "sparse"))
    *(volatile char SP_GC *)sp_alloc(0, 1 << 30) = 1;
  else
    fragment();
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return count < 3 || usage.ru_maxrss / 1024 > strtol(words[2], NULL, 10);
}
