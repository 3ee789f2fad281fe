/* Addresses, loads, stores, atomics, allocas, and copies of blocks of memory. */
#include "src/x64/selector.h"

/* Offsets stay far from the limit of a displacement, so that a part's or a frame's can be added. */
enum { LARGEST_OFFSET = 1 << 28, LONGEST_INLINE = 128, STACK_ALIGNMENT = 16 };

struct address address_of(struct selector *selector, LLVMValueRef pointer) {
  const struct selected *known = table_get(&selector->values, pointer);
  if (known && known->address)
    return *known->address;
  if (shape_of(selector, LLVMTypeOf(pointer))->parts[0].size != 8)
    unsupported(selector, "access through a pointer of fewer than 64 bits");
  mir_id id = value_of(selector, pointer);
  if (selector->mir->values.at[id].kind == MIR_ADDRESS)
    return (struct address){.at = selector->mir->values.at[id].address};
  return (struct address){.base = in_a_register(selector, id)};
}

mir_id emit_address(struct selector *selector, struct address address) {
  if (!address.base && !address.index)
    return mir_add_value(selector->mir,
                         (struct mir_value){.kind = MIR_ADDRESS, .size = 8, .address = address.at});
  if (address.index || address.at.anchor)
    return emit_from(selector, X_LEA, 8, from_memory(address), 0);
  return address.at.offset ? emit_unary(selector, X_ADD_I, 8, address.base, address.at.offset)
                           : address.base;
}

/* An index cannot be added to rip, so a table's address takes a register. Lookups that follow
 * closely share that. */
static mir_id table_register(struct selector *selector, struct mir_address symbol) {
  enum { FARTHEST_LOOKUP = 24 };
  uint32_t now = selector->mir->instructions.count;
  struct recent_table *oldest = selector->tables;
  for (struct recent_table *table = oldest; table < selector->tables + RECENT_TABLES; table++) {
    if (table->used_at > selector->last_boundary && now - table->used_at < FARTHEST_LOOKUP &&
        table->symbol == symbol.target && table->offset == symbol.offset) {
      table->used_at = now;
      return table->address;
    }
    oldest = table->used_at < oldest->used_at ? table : oldest;
  }
  mir_id address = emit_copy(selector, emit_address(selector, (struct address){.at = symbol}));
  *oldest = (struct recent_table){symbol.target, symbol.offset, address, now + 1};
  return address;
}

/* A partial sum may be live across a safepoint, so it is derived just as the whole is. */
static struct address summed(struct selector *selector, struct address address, LLVMValueRef gep) {
  mir_id fresh = selector->mir->values.count;
  mir_id sum = in_a_register(selector, emit_address(selector, address));
  if (sum >= fresh && selector->is_managed && is_reference(LLVMTypeOf(gep)))
    trace_as(selector, sum, gep, 0);
  return (struct address){.base = sum};
}

static struct address indexed(struct selector *selector, struct address address, mir_id index,
                              uint64_t scale, LLVMValueRef gep) {
  if (scale > 8 || !is_power_of_two(scale)) {
    uint64_t power = MIN(scale & -scale, 8);
    index = emit_scaled(selector, 8, index, (int64_t)scale / (int64_t)power);
    scale = power;
  }
  if (address.at.anchor == MIR_SYMBOL)
    address = (struct address){.base = table_register(selector, address.at)};
  else if (address.index)
    address = summed(selector, address, gep);
  address.index = in_a_register(selector, index);
  address.at.scale = (uint8_t)scale;
  return address;
}

