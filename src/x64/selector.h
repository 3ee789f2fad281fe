/* Instruction selection: one pass over LLVM IR, in reverse postorder.
 *
 * An IR value becomes one machine value for each *part* of its type. The bits of a part above its
 * type's width are arbitrary. An instruction that its users can absorb, such as a comparison before
 * a branch, is *deferred*: each user either absorbs it or has it selected then and there. */
#ifndef STILLPOINT_X64_SELECTOR_H
#define STILLPOINT_X64_SELECTOR_H

#include "src/ir/calls.h"
#include "src/ir/pointers.h"
#include "src/ir/types.h"
#include "src/x64/x64.h"

struct part {
  uint8_t bank, kind;
  uint8_t size; /* in memory; 0 if it does not lie there in whole bytes */
  uint32_t offset;
};

/* A wide integer has a part for each 64 bits, and an aggregate has those of its leaves. A vector is
 * either *packed* into parts of 16 bytes (32 with AVX2), or has parts for each lane, as the vectors
 * of references do that `pack_references` has left. A packed vector of i1 is a mask: its lanes are
 * all ones or all zeros, and fill a register. */
struct shape {
  LLVMTypeRef type;
  uint32_t count;
  struct part *parts;
  uint8_t lane_size;      /* 0 unless packed */
  bool is_traced;         /* in some part */
  uint32_t *field_starts; /* for a struct, the first part of each field */
};

enum { RECENT_SHAPES = 64 };

struct address {
  mir_id base, index;
  struct mir_address at;
};

/* A value, or memory that holds one. */
struct source {
  mir_id value; /* 0 for memory */
  struct address address;
};

struct selected {
  bool deferred;
  const struct shape *shape;
  struct address *address; /* for a pointer that is only ever dereferenced, in place of a part */
  const mir_id *halves;    /* for a wide vector that was made of them */
  mir_id parts[];
};

/* A way out of the current IR block, with the values of the target's phis. */
struct exit {
  uint32_t block;
  mir_id *arguments;
};

/* A copy of a return, for one of the edges that lead to it. */
struct early_return {
  uint32_t block;
  LLVMValueRef instruction, value;
};

/* A symbol's address in a register, and the number of instructions when it was last wanted. */
struct recent_table {
  uint32_t symbol;
  int32_t offset;
  mir_id address;
  uint32_t used_at;
};
enum { RECENT_TABLES = 3 };

struct selector {
  struct module *module;
  struct arena *arena; /* for what ends with selection; the function has its own */
  struct x64_function *function;
  struct mir_function *mir;
  const struct flow *flow;
  const struct bases *bases;
  unsigned features;
  bool is_managed;
  bool sees_halves;    /* wide vectors appear as parts of 16 bytes */
  uint8_t vector_size; /* on which the vector instructions that are emitted work */

  struct table values;                              /* IR value -> struct selected */
  struct table shapes[2];                           /* type -> struct shape, by `sees_halves` */
  const struct shape *recent_shapes[RECENT_SHAPES]; /* a cache of the first of those */
  struct table compared;      /* what makes a mask -> that, with lanes as wide as its operand's */
  struct table phi_positions; /* phi with many edges, or its block -> predecessor -> index */
  LLVMValueRef instruction;   /* the one being selected */
  uint32_t block;             /* machine blocks start with the numbers of the IR's */
  mir_id thread, heap_base;   /* kept until the next call or block */
  uint32_t last_boundary;     /* the number of instructions at that point */
  struct recent_table tables[RECENT_TABLES];
  struct {
    LLVMValueRef instruction;
    mir_id results[2]; /* quotient and remainder */
  } last_division;
  ARRAY(struct early_return) early_returns;

  mir_id result_pointer;        /* where a result goes that is returned in memory */
  struct mir_address temporary; /* 16 bytes of frame, once needed */
  struct {
    uint32_t registers; /* a frame object */
    uint32_t general_used, vector_used, stack_used;
    struct piece *unnamed; /* the registers that may hold them, and last their count in rax */
    uint32_t unnamed_count;
  } variadic;
};

