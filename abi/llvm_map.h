/* Reads LLVM's stack map format, version 3, and gives each statepoint as the facts of stack_map.h.
 *
 * A section is a sequence of tables. A statepoint's locations are three constants, of which the
 * last counts the deopt values; those values; pairs of a base and a pointer; and the allocas of
 * gc-live. The reader allocates nothing, and never reads outside the section. */
#ifndef SP_ABI_LLVM_MAP_H
#define SP_ABI_LLVM_MAP_H

#include "abi/stack_map.h"

#define SP_LLVM_MAP_SECTION ".llvm_stackmaps"

enum sp_llvm_kind {
  SP_LLVM_REGISTER = 1,
  SP_LLVM_DIRECT,
  SP_LLVM_INDIRECT,
  SP_LLVM_CONSTANT,
  SP_LLVM_CONSTANT_INDEX
};

/* A compressed reference is a pointer of 4 bytes, or the low half of one whose base is this
 * constant. */
enum { SP_LLVM_COMPRESSED_BASE = 0xc0 };

/* An alloca that follows this constant among the deopt values holds one compressed reference. */
enum { SP_LLVM_COMPRESSED_ALLOCA = 0x5350c032 };

struct sp_llvm_record {
  const uint8_t *function_field; /* holds the function's address, once that has been relocated */
  uint64_t function, frame_size;
  uint64_t id;
  uint32_t offset; /* of the return address, in the function */
  uint32_t location_count, constant_count;
  const uint8_t *locations, *constants;
};

/* Starts as {.next = the section, .end = its end}. */
struct sp_llvm_reader {
  const uint8_t *next, *end;
  bool damaged;
  const uint8_t *next_function;
  uint64_t functions_left, records_left;
  struct sp_llvm_record record;
};

/* Moves `reader->record` to the next statepoint. Returns false at the end, or if it is damaged. */
bool sp_llvm_next(struct sp_llvm_reader *reader);

/* DWARF numbers of the stack, frame and base pointers, by the kind of place. */
#define SP_X86_64_PLACE_REGISTERS {0, 7, 6, 3}
#define SP_AARCH64_PLACE_REGISTERS {0, 31, 29, 19}

/* Gives `add` the roots, the deopt values and the ID; a fact may come twice. The format does not
 * say how to find the caller's frame. Returns false if a location is none that a place can be. */
bool sp_llvm_facts(const struct sp_llvm_record *record, const uint8_t place_registers[4],
                   void (*add)(void *context, struct sp_fact fact), void *context);

#endif
