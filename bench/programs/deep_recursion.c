/* Maps and filters a list by plain recursion, so that collections find a deep stack with references
 * in every frame. SIZE is the list's length, which is also the depth. */
#include "common.h"

typedef struct List SP_GC *List;
struct List {
  long SP_GC *head;
  List tail;
};

static long SP_GC *box(long number) {
  long SP_GC *value = sp_alloc(0, sizeof(long));
  *value = number;
  return value;
}

static List cons(long SP_GC *head, List tail) {
  List list = sp_alloc(2, 0);
  list->head = head;
  list->tail = tail;
  return list;
}

static List scramble(List list, long salt) {
  if (!list)
    return NULL;
  long SP_GC *head = box((*list->head * 31 + salt) % 1000003);
  return cons(head, scramble(list->tail, salt));
}

static List without_multiples(List list, long divisor) {
  if (!list)
    return NULL;
  List rest = without_multiples(list->tail, divisor);
  return *list->head % divisor ? cons(list->head, rest) : rest;
}

int main(int argc, char **argv) {
  long length = size_argument(argc, argv, 50000);
  List list = NULL;
  for (long i = 0; i < length; i++)
    list = cons(box(i), list);
  uint64_t checksum = 0;
  for (long round = 0; round <= length / 200 + 3; round++) {
    list = scramble(list, round);
    for (List rest = without_multiples(list, 3); rest; rest = rest->tail)
      checksum = mix(checksum, *rest->head);
  }
  return report(checksum);
}