/* shapes.c */
const struct shape *find_shape(struct selector *selector, LLVMTypeRef type);
static inline size_t recent_index(LLVMTypeRef type) {
  return (uintptr_t)type / 8 % RECENT_SHAPES;
}
static inline const struct shape *shape_of(struct selector *selector, LLVMTypeRef type) {
  const struct shape *shape =
      selector->sees_halves ? NULL : selector->recent_shapes[recent_index(type)];
  return shape && shape->type == type ? shape : find_shape(selector, type);
}
/* The size of a lane in a packed vector of this type; 0 if it is not one. */
unsigned packed_lane_size(LLVMTypeRef type);

/* Whether SSE computes with the type, or with its lanes. */
static inline bool is_sse_float(LLVMTypeRef type) {
  LLVMTypeKind kind = LLVMGetTypeKind(lane_type(type));
  return kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind;
}

/* select.c */
const mir_id *parts_of(struct selector *selector, LLVMValueRef value);
static inline mir_id value_of(struct selector *selector, LLVMValueRef value) {
  return parts_of(selector, value)[0];
}
/* Records an IR value's parts. Those numbered from `fresh` on take their kind from it. */
void define_value(struct selector *selector, LLVMValueRef value, struct selected *selected,
                  mir_id fresh);
struct selected *new_selected(struct selector *selector, LLVMTypeRef type);
/* Makes a part of a pointer into the heap a root, of the kind that the IR value's part needs. */
void trace_as(struct selector *selector, mir_id id, LLVMValueRef value, uint32_t part);
/* The opcode of a value that has been deferred; else 0. */
unsigned deferred_opcode(const struct selector *selector, LLVMValueRef value);
_Noreturn void unsupported(struct selector *selector, const char *what);

/* defer.c */
bool should_defer(struct selector *selector, LLVMValueRef instruction);
/* An `add`, or an `or` of values that have no bit in common. */
static inline bool is_addition(LLVMValueRef value, unsigned opcode) {
  return opcode == LLVMAdd || (opcode == LLVMOr && LLVMGetIsDisjoint(value));
}
bool is_only_dereferenced(struct selector *selector, LLVMValueRef pointer, bool has_index);
/* The operands of an `and` or `or` of conditions, in either of its forms. */
bool is_logical(LLVMValueRef instruction, LLVMValueRef operands[2], bool *is_and);

/* select_constant.c */
void select_constant(struct selector *selector, LLVMValueRef constant, mir_id *parts);
mir_id literal(struct selector *selector, const void *bytes, unsigned size);
/* A vector literal with the value in each lane. */
mir_id splat_literal(struct selector *selector, uint64_t value, unsigned lane_size);

/* emit.c. Each of these appends instructions to the current block. */
mir_id new_value(struct selector *selector, unsigned bank, unsigned size);
mir_id new_part(struct selector *selector, struct part part);
mir_id number(struct selector *selector, int64_t value);
mir_id zero_vector(struct selector *selector);
bool is_number(const struct selector *selector, mir_id id, int64_t *value);
/* Whether it is a number that an instruction of this size can hold. */
bool is_immediate(const struct selector *selector, mir_id id, unsigned size, int64_t *value);
mir_id emit_copy(struct selector *selector, mir_id id);
mir_id in_a_register(struct selector *selector, mir_id id);

static inline struct source from_value(mir_id id) {
  return (struct source){.value = id};
}
static inline struct source from_memory(struct address address) {
  return (struct source){.address = address};
}
static inline struct address displaced(struct address address, uint32_t offset) {
  address.at.offset += (int32_t)offset;
  return address;
}

/* Operands are added to the last instruction, and constants must be in registers by then. */
struct mir_instruction *emit(struct selector *selector, unsigned opcode, unsigned size);
void add_operand(struct selector *selector, mir_id id, unsigned flags, enum x64_field field);
void add_fixed(struct selector *selector, mir_id id, unsigned flags, unsigned register_number);
void add_address(struct selector *selector, struct address address, unsigned flags);
static inline struct mir_instruction *last_instruction(struct selector *selector) {
  return &LAST(selector->mir->instructions);
}

/* result = op source */
mir_id emit_from(struct selector *selector, enum x64_opcode opcode, unsigned size,
                 struct source source, int64_t immediate);
