/* Machine IR: one function, between instruction selection and encoding. It knows no target.
 *
 * Before allocation it is in SSA form. Operands name *values*, blocks take parameters in place of
 * phis, and being a reference is a property of a value. Allocation gives each operand a *location*
 * as well, adds moves, and writes into each STATEPOINT the roots that are live across it. */
#ifndef STILLPOINT_MIR_MIR_H
#define STILLPOINT_MIR_MIR_H

#include "src/support/bytes.h"

enum { MIR_BANKS = 2, MIR_GENERAL = 0, MIR_VECTOR = 1, MIR_BANK_SIZE = 16 };

/* Register r of bank b has the number b * MIR_BANK_SIZE + r, and that bit in a mask. */
struct mir_target {
  const char *const *register_names;
  const uint8_t *order[MIR_BANKS]; /* allocatable registers, cheapest first */
  uint8_t order_count[MIR_BANKS];
  uint8_t scratch[MIR_BANKS]; /* never allocated; any instruction may destroy them */
  uint64_t callee_saved;
  const char *(*opcode_name)(unsigned opcode);
};

/* What an address is relative to, besides any registers. */
enum mir_anchor {
  MIR_NO_ANCHOR,
  MIR_FRAME_OBJECT,
  MIR_INCOMING, /* this function's arguments on the stack */
  MIR_OUTGOING, /* a callee's */
  MIR_SYMBOL,
  MIR_SYMBOL_ENTRY,  /* the word that holds a symbol's address */
  MIR_THREAD,        /* the thread pointer */
  MIR_THREAD_SYMBOL, /* a thread-local variable of the executable */
  MIR_THREAD_ENTRY,  /* the word that holds such a variable's distance from the thread pointer */
  MIR_LITERAL,       /* the function's pool of constants */
};

struct mir_address {
  uint8_t anchor;
  uint8_t scale; /* of an index register */
  uint32_t target;
  int32_t offset;
};

enum mir_kind {
  MIR_PLAIN,
  MIR_REFERENCE,
  MIR_COMPRESSED,
  MIR_DERIVED,
  /* The rest are constants. They have no definition and no lifetime, and may stand only in an
   * operand that takes any location. */
  MIR_NUMBER,
  MIR_ADDRESS,
  MIR_CONTENTS, /* what an address holds, for good */
};

/* Value 0 stands for none. */
typedef uint32_t mir_id;

struct mir_value {
  uint8_t kind, bank;
  uint8_t size;     /* of a slot for it */
  uint8_t bits;     /* for selection: if not 0, the bits above so many are known to be 0 */
  bool is_fleeting; /* plain, but holds addresses in the heap, and so lasts until a safepoint */
  union {
    mir_id base; /* MIR_DERIVED: a reference that dominates it */
    int64_t number;
    struct mir_address address;
  };
};

static inline bool mir_is_constant(const struct mir_value *value) {
  return value->kind >= MIR_NUMBER;
}

static inline bool mir_is_traced(const struct mir_value *value) {
  return value->kind != MIR_PLAIN && !mir_is_constant(value);
}

/* A register, a frame object that serves as a slot, or a constant value. */
typedef uint32_t mir_location;
enum mir_place { MIR_NOWHERE, MIR_IN_REGISTER, MIR_IN_SLOT, MIR_IN_CONSTANT };

static inline mir_location mir_locate(enum mir_place place, uint32_t index) {
  return index << 2 | place;
}

static inline enum mir_place mir_place_of(mir_location location) {
  return (enum mir_place)(location & 3);
}

static inline uint32_t mir_index_of(mir_location location) {
  return location >> 2;
}

enum mir_operand_flag {
  MIR_DEF = 1 << 0,
  MIR_ANY = 1 << 1,   /* may be a slot; without this it is a register */
  MIR_FIXED = 1 << 2, /* is in the register `other`, which the instruction clobbers */
  MIR_TIED = 1 << 3,  /* has the same register as the operand numbered `other` */
  MIR_LATE = 1 << 4,  /* a use that shares no register with a result or a clobber */
};

struct mir_operand {
  mir_id value;
  mir_location location;
  uint8_t flags;
  uint8_t field; /* the target's note of where it goes in the encoding */
  uint16_t other;
};

