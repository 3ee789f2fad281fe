/* Drives selection, and keeps the machine values of each IR value. */
#include "src/x64/selector.h"

#include <string.h>

void unsupported(struct selector *selector, const char *what) {
  refuse_natively(selector->module,
                  selector->instruction ? selector->instruction : selector->function->code.function,
                  what);
}

struct selected *new_selected(struct selector *selector, LLVMTypeRef type) {
  const struct shape *shape = shape_of(selector, type);
  struct selected *selected =
      arena_take(selector->arena, sizeof *selected + MAX(shape->count, 1) * sizeof(mir_id));
  *selected = (struct selected){.shape = shape};
  selected->parts[0] = 0;
  if (shape->count > 1)
    memset(selected->parts, 0, shape->count * sizeof(mir_id));
  return selected;
}

void trace_as(struct selector *selector, mir_id id, LLVMValueRef value, uint32_t part) {
  LLVMValueRef base = base_of(selector->bases, value);
  struct mir_value traced = {.kind = can_move(selector->bases, value) ? MIR_REFERENCE : MIR_PLAIN};
  if (base != value && traced.kind == MIR_REFERENCE) {
    traced.base = parts_of(selector, base)[part];
    traced.kind =
        selector->mir->values.at[traced.base].kind == MIR_REFERENCE ? MIR_DERIVED : MIR_PLAIN;
  }
  selector->mir->values.at[id].kind = traced.kind;
  selector->mir->values.at[id].base = traced.base;
}

void define_value(struct selector *selector, LLVMValueRef value, struct selected *selected,
                  mir_id fresh) {
  const struct shape *shape = selected->shape;
  for (uint32_t i = 0; shape->is_traced && i < shape->count; i++) {
    mir_id id = selected->parts[i];
    if (shape->parts[i].kind == MIR_PLAIN || id < fresh ||
        mir_is_constant(&selector->mir->values.at[id]))
      continue;
    if (shape->parts[i].kind == MIR_COMPRESSED)
      selector->mir->values.at[id].kind = MIR_COMPRESSED;
    else
      trace_as(selector, id, value, i);
  }
  table_set(&selector->values, value, selected);
}

static void copy_parts(struct selector *selector, mir_id *to, LLVMValueRef from) {
  memcpy(to, parts_of(selector, from), shape_of(selector, LLVMTypeOf(from))->count * sizeof *to);
}

/* The first part of the member that an extractvalue or insertvalue names. */
static uint32_t first_part(struct selector *selector, LLVMValueRef instruction) {
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
  uint32_t first = 0;
  for (unsigned i = 0; i < LLVMGetNumIndices(instruction); i++) {
    unsigned index = LLVMGetIndices(instruction)[i];
    const uint32_t *field_starts = shape_of(selector, type)->field_starts;
    type = member_type(type, index);
    first += field_starts ? field_starts[index] : shape_of(selector, type)->count * index;
  }
  return first;
}

/* An insertion, and the deferred ones that lead to it. */
static void select_insertions(struct selector *selector, LLVMValueRef last, mir_id *parts) {
  value_array earlier = {0};
  LLVMValueRef whole = LLVMGetOperand(last, 0);
  for (; deferred_opcode(selector, whole) == LLVMGetInstructionOpcode(last);
       whole = LLVMGetOperand(whole, 0))
    PUSH(selector->arena, earlier, whole);
  copy_parts(selector, parts, whole);
  for (LLVMValueRef insertion = NULL; insertion != last;) {
    insertion = earlier.count ? POP(earlier) : last;
    if (LLVMIsAInsertElementInst(insertion))
      select_insertion(selector, insertion, parts);
    else
      copy_parts(selector, parts + first_part(selector, insertion), LLVMGetOperand(insertion, 1));
  }
}

static void select_bitcast(struct selector *selector, LLVMValueRef cast, mir_id *parts) {
  LLVMValueRef operand = LLVMGetOperand(cast, 0);
  const struct shape *from = shape_of(selector, LLVMTypeOf(operand)),
                     *to = shape_of(selector, LLVMTypeOf(cast));
  const mir_id *source = parts_of(selector, operand);
  if (from->lane_size && !from->parts[0].size && LLVMTypeOf(operand) != LLVMTypeOf(cast)) {
    source = emit_lane_resize(selector, source, lane_count(LLVMTypeOf(operand)), from->lane_size, 1,
                              true, true);
    parts[0] = emit_from(selector, X_PMOVMSKB, 4, from_value(source[0]), 0);
  } else if (from->count == to->count) {
    for (uint32_t i = 0; i < to->count; i++)
      parts[i] =
          emit_to_bank(selector, source[i], to->parts[i].bank, to->parts[i].size > 4 ? 8 : 4);
  } else if (from->count < to->count) {
    for (uint32_t i = 0; i < to->count; i++)
      parts[i] = emit_extract(selector, source, 8, i, MIR_GENERAL);
  } else {
    for (size_t i = 0; i < to->count; i++) {
      mir_id low = emit_to_bank(selector, source[2 * i], MIR_VECTOR, 8);
      parts[i] = emit_packed(selector, X_PUNPCKLQDQ, low,
                             emit_to_bank(selector, source[2 * i + 1], MIR_VECTOR, 8));
    }
  }
}

