#include "src/ir/text.h"

#include <ctype.h>
#include <llvm-c/DebugInfo.h>
#include <string.h>

static const char *find_or_end(const char *from, const char *end, const char *wanted) {
  const char *found = memmem(from, end - from, wanted, strlen(wanted));
  return found ? found : end;
}

/* A string or a block comment may hold brackets and line ends. */
static void skip_to(struct scanner *scanner, const char *closing) {
  const char *stop = find_or_end(scanner->at, scanner->end, closing);
  for (; scanner->at < stop; scanner->at++)
    scanner->number += *scanner->at == '\n';
  scanner->at += stop < scanner->end;
}

struct text_line next_line(struct scanner *scanner) {
  enum { OTHER = 2 };
  static const signed char steps[256] = {
      ['('] = 1,  ['['] = 1,  ['{'] = 1,     ['<'] = 1,     [')'] = -1,    [']'] = -1,
      ['}'] = -1, ['>'] = -1, ['"'] = OTHER, [';'] = OTHER, ['/'] = OTHER, ['\n'] = OTHER};
  const char *start = scanner->at;
  while (scanner->at < scanner->end && (*scanner->at == ' ' || *scanner->at == '\t'))
    scanner->at++;
  struct text_line line = {scanner->at, NULL, ++scanner->number,
                           (unsigned)(scanner->at - start) + 1};
  for (;;) {
    const char *at = scanner->at;
    while (at < scanner->end && !steps[(unsigned char)*at])
      at++;
    scanner->at = at;
    if (at == scanner->end || *at == '\n')
      break;
    char next = *scanner->at++;
    scanner->depth += steps[(unsigned char)next] % OTHER;
    scanner->deepest = MAX(scanner->deepest, scanner->depth);
    if (next == '"')
      skip_to(scanner, "\"");
    else if (next == ';')
      scanner->at = find_or_end(scanner->at, scanner->end, "\n");
    else if (next == '/' && scanner->at < scanner->end && *scanner->at == '*')
      skip_to(scanner, "*/");
  }
  line.end = scanner->at;
  scanner->at += scanner->at < scanner->end;
  return line;
}

bool is_in_name(char letter) {
  return isalnum((unsigned char)letter) || (letter && strchr("-$._", letter));
}

static bool has_word_at(const char *at, const char *end, const char *word) {
  size_t length = strlen(word);
  return (size_t)(end - at) >= length && !memcmp(at, word, length) &&
         (at + length == end || !is_in_name(at[length]));
}

/* Moves past a label. Returns whether an instruction starts there, given that the line is in a
 * function's body and in no other bracket. */
static bool find_instruction(struct text_line *line) {
  static const char *const continuations[] = {"to",    "unwind", "cleanup",
                                              "catch", "filter", "uselistorder"};
  const char *at = line->start;
  while (at < line->end && is_in_name(*at))
    at++;
  if (at == line->start && at < line->end && *at == '"')
    at = find_or_end(at + 1, line->end, "\"") + 1;
  if (at < line->end && *at == ':') {
    for (at++; at < line->end && isspace((unsigned char)*at);)
      at++;
    line->column += (unsigned)(at - line->start);
    line->start = at;
  }
  for (size_t i = 0; i < COUNT_OF(continuations); i++)
    if (has_word_at(line->start, line->end, continuations[i]))
      return false;
  return line->start < line->end && (*line->start == '%' || islower((unsigned char)*line->start));
}

body_array find_bodies(struct module *module, const char *text, size_t size) {
  body_array bodies = {0};
  bool is_in_header = false, is_in_body = false;
  for (struct scanner scanner = {text, text + size}; scanner.at < scanner.end;) {
    int depth = scanner.depth;
    struct text_line line = next_line(&scanner);
    bool defines = !depth && has_word_at(line.start, line.end, "define");
    if (defines)
      PUSH(&module->scratch, bodies, {0});
    if (defines || (is_in_body && depth == 1 && find_instruction(&line)))
      PUSH(&module->scratch, LAST(bodies), line);
    is_in_header |= defines;
    bool opens = is_in_header && memchr(line.start, '{', line.end - line.start);
    is_in_body = (is_in_body || opens) && scanner.depth > 0;
    is_in_header &= !opens;
  }
  return bodies;
}

static void add_positions(struct module *module, LLVMValueRef function, const line_array *lines) {
  uint32_t count = 0, next = 1;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      count++;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      const struct text_line *line = &lines->at[count + 1 == lines->count ? next++ : 0];
      LLVMInstructionSetDebugLoc(
          instruction, LLVMDIBuilderCreateDebugLocation(module->context, line->number, line->column,
                                                        LLVMGetSubprogram(function), NULL));
    }
}

static LLVMMetadataRef add_compile_unit(struct module *module, LLVMDIBuilderRef builder) {
  static const char key[] = "Debug Info Version", producer[] = "Stillpoint";
  if (!LLVMGetModuleFlag(module->ir, key, strlen(key)))
    LLVMAddModuleFlag(
        module->ir, LLVMModuleFlagBehaviorWarning, key, strlen(key),
        LLVMValueAsMetadata(LLVMConstInt(module->i32, LLVMDebugMetadataVersion(), false)));
  LLVMMetadataRef file =
      LLVMDIBuilderCreateFile(builder, module->name, strlen(module->name), "", 0);
  LLVMDIBuilderCreateCompileUnit(builder, LLVMDWARFSourceLanguageC, file, producer,
                                 strlen(producer), false, "", 0, 0, "", 0, LLVMDWARFEmissionFull, 0,
                                 false, false, "", 0, "", 0);
  return file;
}

void add_text_positions(struct module *module) {
  if (LLVMGetNamedMetadataNumOperands(module->ir, "llvm.dbg.cu"))
    return;
  body_array bodies = find_bodies(module, module->text, module->text_size);
  LLVMDIBuilderRef builder = LLVMCreateDIBuilder(module->ir);
  LLVMMetadataRef file = add_compile_unit(module, builder);
  LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(builder, file, NULL, 0, LLVMDIFlagZero);
  uint32_t definitions = 0, next = 0;
  EACH_FUNCTION (function, module)
    definitions += !LLVMIsDeclaration(function);
  EACH_FUNCTION (function, module) {
    if (LLVMIsDeclaration(function) || definitions != bodies.count || next == bodies.count)
      continue;
    const line_array *lines = &bodies.at[next++];
    const char *name = name_of(function);
    LLVMSetSubprogram(function,
                      LLVMDIBuilderCreateFunction(builder, file, name, strlen(name), "", 0, file,
                                                  lines->at[0].number, type, false, true,
                                                  lines->at[0].number, LLVMDIFlagZero, false));
    add_positions(module, function, lines);
  }
  LLVMDIBuilderFinalize(builder);
  LLVMDisposeDIBuilder(builder);
  arena_reset(&module->scratch);
}

struct text_line find_global(const struct module *module, const char *name) {
  for (struct scanner scanner = {module->text, module->text + module->text_size};
       scanner.at < scanner.end;) {
    bool is_outside = !scanner.depth;
    struct text_line line = next_line(&scanner);
    const char *at = find_or_end(line.start, line.end, "@");
    if (is_outside && at < line.end && has_word_at(at + 1, line.end, name) &&
        (at == line.start || has_word_at(line.start, line.end, "define") ||
         has_word_at(line.start, line.end, "declare"))) {
      line.column += (unsigned)(at - line.start);
      return line;
    }
  }
  return (struct text_line){0};
}
