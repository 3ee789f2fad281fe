/* Allocation, the write barrier and the poll, as abi/fast_path.h defines them. Each is one machine
 * instruction whose rare case lies after the function's blocks, so none disturbs allocation. */
#include "abi/fast_path.h"

#include "src/x64/encoder.h"

#define FIELD(name) field(encoder, instruction, offsetof(struct sp_mutator, name))

/* In a shared library, an operand holds the mutator's distance from the thread pointer. */
static struct rm field(struct encoder *encoder, const struct mir_instruction *instruction,
                       size_t offset) {
  const struct mir_operand *distance = operand_in(encoder, instruction, IN_THREAD);
  struct rm rm = at_register(distance ? register_of(distance) : NO_REGISTER, (int32_t)offset);
  rm.address.anchor = distance ? MIR_THREAD : MIR_THREAD_SYMBOL;
  rm.address.target = encoder->function->runtime_symbols[RUNTIME_MUTATOR];
  return rm;
}

static unsigned result_of(const struct encoder *encoder,
                          const struct mir_instruction *instruction) {
  return register_of(mir_operands(encoder->mir, instruction));
}

static bool is_compressed_allocation(const struct encoder *encoder,
                                     const struct mir_instruction *instruction) {
  return mir_call_of(encoder->mir, instruction)->flags & MIR_CALL_COMPRESSED;
}

static void put_bump(struct encoder *encoder, const struct mir_instruction *instruction,
                     uint32_t slow) {
  unsigned object = result_of(encoder, instruction);
  put(&encoder->assembler, X_CMP, 8, object, FIELD(limit));
  put_branch(&encoder->assembler, IF_LESS, slow);
  put(&encoder->assembler, X_MOV_TO, 8, object, FIELD(cursor));
}

/* The immediate is the header. */
static void put_constant_allocation(struct encoder *encoder,
                                    const struct mir_instruction *instruction, uint32_t slow) {
  struct assembler *assembler = &encoder->assembler;
  unsigned object = result_of(encoder, instruction);
  int64_t size = instruction->immediate & ((1 << SP_HEADER_REFS_SHIFT) - 8);
  put(assembler, X_MOV, 8, object, FIELD(cursor));
  put_immediate(assembler, X_SUB_I, 8, in_register(object), size);
  put_bump(encoder, instruction, slow);
  put_immediate(assembler, X_MOV_I, 8, at_register(object, -SP_HEADER_SIZE),
                instruction->immediate);
}

static void put_sized_allocation(struct encoder *encoder, const struct mir_instruction *instruction,
                                 uint32_t slow) {
  struct assembler *assembler = &encoder->assembler;
  unsigned object = result_of(encoder, instruction);
  unsigned refs = register_of(operand_in(encoder, instruction, IN_REFS));
  unsigned bytes = register_of(operand_in(encoder, instruction, IN_BYTES));
  bool compressed = is_compressed_allocation(encoder, instruction);
  put(assembler, X_MOV, 8, SCRATCH, in_register(refs));
  put(assembler, X_OR, 8, SCRATCH, in_register(bytes));
  put_immediate(assembler, X_CMP_I, 8, in_register(SCRATCH), SP_INLINE_LIMIT);
  put_branch(assembler, IF_NOT_BELOW, slow);
  /* Compressed references are padded to a word before the bytes start. */
  put(assembler, X_LEA, 4, SCRATCH, at_register(bytes, SP_HEADER_SIZE + 7));
  if (compressed)
    put_immediate(assembler, X_AND_I, 4, in_register(SCRATCH), -8);
  put(assembler, X_LEA, 4, SCRATCH,
      (struct rm){NO_REGISTER,
                  SCRATCH,
                  (uint8_t)refs,
                  {.scale = compressed ? 4 : 8, .offset = compressed ? 4 : 0}});
  put_immediate(assembler, X_AND_I, 4, in_register(SCRATCH), -8);
  put(assembler, X_MOV, 8, object, FIELD(cursor));
  put(assembler, X_SUB, 8, object, in_register(SCRATCH));
  put_bump(encoder, instruction, slow);
  put_immediate(assembler, X_OR_I, 4, in_register(SCRATCH),
                SP_HEADER_MARK | (compressed ? SP_HEADER_COMPRESSED : 0));
  put(assembler, X_MOV_TO, 8, SCRATCH, at_register(object, -SP_HEADER_SIZE));
  put(assembler, X_MOV_TO, 2, refs,
      at_register(object, -SP_HEADER_SIZE + SP_HEADER_REFS_SHIFT / 8));
}

static void put_slot_test(struct encoder *encoder, const struct mir_instruction *instruction,
                          unsigned condition, uint32_t target) {
  put(&encoder->assembler, X_LEA, 8, SCRATCH, rm_of(encoder, instruction));
  put(&encoder->assembler, X_CMP, 8, SCRATCH, FIELD(young_start));
  put_branch(&encoder->assembler, condition, target);
}

static void put_value_test(struct encoder *encoder, const struct mir_instruction *instruction,
                           unsigned condition, uint32_t target) {
  put(&encoder->assembler, X_CMP, instruction->size,
      register_of(operand_in(encoder, instruction, IN_REG)),
      instruction->size == 8 ? FIELD(young_start) : FIELD(young_start_compressed));
  put_branch(&encoder->assembler, condition, target);
}

/* Only the test that is likelier to settle the matter is in line. A new value mostly goes into a
 * young object, and one that was loaded, which the immediate says, is mostly old. */