void select_offset(struct selector *selector, LLVMValueRef gep, struct selected *result) {
  struct offset offset = offset_of_gep(selector->module, gep);
  struct address address = address_of(selector, LLVMGetOperand(gep, 0));
  EACH (term, offset.terms) {
    unsigned opcode = deferred_opcode(selector, term->index);
    if (is_addition(term->index, opcode) || opcode == LLVMShl) {
      uint64_t constant = LLVMConstIntGetZExtValue(LLVMGetOperand(term->index, 1));
      offset.constant += opcode == LLVMShl ? 0 : constant * term->scale;
      term->scale <<= opcode == LLVMShl ? constant % 64 : 0;
      term->index = LLVMGetOperand(term->index, 0);
    }
    if (term->scale)
      address =
          indexed(selector, address, extended(selector, term->index, 8, true), term->scale, gep);
  }
  int64_t total = (int64_t)(offset.constant + (uint64_t)(int64_t)address.at.offset);
  bool fits = total > -LARGEST_OFFSET && total < LARGEST_OFFSET;
  address.at.offset = fits ? (int32_t)total : 0;
  if (!fits)
    address = indexed(selector, address, number(selector, total), 1, gep);
  if (is_only_dereferenced(selector, gep, address.index)) {
    result->address = NEW(selector->arena, struct address, 1);
    *result->address = address;
  } else {
    result->parts[0] = emit_address(selector, address);
  }
}

struct source source_of(struct selector *selector, LLVMValueRef value, unsigned size) {
  if (deferred_opcode(selector, value) == LLVMLoad &&
      bits_of(selector->module, LLVMTypeOf(value)) == size * 8)
    return from_memory(address_of(selector, LLVMGetOperand(value, 0)));
  return from_value(value_of(selector, value));
}

/* The largest power of two in a size, which is what one instruction can move. */
static uint8_t first_piece(unsigned size) {
  return (uint8_t)(1U << (31 - __builtin_clz(size)));
}

mir_id emit_load(struct selector *selector, struct part part, struct address address) {
  struct source source = from_memory(displaced(address, part.offset));
  if (!part.size)
    unsupported(selector, "vectors with lanes of part of a byte inside a struct in memory");
  if (part.bank == MIR_VECTOR && part.size >= 4) {
    work_on(selector, part);
    mir_id vector = emit_from(selector, part.size > 8 ? X_MOVUPS : X_FLOAD, part.size, source, 0);
    selector->vector_size = 16;
    return vector;
  }
  uint8_t piece = first_piece(part.size);
  mir_id value = emit_extension(selector, source, piece * 8, MAX(piece, 4), false);
  if (piece != part.size) {
    mir_id rest = emit_load(
        selector, (struct part){.size = part.size - piece, .offset = part.offset + piece}, address);
    value = emit_binary(selector, X_OR, 8, value,
                        from_value(emit_unary(selector, X_SHL_I, 8, rest, (int64_t)piece * 8)));
  }
  return emit_to_bank(selector, value, part.bank, 4);
}

void emit_store(struct selector *selector, struct part part, struct address address, mir_id value) {
  struct source target = from_memory(displaced(address, part.offset));
  int64_t immediate;
  if (!part.size)
    unsupported(selector, "vectors with lanes of part of a byte inside a struct in memory");
  uint8_t piece = first_piece(part.size);
  if (piece <= 8 && is_immediate(selector, value, piece, &immediate))
    emit_effect(selector, X_MOV_I, piece, 0, target, immediate);
  else if (part.bank == MIR_VECTOR && piece >= 4)
    emit_effect(selector, piece > 8 ? X_MOVUPS_TO : X_FLOAD_TO, piece, value, target, 0);
  else
    emit_effect(selector, X_MOV_TO, piece, emit_to_bank(selector, value, MIR_GENERAL, 4), target,
                0);
  if (piece != part.size)
    emit_store(selector, (struct part){.size = part.size - piece, .offset = part.offset + piece},
               address, emit_unary(selector, X_SHR_I, 8, value, (int64_t)piece * 8));
}

void select_load(struct selector *selector, LLVMValueRef load, mir_id *parts) {
  const struct shape *shape = shape_of(selector, LLVMTypeOf(load));
  struct address address = address_of(selector, LLVMGetOperand(load, 0));
  for (uint32_t i = 0; i < shape->count; i++)
    parts[i] = emit_load(selector, shape->parts[i], address);
}

