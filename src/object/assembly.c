/* An object as assembly text. A stack map holds exact offsets, so the assembler must have no choice
 * of encodings: each instruction is given as its bytes, with LLVM's reading of them beside it. */
#include "src/object/object.h"

#include <ctype.h>
#include <inttypes.h>
#include <llvm-c/Disassembler.h>
#include <string.h>

enum { BYTES_PER_LINE = 16, COMMENT_COLUMN = 64 };

static void put_quoted(struct bytes *out, const char *name) {
  put_byte(out, '"');
  for (; *name; name++)
    put_text(out, *name == '"' || *name == '\\' ? "\\%c" : "%c", *name == '\n' ? '?' : *name);
  put_byte(out, '"');
}

static void put_symbol(const struct object *object, struct bytes *out, uint32_t number) {
  const struct symbol *symbol = &object->symbols.at[number];
  bool is_plain = !isdigit((unsigned char)*symbol->name);
  for (const char *at = symbol->name; *at; at++)
    is_plain &= isalnum((unsigned char)*at) || *at == '_' || *at == '.';
  if (symbol->type == STT_SECTION)
    put_text(out, ".Lsection.%d", symbol->section);
  else if (is_plain)
    put_text(out, "%s", symbol->name);
  else
    put_quoted(out, symbol->name);
}

static void put_directive(const struct object *object, struct bytes *out, const char *directive,
                          uint32_t symbol) {
  put_text(out, "\t%s ", directive);
  put_symbol(object, out, symbol);
}

static const char *relocation_name(uint32_t type) {
#define NAME(type) [type] = #type
  static const char *const names[] = {NAME(R_X86_64_64),        NAME(R_X86_64_32),
                                      NAME(R_X86_64_PC32),      NAME(R_X86_64_PC64),
                                      NAME(R_X86_64_PLT32),     NAME(R_X86_64_GOTPCREL),
                                      NAME(R_X86_64_GOTPCRELX), NAME(R_X86_64_REX_GOTPCRELX),
                                      NAME(R_X86_64_GOTTPOFF),  NAME(R_X86_64_TPOFF32),
                                      NAME(R_X86_64_TLSGD),     NAME(R_X86_64_DTPOFF64)};
#undef NAME
  return names[type];
}

static const char *section_type_name(uint32_t type) {
  switch (type) {
  case SHT_NOBITS:
    return "nobits";
  case SHT_NOTE:
    return "note";
  case SHT_INIT_ARRAY:
    return "init_array";
  case SHT_FINI_ARRAY:
    return "fini_array";
  case SHT_PREINIT_ARRAY:
    return "preinit_array";
  case SHT_X86_64_UNWIND:
    return "unwind";
  default:
    return "progbits";
  }
}

static void open_section(const struct object *object, struct bytes *out, uint32_t number) {
  static const struct {
    uint64_t flag;
    char letter;
  } letters[] = {{SHF_ALLOC, 'a'},      {SHF_WRITE, 'w'}, {SHF_EXECINSTR, 'x'}, {SHF_TLS, 'T'},
                 {SHF_LINK_ORDER, 'o'}, {SHF_GROUP, 'G'}, {SHF_GNU_RETAIN, 'R'}};
  const struct section *section = &object->sections.at[number];
  put_text(out, "\n\t.section ");
  put_quoted(out, section->name);
  put_text(out, ",\"");
  for (size_t i = 0; i < COUNT_OF(letters); i++)
    if (section->flags & letters[i].flag)
      put_byte(out, (unsigned char)letters[i].letter);
  put_text(out, "\",@%s", section_type_name(section->type));
  if (section->linked != NONE)
    put_text(out, ",.Lsection.%d", object->symbols.at[section->linked].section);
  if (section->group != NONE) {
    put_byte(out, ',');
    put_symbol(object, out, object->groups.at[section->group].signature);
    put_text(out, "%s", object->groups.at[section->group].deduplicates ? ",comdat" : "");
  }
  put_text(out, ",unique,%u\n\t.balign %" PRIu64 "\n.Lsection.%u:\n", number, section->alignment,
           number);
}