static void put_barrier(struct encoder *encoder, const struct mir_instruction *instruction,
                        const struct slow_path *path) {
  if (instruction->immediate)
    put_value_test(encoder, instruction, IF_NOT_BELOW, path->entry);
  else
    put_slot_test(encoder, instruction, IF_BELOW, path->entry);
}

static void put_rest_of_barrier(struct encoder *encoder, const struct slow_path *path) {
  if (path->instruction->immediate)
    put_slot_test(encoder, path->instruction, IF_NOT_BELOW, path->resume);
  else
    put_value_test(encoder, path->instruction, IF_BELOW, path->resume);
}

void put_fast_path(struct encoder *encoder, const struct mir_instruction *instruction) {
  struct assembler *assembler = &encoder->assembler;
  struct slow_path path = {
      .instruction = instruction, .safepoint = NONE, .has_frame = encoder->block->has_frame};
  path.entry = new_label(assembler);
  path.resume = new_label(assembler);
  if (instruction->opcode == X_BARRIER) {
    put_barrier(encoder, instruction, &path);
  } else {
    path.safepoint = encoder->safepoints.count;
    PUSH(assembler->arena, encoder->safepoints,
         {.instruction = instruction, .has_frame = path.has_frame});
    if (mir_call_of(encoder->mir, instruction)->convention == MIR_CONVENTION_POLL) {
      put_immediate(assembler, X_CMP_I, 4, FIELD(poll), 0);
      put_branch(assembler, IF_NOT_EQUAL, path.entry);
    } else {
      (instruction->immediate ? put_constant_allocation
                              : put_sized_allocation)(encoder, instruction, path.entry);
    }
  }
  bind_label(assembler, path.resume);
  PUSH(assembler->arena, encoder->slow_paths, path);
}

/* Passes the arguments, and returns the name of the routine. */
static enum x64_runtime_name prepare_slow_call(struct encoder *encoder,
                                               const struct mir_instruction *instruction) {
  struct assembler *assembler = &encoder->assembler;
  if (instruction->opcode == X_BARRIER)
    return instruction->size == 8 ? RUNTIME_REMEMBER : RUNTIME_REMEMBER_COMPRESSED;
  if (mir_call_of(encoder->mir, instruction)->convention == MIR_CONVENTION_POLL)
    return RUNTIME_POLL;
  if (instruction->immediate) {
    put_immediate(assembler, X_MOV_WIDE_I, 4, in_register(SCRATCH), instruction->immediate);
    return RUNTIME_ALLOC;
  }
  put(assembler, X_MOV_TO, 8, register_of(operand_in(encoder, instruction, IN_REFS)),
      FIELD(request_refs));
  put(assembler, X_MOV_TO, 8, register_of(operand_in(encoder, instruction, IN_BYTES)),
      FIELD(request_bytes));
  return is_compressed_allocation(encoder, instruction) ? RUNTIME_ALLOC_COMPRESSED
                                                        : RUNTIME_ALLOC_SIZED;
}

/* The runtime keeps only the lower halves of the vector registers. */
static void keep_wide_registers(struct encoder *encoder, bool restores) {
  if (!encoder->function->uses_wide_registers)
    return;
  EACH_BIT (r, encoder->wide_registers >> XMM0) {
    struct rm place = rm_of_address(
        encoder, (struct mir_address){MIR_FRAME_OBJECT, .target = encoder->function->wide_save_area,
                                      .offset = (int32_t)r * WIDE});
    if (restores)
      put_load(&encoder->assembler, XMM0 + (unsigned)r, place, WIDE);
    else
      put_store(&encoder->assembler, place, XMM0 + (unsigned)r, WIDE);
  }
  if (!restores)
    put_bare(&encoder->assembler, X_VZEROUPPER);
}

static uint64_t find_wide_registers(const struct mir_function *mir) {
  uint64_t registers = 0;
  EACH (instruction, mir->instructions) {
    struct mir_span operands = {mir_operands(mir, instruction), instruction->operand_count};
    EACH (operand, operands)
      if (mir_place_of(operand->location) == MIR_IN_REGISTER &&
          (instruction->size == WIDE || mir->values.at[operand->value].size == WIDE))
        registers |= mir_bit(register_of(operand));
  }
  return registers;
}

/* The calls bypass the PLT, whose resolver would clobber registers. */
void put_slow_paths(struct encoder *encoder) {
  struct assembler *assembler = &encoder->assembler;

  if (encoder->function->uses_wide_registers)
    encoder->wide_registers = find_wide_registers(encoder->mir);
  EACH (path, encoder->slow_paths) {
    set_unwind_state(encoder, path->has_frame);
    bind_label(assembler, path->entry);
    if (encoder->starts)
      note_origin(encoder, path->instruction);
    if (path->instruction->opcode == X_BARRIER)
      put_rest_of_barrier(encoder, path);
    keep_wide_registers(encoder, false);
    uint32_t routine =
        encoder->function->runtime_symbols[prepare_slow_call(encoder, path->instruction)];
    put(assembler, X_CALL_INDIRECT, 4, NO_REGISTER,
        at_anchor((struct mir_address){.anchor = MIR_SYMBOL_ENTRY, .target = routine}));
    if (path->safepoint != NONE) {
      encoder->safepoints.at[path->safepoint].return_address = here(assembler);
      if (mir_call_of(encoder->mir, path->instruction)->convention == MIR_CONVENTION_ALLOCATE)
        put(assembler, X_MOV, 8, result_of(encoder, path->instruction), in_register(SCRATCH));
    }
    keep_wide_registers(encoder, true);
    put_branch(assembler, ALWAYS, path->resume);
  }
}