static void select_arithmetic(struct selector *selector, LLVMValueRef instruction, mir_id *parts) {
  LLVMTypeRef type = LLVMTypeOf(instruction);
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  bool is_cast = opcode == LLVMTrunc || opcode == LLVMZExt || opcode == LLVMSExt ||
                 opcode == LLVMPtrToInt || opcode == LLVMPtrToAddr || opcode == LLVMIntToPtr;
  if (is_vector(type))
    select_packed(selector, instruction, parts);
  else if (is_cast)
    select_resize(selector, instruction, parts);
  else if (opcode == LLVMICmp || opcode == LLVMFCmp)
    parts[0] = select_comparison(selector, instruction);
  else if (!is_integer(type) || !is_integer(LLVMTypeOf(LLVMGetOperand(instruction, 0))))
    select_float(selector, instruction, parts);
  else if (LLVMGetIntTypeWidth(type) > 64)
    select_wide(selector, instruction, parts);
  else
    parts[0] = select_integer(selector, instruction);
}

static void select_into(struct selector *selector, LLVMValueRef instruction,
                        struct selected *result) {
  mir_id *parts = result->parts;
  if (selector->features & HAS_AVX2 && needs_halves(selector, instruction)) {
    if (!LLVMIsAShuffleVectorInst(instruction) || !select_permutation(selector, instruction, parts))
      select_in_halves(selector, instruction, result, select_into);
    return;
  }
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMAlloca:
    parts[0] = select_alloca(selector, instruction);
    break;
  case LLVMGetElementPtr:
    select_offset(selector, instruction, result);
    break;
  case LLVMLoad:
    select_load(selector, instruction, parts);
    break;
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg:
  case LLVMFence:
    select_atomic(selector, instruction, parts);
    break;
  case LLVMSelect:
    select_choice(selector, instruction, parts);
    break;
  case LLVMFreeze:
    copy_parts(selector, parts, LLVMGetOperand(instruction, 0));
    break;
  case LLVMExtractValue:
    memcpy(parts,
           parts_of(selector, LLVMGetOperand(instruction, 0)) + first_part(selector, instruction),
           result->shape->count * sizeof *parts);
    break;
  case LLVMInsertValue:
  case LLVMInsertElement:
    select_insertions(selector, instruction, parts);
    break;
  case LLVMExtractElement:
    select_extraction(selector, instruction, parts);
    break;
  case LLVMShuffleVector:
    select_shuffle(selector, instruction, parts);
    break;
  case LLVMBitCast:
    select_bitcast(selector, instruction, parts);
    break;
  case LLVMAddrSpaceCast:
    select_space_cast(selector, instruction, result);
    break;
  case LLVMCall:
    select_intrinsic(selector, instruction, known_callee(selector->module, instruction), parts);
    break;
  case LLVMCatchPad:
  case LLVMCleanupPad:
    unsupported(selector, "Windows exception handling");
  default:
    select_arithmetic(selector, instruction, parts);
  }
}

static __attribute__((noinline)) const mir_id *
make_parts(struct selector *selector, LLVMValueRef value, const struct selected *known) {
  if (known && selector->sees_halves && packed_lane_size(LLVMTypeOf(value)) &&
      bits_of(selector->module, LLVMTypeOf(value)) >= 8 * WIDE &&
      shape_of(selector, LLVMTypeOf(value))->parts[0].size)
    return known->halves ? known->halves
                         : emit_halves(selector, known->parts,
                                       shape_of(selector, LLVMTypeOf(value))->count / 2);
  if (known && !known->deferred)
    return known->parts;
  struct selected *result = new_selected(selector, LLVMTypeOf(value));
  mir_id fresh = selector->mir->values.count;
  if (!known) {
    select_constant(selector, value, result->parts);
    return result->parts;
  }
  select_into(selector, value, result);
  define_value(selector, value, result, fresh);
  table_set(&selector->values, value, known);
  return result->parts;
}

const mir_id *parts_of(struct selector *selector, LLVMValueRef value) {
  const struct selected *known = table_get(&selector->values, value);
  return known && !known->deferred && !selector->sees_halves ? known->parts
                                                             : make_parts(selector, value, known);
}

unsigned deferred_opcode(const struct selector *selector, LLVMValueRef value) {
  const struct selected *known = table_get(&selector->values, value);
  return known && known->deferred ? LLVMGetInstructionOpcode(value) : 0;
}