static void declare_symbol(const struct object *object, struct bytes *out, uint32_t number) {
  static const char *const types[] = {[STT_OBJECT] = "object",
                                      [STT_FUNC] = "function",
                                      [STT_TLS] = "tls_object",
                                      [STT_GNU_IFUNC] = "gnu_indirect_function"};
  const struct symbol *symbol = &object->symbols.at[number];
  if (symbol->binding != STB_LOCAL) {
    put_directive(object, out, symbol->binding == STB_WEAK ? ".weak" : ".globl", number);
    put_byte(out, '\n');
  }
  if (symbol->visibility != STV_DEFAULT) {
    put_directive(object, out, symbol->visibility == STV_HIDDEN ? ".hidden" : ".protected", number);
    put_byte(out, '\n');
  }
  if (types[symbol->type]) {
    put_directive(object, out, ".type", number);
    put_text(out, ",@%s\n", types[symbol->type]);
  }
  if (symbol->section == COMMON) {
    put_directive(object, out, ".comm", number);
    put_text(out, ",%" PRIu64 ",%" PRIu64 "\n", symbol->size, symbol->value);
  }
  if (symbol->section < 0)
    return;
  put_directive(object, out, ".size", number);
  put_text(out, ",%" PRIu64 "\n", symbol->size);
  put_symbol(object, out, number);
  if (symbol->value)
    put_text(out, " = .Lsection.%d+%" PRIu64 "\n", symbol->section, symbol->value);
  else
    put_text(out, ":\n");
}

/* The first `code_size` bytes are instructions. */
static void put_contents(const struct object *object, struct bytes *out, uint32_t number,
                         uint64_t code_size, LLVMDisasmContextRef disassembler) {
  const struct section *section = &object->sections.at[number];
  uint32_t relocations = 0;
  for (uint32_t offset = 0, length; offset < section->data.count; offset += length) {
    char reading[128] = "";
    length =
        offset < code_size
            ? (uint32_t)LLVMDisasmInstruction(disassembler, section->data.at + offset,
                                              code_size - offset, offset, reading, sizeof reading)
            : 0;
    length = length ? length : MIN((uint32_t)BYTES_PER_LINE, section->data.count - offset);
    uint32_t line = out->count;
    for (uint32_t i = 0; i < length; i++)
      put_text(out, "%s0x%02x", i ? "," : "\t.byte ", section->data.at[offset + i]);
    if (*reading)
      put_text(out, "%*s # %4x:%s",
               (int)(COMMENT_COLUMN - MIN(out->count - line, (uint32_t)COMMENT_COLUMN)), "", offset,
               reading);
    put_byte(out, '\n');
    for (; relocations < section->relocations.count &&
           section->relocations.at[relocations].offset < offset + length;
         relocations++) {
      const struct relocation *relocation = &section->relocations.at[relocations];
      put_text(out, "\t.reloc .Lsection.%u+%u, %s, ", number, relocation->offset,
               relocation_name(relocation->type));
      put_symbol(object, out, relocation->symbol);
      put_text(out, "%+" PRId64 "\n", relocation->addend);
    }
  }
  if (section->zeros)
    put_text(out, "\t.zero %" PRIu64 "\n", section->zeros);
}

void write_assembly(struct object *object, struct bytes *out) {
  struct arena *arena = &object->module->scratch;
  index_array *defined = NEW(arena, index_array, object->sections.count);
  for (uint32_t i = 0; i < object->symbols.count; i++) {
    const struct symbol *symbol = &object->symbols.at[i];
    if (symbol->section < 0)
      declare_symbol(object, out, i);
    else if (symbol->type != STT_SECTION)
      PUSH(arena, defined[symbol->section], i);
  }
  register_llvm_targets();
  LLVMDisasmContextRef disassembler =
      LLVMCreateDisasm(LLVMGetTarget(object->module->ir), NULL, 0, NULL, NULL);
  for (uint32_t number = 0; number < object->sections.count; number++) {
    uint64_t code_size = 0;
    open_section(object, out, number);
    EACH (symbol, defined[number]) {
      declare_symbol(object, out, *symbol);
      if (object->symbols.at[*symbol].type == STT_FUNC)
        code_size = MAX(code_size, object->symbols.at[*symbol].size);
    }
    put_contents(object, out, number, code_size, disassembler);
  }
  LLVMDisasmDispose(disassembler);
}
