/* Entries for types, namespaces and inlined functions. A node's fields are mostly attributes under
 * other names. One entry only queues those that it refers to, so chains of types cost no stack. */
#include "src/debug/unit.h"

#include <stdlib.h>
#include <string.h>

struct entry *declaration_of(struct debug *debug, LLVMMetadataRef metadata) {
  struct entry *entry = metadata ? table_get(&debug->entries, metadata) : NULL;
  if (entry || !metadata)
    return entry;
  table_set(&debug->entries, metadata,
            entry = new_entry(debug->arena, LLVMGetDINodeTag(metadata), NULL));
  PUSH(debug->arena, debug->unfilled, metadata);
  return entry;
}

struct entry *enclosing_entry(struct debug *debug, const struct node *node) {
  LLVMMetadataRef scope = node_in(node, "scope");
  return scope && !node_in(node, "declaration") &&
                 (LLVMGetMetadataKind(scope) == LLVMDINamespaceMetadataKind ||
                  LLVMGetMetadataKind(scope) == LLVMDICompositeTypeMetadataKind)
             ? declaration_of(debug, scope)
             : debug->root;
}

static void copy_number(struct entry *entry, unsigned attribute, const struct node *node,
                        const char *name) {
  int64_t number;
  if (number_in(node, name, &number))
    add_number(entry, attribute, number);
}

void add_basics(struct debug *debug, struct entry *entry, const struct node *node) {
  add_text(entry, DW_AT_name, text_in(node, "name"));
  add_text(entry, DW_AT_linkage_name, text_in(node, "linkageName"));
  if (node_in(node, "file"))
    add_number(entry, DW_AT_decl_file, file_number(debug, node_in(node, "file")));
  copy_number(entry, DW_AT_decl_line, node, "line");
  if (has_word(node, "flags", "DIFlagArtificial"))
    open_attribute(entry, DW_AT_artificial, DW_FORM_flag_present);
  if (entry->tag != DW_TAG_subprogram)
    add_reference(
        entry, DW_AT_type,
        declaration_of(debug, node_in(node, text_in(node, "type") ? "type" : "baseType")));
}

/* The result comes first among the types. After it, null stands for "...". */
static void add_signature(struct debug *debug, struct entry *entry, const struct node *signature,
                          bool with_parameters) {
  metadata_array types = members_of(debug->module, node_in(signature, "types"));
  open_attribute(entry, DW_AT_prototyped, DW_FORM_flag_present);
  add_reference(entry, DW_AT_type, types.count ? declaration_of(debug, types.at[0]) : NULL);
  for (uint32_t i = 1; with_parameters && i < types.count; i++) {
    struct entry *parameter = new_entry(
        debug->arena, types.at[i] ? DW_TAG_formal_parameter : DW_TAG_unspecified_parameters, entry);
    add_reference(parameter, DW_AT_type, declaration_of(debug, types.at[i]));
    if (i == 1 && types.at[i] && LLVMDITypeGetFlags(types.at[i]) & LLVMDIFlagArtificial)
      open_attribute(parameter, DW_AT_artificial, DW_FORM_flag_present);
  }
}

static bool is_definition(const struct node *function) {
  return has_word(function, "spFlags", "DISPFlagDefinition");
}

/* A class lists only the methods that have code here, which are reached from their definitions. */
void add_function_basics(struct debug *debug, struct entry *entry, const struct node *node) {
  add_basics(debug, entry, node);
  add_reference(entry, DW_AT_specification, declaration_of(debug, node_in(node, "declaration")));
  if (!has_word(node, "spFlags", "DISPFlagLocalToUnit"))
    open_attribute(entry, DW_AT_external, DW_FORM_flag_present);
  if (node_in(node, "type")) {
    struct node signature = read_node(debug->module, node_in(node, "type"));
    add_signature(debug, entry, &signature, !is_definition(node));
  }
}

/* Reads a constant such as `i8 -1`. */
static bool integer_in(const struct node *node, const char *name, bool is_signed, int64_t *number) {
  const char *text = text_in(node, name);
  char *end;
  if (!text || *text != 'i')
    return false;
  unsigned long bits = strtoul(text + 1, &end, 10);
  *number = !strcmp(end, " true") ? 1 : (int64_t)strtoull(end, NULL, 10);
  if (!is_signed && bits < 64)
    *number &= (int64_t)((UINT64_C(1) << bits) - 1);
  return true;
}

static bool has_signed_type(struct debug *debug, const struct node *node, const char *name) {
  if (!node_in(node, name))
    return false;
  struct node type = read_node(debug->module, node_in(node, name));
  return has_word(&type, "encoding", "DW_ATE_signed");
}

static void add_template_parameters(struct debug *debug, struct entry *whole,
                                    const struct node *type) {
  metadata_array parameters = members_of(debug->module, node_in(type, "templateParams"));
  EACH (parameter, parameters) {
    unsigned tag = *parameter ? LLVMGetDINodeTag(*parameter) : 0;
    if (tag != DW_TAG_template_type_parameter && tag != DW_TAG_template_value_parameter)
      continue;
    struct node node = read_node(debug->module, *parameter);
    struct entry *entry = new_entry(debug->arena, tag, whole);
    int64_t value;
    add_basics(debug, entry, &node);
    if (integer_in(&node, "value", has_signed_type(debug, &node, "type"), &value))
      add_number(entry, DW_AT_const_value, value);
  }
}

