/* The safepoints of one function, as a back end reports them: for each, the facts of
 * abi/stack_map.h that hold there. Only what changes from one to the next is kept. */
#ifndef STILLPOINT_MAPS_RECORDS_H
#define STILLPOINT_MAPS_RECORDS_H

#include "abi/stack_map.h"
#include "src/support/bytes.h"
#include "src/support/table.h"

struct map_fact {
  struct sp_fact fact;
  uint32_t claims;  /* it holds while this is not 0 */
  uint32_t changes; /* how many records have switched it on or off */
  bool from_start;  /* the first record has it */
};

struct map_record {
  uint32_t offset; /* of the return address, in the function */
  bool out_of_line;
  bool is_transition; /* only version 3 has this and the next */
  uint16_t calling_convention;
  uint32_t changes_end; /* in `changes`; they start where the previous record's end */
};

struct map_records {
  struct arena *arena;
  ARRAY(struct map_fact) facts;
  ARRAY(struct map_record) records;
  index_array changes; /* facts that are switched on or off */
  uint64_t frame_size; /* for version 3: without the return address; all ones if it varies */
  struct table by_hash;
  index_array touched, passing;
};

static inline struct map_records map_open(struct arena *arena) {
  return (struct map_records){.arena = arena, .by_hash.arena = arena};
}

/* Orders facts by kind and then by operands, for qsort. */
int compare_facts(const void *left, const void *right);

/* A fact that holds from the next record on, until it is withdrawn. */
void map_claim(struct map_records *map, struct sp_fact fact);
void map_withdraw(struct map_records *map, struct sp_fact fact);

/* A fact that holds for the next record only. */
void map_claim_once(struct map_records *map, struct sp_fact fact);

/* The offsets of the records that are out of line must rise, and so must those of the others. */
void map_add_record(struct map_records *map, struct map_record record);

/* Goes through the records in order, with all the facts of each. */
struct map_replay {
  const struct map_records *map;
  uint32_t record, change;
  index_array holding;
  uint32_t *position; /* by fact: in `holding`, or NONE */
  struct sp_fact *facts;
};

struct map_replay map_replay_open(const struct map_records *map);

/* Fills `facts` for the next record, and returns their number. */
uint32_t map_replay_next(struct map_replay *replay);

/* Appends the function's entry. Its first four bytes are left for the function's address. */
void map_write_compact(const struct map_records *map, uint32_t code_size, struct bytes *out);

#endif
