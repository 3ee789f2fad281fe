/* The stack frame: its layout, the code that builds and removes it, and what tells an unwinder. */
#include "src/x64/encoder.h"

#include <dwarf.h>

enum { WORD = 8, STACK_ALIGNMENT = 16, PAGE = 4096 };
#define LARGEST_FRAME (UINT64_C(1) << 30)

unsigned dwarf_number(unsigned register_number) {
  static const uint8_t numbers[] = {[RAX] = 0, [RDX] = 1, [RCX] = 2, [RBX] = 3,
                                    [RSI] = 4, [RDI] = 5, [RBP] = 6, [RSP] = 7};
  return register_number < R8 ? numbers[register_number]
                              : register_number + (register_number >= XMM0);
}

void lay_out_frame(struct encoder *encoder) {
  /* The order of SP_X86_64_SAVED_REGISTERS, so that one fact describes them all. */
  static const uint8_t order[] = {RBP, R15, R14, R13, R12, RBX};
  struct x64_function *function = encoder->function;
  struct frame *frame = &encoder->frame;
  for (size_t i = 0; i < COUNT_OF(order); i++)
    if (encoder->mir->used_registers & mir_bit(order[i]) ||
        (order[i] == RBP && function->has_frame_pointer))
      frame->saved[frame->saved_count++] = order[i];
  uint64_t depth = (uint64_t)WORD * (1 + frame->saved_count);
  for (int slots = 0; slots < 2; slots++)
    for (uint32_t i = 0; i < encoder->mir->frame.count; i++) {
      struct mir_frame_object *object =
          &encoder->mir->frame.at[slots ? encoder->mir->frame.count - 1 - i : i];
      if (object->is_slot != slots)
        continue;
      depth = align_up(depth + object->size, object->alignment);
      object->offset = (int32_t)-(int64_t)MIN(depth, LARGEST_FRAME);
    }
  function->outgoing_size = (uint32_t)align_up(function->outgoing_size, STACK_ALIGNMENT);
  bool must_align = function->makes_calls || function->has_dynamic_stack;
  depth = align_up(depth + function->outgoing_size, must_align ? STACK_ALIGNMENT : WORD);
  if (depth > LARGEST_FRAME)
    function->fault = "a stack frame must be smaller than 1 GB";
  frame->size = (uint32_t)depth;
}

struct rm rm_of_address(const struct encoder *encoder, struct mir_address address) {
  int32_t offset = address.offset;
  if (address.anchor == MIR_FRAME_OBJECT)
    offset += encoder->mir->frame.at[address.target].offset;
  else if (address.anchor != MIR_INCOMING && address.anchor != MIR_OUTGOING)
    return at_anchor(address);
  struct rm rm = at_register(RSP, offset);
  if (address.anchor != MIR_OUTGOING)
    rm = encoder->function->has_dynamic_stack
             ? at_register(RBP, offset + 2 * WORD)
             : at_register(RSP, offset + (int32_t)encoder->frame.size);
  rm.address.scale = address.scale;
  return rm;
}

static void close_step(struct encoder *encoder) {
  PUSH(encoder->mir->arena, encoder->unwind_steps,
       {here(&encoder->assembler), encoder->unwind_bytes.count});
}

static void note_frame_address(struct encoder *encoder, unsigned base, uint32_t offset) {
  put_byte(&encoder->unwind_bytes, DW_CFA_def_cfa);
  put_uleb(&encoder->unwind_bytes, dwarf_number(base));
  put_uleb(&encoder->unwind_bytes, offset);
  close_step(encoder);
}

static void note_depth(struct encoder *encoder, uint32_t depth) {
  put_byte(&encoder->unwind_bytes, DW_CFA_def_cfa_offset);
  put_uleb(&encoder->unwind_bytes, depth);
  close_step(encoder);
}

static void note_saved(struct encoder *encoder, unsigned index) {
  put_byte(&encoder->unwind_bytes, DW_CFA_offset | dwarf_number(encoder->frame.saved[index]));
  put_uleb(&encoder->unwind_bytes, 2 + index);
  close_step(encoder);
}

static uint32_t size_of_locals(const struct frame *frame) {
  return frame->size - WORD * (1 + frame->saved_count);
}

/* Touches each page of a large frame in turn, so that it cannot reach past the stack's guard page
 * into other memory. The stack pointer stays where it is meanwhile. */
static void put_probes(struct assembler *assembler, uint32_t size) {
  uint32_t again = new_label(assembler);
  struct rm page = {NO_REGISTER, RSP, SCRATCH, {.scale = 1}}, spare = at_register(RSP, -WORD);
  put_store(assembler, spare, SCRATCH, WORD); /* coldcc preserves it */
  put_immediate(assembler, X_MOV_I, 8, in_register(SCRATCH), -PAGE);
  bind_label(assembler, again);
  put(assembler, X_TEST, 8, SCRATCH, page);
  put_immediate(assembler, X_SUB_I, 8, in_register(SCRATCH), PAGE);
  put_immediate(assembler, X_CMP_I, 8, in_register(SCRATCH), -(int64_t)size);
  put_branch(assembler, IF_NOT_LESS, again);
  put_load(assembler, SCRATCH, spare, WORD);
}

static void keep_preserved(struct encoder *encoder, bool restores) {
  struct mir_address place = {MIR_FRAME_OBJECT, .target = encoder->function->preserved_area};
  EACH_BIT (r, encoder->function->preserved) {
    if (restores)
      put_load(&encoder->assembler, (unsigned)r, rm_of_address(encoder, place), 16);
    else
      put_store(&encoder->assembler, rm_of_address(encoder, place), (unsigned)r, 16);
    place.offset += 16;
  }
}

