/* Reads LLVM's debug metadata. The C API has getters for few of its fields, so a node is printed,
 * and its fields are taken from the text by name. */
#ifndef STILLPOINT_DEBUG_METADATA_H
#define STILLPOINT_DEBUG_METADATA_H

#include "src/ir/module.h"

#include <llvm-c/DebugInfo.h>

struct field {
  const char *name; /* empty in an expression */
  const char *text; /* a string is without its quotes and escapes */
  bool is_string;
};

/* It lies in the module's scratch memory. */
struct node {
  ARRAY(struct field) fields;
};

struct node read_node(struct module *module, LLVMMetadataRef metadata);

/* These give null for a field that is absent, or of another kind. */
const char *text_in(const struct node *node, const char *name);
LLVMMetadataRef node_in(const struct node *node, const char *name);
bool number_in(const struct node *node, const char *name, int64_t *number);

/* Whether the field is `true`, or a sum of flags that has this one. */
bool has_word(const struct node *node, const char *name, const char *word);

/* The DWARF constant that a word such as DW_ATE_signed names; else NONE. */
uint32_t dwarf_constant(const char *word);

/* The members of a tuple, which may itself be null. So may they. */
typedef ARRAY(LLVMMetadataRef) metadata_array;
metadata_array members_of(struct module *module, LLVMMetadataRef tuple);

#endif
