/* Writes LLVM's stack map format, version 3, as its "Stack maps and patch points" and "Garbage
 * collection safepoints" manuals define it. One table serves a whole object. */
#ifndef STILLPOINT_MAPS_VERSION_3_H
#define STILLPOINT_MAPS_VERSION_3_H

#include "abi/llvm_map.h"
#include "src/maps/records.h"

struct version_3_function {
  uint32_t symbol, record_count;
  uint64_t frame_size;
};

struct version_3 {
  ARRAY(struct version_3_function) functions;
  ARRAY(uint64_t) constants;
  struct bytes records;
};

static inline struct version_3 version_3_open(struct arena *arena) {
  return (struct version_3){.records.arena = arena};
}

/* Adds an x86-64 function. Returns null, or what the format lacks for it. */
const char *version_3_add(struct version_3 *table, const struct map_records *map, uint32_t symbol);

/* Leaves the functions' addresses to the linker. */
void version_3_write(const struct version_3 *table, struct bytes *out);

static inline uint32_t version_3_address_offset(uint32_t function) {
  return 16 + 24 * function;
}

#endif
