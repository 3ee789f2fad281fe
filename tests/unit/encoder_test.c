/* Encodes each row of opcodes.def with every register and many addresses, and requires LLVM's
 * disassembler to read back the same instruction from exactly those bytes. */
#include "src/x64/assembler.h"

#include <cmocka.h>
#include <ctype.h>
#include <llvm-c/Disassembler.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Rows whose mnemonic does not start with their name, less its last _I, _TO, _BY or _WIDE. */
static const char *const mnemonics[X_BRANCH] = {[X_SIGN_OF_RAX] = "c",
                                                [X_MOV_WIDE_I] = "mov",
                                                [X_MOVZX8] = "movzx",
                                                [X_MOVZX16] = "movzx",
                                                [X_MOVSX8] = "movsx",
                                                [X_MOVSX16] = "movsx",
                                                [X_MOVSX32] = "movsxd",
                                                [X_CMOV] = "cmovl",
                                                [X_SET_BYTE] = "setl",
                                                [X_LOCK_XADD] = "lock\t\txadd",
                                                [X_LOCK_CMPXCHG] = "lock\t\tcmpxchg",
                                                [X_LOCK_CMPXCHG16B] = "lock\t\tcmpxchg16b",
                                                [X_CALL_INDIRECT] = "call",
                                                [X_JUMP_INDIRECT] = "jmp",
                                                [X_TRAP] = "ud2",
                                                [X_BREAKPOINT] = "int3",
                                                [X_FADD] = "adds",
                                                [X_FADD_LANES] = "addp",
                                                [X_FMUL] = "muls",
                                                [X_FMUL_LANES] = "mulp",
                                                [X_FSUB] = "subs",
                                                [X_FSUB_LANES] = "subp",
                                                [X_FMIN] = "mins",
                                                [X_FMIN_LANES] = "minp",
                                                [X_FDIV] = "divs",
                                                [X_FDIV_LANES] = "divp",
                                                [X_FMAX] = "maxs",
                                                [X_FMAX_LANES] = "maxp",
                                                [X_FSQRT] = "sqrts",
                                                [X_FSQRT_LANES] = "sqrtp",
                                                [X_FCONVERT] = "cvts",
                                                [X_FCONVERT_LANES] = "cvtp",
                                                [X_FCOMPARE_LANES] = "cmpnltp",
                                                [X_FLOAD] = "movs",
                                                [X_FLOAD_TO] = "movs",
                                                [X_MOVD] = "mov",
                                                [X_MOVD_TO] = "mov",
                                                [X_X87_LOAD32] = "fld\tdword",
                                                [X_X87_LOAD64] = "fld\tqword",
                                                [X_X87_LOAD80] = "fld\ttbyte",
                                                [X_X87_STORE32] = "fstp\tdword",
                                                [X_X87_STORE64] = "fstp\tqword",
                                                [X_X87_STORE80] = "fstp\ttbyte",
                                                [X_X87_LOAD_INTEGER] = "fild\tqword",
                                                [X_X87_ADD] = "faddp",
                                                [X_X87_MULTIPLY] = "fmulp",
                                                [X_X87_SUBTRACT] = "fsubp",
                                                [X_X87_DIVIDE] = "fdivp"};

enum { IMMEDIATE_VALUE = 5 };

static LLVMDisasmContextRef disassembler;
static bool uses_vex;

/* The number of the register that a word names, in either bank and at any width; else NONE. */
static unsigned register_named(const char *word) {
  static const char *const low[] = {" al ax eax rax ",  " cl cx ecx rcx ",  " dl dx edx rdx ",
                                    " bl bx ebx rbx ",  " spl sp esp rsp ", " bpl bp ebp rbp ",
                                    " sil si esi rsi ", " dil di edi rdi "};
  char spaced[40];
  snprintf(spaced, sizeof spaced, " %s ", word);
  for (unsigned i = 0; i < COUNT_OF(low); i++)
    if (strstr(low[i], spaced))
      return i;
  const char *digits = word + strspn(word, "rxym");
  return digits > word && isdigit((unsigned char)*digits) ? (unsigned)strtoul(digits, NULL, 10)
                                                          : NONE;
}

static bool names_register(const char *text, unsigned number) {
  char word[32];
  bool in_brackets = false;
  for (int length; *text; text += length) {
    in_brackets = *text == '[' || (in_brackets && *text != ']');
    length = 1;
    if (sscanf(text, "%31[a-z0-9]%n", word, &length) == 1 && !in_brackets &&
        register_named(word) == number)
      return true;
  }
  return false;
}