/* A base may have no use in the IR, so references are always computed. */
static bool is_unused(LLVMValueRef instruction, LLVMOpcode opcode) {
  return !LLVMGetFirstUse(instruction) && opcode != LLVMCall && opcode != LLVMFence &&
         address_operand(instruction) == NONE && !is_reference(LLVMTypeOf(instruction));
}

static bool is_real_call(struct selector *selector, LLVMValueRef call) {
  enum known known = known_callee(selector->module, call);
  if (known == KNOWN_ALLOC || known == KNOWN_ALLOC_COMPRESSED)
    return !is_allocation(selector->module, call);
  return is_external(known) && !LLVMIsAInlineAsm(LLVMGetCalledValue(call));
}

/* Returns whether the block has ended. */
static bool select_instruction(struct selector *selector, LLVMValueRef instruction,
                               LLVMValueRef terminator) {
  static const struct selected deferred = {.deferred = true};
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  selector->instruction = instruction;
  if (selector->function->debug)
    select_records(selector, instruction);
  if (opcode == LLVMPHI || opcode == LLVMLandingPad)
    return false;
  if (opcode == LLVMInvoke || (opcode == LLVMCall && is_real_call(selector, instruction)))
    return select_call(selector, instruction);
  if (instruction == terminator) {
    select_terminator(selector, instruction);
    return true;
  }
  if (opcode == LLVMStore) {
    select_store(selector, instruction);
  } else if (should_defer(selector, instruction)) {
    table_set(&selector->values, instruction, &deferred);
  } else if (!is_unused(instruction, opcode)) {
    struct selected *result = new_selected(selector, LLVMTypeOf(instruction));
    mir_id fresh = selector->mir->values.count;
    select_into(selector, instruction, result);
    define_value(selector, instruction, result, fresh);
  }
  return false;
}

static void select_block(struct selector *selector, uint32_t number) {
  LLVMBasicBlockRef block = selector->flow->blocks[number];
  open_block(selector, number);
  if (!number)
    select_entry(selector);
  /* A derived phi's base may be a later phi of the same block, so the bases go first. */
  for (int derived = 0; derived < 2 && selector->is_managed; derived++)
    EACH_PHI (phi, block)
      if (holds_references(selector->module, LLVMTypeOf(phi)) &&
          (base_of(selector->bases, phi) != phi) == derived)
        define_value(selector, phi, table_get(&selector->values, phi), 0);
  LLVMValueRef terminator = LLVMGetLastInstruction(block);
  EACH_INSTRUCTION (instruction, block)
    if (select_instruction(selector, instruction, terminator))
      break;
  EACH (early, selector->early_returns) {
    open_block(selector, early->block);
    selector->instruction = early->instruction;
    select_return(selector, early->value);
  }
  selector->early_returns.count = 0;
}

void x64_select(struct x64_function *function, const struct flow *flow, const struct bases *bases,
                unsigned features) {
  struct module *module = function->object->module;
  struct mir_function *mir = &function->mir;
  struct arena *arena = &module->scratch;
  struct selector selector = {.module = module,
                              .arena = arena,
                              .function = function,
                              .mir = mir,
                              .flow = flow,
                              .bases = bases,
                              .features = features,
                              .is_managed = is_managed(function->code.function),
                              .values.arena = arena,
                              .compared.arena = arena,
                              .vector_size = 16,
                              .shapes = {{arena}, {arena}},
                              .phi_positions.arena = arena};
  size_t size = 8;
  for (uint32_t block = 0; block < flow->graph.count; block++)
    EACH_INSTRUCTION (instruction, flow->blocks[block])
      size++;
  table_reserve(&selector.values, size);
  RESERVE(mir->arena, mir->values, size * 2);
  RESERVE(mir->arena, mir->instructions, size + size / 2);
  RESERVE(mir->arena, mir->operands, size * 6);
  mir_add_value(mir, (struct mir_value){0});
  for (uint32_t block = 0; block < flow->graph.count; block++)
    new_block(&selector);
  for (uint32_t i = 0; i < flow->graph.reachable; i++)
    add_parameters(&selector, flow->graph.order[i]);
  for (uint32_t i = 0; i < flow->graph.reachable; i++)
    select_block(&selector, flow->graph.order[i]);

  const char *frame_pointer = string_attribute(module, function->code.function, "frame-pointer");
  function->has_frame_pointer |=
      function->has_dynamic_stack || (frame_pointer && !strcmp(frame_pointer, "all")) ||
      (frame_pointer && strstr(frame_pointer, "non-leaf") && function->makes_calls);
  mir->reserved = function->has_frame_pointer ? mir_bit(RBP) : 0;
  mir->always_has_frame |= function->has_frame_pointer;
  function->uses_vex = features & HAS_AVX2;
  if (function->uses_wide_registers && selector.is_managed) {
    function->wide_save_area =
        mir_add_frame_object(mir, (struct mir_frame_object){MIR_BANK_SIZE * WIDE, 16});
    mir->always_has_frame = true;
  }
}