static bool select_update(struct selector *selector, LLVMValueRef store, unsigned size) {
  static const enum x64_opcode opcodes[] = {
      [LLVMAdd] = X_ADD, [LLVMSub] = X_SUB, [LLVMAnd] = X_AND, [LLVMOr] = X_OR, [LLVMXor] = X_XOR};
  LLVMValueRef operation = LLVMGetOperand(store, 0);
  unsigned opcode = deferred_opcode(selector, operation);
  if (!opcode || deferred_opcode(selector, LLVMGetOperand(operation, 0)) != LLVMLoad ||
      !is_power_of_two(size) || LLVMGetIntTypeWidth(LLVMTypeOf(operation)) != size * 8)
    return false;
  mir_id amount = value_of(selector, LLVMGetOperand(operation, 1));
  struct source target = from_memory(address_of(selector, LLVMGetOperand(store, 1)));
  int64_t immediate = 0;
  bool is_constant = is_immediate(selector, amount, size, &immediate);
  emit_effect(selector, opcodes[opcode] + (is_constant ? 1 : 2), size, is_constant ? 0 : amount,
              target, is_constant ? immediate : 0);
  return true;
}

static mir_id emit_exchange(struct selector *selector, enum x64_opcode opcode, unsigned size,
                            mir_id value, struct address address) {
  mir_id old = emit_binary(selector, opcode, size, value, from_memory(address));
  selector->mir->values.at[old].bits = 0;
  return old;
}

void select_store(struct selector *selector, LLVMValueRef store) {
  LLVMValueRef value = LLVMGetOperand(store, 0);
  LLVMTypeRef type = LLVMTypeOf(value);
  const struct shape *shape = shape_of(selector, type);
  if (shape->count == 1 && select_update(selector, store, shape->parts[0].size))
    return;
  const mir_id *parts = is_integer(type) && LLVMGetIntTypeWidth(type) < 8
                            ? extended_part(selector, value, 4, false)
                            : parts_of(selector, value);
  struct address address = address_of(selector, LLVMGetOperand(store, 1));
  if (LLVMGetOrdering(store) == LLVMAtomicOrderingSequentiallyConsistent) {
    emit_exchange(selector, X_XCHG, shape->parts[0].size,
                  emit_to_bank(selector, parts[0], MIR_GENERAL, 8), address);
    return;
  }
  for (uint32_t i = 0; i < shape->count; i++)
    emit_store(selector, shape->parts[i], address, parts[i]);
}

static void select_wide_exchange(struct selector *selector, LLVMValueRef exchange, mir_id *parts) {
  const mir_id *expected = parts_of(selector, LLVMGetOperand(exchange, 1));
  const mir_id *desired = parts_of(selector, LLVMGetOperand(exchange, 2));
  struct address address = address_of(selector, LLVMGetOperand(exchange, 0));
  emit(selector, X_LOCK_CMPXCHG16B, 8);
  for (unsigned i = 0; i < 2; i++)
    add_fixed(selector, parts[i] = new_value(selector, MIR_GENERAL, 8), MIR_DEF, i ? RDX : RAX);
  for (unsigned i = 0; i < 2; i++) {
    add_fixed(selector, expected[i], 0, i ? RDX : RAX);
    add_fixed(selector, desired[i], 0, i ? RCX : RBX);
  }
  add_address(selector, address, MIR_LATE);
  parts[2] = emit_set(selector, IF_EQUAL);
}

