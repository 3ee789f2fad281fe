/* A merge sort of immutable lists, whose cells live for anything from a moment to the whole run.
 * SIZE is the list's length. */
#include "common.h"

typedef struct List SP_GC *List;
struct List {
  List tail;
  long head;
};

static List cons(long head, List tail) {
  List list = sp_alloc(1, sizeof(long));
  list->tail = tail;
  list->head = head;
  return list;
}

static List reverse_onto(List list, List result) {
  for (; list; list = list->tail)
    result = cons(list->head, result);
  return result;
}

static List merge(List left, List right) {
  List reversed = NULL;
  while (left && right) {
    if (left->head <= right->head) {
      reversed = cons(left->head, reversed);
      left = left->tail;
    } else {
      reversed = cons(right->head, reversed);
      right = right->tail;
    }
  }
  return reverse_onto(reversed, left ? left : right);
}

/* Sorts the first `length` elements. */
static List sort(List list, long length) {
  if (!list)
    return NULL;
  if (length == 1)
    return cons(list->head, NULL);
  List middle = list;
  for (long i = 0; middle && i < length / 2; i++)
    middle = middle->tail;
  return merge(sort(list, length / 2), sort(middle, length - length / 2));
}

int main(int argc, char **argv) {
  long length = size_argument(argc, argv, 1000000);
  List list = NULL;
  for (long i = 0; i < length; i++)
    list = cons(random_below(1000000000), list);
  uint64_t checksum = 0;
  for (List rest = sort(list, length); rest; rest = rest->tail)
    checksum = mix(checksum, rest->head);
  return report(checksum);
}
