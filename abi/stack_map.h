/* The compact stack map and its reader; docs/stack-maps.md specifies the bits.
 *
 * A map is a sequence of entries, one a function. An entry lists the *facts* that are true at some
 * safepoint of the function ("the frame ends here", "this register is a reference"), each once,
 * and then has a record for each safepoint that says which of them hold there. */
#ifndef SP_ABI_STACK_MAP_H
#define SP_ABI_STACK_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A place is a register, or memory at an offset from one. Registers have the values that they had
 * in the function at the safepoint; the stack pointer is the one from before the call. */
enum sp_place_kind {
  SP_PLACE_REGISTER, /* by DWARF number */
  SP_PLACE_STACK,    /* from the stack pointer */
  SP_PLACE_FRAME,    /* from the frame pointer: rbp or x29 */
  SP_PLACE_BASE,     /* from LLVM's base pointer: rbx or x19 */
};

static inline enum sp_place_kind sp_place_kind(uint64_t place) {
  return (enum sp_place_kind)(place & 3);
}

static inline uint64_t sp_place_in_register(unsigned dwarf_number) {
  return (uint64_t)dwarf_number << 2 | SP_PLACE_REGISTER;
}

static inline unsigned sp_place_register(uint64_t place) {
  return (unsigned)(place >> 2);
}

/* The offset is a multiple of 4. Only offsets from the frame pointer may be negative. */
static inline uint64_t sp_place_in_memory(enum sp_place_kind kind, int64_t offset) {
  int64_t steps = offset / 4;
  if (kind == SP_PLACE_FRAME)
    steps = steps < 0 ? -2 * steps - 1 : 2 * steps;
  return (uint64_t)steps << 2 | kind;
}

static inline int64_t sp_place_offset(uint64_t place) {
  uint64_t steps = place >> 2;
  if (sp_place_kind(place) == SP_PLACE_FRAME)
    steps = steps & 1 ? ~(steps >> 1) : steps >> 1;
  return (int64_t)(steps * 4);
}

enum sp_fact_kind {
  /* (place) holds a reference, null, a tagged integer, or an address outside the heap. */
  SP_FACT_REFERENCE,
  /* (place) has the address of the canonical frame address: the caller's stack pointer. */
  SP_FACT_FRAME,
  /* (mask, depth): the caller's values of the registers in the mask are in consecutive words, going
   * down from the frame address - 8 * depth. Bit i is element i of the target's list below. */
  SP_FACT_SAVES,
  /* (place, base place) moves as far as its base does. The base is also listed as a reference. */
  SP_FACT_DERIVED,
  /* (place) holds a compressed reference. In a register it is the low half; the rest is ignored. */
  SP_FACT_COMPRESSED,
  /* (place), also listed as a reference, leads to an object whose bytes the callee is using. */
  SP_FACT_PINNED,
  /* (place, count, stride / 4): references in a stack object, the first one at the place. */
  SP_FACT_RUN,
  SP_FACT_COMPRESSED_RUN,
  /* (place) holds the first `struct sp_run_list` of the frame, or null. */
  SP_FACT_RUN_LIST,
  /* (id): the statepoint's ID, where it is not SP_DEFAULT_STATEPOINT_ID. */
  SP_FACT_ID,
  /* (index, size in bytes << 2 | form, place or constant): one of the call's deopt values. */
  SP_FACT_DEOPT,
  SP_FACT_KINDS
};

enum sp_deopt_form { SP_DEOPT_CONSTANT, SP_DEOPT_IN_PLACE, SP_DEOPT_ADDRESS_OF_PLACE };

#define SP_DEFAULT_STATEPOINT_ID UINT64_C(0xABCDEF00)

/* DWARF numbers of the registers that SP_FACT_SAVES can name. On x86-64 the return address is the
 * word below the frame address; on AArch64 it is the saved x30. */
#define SP_X86_64_SAVED_REGISTERS {6, 15, 14, 13, 12, 3}
#define SP_AARCH64_SAVED_REGISTERS {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 30, 29}

enum { SP_FACT_OPERANDS = 3 };

struct sp_fact {
  enum sp_fact_kind kind;
  uint64_t operand[SP_FACT_OPERANDS]; /* unused ones are 0 */
};

/* Numbers are written in groups of a few bits. These are the group widths; in a fact's row, 0 ends
 * its operands. */
enum {
  SP_WIDTH_SIZE = 7,
  SP_WIDTH_FIXED_COUNT = 2,
  SP_WIDTH_COUNT = 3,
  SP_WIDTH_KIND = 1,
  SP_WIDTH_DISTANCE = 5,
  SP_WIDTH_CHANGES = 2,
  SP_ALWAYS_BITMAP = 8, /* with at most this many varying facts, a record has no mode bit */
};
extern const uint8_t sp_fact_widths[SP_FACT_KINDS][SP_FACT_OPERANDS];

/* The width of an index into `count` varying facts, for a count above 1. */
static inline unsigned sp_map_index_width(uint64_t count) {
  return 64 - (unsigned)__builtin_clzll(count - 1);
}

/* Reads one entry from front to back. It allocates nothing and never reads outside the entry: on
 * damaged input it sets `damaged` and yields zeros. No count exceeds the entry's size in bits. */
struct sp_map_reader {
  const uint8_t *bytes;
  uint64_t bit, bit_count;
  bool damaged;
  int32_t function; /* the function's address, less the entry's */
  uint64_t code_size;
  uint64_t fixed_count;   /* the first facts, which hold at every safepoint */
  uint64_t varying_count; /* the rest */
  uint64_t record_count;
  uint64_t lane_offset[2];
};

/* Starts on the entry at `entry` and returns the next one, or null if this one is damaged. */
const uint8_t *sp_map_open(struct sp_map_reader *reader, const uint8_t *entry, const uint8_t *end);

/* Call this fixed_count + varying_count times, before any record. */
struct sp_fact sp_map_read_fact(struct sp_map_reader *reader);

/* Returns the offset in the function of the next record's return address; offsets come in no
 * order. `holds` has a flag for each varying fact. It starts all false and is carried from each
 * record to the next. */
uint64_t sp_map_read_record(struct sp_map_reader *reader, bool *holds);

#endif
