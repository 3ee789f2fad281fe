/* The source of format_1.s, which is never made again. */
#include "../../Inputs/boxes.h"

typedef long *SP_COMPRESSED Narrow;

static Box in_global;

__attribute__((noinline)) static void fill(Box *slots, int count) {
  for (int i = 0; i < count; i++)
    slots[i] = box(i + 1);
}

int main(int count, char **words) {
  Box fixed[2], dynamic[count + 2];
  Box SP_GC *holder = sp_alloc(1, 0);
  volatile Narrow narrow = (Narrow)box(4);
  Box inside = box(5) + (words ? count : 0);
  in_global = box(6);
  fill(fixed, 2);
  fill(dynamic, count + 2);
  move();
  *holder = box(7);
  box(0);
  const Box all[] = {fixed[count], dynamic[2], (Box)narrow, inside, in_global, *holder};
  for (int i = 0; i < 6; i++)
    show(all[i]);
  return 0;
}