void put_prologue(struct encoder *encoder) {
  struct assembler *assembler = &encoder->assembler;
  const struct frame *frame = &encoder->frame;
  bool has_frame_pointer = encoder->function->has_frame_pointer;
  for (unsigned i = 0; i < frame->saved_count; i++) {
    put(assembler, X_PUSH, 8, NO_REGISTER, in_register(frame->saved[i]));
    if (!has_frame_pointer || !i)
      note_depth(encoder, WORD * (2 + i));
    note_saved(encoder, i);
    if (has_frame_pointer && !i) {
      put(assembler, X_MOV, 8, RBP, in_register(RSP));
      note_frame_address(encoder, RBP, 2 * WORD);
    }
  }
  if (size_of_locals(frame) >= PAGE)
    put_probes(assembler, size_of_locals(frame));
  if (size_of_locals(frame))
    put_immediate(assembler, X_SUB_I, 8, in_register(RSP), size_of_locals(frame));
  if (size_of_locals(frame) && !has_frame_pointer)
    note_depth(encoder, frame->size);
  keep_preserved(encoder, false);
  encoder->unwind_state = UNWINDS_WITH_FRAME;
}

void put_epilogue(struct encoder *encoder) {
  struct assembler *assembler = &encoder->assembler;
  const struct frame *frame = &encoder->frame;
  bool has_frame_pointer = encoder->function->has_frame_pointer;
  keep_preserved(encoder, true);
  if (encoder->function->has_dynamic_stack)
    put(assembler, X_LEA, 8, RSP, at_register(RBP, -WORD * (frame->saved_count - 1)));
  else if (size_of_locals(frame))
    put_immediate(assembler, X_ADD_I, 8, in_register(RSP), size_of_locals(frame));
  if (size_of_locals(frame) && !has_frame_pointer)
    note_depth(encoder, WORD * (1 + frame->saved_count));
  for (unsigned i = frame->saved_count; i-- > 0;) {
    put(assembler, X_POP, 8, NO_REGISTER, in_register(frame->saved[i]));
    if (!has_frame_pointer)
      note_depth(encoder, WORD * (1 + i));
  }
  if (has_frame_pointer)
    note_frame_address(encoder, RSP, WORD);
  encoder->unwind_state = UNWINDS_AFTER_EPILOGUE;
}

/* The arguments may land on the saved registers and the return address, so those are taken out
 * first. The return address then travels as one more word below the arguments. */
void put_epilogue_with_arguments(struct encoder *encoder, int32_t size) {
  struct assembler *assembler = &encoder->assembler;
  int32_t popped = (int32_t)encoder->function->popped_size, shift = popped ? popped - size : 0;
  put(assembler, X_LEA, 8, SCRATCH,
      rm_of_address(encoder, (struct mir_address){.anchor = MIR_INCOMING}));
  note_frame_address(encoder, SCRATCH, 0);
  for (unsigned i = 0; i < encoder->frame.saved_count; i++) {
    put(assembler, X_MOV, 8, encoder->frame.saved[i],
        at_register(SCRATCH, -WORD * (2 + (int32_t)i)));
    put_byte(&encoder->unwind_bytes, DW_CFA_restore | dwarf_number(encoder->frame.saved[i]));
  }
  close_step(encoder);
  put(assembler, X_FLOAD, 8, VECTOR_SCRATCH, at_register(SCRATCH, -WORD));
  put(assembler, X_FLOAD_TO, 8, VECTOR_SCRATCH, at_register(RSP, -WORD));
  for (int32_t offset = size - WORD; offset >= -WORD; offset -= WORD) {
    put(assembler, X_FLOAD, 8, VECTOR_SCRATCH, at_register(RSP, offset));
    put(assembler, X_FLOAD_TO, 8, VECTOR_SCRATCH, at_register(SCRATCH, shift + offset));
  }
  put(assembler, X_LEA, 8, RSP, at_register(SCRATCH, shift - WORD));
  note_frame_address(encoder, RSP, WORD);
  encoder->unwind_state = UNWINDS_WITHOUT_FRAME;
}

void set_unwind_state(struct encoder *encoder, bool has_frame) {
  const struct frame *frame = &encoder->frame;
  if (frame->size == WORD ||
      encoder->unwind_state == (has_frame ? UNWINDS_WITH_FRAME : UNWINDS_WITHOUT_FRAME))
    return;
  for (unsigned i = 0; i < frame->saved_count; i++) {
    if (!has_frame)
      put_byte(&encoder->unwind_bytes, DW_CFA_restore | dwarf_number(frame->saved[i]));
    else if (encoder->unwind_state == UNWINDS_WITHOUT_FRAME)
      note_saved(encoder, i);
  }
  if (has_frame && encoder->function->has_frame_pointer)
    note_frame_address(encoder, RBP, 2 * WORD);
  else
    note_frame_address(encoder, RSP, has_frame ? frame->size : WORD);
  encoder->unwind_state = has_frame ? UNWINDS_WITH_FRAME : UNWINDS_WITHOUT_FRAME;
}

void finish_unwind(struct encoder *encoder) {
  struct bytes *out = &encoder->function->code.unwind;
  uint32_t offset = 0, done = 0;
  EACH (step, encoder->unwind_steps) {
    uint32_t advance = offset_of(&encoder->assembler, step->mark) - offset;
    if (advance >= 1 << 6) {
      put_byte(out, advance > UINT8_MAX ? DW_CFA_advance_loc4 : DW_CFA_advance_loc1);
      put_number(out, advance, advance > UINT8_MAX ? 4 : 1);
    } else if (advance) {
      put_byte(out, DW_CFA_advance_loc | advance);
    }
    put_bytes(out, encoder->unwind_bytes.at + done, step->end - done);
    offset += advance;
    done = step->end;
  }
}
