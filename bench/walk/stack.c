/* Builds a deep stack out of several call sites in no regular order, with references in each frame,
 * and has it walked. */
#include "../programs/common.h"

void time_walks(void);

typedef long SP_GC *Box;
typedef long Step(long depth, Box outer);

static Step one_box, two_boxes, no_box;
static Step *const steps[] = {one_box, two_boxes, no_box};

static inline __attribute__((always_inline)) long descend(long depth, Box box) {
  if (depth)
    return steps[random_below(3)](depth - 1, box);
  time_walks();
  return 0;
}

static long one_box(long depth, Box outer) {
  return descend(depth, outer) + *outer;
}

static long two_boxes(long depth, Box outer) {
  Box own = sp_alloc(0, sizeof(long));
  return descend(depth, own) + *own + *outer;
}

static long no_box(long depth, Box outer) {
  return descend(depth, outer) * 3 / 2;
}

int main(int argc, char **argv) {
  return (int)descend(size_argument(argc, argv, 10000), sp_alloc(0, sizeof(long)));
}
