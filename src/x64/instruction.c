/* Encodes one instruction from its row in opcodes.def, as volume 2 of Intel's manual lays it out.
 */
#include "src/x64/assembler.h"

enum {
  LONGEST_INSTRUCTION = 24,
  REX = 0x40,
  REX_W = 8,
  REX_R = 4,
  REX_X = 2,
  REX_B = 1,
  SEGMENT_FS = 0x64
};

static bool fits_byte(int64_t value) {
  return value == (int8_t)value;
}

/* Without a REX prefix, the byte forms of these four mean ah, ch, dh and bh. */
static bool needs_rex_as_byte(unsigned number) {
  return number >= RSP && number <= RDI;
}

static unsigned immediate_size(uint32_t form, unsigned size, int64_t immediate) {
  if (form & IMMEDIATE_BYTE || (form & SHORTENS && fits_byte(immediate)))
    return 1;
  if (form & IMMEDIATE_FULL)
    return size;
  return form & IMMEDIATE ? MIN(size, 4) : 0;
}

/* The one of 0x66, 0xf3 and 0xf2 that the operation's size selects; or 0. */
static unsigned size_prefix(uint32_t form, unsigned size) {
  if (form & SCALAR)
    return size == 8 ? 0xf2 : 0xf3;
  return (form & SIZED && size == 2) || (form & LANES && size == 8) ? 0x66 : 0;
}

/* 0 if the instruction needs none. */
static unsigned rex_prefix(uint32_t form, unsigned size, unsigned reg, const struct rm *rm) {
  unsigned bits = (form & SIZED && size == 8 ? REX_W : 0) | (reg & 8) / 8 * REX_R |
                  (rm->index & 8) / 8 * REX_X | ((rm->direct | rm->base) & 8) / 8 * REX_B;
  if (bits)
    return REX | bits;
  if (size != 1 || !(form & BYTE_FORM))
    return form & BYTE_SOURCE && needs_rex_as_byte(rm->direct) ? REX : 0;
  return needs_rex_as_byte(reg) || needs_rex_as_byte(rm->direct) ? REX : 0;
}

/* VEX folds the other prefixes, and all of the opcode but its last byte, into two bytes or three.
 */
static uint8_t *put_vex(uint8_t *at, unsigned prefix, unsigned rex, uint32_t code,
                        const struct rm *rm) {
  unsigned map = code > UINT16_MAX ? 2 + (code >> 8 == 0x0f3a) : 1;
  unsigned last = (~rm->second & 15U) << 3 | rm->is_wide << 2 | (prefix == 0x66) |
                  (prefix == 0xf3) * 2 | (prefix == 0xf2) * 3;
  bool is_short = map == 1 && !(rex & (REX_W | REX_X | REX_B));
  *at++ = is_short ? 0xc5 : 0xc4;
  if (!is_short)
    *at++ = (uint8_t)((~rex & 7) << 5 | map);
  *at++ = (uint8_t)((is_short ? !(rex & REX_R) : (rex & REX_W) != 0) << 7 | last);
  *at++ = (uint8_t)code;
  return at;
}

static uint8_t *put_legacy(uint8_t *at, unsigned rex, uint32_t code) {
  *at = (uint8_t)rex;
  at += rex != 0;
  if (code <= UINT8_MAX) {
    *at = (uint8_t)code;
    return at + 1;
  }
  unsigned unused = __builtin_clz(code) / 8;
  store_number(at, __builtin_bswap32(code) >> 8 * unused, 4);
  return at + 4 - unused;
}

void put_fixup(struct assembler *assembler, uint32_t type, uint32_t symbol, int32_t addend) {
  PUSH(assembler->arena, assembler->fixups, {here(assembler), type, symbol, addend});
  put_number(&assembler->bytes, 0, 4);
}

/* The linker may turn a load from the GOT into the address itself, if it knows the instruction. */
static uint32_t relocation_for(enum mir_anchor anchor, enum x64_opcode opcode, unsigned rex) {
  switch (anchor) {
  case MIR_SYMBOL:
    return R_X86_64_PC32;
  case MIR_THREAD_ENTRY:
    return R_X86_64_GOTTPOFF;
  case MIR_SYMBOL_ENTRY:
    if (opcode == X_MOV && rex)
      return R_X86_64_REX_GOTPCRELX;
    return opcode == X_CALL_INDIRECT ? R_X86_64_GOTPCRELX : R_X86_64_GOTPCREL;
  default:
    return R_X86_64_NONE;
  }
}

/* Leaves out the displacement, and says how long that is. */
static uint8_t *put_memory(uint8_t *at, unsigned reg, const struct rm *rm, unsigned *length) {
  enum { NEEDS_SIB = 4, NO_BASE = 5, NO_INDEX = 4 };
  int32_t offset = rm->address.offset;
  bool has_base = rm->base != NO_REGISTER, has_index = rm->index != NO_REGISTER;
  *length = !has_base || rm->address.anchor == MIR_THREAD_SYMBOL || !fits_byte(offset)
                ? 4
                : offset || (rm->base & 7) == NO_BASE;
  unsigned mode = !has_base || !*length ? 0 : 1 + (*length == 4);
  bool needs_sib = !has_base || has_index || (rm->base & 7) == NEEDS_SIB;
  *at++ = (uint8_t)(mode << 6 | reg << 3 | (needs_sib ? NEEDS_SIB : rm->base & 7));
  if (needs_sib)
    *at++ = (uint8_t)((has_index ? __builtin_ctz(rm->address.scale) << 6 | (rm->index & 7) << 3
                                 : NO_INDEX << 3) |
                      (has_base ? rm->base & 7 : NO_BASE));
  return at;
}

