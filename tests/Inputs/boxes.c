#include "boxes.h"

#include <stdio.h>

Box box(long number) {
  Box made = sp_alloc(0, 3 * sizeof(long));
  for (long i = 0; i < 3; i++)
    made[i] = number * (i + 1);
  return made;
}

void move(void) {
  sp_collect();
  for (int i = 0; i < 3; i++)
    box(-1);
}

void show_number(long number) {
  printf("%ld\n", number);
}

void show(Box pointer) {
  show_number(*pointer);
}