static void add_member(struct debug *debug, struct entry *whole, LLVMMetadataRef member) {
  unsigned tag = LLVMGetDINodeTag(member);
  if (tag != DW_TAG_member && tag != DW_TAG_inheritance && tag != DW_TAG_enumerator &&
      tag != DW_TAG_subrange_type)
    return;
  struct node node = read_node(debug->module, member);
  if (has_word(&node, "flags", "DIFlagStaticMember") || has_word(&node, "flags", "DIFlagVirtual"))
    return;
  struct entry *entry = new_entry(debug->arena, tag, whole);
  int64_t offset, count;
  number_in(&node, "offset", &offset);
  add_basics(debug, entry, &node);
  if (tag == DW_TAG_enumerator) {
    copy_number(entry, DW_AT_const_value, &node, "value");
  } else if (tag == DW_TAG_subrange_type) {
    copy_number(entry, DW_AT_lower_bound, &node, "lowerBound");
    if (number_in(&node, "count", &count) && count >= 0)
      add_number(entry, DW_AT_count, count);
  } else if (has_word(&node, "flags", "DIFlagBitField")) {
    copy_number(entry, DW_AT_bit_size, &node, "size");
    add_number(entry, DW_AT_data_bit_offset, offset);
  } else {
    add_number(entry, DW_AT_data_member_location, offset / 8);
  }
}

/* The variants of a Rust enum. One without a value is the default. */
static void add_variants(struct debug *debug, struct entry *whole, LLVMMetadataRef part) {
  struct node node = read_node(debug->module, part);
  struct entry *entry = new_entry(debug->arena, DW_TAG_variant_part, whole);
  bool is_signed = false;
  if (node_in(&node, "discriminator")) {
    struct node discriminator = read_node(debug->module, node_in(&node, "discriminator"));
    is_signed = has_signed_type(debug, &discriminator, "baseType");
    add_member(debug, entry, node_in(&node, "discriminator"));
    add_reference(entry, DW_AT_discr, entry->first_child);
  }
  metadata_array members = members_of(debug->module, node_in(&node, "elements"));
  EACH (member, members) {
    if (!*member)
      continue;
    struct node fields = read_node(debug->module, *member);
    struct entry *variant = new_entry(debug->arena, DW_TAG_variant, entry);
    int64_t value;
    if (integer_in(&fields, "extraData", is_signed, &value))
      add_number(variant, DW_AT_discr_value, value);
    add_member(debug, variant, *member);
  }
}

static void fill(struct debug *debug, LLVMMetadataRef metadata) {
  struct entry *entry = declaration_of(debug, metadata);
  struct node node = read_node(debug->module, metadata);
  adopt_entry(enclosing_entry(debug, &node), entry);
  if (entry->tag == DW_TAG_subprogram) {
    add_function_basics(debug, entry, &node);
    if (is_definition(&node))
      add_number(entry, DW_AT_inline, DW_INL_inlined);
    else
      open_attribute(entry, DW_AT_declaration, DW_FORM_flag_present);
    return;
  }
  add_basics(debug, entry, &node);
  int64_t size;
  bool is_declared = has_word(&node, "flags", "DIFlagFwdDecl");
  if (is_declared)
    open_attribute(entry, DW_AT_declaration, DW_FORM_flag_present);
  else if (number_in(&node, "size", &size) || entry->tag == DW_TAG_base_type ||
           entry->tag == DW_TAG_structure_type)
    add_number(entry, DW_AT_byte_size, (size + 7) / 8);
  uint32_t encoding = dwarf_constant(text_in(&node, "encoding"));
  if (entry->tag == DW_TAG_base_type)
    add_number(entry, DW_AT_encoding, encoding == NONE ? DW_ATE_unsigned : encoding);
  if (entry->tag == DW_TAG_subroutine_type)
    add_signature(debug, entry, &node, true);
  if (entry->tag == DW_TAG_ptr_to_member_type)
    add_reference(entry, DW_AT_containing_type, declaration_of(debug, node_in(&node, "extraData")));
  if (has_word(&node, "flags", "DIFlagVector"))
    open_attribute(entry, DW_AT_GNU_vector, DW_FORM_flag_present);
  metadata_array members = members_of(debug->module, node_in(&node, "elements"));
  EACH (member, members)
    if (*member)
      (LLVMGetDINodeTag(*member) == DW_TAG_variant_part ? add_variants : add_member)(debug, entry,
                                                                                     *member);
  add_template_parameters(debug, entry, &node);
}

void fill_declarations(struct debug *debug) {
  while (debug->unfilled.count) {
    fill(debug, POP(debug->unfilled));
    arena_reset(&debug->module->scratch);
  }
}