/* result = left op right, in left's register */
mir_id emit_binary(struct selector *selector, enum x64_opcode opcode, unsigned size, mir_id left,
                   struct source right);
/* result = op first, second, third, in first's register */
mir_id emit_ternary(struct selector *selector, enum x64_opcode opcode, unsigned size, mir_id first,
                    mir_id second, struct source third);
/* result = op value, in its register */
mir_id emit_unary(struct selector *selector, enum x64_opcode opcode, unsigned size, mir_id value,
                  int64_t immediate);
/* One of the ARITHMETIC triples, in its immediate form if that will do. */
mir_id emit_arithmetic(struct selector *selector, enum x64_opcode opcode, unsigned size,
                       mir_id left, struct source right);
/* An instruction without a result, such as a store or a comparison. `reg` may be 0. */
void emit_effect(struct selector *selector, enum x64_opcode opcode, unsigned size, mir_id reg,
                 struct source rm, int64_t immediate);
void emit_compare(struct selector *selector, unsigned size, struct source left, mir_id right);
mir_id emit_set(struct selector *selector, unsigned condition);
/* Both must be ready before the flags are set, but may be constants. */
mir_id emit_choice(struct selector *selector, unsigned condition, mir_id if_true, mir_id if_false);
/* Gives the bits above `bits`, up to `size` bytes, their proper value. */
mir_id emit_extension(struct selector *selector, struct source source, unsigned bits, unsigned size,
                      bool is_signed);
mir_id emit_to_bank(struct selector *selector, mir_id id, unsigned bank, unsigned size);

uint32_t new_block(struct selector *selector);
void open_block(struct selector *selector, uint32_t block);
void add_edge(struct selector *selector, struct exit exit, float weight);
void close_block(struct selector *selector);

/* select_address.c */
struct address address_of(struct selector *selector, LLVMValueRef pointer);
mir_id emit_address(struct selector *selector, struct address address);
void select_offset(struct selector *selector, LLVMValueRef gep, struct selected *result);

/* select_memory.c */
/* The largest power of two in a size, which is what one instruction can move. */
static inline uint8_t first_piece(unsigned size) {
  return (uint8_t)(1U << (31 - __builtin_clz(size)));
}
/* The value, or its address if it is a deferred load of just this size. */
struct source source_of(struct selector *selector, LLVMValueRef value, unsigned size);
mir_id emit_load(struct selector *selector, struct part part, struct address address);
void emit_store(struct selector *selector, struct part part, struct address address, mir_id value);
void select_load(struct selector *selector, LLVMValueRef load, mir_id *parts);
void select_store(struct selector *selector, LLVMValueRef store);

/* select_atomic.c */
mir_id emit_exchange(struct selector *selector, enum x64_opcode opcode, unsigned size, mir_id value,
                     struct address address);
void select_atomic(struct selector *selector, LLVMValueRef instruction, mir_id *parts);

/* select_alloca.c */
struct address aligned_room(struct selector *selector, uint64_t size, uint64_t alignment);
struct address temporary(struct selector *selector);
mir_id select_alloca(struct selector *selector, LLVMValueRef alloca);

/* select_copy.c. A short copy loads everything before it stores, so its ranges may overlap. */
void emit_memory_copy(struct selector *selector, struct address to, struct address from,
                      uint64_t size);
void select_block_operation(struct selector *selector, LLVMValueRef call, enum known known);

/* select_integer.c. These take types of one part. */
static inline unsigned operation_size(unsigned bits) {
  return bits > 32 ? 8 : 4;
}
mir_id extended(struct selector *selector, LLVMValueRef value, unsigned size, bool is_signed);
const mir_id *extended_part(struct selector *selector, LLVMValueRef value, unsigned size,
                            bool is_signed);
mir_id emit_shift(struct selector *selector, enum x64_opcode opcode, unsigned size, mir_id value,
                  mir_id amount);
mir_id emit_scaled(struct selector *selector, unsigned size, mir_id value, int64_t factor);
void emit_wide_product(struct selector *selector, bool is_signed, mir_id left, mir_id right,
                       mir_id product[2]);