enum mir_opcode {
  MIR_ENTRY,      /* defines the arguments that arrive in registers */
  MIR_COPY,       /* result, source */
  MIR_MOVE,       /* the same between locations; only allocation makes these */
  MIR_JUMP,       /* along the block's one edge */
  MIR_RETURN,     /* uses the results */
  MIR_CALL,       /* a call that is no safepoint; its operands are grouped as a STATEPOINT's */
  MIR_TAIL_CALL,  /* likewise */
  MIR_STATEPOINT, /* a safepoint; see statepoint.h */
  MIR_FIRST_TARGET_OPCODE,
};

enum mir_instruction_flag {
  /* An instruction with a tied result has it first, and the tied use second. */
  MIR_COMMUTES = 1 << 0, /* the second and third operands, neither a constant, may trade places */
  MIR_THREE_ADDRESS = 1 << 1, /* the tie is needless when both of those are in registers */
  MIR_NEEDS_FRAME = 1 << 2,
  MIR_RETURNS_TWICE = 1 << 3,
  MIR_REMOVABLE = 1 << 4, /* does nothing but define its first operand */
};

struct mir_instruction {
  uint16_t opcode;
  uint8_t flags;
  uint8_t size;      /* of the operation, in bytes; for a move, of the value */
  uint8_t condition; /* the target's; for a move, the bank */
  uint32_t first_operand, operand_count;
  uint32_t call; /* for the three kinds of call: an index into the function's `calls` */
  struct mir_address address;
  int64_t immediate;
  uint64_t clobbers;
  void *origin; /* the instruction of the input that it comes from */
};

/* Its arguments are as many as its target has parameters. */
struct mir_edge {
  uint32_t target;
  uint32_t first_argument;
  float weight; /* relative to the block's other edges */
};

/* The last instruction chooses among the edges. If it has results, or its edges cannot be split,
 * each edge leads to a block that has no other predecessor and no parameters. */
struct mir_block {
  uint32_t first, end; /* instructions */
  uint32_t first_edge, edge_count;
  uint32_t first_parameter, parameter_count; /* operands */
  uint32_t symbol;                           /* to be defined at its start, plus 1 */
  uint32_t loop;                             /* the innermost, or NONE */
  uint32_t first_binding, end_binding;
  float frequency; /* an estimate of its runs for each run of the function */
  bool doomed;     /* selection has seen that it leads to an error or an exit */
  bool aligned;
  bool has_frame; /* runs after the prologue */
  bool opens_frame;
};

/* After layout, the hot blocks of a loop are consecutive. */
struct mir_loop {
  uint32_t first_block, end_block, outer;
};

struct mir_frame_object {
  uint32_t size, alignment;
  int32_t offset; /* the target's to assign */
  bool is_slot;
};

/* References in a frame object, which every safepoint has as roots. With no count, the object is
 * the head of a run list. */
struct mir_run {
  uint32_t object, offset, count, stride;
  bool compressed;
};

struct mir_root {
  mir_location location;
  mir_location base; /* MIR_DERIVED */
  uint8_t kind;
};

struct mir_root_change {
  struct mir_root root;
  bool added;
};

/* The groups of a call's operands, in their order. */
enum mir_group {
  MIR_RESULTS,
  MIR_RELOCATED, /* after allocation: a result tied to each of MIR_REFERENCES */
  MIR_CALLEE,    /* empty for a direct call, which has the symbol in its address */
  MIR_ARGUMENTS,
  MIR_DEOPT,
  MIR_PINNED,     /* references whose objects must not move during the call */
  MIR_KEPT,       /* what the input lists as live, whether or not it is used afterwards */
  MIR_REFERENCES, /* after allocation: the roots in registers */
  MIR_BASES,      /* after allocation: the base of each of those that is derived */
  MIR_GROUPS,
};

enum mir_convention {
  MIR_CONVENTION_C, /* its operands all take any location */
  /* These only call the runtime on a slow path, which keeps every register. */
  MIR_CONVENTION_ALLOCATE,
  MIR_CONVENTION_POLL,
};

enum mir_call_flag { MIR_CALL_TRANSITION = 1 << 0, MIR_CALL_COMPRESSED = 1 << 1 };

