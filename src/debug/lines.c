/* The line table, with one sequence for each function. */
#include "src/debug/unit.h"

enum { LINE_BASE = -5, LINE_RANGE = 14, OPCODE_BASE = 13 };

const char *path_of(struct debug *debug, LLVMMetadataRef file) {
  unsigned name_length = 0, folder_length = 0;
  const char *name = file ? LLVMDIFileGetFilename(file, &name_length) : NULL;
  if (!name_length)
    return "<unknown>";
  const char *folder = LLVMDIFileGetDirectory(file, &folder_length);
  bool is_whole = *name == '/' || !folder_length;
  return arena_format(&debug->module->scratch, "%.*s%s%.*s", is_whole ? 0 : (int)folder_length,
                      is_whole ? "" : folder, is_whole ? "" : "/", (int)name_length, name);
}

uint32_t file_number(struct debug *debug, LLVMMetadataRef file) {
  const void *key = file ? (const void *)file : debug;
  uint32_t number = table_get_index(&debug->file_numbers, key);
  if (number != NONE)
    return number;
  table_set_index(&debug->file_numbers, key, number = debug->file_numbers.count + 1);
  put_text(&debug->files, "%s", path_of(debug, file));
  put_zeros(&debug->files, 4); /* the name's end, and no folder, time or size */
  return number;
}

LLVMMetadataRef location_of(const struct code_origin *origin) {
  LLVMMetadataRef location = LLVMInstructionGetDebugLoc(origin->instruction);
  return location && LLVMDILocationGetLine(location) ? location : NULL;
}

struct row {
  uint32_t offset, file, line, column;
};

static void put_operation(struct bytes *out, unsigned opcode, uint64_t operand) {
  put_byte(out, opcode);
  put_uleb(out, operand);
}

static void put_row(struct bytes *out, struct row *last, struct row row) {
  int64_t lines = (int64_t)row.line - last->line;
  uint32_t bytes = row.offset - last->offset;
  if (row.file != last->file)
    put_operation(out, DW_LNS_set_file, row.file);
  if (row.column != last->column)
    put_operation(out, DW_LNS_set_column, row.column);
  if (lines < LINE_BASE || lines >= LINE_BASE + LINE_RANGE) {
    put_byte(out, DW_LNS_advance_line);
    put_sleb(out, lines);
    lines = 0;
  }
  if (bytes >= (UINT8_MAX - OPCODE_BASE) / LINE_RANGE) {
    put_operation(out, DW_LNS_advance_pc, bytes);
    bytes = 0;
  }
  put_byte(out, (unsigned)(lines - LINE_BASE) + LINE_RANGE * bytes + OPCODE_BASE);
  *last = row;
}

void add_lines(struct debug *debug, const struct code *code, uint32_t start) {
  struct bytes *out = &debug->line_program;
  LLVMMetadataRef function = LLVMGetSubprogram(code->function);
  put_bytes(out, (uint8_t[]){0, 1 + ADDRESS_SIZE, DW_LNE_set_address}, 3);
  PUSH(debug->arena, debug->line_relocations, {out->count, R_X86_64_64, start, 0});
  put_number(out, 0, ADDRESS_SIZE);
  struct row last = {.file = 1, .line = 1};
  put_row(out, &last,
          (struct row){0, file_number(debug, LLVMDIScopeGetFile(function)),
                       LLVMDISubprogramGetLine(function)});
  bool is_in_prologue = true;
  EACH (origin, code->origins) {
    LLVMMetadataRef location = location_of(origin);
    if (!location)
      continue;
    struct row row = {origin->offset,
                      file_number(debug, LLVMDIScopeGetFile(LLVMDILocationGetScope(location))),
                      LLVMDILocationGetLine(location), LLVMDILocationGetColumn(location)};
    if (is_in_prologue)
      put_byte(out, DW_LNS_set_prologue_end);
    if (is_in_prologue || row.file != last.file || row.line != last.line ||
        row.column != last.column)
      put_row(out, &last, row);
    is_in_prologue = false;
  }
  put_operation(out, DW_LNS_advance_pc, code->size - last.offset);
  put_bytes(out, (uint8_t[]){0, 1, DW_LNE_end_sequence}, 3);
}

void write_lines(struct debug *debug) {
  /* Instructions of 1 byte with one operation each, rows that are statements, the special opcodes,
   * how many operands each standard one has, and no folders. */
  static const uint8_t settings[] = {
      1, 1, 1, (uint8_t)LINE_BASE, LINE_RANGE, OPCODE_BASE, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0};
  struct section *section = &debug->object->sections.at[debug->lines];
  uint32_t header_size = (uint32_t)sizeof settings + debug->files.count + 1;
  put_number(&section->data, 2 + 4 + header_size + debug->line_program.count, 4);
  put_number(&section->data, DWARF_VERSION, 2);
  put_number(&section->data, header_size, 4);
  put_bytes(&section->data, settings, sizeof settings);
  put_bytes(&section->data, debug->files.at, debug->files.count);
  put_byte(&section->data, 0);
  EACH (relocation, debug->line_relocations) {
    relocation->offset += section->data.count;
    PUSH(debug->arena, section->relocations, *relocation);
  }
  put_bytes(&section->data, debug->line_program.at, debug->line_program.count);
}
