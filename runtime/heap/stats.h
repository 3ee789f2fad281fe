/* The figures that SP_STATS prints when the program exits. */
#ifndef SP_RUNTIME_HEAP_STATS_H
#define SP_RUNTIME_HEAP_STATS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sp_stats {
  size_t allocated; /* not counting what the nursery has handed out since the last collection */
  size_t promoted;
  size_t peak; /* of the bytes in use in both generations */
};
extern struct sp_stats sp_stats __attribute__((visibility("hidden")));

/* These do nothing unless the summary is wanted. */
void sp_stats_begin_pause(void);
void sp_stats_end_pause(bool whole);

#endif