void select_atomic(struct selector *selector, LLVMValueRef instruction, mir_id *parts) {
  if (LLVMIsAFenceInst(instruction)) {
    if (LLVMGetOrdering(instruction) == LLVMAtomicOrderingSequentiallyConsistent &&
        !LLVMIsAtomicSingleThread(instruction))
      emit(selector, X_MFENCE, 0);
    return;
  }
  const struct shape *shape = shape_of(selector, LLVMTypeOf(stored_value(instruction)));
  if (shape->count > 1) {
    select_wide_exchange(selector, instruction, parts);
    return;
  }
  struct part part = shape->parts[0];
  mir_id value =
      emit_to_bank(selector, value_of(selector, stored_value(instruction)), MIR_GENERAL, 8);
  struct address address = address_of(selector, LLVMGetOperand(instruction, 0));
  if (LLVMIsAAtomicRMWInst(instruction)) {
    LLVMAtomicRMWBinOp operation = LLVMGetAtomicRMWBinOp(instruction);
    if (operation == LLVMAtomicRMWBinOpSub)
      value = emit_unary(selector, X_NEG, 8, value, 0);
    value = emit_exchange(selector, operation == LLVMAtomicRMWBinOpXchg ? X_XCHG : X_LOCK_XADD,
                          part.size, value, address);
    parts[0] = emit_to_bank(selector, value, part.bank, 8);
    return;
  }
  mir_id expected = value_of(selector, LLVMGetOperand(instruction, 1));
  value = in_a_register(selector, value);
  emit(selector, X_LOCK_CMPXCHG, part.size);
  add_fixed(selector, parts[0] = new_part(selector, part), MIR_DEF, RAX);
  add_fixed(selector, expected, 0, RAX);
  add_operand(selector, value, MIR_LATE, IN_REG);
  add_address(selector, address, MIR_LATE);
  parts[1] = emit_set(selector, IF_EQUAL);
}

static mir_id emit_rounded_up(struct selector *selector, mir_id value, int64_t alignment) {
  mir_id raised =
      emit_arithmetic(selector, X_ADD, 8, value, from_value(number(selector, alignment - 1)));
  return emit_arithmetic(selector, X_AND, 8, raised, from_value(number(selector, -alignment)));
}

static void add_runs(struct selector *selector, uint32_t object, LLVMTypeRef type, uint64_t count) {
  run_array runs = runs_of(selector->module, type, count);
  EACH (run, runs) {
    if (run->offset % 4 || run->stride % 4)
      unsupported(selector, "references in a stack object that are not aligned to 4 bytes");
    PUSH(selector->mir->arena, selector->mir->runs,
         {object, (uint32_t)run->offset, (uint32_t)run->count, (uint32_t)run->stride,
          run->compressed});
  }
}

/* The frame itself is never realigned: an object that needs more gets room to be rounded up in. */
struct address aligned_room(struct selector *selector, uint64_t size, uint64_t alignment) {
  uint64_t slack = alignment > STACK_ALIGNMENT ? alignment : 0;
  struct mir_frame_object object = {(uint32_t)(MAX(size, 1) + slack),
                                    (uint32_t)MIN(MAX(alignment, 4), STACK_ALIGNMENT)};
  struct address room = {
      .at = {MIR_FRAME_OBJECT, .target = mir_add_frame_object(selector->mir, object)}};
  return slack ? (struct address){.base = emit_rounded_up(selector, emit_address(selector, room),
                                                          (int64_t)alignment)}
               : room;
}

mir_id select_alloca(struct selector *selector, LLVMValueRef alloca) {
  LLVMTypeRef type = LLVMGetAllocatedType(alloca);
  uint64_t size = size_of(selector->module, type), alignment = LLVMGetAlignment(alloca);
  uint64_t slack = alignment > STACK_ALIGNMENT ? alignment : 0;
  if (is_static_alloca(alloca)) {
    uint64_t count = LLVMConstIntGetZExtValue(LLVMGetOperand(alloca, 0));
    if (__builtin_mul_overflow(size, count, &size) || size > INT32_MAX || slack > INT32_MAX)
      refuse(selector->module, alloca, "a stack frame must be smaller than 1 GB");
    struct address room = aligned_room(selector, size, alignment);
    if (selector->is_managed && !slack)
      add_runs(selector, room.at.target, type, count);
    return emit_address(selector, room);
  }
  if (string_attribute(selector->module, selector->function->code.function, "probe-stack"))
    unsupported(selector, "a dynamic alloca under probe-stack");
  mir_id bytes = emit_scaled(selector, 8, extended(selector, LLVMGetOperand(alloca, 0), 8, false),
                             (int64_t)size);
  if (slack)
    bytes =
        emit_arithmetic(selector, X_ADD, 8, bytes, from_value(number(selector, (int64_t)slack)));
  mir_id start = emit_from(selector, X_GROW_STACK, 8,
                           from_value(emit_rounded_up(selector, bytes, STACK_ALIGNMENT)), 0);
  selector->function->has_dynamic_stack = true;
  return slack ? emit_rounded_up(selector, start, (int64_t)alignment) : start;
}

