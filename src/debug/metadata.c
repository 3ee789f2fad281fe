#include "src/debug/metadata.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Undoes the escapes in place, and returns what follows the closing quote. */
static char *read_string(char *from) {
  char *to = from;
  for (; *from && *from != '"'; from++) {
    bool is_code = *from == '\\' && from[1] != '\\';
    *to++ = (char)(is_code ? strtol((char[]){from[1], from[2], '\0'}, NULL, 16) : *from);
    from += is_code ? 2 : to[-1] == '\\';
  }
  from += *from == '"';
  *to = '\0';
  return from;
}

static char *skip_value(char *at) {
  for (unsigned depth = 0; *at && (depth || (*at != ',' && *at != ')')); at++)
    depth += (*at == '(') - (*at == ')');
  return at;
}

struct node read_node(struct module *module, LLVMMetadataRef metadata) {
  char *message = LLVMPrintValueToString(LLVMMetadataAsValue(module->context, metadata));
  char *at = arena_format(&module->scratch, "%s", message + strcspn(message, "("));
  LLVMDisposeMessage(message);
  struct node node = {0};
  for (at += *at == '('; *at && *at != ')'; at += strspn(at, " ")) {
    struct field field = {""};
    size_t length = strcspn(at, ":,()\"");
    if (at[length] == ':') {
      field.name = at;
      at[length] = '\0';
      at += length + strlen(": ");
    }
    field.is_string = *at == '"';
    field.text = at + field.is_string;
    at = field.is_string ? read_string(at + 1) : skip_value(at);
    if (*at)
      *at++ = '\0';
    PUSH(&module->scratch, node.fields, field);
  }
  return node;
}

static const struct field *find(const struct node *node, const char *name) {
  EACH (field, node->fields)
    if (!strcmp(field->name, name))
      return field;
  return NULL;
}

const char *text_in(const struct node *node, const char *name) {
  const struct field *field = find(node, name);
  return field ? field->text : NULL;
}

/* Outside a module, LLVM prints a reference to a node as the node's address. */
LLVMMetadataRef node_in(const struct node *node, const char *name) {
  const struct field *field = find(node, name);
  void *address;
  return field && !field->is_string && sscanf(field->text, "<%p>", &address) == 1 ? address : NULL;
}

bool number_in(const struct node *node, const char *name, int64_t *number) {
  const char *text = text_in(node, name);
  char *end = NULL;
  *number = text ? (int64_t)strtoull(text, &end, 10) : 0;
  return text && end != text;
}

bool has_word(const struct node *node, const char *name, const char *word) {
  const char *text = text_in(node, name);
  return text && strstr(text, word);
}

uint32_t dwarf_constant(const char *word) {
#define ROW(name)                                                                                  \
  {                                                                                                \
    "DW_" #name, DW_##name                                                                         \
  }
  static const struct {
    const char *word;
    uint32_t number;
  } rows[] = {ROW(ATE_address),
              ROW(ATE_boolean),
              ROW(ATE_complex_float),
              ROW(ATE_float),
              ROW(ATE_signed),
              ROW(ATE_signed_char),
              ROW(ATE_unsigned),
              ROW(ATE_unsigned_char),
              ROW(ATE_UTF),
              ROW(LANG_C),
              ROW(LANG_C89),
              ROW(LANG_C99),
              ROW(LANG_C11),
              ROW(LANG_C_plus_plus),
              ROW(LANG_C_plus_plus_11),
              ROW(LANG_C_plus_plus_14),
              ROW(LANG_D),
              ROW(LANG_Go),
              ROW(LANG_Haskell),
              ROW(LANG_Java),
              ROW(LANG_Julia),
              ROW(LANG_OCaml),
              ROW(LANG_Python),
              ROW(LANG_Rust),
              ROW(LANG_Swift),
              ROW(OP_and),
              ROW(OP_consts),
              ROW(OP_constu),
              ROW(OP_deref),
              ROW(OP_minus),
              ROW(OP_mul),
              ROW(OP_neg),
              ROW(OP_not),
              ROW(OP_or),
              ROW(OP_plus),
              ROW(OP_plus_uconst),
              ROW(OP_shl),
              ROW(OP_shr),
              ROW(OP_stack_value),
              ROW(OP_xor)};
#undef ROW
  for (size_t i = 0; word && i < COUNT_OF(rows); i++)
    if (!strcmp(word, rows[i].word))
      return rows[i].number;
  return NONE;
}

metadata_array members_of(struct module *module, LLVMMetadataRef tuple) {
  metadata_array members = {0};
  if (!tuple)
    return members;
  LLVMValueRef whole = LLVMMetadataAsValue(module->context, tuple);
  unsigned count = LLVMGetMDNodeNumOperands(whole);
  LLVMValueRef *operands = NEW(&module->scratch, LLVMValueRef, count);
  LLVMGetMDNodeOperands(whole, operands);
  for (unsigned i = 0; i < count; i++)
    PUSH(&module->scratch, members, operands[i] ? LLVMValueAsMetadata(operands[i]) : NULL);
  return members;
}
