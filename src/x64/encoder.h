/* The state of encoding one function. encode.c drives it; frame.c, expand.c, fast_paths.c and
 * records.c each take a part. */
#ifndef STILLPOINT_X64_ENCODER_H
#define STILLPOINT_X64_ENCODER_H

#include "src/x64/assembler.h"

/* From high addresses to low: the return address, the saved registers, allocas, slots, and the
 * arguments for callees. Frame objects have offsets from the canonical frame address. */
struct frame {
  uint8_t saved[8], saved_count; /* in the order of their pushes */
  uint32_t size;                 /* from the frame address down to the stack pointer */
};

/* Call frame instructions that take effect at a mark. */
struct unwind_step {
  struct mark mark;
  uint32_t end; /* in `unwind_bytes` */
};

struct safepoint {
  const struct mir_instruction *instruction;
  struct mark return_address;
  bool has_frame;
};

/* Code after the function's blocks, for the rare case of an allocation, a poll or a barrier. */
struct slow_path {
  const struct mir_instruction *instruction;
  uint32_t entry, resume; /* labels */
  uint32_t safepoint;
  bool has_frame;
};

struct invoke {
  struct mark start, end;
  uint32_t pad; /* a label */
  LLVMValueRef landing_pad;
};

struct table_use {
  uint32_t offset; /* of the table, in the literals */
  const struct jump_table *table;
  const struct mir_block *block;
};

struct encoder {
  struct x64_function *function;
  struct mir_function *mir;
  struct assembler assembler; /* the first labels are the blocks */
  struct frame frame;
  const struct mir_block *block;
  uint32_t next_block;   /* the one that follows in the code, or NONE */
  uint32_t *destination; /* by block: where control ends up, past blocks that only jump */

  struct bytes unwind_bytes;
  ARRAY(struct unwind_step) unwind_steps;
  enum { UNWINDS_WITHOUT_FRAME, UNWINDS_WITH_FRAME, UNWINDS_AFTER_EPILOGUE } unwind_state;

  ARRAY(struct safepoint) safepoints;
  ARRAY(struct slow_path) slow_paths;
  uint64_t wide_registers; /* those that ever hold 32 bytes */
  ARRAY(struct invoke) invokes;
  ARRAY(struct table_use) tables;

  /* Only with debug info. */
  struct mark *starts; /* by instruction, and for the end of the last */
  ARRAY(struct marked_origin {
    struct mark mark;
    LLVMValueRef instruction;
  })
  origins;
};

static inline unsigned register_of(const struct mir_operand *operand) {
  return mir_index_of(operand->location);
}

/* Null if the instruction has no operand for the field. */
const struct mir_operand *operand_in(const struct encoder *encoder,
                                     const struct mir_instruction *instruction,
                                     enum x64_field field);

/* A register or a slot. */
struct rm rm_of_location(const struct encoder *encoder, mir_location location);
struct rm rm_of_address(const struct encoder *encoder, struct mir_address address);
/* The instruction's IN_RM operand, or else its address. */
struct rm rm_of(const struct encoder *encoder, const struct mir_instruction *instruction);

void put_move(struct encoder *encoder, mir_location to, mir_location from, struct mir_value type,
              bool may_clobber_flags);
/* Between a register and memory or another register. */
void put_load(struct assembler *assembler, unsigned to, struct rm from, unsigned size);
void put_store(struct assembler *assembler, struct rm to, unsigned from, unsigned size);
void put_jump_to_edge(struct encoder *encoder, uint32_t edge);

/* Returns false if the instruction is no sequence. */
bool expand_sequence(struct encoder *encoder, const struct mir_instruction *instruction);

void lay_out_frame(struct encoder *encoder);
void put_prologue(struct encoder *encoder);
void put_epilogue(struct encoder *encoder);
/* The same before a tail call whose `size` bytes of arguments are still at the frame's bottom. */
void put_epilogue_with_arguments(struct encoder *encoder, int32_t size);
/* Tells the unwinder whether the code from here on has a frame. */
void set_unwind_state(struct encoder *encoder, bool has_frame);
void finish_unwind(struct encoder *encoder);
unsigned dwarf_number(unsigned register_number);

/* For a BARRIER, or a STATEPOINT that allocates or polls. */
void put_fast_path(struct encoder *encoder, const struct mir_instruction *instruction);
void put_slow_paths(struct encoder *encoder);

/* The code from here on comes from this instruction. */
void note_origin(struct encoder *encoder, const struct mir_instruction *instruction);

/* Both require `relax`. */
void record_safepoints(struct encoder *encoder);
void record_for_debugger(struct encoder *encoder);

#endif
