/* What the built-in collector needs inline: allocation, barriers, polls and compressed references.
 */
#include "abi/fast_path.h"
#include "abi/unit.h"
#include "src/x64/selector.h"

uint32_t need_symbol(struct selector *selector, enum x64_runtime_name name) {
  static const char *const names[] = {[RUNTIME_MUTATOR] = SP_MUTATOR,
                                      [RUNTIME_ALLOC] = SP_SLOW_ALLOC,
                                      [RUNTIME_ALLOC_SIZED] = SP_SLOW_ALLOC_SIZED,
                                      [RUNTIME_ALLOC_COMPRESSED] = SP_SLOW_ALLOC_COMPRESSED,
                                      [RUNTIME_POLL] = SP_SLOW_POLL,
                                      [RUNTIME_REMEMBER] = SP_SLOW_REMEMBER,
                                      [RUNTIME_REMEMBER_COMPRESSED] = SP_SLOW_REMEMBER_COMPRESSED,
                                      [RUNTIME_FIND_THREAD_LOCAL] = "__tls_get_addr"};
  return selector->function->runtime_symbols[name] =
             runtime_symbol(selector->function->object, names[name],
                            name == RUNTIME_MUTATOR ? STT_TLS : STT_NOTYPE);
}

static uint32_t mutator_symbol(struct selector *selector) {
  return need_symbol(selector, RUNTIME_MUTATOR);
}

/* The mutator's distance from the thread pointer, or 0 where the linker knows it. */
static mir_id thread_operand(struct selector *selector) {
  struct address entry = {.at = {.anchor = MIR_THREAD_ENTRY, .target = mutator_symbol(selector)}};
  if (!selector->module->options->executable && !selector->thread)
    selector->thread = emit_from(selector, X_MOV, 8, from_memory(entry), 0);
  return selector->thread;
}

static void add_argument(struct selector *selector, mir_id value, enum x64_field field) {
  if (!value)
    return;
  add_operand(selector, value, MIR_LATE, field);
  LAST(selector->mir->calls).group_size[MIR_ARGUMENTS]++;
}

static int64_t header_of(LLVMValueRef allocation, bool compressed) {
  uint64_t refs = LLVMConstIntGetZExtValue(LLVMGetOperand(allocation, 0));
  uint64_t bytes = LLVMConstIntGetZExtValue(LLVMGetOperand(allocation, 1));
  return (int64_t)sp_small_header(refs, bytes, compressed);
}

mir_id select_allocation(struct selector *selector, LLVMValueRef call) {
  bool compressed = known_callee(selector->module, call) == KNOWN_ALLOC_COMPRESSED;
  bool is_small = is_small_allocation(selector->module, call);
  mir_id thread = thread_operand(selector), object = new_value(selector, MIR_GENERAL, 8);
  mir_id refs = is_small ? 0 : in_a_register(selector, value_of(selector, LLVMGetOperand(call, 0)));
  mir_id bytes =
      is_small ? 0 : in_a_register(selector, value_of(selector, LLVMGetOperand(call, 1)));
  emit_call(selector, MIR_STATEPOINT,
            (struct mir_call){.id = SP_DEFAULT_STATEPOINT_ID,
                              .convention = MIR_CONVENTION_ALLOCATE,
                              .flags = compressed ? MIR_CALL_COMPRESSED : 0,
                              .group_size[MIR_RESULTS] = 1});
  last_instruction(selector)->immediate = is_small ? header_of(call, compressed) : 0;
  enum x64_runtime_name sized = compressed ? RUNTIME_ALLOC_COMPRESSED : RUNTIME_ALLOC_SIZED;
  need_symbol(selector, is_small ? RUNTIME_ALLOC : sized);
  add_operand(selector, object, MIR_DEF, IN_NO_FIELD);
  add_argument(selector, refs, IN_REFS);
  add_argument(selector, bytes, IN_BYTES);
  add_argument(selector, thread, IN_THREAD);
  return selector->module->unit_flags & SP_UNIT_EVEN_INTS
             ? emit_unary(selector, X_ADD_I, 8, object, 1)
             : object;
}

void select_poll(struct selector *selector) {
  mir_id thread = thread_operand(selector);
  emit_call(selector, MIR_STATEPOINT,
            (struct mir_call){.id = SP_DEFAULT_STATEPOINT_ID, .convention = MIR_CONVENTION_POLL});
  need_symbol(selector, RUNTIME_POLL);
  add_argument(selector, thread, IN_THREAD);
}

static struct source mutator_field(struct selector *selector, size_t offset) {
  struct address field = {.base = thread_operand(selector)};
  field.at = (struct mir_address){.anchor = field.base ? MIR_THREAD : MIR_THREAD_SYMBOL,
                                  .target = mutator_symbol(selector),
                                  .offset = (int32_t)offset};
  return from_memory(field);
}