static bool has_word(const char *text, const char *word) {
  for (const char *at = text; (at = strstr(at, word)); at++)
    if (!isalpha((unsigned char)at[-1]) && !isalpha((unsigned char)at[strlen(word)]))
      return true;
  return false;
}

/* The register that the operand at this position is, counted from 0; else NONE. */
static unsigned register_at(const char *text, unsigned position) {
  char word[32];
  text = strrchr(text, '\t');
  for (; text && position; position--)
    text = strchr(text + 1, ',');
  return text && sscanf(text + 1, " %31[a-z0-9]", word) == 1 ? register_named(word) : NONE;
}

static bool is_between(enum x64_opcode opcode, enum x64_opcode first, enum x64_opcode last) {
  return opcode >= first && opcode <= last;
}

/* Which operand VEX's own field names, by Intel's manual; NONE where that must be left unused. */
static unsigned position_of_second(enum x64_opcode opcode, struct rm rm) {
  static const enum x64_opcode without[] = {
      X_FSQRT_LANES, X_FCONVERT_LANES, X_UCOMI,        X_MOVUPS,       X_MOVUPS_TO,  X_MOVAPS,
      X_MOVD,        X_MOVD_TO,        X_CVTTSS2SI,    X_CVTTSD2SI,    X_CVTDQ2PS,   X_CVTPS2DQ,
      X_RCPPS,       X_RSQRTPS,        X_ROUNDPS,      X_ROUNDPD,      X_CVTTPS2DQ,  X_CVTDQ2PD,
      X_CVTTPD2DQ,   X_VEXTRACTF128,   X_VPBROADCASTD, X_VPBROADCASTQ, X_VZEROUPPER, X_PSHUFD,
      X_PEXTRW,      X_MOVMSK,         X_PMOVMSKB};
  for (size_t i = 0; i < COUNT_OF(without); i++)
    if (opcode == without[i])
      return NONE;
  if (!uses_vex || is_between(opcode, X_PMOVSXBW, X_PMOVZXDQ) ||
      (is_between(opcode, X_FLOAD, X_FLOAD_TO) && rm.direct == NO_REGISTER))
    return NONE;
  return x64_encodings[opcode].digit ? 0 : 1;
}

static const char *text_of_address(struct arena *arena, struct rm rm) {
  const char *const *names = x64_target.register_names;
  struct bytes text = {.arena = arena};
  put_text(&text, "[%s", names[rm.base]);
  if (rm.index != NO_REGISTER)
    put_text(&text, rm.address.scale > 1 ? " + %2$d*%1$s" : " + %1$s", names[rm.index],
             rm.address.scale);
  if (rm.address.offset)
    put_text(&text, " %c %d", rm.address.offset < 0 ? '-' : '+', abs(rm.address.offset));
  put_text(&text, "]");
  return (const char *)text.at;
}

static const char *mnemonic_of(struct arena *arena, enum x64_opcode opcode) {
  if (mnemonics[opcode])
    return mnemonics[opcode];
  char *name = arena_format(arena, "%s", x64_encodings[opcode].name);
  name[strcspn(name, "_")] = '\0';
  for (char *at = name; *at; at++)
    *at = (char)tolower((unsigned char)*at);
  return name;
}

static void check(enum x64_opcode opcode, unsigned size, unsigned reg, struct rm rm) {
  struct arena arena = {0};
  struct assembler assembler = {.arena = &arena, .bytes.arena = &arena, .uses_vex = uses_vex};
  rm.is_wide = opcode == X_VINSERTF128 || opcode == X_VEXTRACTF128 || opcode == X_VPERMD;
  unsigned position = position_of_second(opcode, rm);
  rm.second = position == NONE ? 0 : rm.second;
  uint32_t form = x64_encodings[opcode].form;
  put_conditional(&assembler, opcode, size, reg, rm, IMMEDIATE_VALUE, IF_LESS);
  char text[200] = "";
  size_t length = LLVMDisasmInstruction(disassembler, assembler.bytes.at, assembler.bytes.count, 0,
                                        text, sizeof text);
  /* The disassembler may take a lock prefix for an instruction of its own. */
  if (!strcmp(text, "\tlock")) {
    text[5] = '\t';
    length += LLVMDisasmInstruction(disassembler, assembler.bytes.at + length,
                                    assembler.bytes.count - length, 0, text + 6, sizeof text - 6);
  }
  const char *mnemonic = mnemonic_of(&arena, opcode);
  if (uses_vex && *mnemonic != 'v')
    mnemonic = arena_format(&arena, "v%s", mnemonic);
  bool has_operand =
      form & BARE || (rm.direct == NO_REGISTER ? strstr(text, text_of_address(&arena, rm)) != NULL
                                               : names_register(text, rm.direct));
  bool has_immediate = !(form & (IMMEDIATE | IMMEDIATE_BYTE | IMMEDIATE_FULL)) ||
                       opcode == X_FCOMPARE_LANES || strstr(text, "5");
  static const char *const widths[] = {[1] = "byte", [2] = "word", [4] = "dword", [8] = "qword"};
  bool has_width = rm.direct != NO_REGISTER || !(form & (BYTE_FORM | SCALAR)) || form & BARE ||
                   has_word(text, widths[size]);
  if (length != assembler.bytes.count || strncmp(text + 1, mnemonic, strlen(mnemonic)) != 0 ||
      !has_operand || !has_immediate || !has_width ||
      (position != NONE && register_at(text, position) != rm.second) ||
      (reg != NO_REGISTER && !names_register(text, reg)))
    fail_msg("%s of size %u reads as '%s'", x64_encodings[opcode].name, size, text);
  arena_free(&arena);
}

