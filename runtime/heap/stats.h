/* The figures that SP_STATS prints when the program exits, and the timeline of SP_TRACE. */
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

enum sp_phase { SP_PHASE_STOP, SP_PHASE_ROOTS, SP_PHASE_TRACE, SP_PHASE_WEAK, SP_PHASE_SWEEP };

/* Opens the timeline, if one is wanted. */
void sp_stats_init(void);

/* In nanoseconds, or 0 if neither a summary nor a timeline is wanted. */
uint64_t sp_stats_now(void);

/* With the world stopped. A phase runs from the end of the last one, or from the pause's start. */
void sp_stats_begin_pause(uint64_t start);
void sp_stats_end_phase(enum sp_phase phase);
void sp_stats_end_pause(bool whole, size_t frames);

#endif
