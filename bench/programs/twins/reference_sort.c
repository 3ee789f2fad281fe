/* Shell-sorts an old array of boxes, over and over: a dense loop of reference stores, which shows
 * what the write barrier costs. SIZE is the array's length. */
#include "../common.h"

typedef long SP_GC *Box;

static void sort(Box SP_GC *boxes, long length) {
  for (long gap = length; gap > 1;) {
    gap = gap < 5 ? 1 : gap * 5 / 11;
    for (long i = gap; i < length; i++) {
      Box moving = boxes[i];
      long at = i;
      for (; at >= gap && *boxes[at - gap] > *moving; at -= gap)
        boxes[at] = boxes[at - gap];
      boxes[at] = moving;
    }
  }
}

int main(int argc, char **argv) {
  long length = size_argument(argc, argv, 20000);
  Box SP_GC *boxes = sp_alloc(length, 0);
  for (long i = 0; i < length; i++)
    boxes[i] = sp_alloc(0, sizeof(long));
  sp_collect();
  uint64_t checksum = 0;
  for (int round = 0; round < 150; round++) {
    for (long i = 0; i < length; i++)
      *boxes[i] = random_below(1000000);
    sort(boxes, length);
    checksum = mix(checksum, *boxes[length / 2]);
  }
  return report(checksum);
}