struct address temporary(struct selector *selector) {
  if (!selector->temporary.anchor)
    selector->temporary = (struct mir_address){
        .anchor = MIR_FRAME_OBJECT,
        .target = mir_add_frame_object(selector->mir, (struct mir_frame_object){16, 16})};
  return (struct address){.at = selector->temporary};
}

/* Covers a size with pieces of one width. The last may overlap the one before. */
static unsigned cover(uint64_t size, struct part pieces[LONGEST_INLINE / 16]) {
  uint8_t width = size ? first_piece((unsigned)MIN(size, 16)) : 0;
  unsigned count = 0;
  for (uint64_t done = 0; done < size; done += width)
    pieces[count++] = (struct part){
        .bank = width == 16, .size = width, .offset = (uint32_t)MIN(done, size - width)};
  return count;
}

void emit_memory_copy(struct selector *selector, struct address to, struct address from,
                      uint64_t size) {
  if (size > LONGEST_INLINE) {
    mir_id arguments[] = {emit_address(selector, to), 0, number(selector, (int64_t)size)};
    arguments[1] = emit_address(selector, from);
    emit_library_call(selector, "memcpy", arguments, COUNT_OF(arguments));
    return;
  }
  struct part pieces[LONGEST_INLINE / 16];
  mir_id values[LONGEST_INLINE / 16];
  unsigned count = cover(size, pieces);
  for (unsigned i = 0; i < count; i++)
    values[i] = emit_load(selector, pieces[i], from);
  for (unsigned i = 0; i < count; i++)
    emit_store(selector, pieces[i], to, values[i]);
}

static void emit_fill(struct selector *selector, struct address to, uint8_t byte, uint64_t size) {
  struct part pieces[LONGEST_INLINE / 16];
  mir_id value = size >= 16 ? in_a_register(selector, splat_literal(selector, byte, 1))
                            : number(selector, (int64_t)(byte * UINT64_C(0x0101010101010101)));
  for (unsigned i = 0, count = cover(size, pieces); i < count; i++)
    emit_store(selector, pieces[i], to, value);
}

void select_block_operation(struct selector *selector, LLVMValueRef call, enum known known) {
  bool is_fill = known == KNOWN_MEMSET || known == KNOWN_MEMSET_INLINE;
  mir_id arguments[3];
  for (unsigned i = 0; i < 3; i++)
    arguments[i] = extended(selector, LLVMGetOperand(call, i), 8, false);
  int64_t size, byte;
  bool is_short = is_number(selector, arguments[2], &size) && (uint64_t)size <= LONGEST_INLINE;
  if (is_short && !is_fill) {
    struct address to = address_of(selector, LLVMGetOperand(call, 0));
    emit_memory_copy(selector, to, address_of(selector, LLVMGetOperand(call, 1)), (uint64_t)size);
  } else if (is_short && is_number(selector, arguments[1], &byte)) {
    emit_fill(selector, address_of(selector, LLVMGetOperand(call, 0)), (uint8_t)byte,
              (uint64_t)size);
  } else {
    const char *name = known == KNOWN_MEMMOVE ? "memmove" : "memcpy";
    emit_library_call(selector, is_fill ? "memset" : name, arguments, COUNT_OF(arguments));
  }
}