struct mir_call {
  uint64_t id;
  uint32_t patch_bytes;
  uint16_t calling_convention; /* as LLVM numbers them */
  uint8_t convention, flags;
  uint32_t group_size[MIR_GROUPS];
  /* The roots in slots are a set that all safepoints share. This one's is the result of the
   * function's `slot_changes` up to here. */
  uint32_t slot_changes_end;
  const uint8_t *deopt_sizes; /* in bytes, one for each of MIR_DEOPT */
  void *landing_pad;          /* with one, the call ends its block, and edge 1 is for unwinding */
};

/* From an instruction on, a variable of the source has a value, which is 0 if unknown. This is for
 * debuggers only: it is no use of the value. */
struct mir_binding {
  uint32_t instruction; /* before allocation */
  uint32_t variable;
  mir_id value;
  bool is_for_good;    /* a constant, throughout the function */
  const void *meaning; /* the selector's note of how the variable follows from the value */
};

/* The moment before an allocated instruction. The next one is during it, as its callees see it. */
static inline uint32_t mir_moment(uint32_t instruction) {
  return 2 * instruction;
}

/* Where a binding's value is between two moments. */
struct mir_whereabouts {
  uint32_t binding, from, to;
  mir_location location;
};

struct mir_function {
  struct arena *arena;
  const struct mir_target *target;
  const char *name;
  ARRAY(struct mir_value) values;
  ARRAY(struct mir_operand) operands;
  ARRAY(struct mir_instruction) instructions;
  ARRAY(struct mir_block) blocks; /* block 0 is the entry */
  ARRAY(struct mir_edge) edges;
  ARRAY(struct mir_loop) loops;
  ARRAY(struct mir_call) calls;
  ARRAY(struct mir_frame_object) frame;
  ARRAY(struct mir_run) runs;
  ARRAY(struct mir_root_change) slot_changes;
  ARRAY(struct mir_binding) bindings;
  ARRAY(struct mir_whereabouts) whereabouts; /* after allocation; in order for each variable */

  uint64_t reserved;       /* registers that this function may not allocate */
  bool roots_on_stack;     /* no root may be in a register */
  bool always_has_frame;   /* not even a quick way out may skip the prologue */
  unsigned *drop_root;     /* counts down to a root that is left out, to test the checks */
  uint64_t used_registers; /* after allocation */
};

static inline struct mir_operand *mir_operands(const struct mir_function *function,
                                               const struct mir_instruction *instruction) {
  return &function->operands.at[instruction->first_operand];
}

static inline struct mir_edge *mir_edges(const struct mir_function *function,
                                         const struct mir_block *block) {
  return block->edge_count ? &function->edges.at[block->first_edge] : NULL;
}

static inline uint64_t mir_bit(unsigned register_number) {
  return UINT64_C(1) << register_number;
}

static inline mir_id mir_add_value(struct mir_function *function, struct mir_value value) {
  PUSH(function->arena, function->values, value);
  return function->values.count - 1;
}

static inline uint32_t mir_add_frame_object(struct mir_function *function,
                                            struct mir_frame_object object) {
  PUSH(function->arena, function->frame, object);
  return function->frame.count - 1;
}

/* Ensures: no block is unreachable, blocks and instructions are in the order of the final code, and
 * frequencies and loops are filled in. */
void mir_lay_out(struct mir_function *function);

/* Requires: `mir_lay_out`. Ensures: each operand has a location, each STATEPOINT its roots, and
 * each block knows whether it has a frame. */
void mir_allocate(struct mir_function *function);

/* These two take allocated code, and return a description of its first fault, or null. The first
 * looks at the shape of each instruction, and the second at what each location holds. */
const char *mir_verify(const struct mir_function *function);
const char *mir_check(const struct mir_function *function);

/* `symbol_name` gives the text for a symbol in an address. */
struct mir_printer {
  struct bytes *text;
  const char *(*symbol_name)(const void *context, uint32_t symbol);
  const void *context;
};
void mir_print(const struct mir_function *function, const struct mir_printer *printer);

/* A fault's description, with the instruction quoted. */
const char *mir_describe(const struct mir_function *function,
                         const struct mir_instruction *instruction, const char *fault);

#endif
