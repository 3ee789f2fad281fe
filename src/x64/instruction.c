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

static bool is_extended(unsigned number) {
  return number != NO_REGISTER && number & 8;
}

/* Without a REX prefix, the byte forms of these four mean ah, ch, dh and bh. */
static bool needs_rex_as_byte(unsigned number) {
  return number >= RSP && number <= RDI;
}

static void add(struct bytes *bytes, unsigned byte) {
  bytes->at[bytes->count++] = (uint8_t)byte;
}

static unsigned immediate_size(uint32_t form, unsigned size, int64_t immediate) {
  if (form & IMMEDIATE_BYTE || (form & SHORTENS && fits_byte(immediate)))
    return 1;
  if (form & IMMEDIATE_FULL)
    return size;
  return form & IMMEDIATE ? MIN(size, 4) : 0;
}

static unsigned put_prefixes(struct bytes *bytes, const struct x64_encoding *encoding,
                             unsigned size, unsigned reg, const struct rm *rm) {
  uint32_t form = encoding->form;
  if (rm->address.anchor == MIR_THREAD || rm->address.anchor == MIR_THREAD_SYMBOL)
    add(bytes, SEGMENT_FS);
  if ((form & SIZED && size == 2) || (form & LANES && size == 8))
    add(bytes, 0x66);
  if (form & SCALAR)
    add(bytes, size == 8 ? 0xf2 : 0xf3);
  if (encoding->prefix)
    add(bytes, encoding->prefix);
  unsigned rex = (form & SIZED && size == 8 ? REX_W : 0) | (is_extended(reg) ? REX_R : 0) |
                 (is_extended(rm->index) ? REX_X : 0) |
                 (is_extended(rm->direct) || is_extended(rm->base) ? REX_B : 0);
  bool is_byte = form & BYTE_FORM && size == 1;
  if (rex || (is_byte && needs_rex_as_byte(reg)) ||
      ((is_byte || form & BYTE_SOURCE) && needs_rex_as_byte(rm->direct)))
    add(bytes, rex |= REX);
  return rex;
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

static void put_memory(struct assembler *assembler, unsigned reg, const struct rm *rm) {
  enum { NEEDS_SIB = 4, NO_BASE = 5, NO_INDEX = 4 };
  struct bytes *bytes = &assembler->bytes;
  int32_t offset = rm->address.offset;
  bool has_base = rm->base != NO_REGISTER, has_index = rm->index != NO_REGISTER;
  bool has_symbol = rm->address.anchor == MIR_THREAD_SYMBOL;
  unsigned length =
      !has_base || has_symbol || !fits_byte(offset) ? 4 : offset || (rm->base & 7) == NO_BASE;
  unsigned mode = !has_base || !length ? 0 : 1 + (length == 4);
  if (has_base && !has_index && (rm->base & 7) != NEEDS_SIB) {
    add(bytes, mode << 6 | reg << 3 | (rm->base & 7));
  } else {
    add(bytes, mode << 6 | reg << 3 | NEEDS_SIB);
    add(bytes,
        (has_index ? __builtin_ctz(rm->address.scale) << 6 | (rm->index & 7) << 3 : NO_INDEX << 3) |
            (has_base ? rm->base & 7 : NO_BASE));
  }
  if (has_symbol)
    put_fixup(assembler, R_X86_64_TPOFF32, rm->address.target, offset);
  else
    put_number(bytes, (uint32_t)offset, length);
}

void put_conditional(struct assembler *assembler, enum x64_opcode opcode, unsigned size,
                     unsigned reg, struct rm rm, int64_t immediate, unsigned condition) {
  enum { RELATIVE_TO_RIP = 5, DIRECT = 0xc0 };
  const struct x64_encoding *encoding = &x64_encodings[opcode];
  struct bytes *bytes = &assembler->bytes;
  RESERVE(assembler->arena, *bytes, LONGEST_INSTRUCTION);
  uint32_t form = encoding->form, code = encoding->bytes;
  unsigned rex = put_prefixes(bytes, encoding, size, reg, &rm),
           trailing = immediate_size(form, size, immediate);
  if (form & BYTE_FORM && size == 1)
    code &= ~1U;
  else if (form & SHORTENS && trailing == 1)
    code |= 2;
  code += (form & CONDITIONAL ? condition : 0) + (form & REGISTER_IN_OPCODE ? rm.direct & 7 : 0);
  for (int shift = (31 - __builtin_clz(code | 1)) / 8 * 8; shift >= 0; shift -= 8)
    add(bytes, code >> shift);

  reg = reg == NO_REGISTER ? encoding->digit : reg & 7;
  enum mir_anchor anchor = rm.address.anchor;
  if (form & (BARE | REGISTER_IN_OPCODE)) {
    /* The opcode says it all. */
  } else if (rm.direct != NO_REGISTER) {
    add(bytes, DIRECT | reg << 3 | (rm.direct & 7));
  } else if (anchor == MIR_NO_ANCHOR || anchor == MIR_THREAD || anchor == MIR_THREAD_SYMBOL) {
    put_memory(assembler, reg, &rm);
  } else {
    add(bytes, reg << 3 | RELATIVE_TO_RIP);
    put_fixup(assembler, relocation_for(anchor, opcode, rex), rm.address.target,
              rm.address.offset - 4 - (int32_t)trailing);
  }
  put_number(bytes, (uint64_t)immediate, trailing);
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