void select_packed_references(struct selector *selector, LLVMValueRef marker, mir_id *parts) {
  const mir_id *source = parts_of(selector, LLVMGetOperand(marker, 0));
  for (uint32_t i = 0; i < shape_of(selector, LLVMTypeOf(marker))->count; i++) {
    parts[i] = emit_copy(selector, source[i]);
    selector->mir->values.at[parts[i]].is_fleeting = true;
  }
}

static void emit_barrier(struct selector *selector, struct address slot, mir_id value,
                         unsigned size, LLVMValueRef stored) {
  mir_id thread = thread_operand(selector);
  need_symbol(selector, size == 4 ? RUNTIME_REMEMBER_COMPRESSED : RUNTIME_REMEMBER);
  emit(selector, X_BARRIER, size);
  last_instruction(selector)->immediate = LLVMIsALoadInst(stored) || LLVMIsAPHINode(stored);
  add_operand(selector, value, 0, IN_REG);
  add_address(selector, slot, 0);
  if (thread)
    add_operand(selector, thread, 0, IN_THREAD);
}

/* Leaves the flags equal if no lane can be young. An address is below 2^63, so its difference from
 * the start of the young generation has the sign that a comparison would give. */
static void test_lanes(struct selector *selector, const struct shape *shape, const mir_id *parts,
                       unsigned lanes) {
  unsigned size = shape->lane_size;
  size_t field = size == 4 ? offsetof(struct sp_mutator, young_start_compressed)
                           : offsetof(struct sp_mutator, young_start);
  struct source start = mutator_field(selector, field);
  work_on(selector, shape->parts[0]);
  mir_id bound = 0, are_old = 0;
  if (selector->features & HAS_AVX2)
    bound = emit_from(selector, size == 4 ? X_VPBROADCASTD : X_VPBROADCASTQ, 4, start, 0);
  else
    bound =
        emit_from(selector, X_PSHUFD, 4, from_value(emit_from(selector, X_MOVD, size, start, 0)),
                  size == 4 ? 0 : 0x44);
  for (uint32_t i = 0; i < shape->count; i++) {
    mir_id signs = size == 4 ? emit_integer_mask(selector, LLVMIntULT, size, parts[i], bound)
                             : emit_packed(selector, X_PSUBQ, parts[i], bound);
    are_old = i ? emit_packed(selector, X_ANDPS, are_old, signs) : signs;
  }
  mir_id bits = emit_from(selector, X_MOVMSK, size, from_value(are_old), 0);
  unsigned in_register = selector->vector_size / size, used = (1U << MIN(lanes, in_register)) - 1;
  selector->vector_size = 16;
  if (lanes < in_register)
    bits = emit_unary(selector, X_AND_I, 4, bits, used);
  emit_compare(selector, 4, from_value(bits), number(selector, used));
}

/* Two tests serve all the lanes, unless a young reference has gone into an old object. */
static void select_packed_barrier(struct selector *selector, struct address slot,
                                  LLVMValueRef stored) {
  const struct shape *shape = shape_of(selector, LLVMTypeOf(stored));
  const mir_id *parts = parts_of(selector, stored);
  unsigned size = shape->lane_size, lanes = lane_count(LLVMTypeOf(stored));
  struct exit old = {new_block(selector)}, mixed = {new_block(selector)},
              done = {new_block(selector)};
  mir_id thread = thread_operand(selector), first = emit_address(selector, slot);
  emit_effect(selector, X_CMP, 8, first,
              mutator_field(selector, offsetof(struct sp_mutator, young_start)), 0);
  emit_branch(selector, IF_BELOW, old, done, 0.5F);
  open_block(selector, old.block);
  selector->thread = thread;
  test_lanes(selector, shape, parts, lanes);
  emit_branch(selector, IF_NOT_EQUAL, mixed, done, 0.001F);
  open_block(selector, mixed.block);
  selector->thread = thread;
  if (shape->parts[0].size == WIDE)
    parts = emit_halves(selector, parts, shape->count);
  for (unsigned lane = 0; lane < lanes; lane++)
    emit_barrier(selector, displaced(slot, lane * size),
                 in_a_register(selector, emit_extract(selector, parts, size, lane, MIR_GENERAL)),
                 size, stored);
  emit_jump(selector, done);
  open_block(selector, done.block);
  selector->thread = thread;
}

void select_barrier(struct selector *selector, LLVMValueRef call) {
  LLVMValueRef stored = LLVMGetOperand(call, 1);
  const struct shape *shape = shape_of(selector, LLVMTypeOf(stored));
  struct address slot = address_of(selector, LLVMGetOperand(call, 0));
  if (shape->lane_size) {
    select_packed_barrier(selector, slot, stored);
    return;
  }
  const mir_id *parts = parts_of(selector, stored);
  for (uint32_t i = 0; i < shape->count; i++)
    if (mir_is_traced(&selector->mir->values.at[parts[i]]))
      emit_barrier(selector, displaced(slot, shape->parts[i].offset), parts[i],
                   shape->parts[i].size, stored);
}

