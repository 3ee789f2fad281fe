/* DWARF from LLVM's debug metadata: lines, scopes, types, and where each variable is. It changes no
 * instruction of the code. A back end gives it the origin of each stretch of code, and the places
 * of the values that debug records name. */
#ifndef STILLPOINT_DEBUG_DEBUG_H
#define STILLPOINT_DEBUG_DEBUG_H

#include "src/object/code.h"

struct debug;

/* How a piece of a variable follows from a value. */
struct derivation {
  uint32_t piece;
  const struct expression *expression;
  unsigned bits; /* of the value; those above are arbitrary */
  bool is_address;
};

/* The bits of a variable that one value holds. */
struct variable_piece {
  uint32_t variable;
  uint64_t offset, size; /* a size of 0 is all of it */
};

struct variable {
  LLVMMetadataRef node, inlined_at;
  index_array pieces; /* in order of their offsets */
};

/* A function's variables. Starts with the arenas of its code and of the table. */
struct variables {
  struct arena *arena;
  struct table numbers; /* only lasts through selection */
  ARRAY(struct variable) all;
  ARRAY(struct variable_piece) pieces;
};

/* Null if it has none, or several. */
LLVMValueRef value_in_record(struct debug *debug, LLVMDbgRecordRef record);

/* What a debug record says about one part of its value; a size of 0 is all of that. The expression
 * is null if the record cannot be followed. */
struct derivation *read_record(struct debug *debug, struct variables *variables,
                               LLVMDbgRecordRef record, uint64_t offset, uint64_t size);

static inline bool pieces_overlap(struct variable_piece a, struct variable_piece b) {
  return !a.size || !b.size || (a.offset < b.offset + b.size && b.offset < a.offset + a.size);
}

/* Null for a module without debug info. */
struct debug *debug_open(struct object *object);

/* Requires: the code is in the object. */
void describe_function(struct debug *debug, const struct code *code);

/* Requires: the globals are in the object. */
void debug_close(struct debug *debug);

#endif
