/* The state that the phases of register allocation share; allocate.c runs them in order.
 *
 * Each instruction has four *points*: at the first it reads its operands, at the second it clobbers
 * registers and objects move, at the third it writes its results. A value's lifetime is a list of
 * ranges of points. Values that would like one location are joined in a *web*, which has at most
 * one slot. A *bundle* is the part of a web that gets one location: at first all of it, and less
 * after a split. Splits fall only between instructions. */
#ifndef STILLPOINT_MIR_ALLOCATION_H
#define STILLPOINT_MIR_ALLOCATION_H

#include "src/mir/statepoint.h"
#include "src/support/graph.h"
#include "src/support/heap.h"

enum { READ_POINT, CLOBBER_POINT, WRITE_POINT, LAST_POINT, POINTS };

struct range {
  uint32_t from, to;
};
typedef ARRAY(struct range) range_array;

/* An operand that reads or defines a value. */
struct use {
  uint32_t point, operand;
};

/* A piece of one value's lifetime, with the uses in it. */
struct segment {
  mir_id value;
  uint32_t from, to;
  uint32_t first_use, end_use;
  mir_location location;
};
typedef ARRAY(struct segment) segment_array;

struct lifetime {
  uint32_t first_use, end_use; /* in order of their points */
  uint32_t defined_at;
  segment_array segments; /* in order; one for each range until locations are known */
  uint32_t web;
  mir_id partner; /* a value whose register it would like, but whose web it could not join */
  bool needed;
  /* The value is stored once where it is defined, and so its slot is valid throughout. Otherwise it
   * is stored wherever it leaves a register, and the slot is valid only in between. */
  bool stored_at_definition;
  /* It is live across a call that returns twice, so it must be in its slot at any later time. */
  bool anchored;
};

struct web {
  segment_array segments;
  uint32_t slot;         /* a frame object, or NONE */
  uint8_t last_register; /* plus 1 */
  uint8_t bank, slot_size;
  bool traced, needs_slot;
};

/* How far a bundle has come down; each failure to find a register moves its pieces on. */
enum stage {
  STAGE_QUICK_EXIT,
  STAGE_WHOLE,
  STAGE_WITHOUT_CALLS,
  STAGE_REMAINDER,
  STAGE_LOCAL,
  STAGE_MINIMAL,
  STAGE_IN_SLOT
};

struct bundle {
  segment_array segments; /* empty once it has been split */
  uint32_t web;
  enum stage stage;
  float benefit; /* the frequency of its uses */
  float weight;  /* the same for each point that it covers */
  uint32_t size;
  mir_location location;
  uint32_t visited; /* by the latest search for victims */
  bool has_fixed_use;
};

struct allocation {
  struct mir_function *function;
  struct arena *arena;
  struct graph graph;
  uint32_t *block_of; /* by instruction */
  struct lifetime *lifetimes;
  struct use *uses;
  ARRAY(struct web) webs;
  ARRAY(struct bundle) bundles;
  key_heap queue;

  /* By instruction, once the moves are in: from where the locations of its first point hold. */
  struct range *final_spans;

  /* Sums over the instructions before each one. */
  uint32_t *safepoints_before, *calls_before;
  double *call_frequency_before;
  index_array safepoints, calls; /* the instructions; a call is one that clobbers a whole bank */
};

static inline uint32_t instruction_at(uint32_t point) {
  return point / POINTS;
}

static inline const struct mir_block *block_at(const struct allocation *allocation,
                                               uint32_t point) {
  return &allocation->function->blocks.at[allocation->block_of[instruction_at(point)]];
}

/* The instructions whose clobber point lies between two points, as indices for the sums above. */
static inline struct range crossed(uint32_t from, uint32_t to) {
  return (struct range){instruction_at(from + POINTS - 1 - CLOBBER_POINT),
                        instruction_at(to + POINTS - 1 - CLOBBER_POINT)};
}

/* The safepoints or calls that a segment crosses, as indices into the lists of them. */
static inline struct range safepoints_in(const struct allocation *allocation,
                                         const struct segment *segment) {
  struct range instructions = crossed(segment->from, segment->to);
  return (struct range){allocation->safepoints_before[instructions.from],
                        allocation->safepoints_before[instructions.to]};
}

static inline struct range calls_in(const struct allocation *allocation,
                                    const struct segment *segment) {
  struct range instructions = crossed(segment->from, segment->to);
  return (struct range){allocation->calls_before[instructions.from],
                        allocation->calls_before[instructions.to]};
}

static inline bool is_empty(struct range range) {
  return range.from == range.to;
}

static inline bool slot_is_valid(const struct lifetime *lifetime, const struct segment *segment) {
  return lifetime->stored_at_definition || mir_place_of(segment->location) == MIR_IN_SLOT;
}

/* Ensures: dead parameters are gone, each value has its uses and segments, and a base is live at
 * every safepoint at which something derived from it is. */
void find_lifetimes(struct allocation *allocation);

void form_webs(struct allocation *allocation);

/* Ensures: each bundle that has segments has a register, or the stage STAGE_IN_SLOT. */
void assign_registers(struct allocation *allocation);

/* Makes a bundle, and queues it unless it is in its slot. */
void add_bundle(struct allocation *allocation, uint32_t web, segment_array segments,
                enum stage stage);

/* Replaces a bundle that found no register by smaller ones. */
void split_bundle(struct allocation *allocation, uint32_t number);

/* The points of the blocks that might return before the function needs a frame. */
range_array find_quick_exits(const struct allocation *allocation);

/* Queues a web as its first bundle, or as two if it would force a frame on the quick exits. */
void queue_web(struct allocation *allocation, uint32_t web, const range_array *quick_exits);

/* Ensures: each value's segments and each operand have their locations. */
void assign_slots(struct allocation *allocation);

/* 0 where the value is not live. */
mir_location location_at(const struct allocation *allocation, mir_id value, uint32_t point);

static inline mir_location slot_of(const struct allocation *allocation, mir_id value) {
  return mir_locate(MIR_IN_SLOT, allocation->webs.at[allocation->lifetimes[value].web].slot);
}

/* A change of a value's location, before an instruction or on an edge. */
struct transfer {
  mir_id value;
  mir_location from, to;
  uint32_t instruction, edge; /* one is NONE */
  float frequency;
};

/* Calls `visit` for each change in the locations of a value that has several. */
void each_transfer(struct allocation *allocation, mir_id value,
                   void (*visit)(void *context, struct transfer transfer), void *context);

void record_roots(struct allocation *allocation);

/* Ensures: the code has every move that the locations call for. Points mean nothing afterwards. */
void insert_moves(struct allocation *allocation);

/* `old` has the blocks and instructions as they were before the moves. */
void find_whereabouts(struct allocation *allocation, const struct mir_function *old);

/* Decides in which blocks the prologue runs. */
void place_frame(struct mir_function *function);

/* The control flow graph, with a node's successors in the order of its edges. */
struct graph mir_graph(const struct mir_function *function);

#endif