mir_id select_integer(struct selector *selector, LLVMValueRef instruction);
bool select_integer_intrinsic(struct selector *selector, LLVMValueRef call, enum known known,
                              mir_id *parts);

/* select_divide.c */
mir_id select_division(struct selector *selector, LLVMValueRef instruction);

/* select_wide.c. Integers of several parts. */
void select_wide(struct selector *selector, LLVMValueRef instruction, mir_id *parts);
void select_resize(struct selector *selector, LLVMValueRef cast, mir_id *parts);
unsigned compare_wide(struct selector *selector, LLVMValueRef comparison);

/* select_condition.c. Sets the flags, and returns the condition under which the value is true. */
unsigned emit_condition(struct selector *selector, LLVMValueRef value, bool for_branch);
mir_id select_comparison(struct selector *selector, LLVMValueRef comparison);
void select_choice(struct selector *selector, LLVMValueRef select, mir_id *parts);

/* select_float.c */
void select_float(struct selector *selector, LLVMValueRef instruction, mir_id *parts);
static inline bool is_fused(enum known known) {
  return known == KNOWN_FMA || known == KNOWN_FMULADD;
}
void select_fused(struct selector *selector, LLVMValueRef call, mir_id *parts);
unsigned compare_floats(struct selector *selector, LLVMValueRef comparison);
void push_x87(struct selector *selector, LLVMTypeRef type, const mir_id *parts);
void pop_x87(struct selector *selector, LLVMTypeRef type, mir_id *parts);

/* select_vector.c and select_lanes.c */
void select_packed(struct selector *selector, LLVMValueRef instruction, mir_id *parts);
/* The one instruction that does this intrinsic on lanes of this size, or 0. */
enum x64_opcode packed_intrinsic(enum known known, unsigned lane_size, unsigned features);
static inline bool shifts_each_lane(LLVMOpcode opcode, unsigned lane_size, unsigned features) {
  return features & HAS_AVX2 && (lane_size == 4 || (lane_size == 8 && opcode != LLVMAShr));
}
/* A comparison of vectors, or a truncation of one to i1. */
static inline bool makes_mask(LLVMValueRef instruction) {
  LLVMTypeRef type = LLVMTypeOf(instruction);
  return is_vector(type) &&
         (LLVMIsACmpInst(instruction) ||
          (LLVMIsATruncInst(instruction) && LLVMGetIntTypeWidth(lane_type(type)) == 1));
}
/* The scalar that a shuffle puts in every lane, or null. */
LLVMValueRef splat_source(LLVMValueRef vector);
mir_id emit_packed(struct selector *selector, enum x64_opcode opcode, mir_id left, mir_id right);
const mir_id *emit_lane_resize(struct selector *selector, const mir_id *parts, unsigned lanes,
                               unsigned from, unsigned to, bool is_signed, bool is_mask);
/* All ones in each lane for which the comparison holds. */
mir_id emit_float_mask(struct selector *selector, LLVMRealPredicate predicate, unsigned lane_size,
                       mir_id left, mir_id right);
mir_id emit_integer_mask(struct selector *selector, LLVMIntPredicate predicate, unsigned lane_size,
                         mir_id left, mir_id right);
/* A vector of i1, with its lanes as wide as those of the shape. */
const mir_id *emit_mask_for(struct selector *selector, LLVMValueRef condition,
                            const struct shape *shape);
mir_id emit_blend(struct selector *selector, mir_id mask, mir_id if_true, mir_id if_false);
mir_id emit_mask_of_low_bits(struct selector *selector, mir_id part, unsigned lane_size);
mir_id emit_extract(struct selector *selector, const mir_id *parts, unsigned lane_size,
                    unsigned lane, unsigned bank);
void emit_insert(struct selector *selector, mir_id *parts, unsigned lane_size, unsigned lane,
                 mir_id scalar);
void select_extraction(struct selector *selector, LLVMValueRef extraction, mir_id *parts);
/* `parts` come in as those of the vector. */
void select_insertion(struct selector *selector, LLVMValueRef insertion, mir_id *parts);
void select_shuffle(struct selector *selector, LLVMValueRef shuffle, mir_id *parts);

