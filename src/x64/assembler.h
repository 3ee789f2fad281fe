/* Turns single instructions into bytes, and lays those out with the shortest branches that reach.
 */
#ifndef STILLPOINT_X64_ASSEMBLER_H
#define STILLPOINT_X64_ASSEMBLER_H

#include "src/x64/x64.h"

/* The first lacks the bit that calls for a REX prefix. */
enum { NO_REGISTER = 0xf0, ALWAYS = 0xff };

/* A register, or memory. Frame anchors have already been turned into rsp or rbp. */
struct rm {
  uint8_t direct, base, index; /* each may be NO_REGISTER */
  struct mir_address address;
  /* Only for the VEX encoding: the other source, where the instruction has one. */
  uint8_t second;
  bool is_wide;
};

static inline struct rm in_register(unsigned number) {
  return (struct rm){(uint8_t)number, NO_REGISTER, NO_REGISTER, {0}};
}

static inline struct rm at_register(unsigned base, int32_t offset) {
  return (struct rm){NO_REGISTER, (uint8_t)base, NO_REGISTER, {.offset = offset}};
}

static inline struct rm at_anchor(struct mir_address address) {
  return (struct rm){NO_REGISTER, NO_REGISTER, NO_REGISTER, address};
}

/* A position in code whose branches have no size yet. */
struct mark {
  uint32_t offset;   /* in the bytes without them */
  uint32_t flexible; /* how many come before */
};

/* A branch, or padding that aligns a loop. */
struct flexible {
  uint32_t offset;
  uint32_t label; /* NONE for padding */
  uint8_t condition, size;
  uint32_t growth; /* the sizes of all before it */
};

/* Four bytes that the linker fills, or that lead to the literals if the type is R_X86_64_NONE. */
struct fixup {
  struct mark mark;
  uint32_t type, symbol;
  int32_t addend;
};

struct assembler {
  struct arena *arena;
  struct bytes bytes;
  ARRAY(struct flexible) flexibles;
  ARRAY(struct mark) labels;
  ARRAY(struct fixup) fixups;
  bool uses_vex;
};

static inline struct mark here(const struct assembler *assembler) {
  return (struct mark){assembler->bytes.count, assembler->flexibles.count};
}

/* `reg` may be NO_REGISTER, for the opcode's digit. */
void put_conditional(struct assembler *assembler, enum x64_opcode opcode, unsigned size,
                     unsigned reg, struct rm rm, int64_t immediate, unsigned condition);

static inline void put(struct assembler *assembler, enum x64_opcode opcode, unsigned size,
                       unsigned reg, struct rm rm) {
  put_conditional(assembler, opcode, size, reg, rm, 0, 0);
}

static inline void put_immediate(struct assembler *assembler, enum x64_opcode opcode, unsigned size,
                                 struct rm rm, int64_t immediate) {
  put_conditional(assembler, opcode, size, NO_REGISTER, rm, immediate, 0);
}

static inline void put_bare(struct assembler *assembler, enum x64_opcode opcode) {
  put(assembler, opcode, 4, NO_REGISTER, in_register(0));
}

static inline void put_zero_vector(struct assembler *assembler, unsigned reg) {
  struct rm itself = in_register(reg);
  itself.second = (uint8_t)reg;
  put(assembler, X_XORPS, 4, reg, itself);
}

void put_fixup(struct assembler *assembler, uint32_t type, uint32_t symbol, int32_t addend);
void put_nops(struct bytes *bytes, uint32_t count);

uint32_t new_label(struct assembler *assembler);
void bind_label(struct assembler *assembler, uint32_t label);
void put_branch(struct assembler *assembler, unsigned condition, uint32_t label);
void put_loop_alignment(struct assembler *assembler);

/* Chooses the size of each branch. Afterwards, marks have offsets. */
void relax(struct assembler *assembler);

static inline uint32_t offset_of(const struct assembler *assembler, struct mark mark) {
  return mark.offset + assembler->flexibles.at[mark.flexible].growth;
}

/* Requires: `relax`. Writes the instructions, and the literals at the returned offset. */
uint32_t assemble(const struct assembler *assembler, const struct bytes *literals,
                  struct code *code);

#endif
