/* Objects for tests to keep track of. A box holds a number, its double and its triple. */
#ifndef TESTS_BOXES_H
#define TESTS_BOXES_H

#include <stillpoint.h>

typedef long SP_GC *Box;

Box box(long number);

/* Moves every object, and reuses the memory that they were in. */
void move(void);

/* Prints the number that the pointer points at, on a line of its own. */
void show(Box pointer);
void show_number(long number);

#endif