/* Whether the reg field holds the row's digit, or is not there. */
static bool lacks_reg(enum x64_opcode opcode) {
  const struct x64_encoding *row = &x64_encodings[opcode];
  return row->digit || row->form & (BARE | REGISTER_IN_OPCODE) || opcode == X_ADD_I ||
         opcode == X_TEST_I || opcode == X_MOV_I || opcode == X_ROL || opcode == X_ROL_I ||
         opcode == X_SET_BYTE || opcode >= X_X87_LOAD32;
}

static void check_operands(enum x64_opcode opcode, unsigned size) {
  static const int32_t offsets[] = {0, -128, 127, 128, -100000};
  uint32_t form = x64_encodings[opcode].form;
  bool only_memory = opcode == X_LEA || opcode == X_PREFETCH ||
                     is_between(opcode, X_VMASKMOVPS, X_VMASKMOVPS_TO) ||
                     is_between(opcode, X_LOCK_XADD, X_LOCK_CMPXCHG16B) || opcode >= X_X87_LOAD32;
  bool only_register = form & (BARE | REGISTER_IN_OPCODE | VECTOR_SOURCE) ||
                       (form & WHOLE && x64_encodings[opcode].digit);
  for (unsigned a = 0; a < 16; a++)
    for (unsigned b = 0; b < 16; b++) {
      unsigned reg = lacks_reg(opcode) ? NO_REGISTER : a;
      struct rm direct = in_register(form & BARE ? 0 : b),
                memory = at_register(b, offsets[(a + b) % COUNT_OF(offsets)]);
      direct.second = memory.second = (uint8_t)((a + 3 * b + 1) % 16);
      if (!only_memory || form & BARE)
        check(opcode, size, reg, direct);
      memory.index = a == RSP || a == RDX ? NO_REGISTER : (uint8_t)a;
      memory.address.scale = (uint8_t)(1 << b % 4);
      if (!only_register)
        check(opcode, size, reg, memory);
    }
}

static void every_row_reads_back(void **state) {
  (void)state;
  for (enum x64_opcode opcode = X_ADD; opcode < X_BRANCH; opcode++) {
    uint32_t form = x64_encodings[opcode].form;
    /* These are followed by a displacement, are two instructions, or have a vector for an index. */
    if (opcode == X_VGATHERQ || opcode == X_CALL_DIRECT || opcode == X_JUMP_DIRECT ||
        opcode == X_X87_COMPARE)
      continue;
    unsigned least = form & BYTE_FORM ? 1 : 4, most = form & (SIZED | SCALAR | LANES) ? 8 : 4;
    if (opcode == X_MOVSX32 || opcode == X_LOCK_CMPXCHG16B || opcode == X_RET_I)
      least = most = opcode == X_RET_I ? 2 : 8;
    for (int vex = *x64_encodings[opcode].name == 'V'; vex <= has_vex_form(opcode); vex++) {
      uses_vex = vex;
      for (unsigned size = least; size <= most; size *= 2)
        check_operands(opcode, size);
    }
  }
}

int main(void) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86Disassembler();
  disassembler = LLVMCreateDisasm("x86_64-linux-gnu", NULL, 0, NULL, NULL);
  LLVMSetDisasmOptions(disassembler, LLVMDisassembler_Option_AsmPrinterVariant);
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_row_reads_back)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