/* select_avx.c */
bool is_wide(struct selector *selector, LLVMTypeRef type);
bool needs_halves(struct selector *selector, LLVMValueRef instruction);
void select_in_halves(struct selector *selector, LLVMValueRef value, struct selected *result,
                      void (*select)(struct selector *, LLVMValueRef, struct selected *));
const mir_id *emit_halves(struct selector *selector, const mir_id *parts, uint32_t count);
/* The 16 bytes of a packed vector in which this byte lies. */
mir_id half_at(struct selector *selector, LLVMValueRef vector, unsigned offset);
void join_halves(struct selector *selector, const mir_id *halves, uint32_t count, mir_id *parts);
void emit_wide_extension(struct selector *selector, const mir_id *halves, unsigned from,
                         const struct shape *to, bool is_signed, mir_id *parts);

void emit_wide_mask(struct selector *selector, const mir_id *mask, unsigned lane_size,
                    const struct shape *to, mir_id *parts);

/* Fails unless each register of the shuffle takes its lanes from a single one, and that is quicker
 * than to shuffle halves which are at hand. */
bool select_permutation(struct selector *selector, LLVMValueRef shuffle, mir_id *parts);

/* select_masked.c */
enum { GATHERED_LANES = 4 };
bool is_native_masked(struct module *module, LLVMValueRef call, enum known known);
void select_masked(struct selector *selector, LLVMValueRef call, enum known known, mir_id *parts);

/* Sets the size of the vector instructions that follow to that of a part. */
static inline void work_on(struct selector *selector, struct part part) {
  selector->vector_size = part.size == WIDE ? WIDE : 16;
}

/* select_control.c and select_switch.c */
void add_parameters(struct selector *selector, uint32_t block);
/* Whether the block only returns, and if so what it returns when entered from the current one. */
bool leads_to_return(struct selector *selector, LLVMBasicBlockRef target, LLVMValueRef *value);
struct exit prepare_exit(struct selector *selector, LLVMBasicBlockRef target);
void emit_jump(struct selector *selector, struct exit exit);
void emit_branch(struct selector *selector, unsigned condition, struct exit if_true,
                 struct exit if_false, float likelihood);
/* A terminator's weights from its profile, or else all 1. */
float *branch_weights(struct selector *selector, LLVMValueRef terminator);
void select_terminator(struct selector *selector, LLVMValueRef terminator);
void select_switch(struct selector *selector, LLVMValueRef instruction);

/* select_entry.c and select_call.c */
void select_entry(struct selector *selector);
void select_return(struct selector *selector, LLVMValueRef value);
/* Returns true if the call left the function, and so ended the block. */
bool select_call(struct selector *selector, LLVMValueRef call);
void emit_library_call(struct selector *selector, const char *name, const mir_id *arguments,
                       unsigned count);
struct mir_call *emit_call(struct selector *selector, unsigned opcode, struct mir_call call);

/* debug.c. Binds variables as the debug records before the instruction say. */
void select_records(struct selector *selector, LLVMValueRef instruction);

/* select_target.c. The first is null for a call that is not in its table. */
const struct target_intrinsic *find_target_intrinsic(LLVMValueRef call);
void select_target_intrinsic(struct selector *selector, LLVMValueRef call, mir_id *parts);
static inline bool is_rounding(enum known known) {
  return known >= KNOWN_ROUNDEVEN && known <= KNOWN_RINT;
}
void select_rounding(struct selector *selector, LLVMValueRef call, enum known known, mir_id *parts);

/* select_intrinsic.c and select_gc.c */
uint32_t need_symbol(struct selector *selector, enum x64_runtime_name name);
mir_id read_register(struct selector *selector, unsigned register_number);
void select_intrinsic(struct selector *selector, LLVMValueRef call, enum known known,
                      mir_id *parts);
mir_id emit_thread_local(struct selector *selector, LLVMValueRef variable);
mir_id select_allocation(struct selector *selector, LLVMValueRef call);
void select_packed_references(struct selector *selector, LLVMValueRef marker, mir_id *parts);
void select_barrier(struct selector *selector, LLVMValueRef call);
void select_poll(struct selector *selector);
void select_space_cast(struct selector *selector, LLVMValueRef cast, struct selected *result);

#endif