static bool is_per_thread(const struct rm *rm) {
  return rm->address.anchor == MIR_THREAD || rm->address.anchor == MIR_THREAD_SYMBOL;
}

/* Writes the operand's bytes from the ModRM byte on, and ends the instruction so far after them. */
static void put_address(struct assembler *assembler, uint8_t *at, unsigned reg, const struct rm *rm,
                        uint32_t relocation, unsigned trailing) {
  enum { RELATIVE_TO_RIP = 5 };
  enum mir_anchor anchor = rm->address.anchor;
  unsigned displacement = 0;
  if (anchor == MIR_NO_ANCHOR || is_per_thread(rm))
    at = put_memory(at, reg, rm, &displacement);
  else
    *at++ = (uint8_t)(reg << 3 | RELATIVE_TO_RIP);
  store_number(at, (uint32_t)rm->address.offset, 4);
  assembler->bytes.count = (uint32_t)(at - assembler->bytes.at);
  if (anchor == MIR_NO_ANCHOR || anchor == MIR_THREAD)
    assembler->bytes.count += displacement;
  else if (anchor == MIR_THREAD_SYMBOL)
    put_fixup(assembler, R_X86_64_TPOFF32, rm->address.target, rm->address.offset);
  else
    put_fixup(assembler, relocation, rm->address.target,
              rm->address.offset - 4 - (int32_t)trailing);
}

/* Numbers are stored at full width, and what follows overwrites their excess. */
void put_conditional(struct assembler *assembler, enum x64_opcode opcode, unsigned size,
                     unsigned reg, struct rm rm, int64_t immediate, unsigned condition) {
  enum { DIRECT = 0xc0 };
  const struct x64_encoding *encoding = &x64_encodings[opcode];
  struct bytes *bytes = &assembler->bytes;
  RESERVE(assembler->arena, *bytes, LONGEST_INSTRUCTION);
  uint8_t *at = bytes->at + bytes->count;
  uint32_t form = encoding->form, code = encoding->bytes;
  unsigned rex = rex_prefix(form, size, reg, &rm), trailing = 0;
  if (form & (IMMEDIATE | IMMEDIATE_BYTE | IMMEDIATE_FULL))
    trailing = immediate_size(form, size, immediate);
  if (size == 1 && form & BYTE_FORM)
    code &= ~1U;
  else if (trailing == 1 && form & SHORTENS)
    code |= 2;
  if (form & (CONDITIONAL | REGISTER_IN_OPCODE))
    code += form & CONDITIONAL ? condition : rm.direct & 7;
  if (rm.address.anchor && is_per_thread(&rm))
    *at++ = SEGMENT_FS;
  if (assembler->uses_vex && has_vex_form(opcode)) {
    at = put_vex(at, size_prefix(form, size) | encoding->prefix, rex, code, &rm);
  } else {
    if ((size == 2 || form & (SCALAR | LANES)) && size_prefix(form, size))
      *at++ = (uint8_t)size_prefix(form, size);
    if (encoding->prefix)
      *at++ = encoding->prefix;
    at = put_legacy(at, rex, code);
  }
  reg = reg == NO_REGISTER ? encoding->digit : reg & 7;
  if (form & (BARE | REGISTER_IN_OPCODE)) {
    bytes->count = (uint32_t)(at - bytes->at);
  } else if (rm.direct != NO_REGISTER) {
    *at = (uint8_t)(DIRECT | reg << 3 | (rm.direct & 7));
    bytes->count = (uint32_t)(at + 1 - bytes->at);
  } else {
    put_address(assembler, at, reg, &rm,
                rm.address.anchor ? relocation_for(rm.address.anchor, opcode, rex) : 0, trailing);
  }
  if (trailing) {
    store_number(bytes->at + bytes->count, (uint64_t)immediate, 8);
    bytes->count += trailing;
  }
}

void put_nops(struct bytes *bytes, uint32_t count) {
  static const char *const nops[] = {"",
                                     "\x90",
                                     "\x66\x90",
                                     "\x0f\x1f\x00",
                                     "\x0f\x1f\x40\x00",
                                     "\x0f\x1f\x44\x00\x00",
                                     "\x66\x0f\x1f\x44\x00\x00",
                                     "\x0f\x1f\x80\x00\x00\x00\x00",
                                     "\x0f\x1f\x84\x00\x00\x00\x00\x00"};
  for (uint32_t step; count; count -= step) {
    step = MIN(count, (uint32_t)COUNT_OF(nops) - 1);
    put_bytes(bytes, nops[step], step);
  }
}