static mir_id heap_base(struct selector *selector) {
  if (!selector->heap_base)
    selector->heap_base = emit_from(
        selector, X_MOV, 8, mutator_field(selector, offsetof(struct sp_mutator, heap_base)), 0);
  return selector->heap_base;
}

static bool is_tagged(const struct selector *selector) {
  return selector->module->unit_flags & (SP_UNIT_EVEN_INTS | SP_UNIT_ODD_INTS);
}

/* Whether only fields at small constant offsets are accessed, so that the full reference is never
 * needed, and null needs no test. */
static bool is_only_for_fields(struct selector *selector, LLVMValueRef cast) {
  if (!is_only_dereferenced(selector, cast, true))
    return false;
  EACH_USE (use, cast) {
    LLVMValueRef gep = LLVMIsAGetElementPtrInst(LLVMGetUser(use));
    if (!gep)
      continue;
    struct offset offset = offset_of_gep(selector->module, gep);
    if (offset.terms.count || offset.constant + 8 > UINT16_MAX ||
        !is_only_dereferenced(selector, gep, true))
      return false;
    EACH_USE (further, gep)
      if (LLVMIsAGetElementPtrInst(LLVMGetUser(further)))
        return false;
  }
  return true;
}

/* Leaves the flags for a choice between a pointer and what is kept as it is: null, or an integer.
 */
static unsigned test_for_immediate(struct selector *selector, mir_id value, unsigned size) {
  if (selector->module->unit_flags & SP_UNIT_EVEN_INTS) {
    emit_effect(selector, X_TEST_I, 1, 0, from_value(value), 1);
  } else if (is_tagged(selector)) {
    mir_id lowest = emit_unary(selector, X_ROR_I, size, value, 1);
    emit_compare(selector, size, from_value(lowest), number(selector, 0));
    return IF_NOT_GREATER;
  } else {
    emit_compare(selector, size, from_value(value), number(selector, 0));
  }
  return IF_EQUAL;
}

/* A tagged integer is sign-extended. */
static void select_decompression(struct selector *selector, LLVMValueRef cast,
                                 struct selected *result) {
  mir_id compressed = in_a_register(selector, value_of(selector, LLVMGetOperand(cast, 0)));
  mir_id index = emit_extension(selector, from_value(compressed), 32, 8, false);
  selector->mir->values.at[index].kind = selector->mir->values.at[compressed].kind;
  struct address address = {
      heap_base(selector), index, {.scale = is_tagged(selector) ? 1 : 1 << SP_COMPRESSED_SHIFT}};
  if (is_only_for_fields(selector, cast)) {
    result->address = NEW(selector->arena, struct address, 1);
    *result->address = address;
    return;
  }
  mir_id pointer = emit_address(selector, address);
  mir_id kept =
      is_tagged(selector) ? emit_extension(selector, from_value(compressed), 32, 8, true) : index;
  result->parts[0] = emit_choice(selector, test_for_immediate(selector, index, 4), kept, pointer);
}

/* A pointer that is outside the heap or not aligned leaves bits in the upper half, and traps. */
static mir_id select_compression(struct selector *selector, LLVMValueRef cast) {
  mir_id pointer = in_a_register(selector, value_of(selector, LLVMGetOperand(cast, 0)));
  mir_id kept =
      is_tagged(selector) ? emit_extension(selector, from_value(pointer), 32, 8, false) : pointer;
  mir_id offset = emit_binary(selector, X_SUB, 8, pointer, from_value(heap_base(selector)));
  if (!is_tagged(selector))
    offset = emit_unary(selector, X_ROR_I, 8, offset, SP_COMPRESSED_SHIFT);
  mir_id compressed = emit_choice(selector, test_for_immediate(selector, pointer, 8), kept, offset);
  emit_unary(selector, X_SHR_I, 8, compressed, 32);
  emit(selector, X_TRAP_IF, 0)->condition = IF_NOT_EQUAL;
  selector->mir->values.at[compressed].bits = 32;
  return compressed;
}

void select_space_cast(struct selector *selector, LLVMValueRef cast, struct selected *result) {
  LLVMValueRef operand = LLVMGetOperand(cast, 0);
  LLVMTypeRef from = LLVMTypeOf(operand), to = LLVMTypeOf(cast);
  if (!selector->is_managed || is_compressed(from) == is_compressed(to))
    select_resize(selector, cast, result->parts);
  else if (is_compressed(from))
    select_decompression(selector, cast, result);
  else if (is_allocation(selector->module, operand) && !is_tagged(selector))
    result->parts[0] = emit_unary(selector, X_SHR_I, 8,
                                  emit_binary(selector, X_SUB, 8, value_of(selector, operand),
                                              from_value(heap_base(selector))),
                                  SP_COMPRESSED_SHIFT);
  else
    result->parts[0] = select_compression(selector, cast);
}
