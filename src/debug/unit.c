/* The compilation unit's own entry, and its global variables. */
#include "src/debug/unit.h"

#include <string.h>

static LLVMMetadataRef first_unit(struct module *module) {
  unsigned count = LLVMGetNamedMetadataNumOperands(module->ir, "llvm.dbg.cu");
  LLVMValueRef *units = NEW(&module->scratch, LLVMValueRef, count);
  LLVMGetNamedMetadataOperands(module->ir, "llvm.dbg.cu", units);
  return count ? LLVMValueAsMetadata(units[0]) : NULL;
}

struct debug *debug_open(struct object *object) {
  struct module *module = object->module;
  struct arena *arena = &module->arena;
  LLVMMetadataRef unit = first_unit(module);
  if (!unit)
    return NULL;
  struct node node = read_node(module, unit);
  if (has_word(&node, "emissionKind", "NoDebug"))
    return NULL;
  struct debug *debug = NEW(arena, struct debug, 1);
  *debug = (struct debug){module,
                          object,
                          arena,
                          new_entry(arena, DW_TAG_compile_unit, NULL),
                          .entries.arena = arena,
                          .definitions.arena = arena,
                          .expressions.arena = arena,
                          .file_numbers.arena = arena,
                          .files.arena = arena,
                          .line_program.arena = arena};
  debug->lines = add_debug_section(object, ".debug_line");
  debug->ranges = add_debug_section(object, ".debug_ranges");
  debug->locations = add_debug_section(object, ".debug_loc");
  uint32_t language = dwarf_constant(text_in(&node, "language"));
  add_text(debug->root, DW_AT_producer, text_in(&node, "producer"));
  add_number(debug->root, DW_AT_language, language == NONE ? DW_LANG_C11 : language);
  add_text(debug->root, DW_AT_name, path_of(debug, node_in(&node, "file")));
  add_section_offset(debug->root, DW_AT_stmt_list, object, debug->lines);
  metadata_array enumerations = members_of(module, node_in(&node, "enums"));
  EACH (enumeration, enumerations)
    declaration_of(debug, *enumeration);
  return debug;
}

/* A variable that the optimizer has split or shrunk has an expression, and is left out. */
static void describe_global(struct debug *debug, LLVMValueRef global, LLVMMetadataRef pair) {
  if (read_node(debug->module, LLVMDIGlobalVariableExpressionGetExpression(pair)).fields.count)
    return;
  struct node node = read_node(debug->module, LLVMDIGlobalVariableExpressionGetVariable(pair));
  LLVMMetadataRef scope = node_in(&node, "scope");
  struct entry *function = scope ? table_get(&debug->definitions, scope) : NULL;
  if (!text_in(&node, "name"))
    return;
  struct entry *entry =
      new_entry(debug->arena, DW_TAG_variable, function ? function : enclosing_entry(debug, &node));
  add_basics(debug, entry, &node);
  if (!has_word(&node, "isLocal", "true"))
    open_attribute(entry, DW_AT_external, DW_FORM_flag_present);
  bool is_per_thread = is_thread_local(global);
  open_attribute(entry, DW_AT_location, DW_FORM_exprloc);
  put_uleb(&entry->values, 1 + ADDRESS_SIZE + is_per_thread);
  put_byte(&entry->values, is_per_thread ? DW_OP_const8u : DW_OP_addr);
  put_linked(entry, ADDRESS_SIZE, is_per_thread ? R_X86_64_DTPOFF64 : R_X86_64_64,
             symbol_of(debug->object, global), 0);
  if (is_per_thread)
    put_byte(&entry->values, DW_OP_GNU_push_tls_address);
}

static void describe_globals(struct debug *debug) {
  struct module *module = debug->module;
  unsigned kind = LLVMGetMDKindIDInContext(module->context, "dbg", strlen("dbg"));
  EACH_GLOBAL (global, module) {
    size_t count;
    LLVMValueMetadataEntry *attached = LLVMGlobalCopyAllMetadata(global, &count);
    for (unsigned i = 0; i < count && is_emitted(global); i++)
      if (LLVMValueMetadataEntriesGetKind(attached, i) == kind)
        describe_global(debug, global, LLVMValueMetadataEntriesGetMetadata(attached, i));
    LLVMDisposeValueMetadataEntries(attached);
    arena_reset(&module->scratch);
  }
}

void debug_close(struct debug *debug) {
  describe_globals(debug);
  fill_declarations(debug);
  open_attribute(debug->root, DW_AT_low_pc, DW_FORM_addr);
  put_number(&debug->root->values, 0, ADDRESS_SIZE);
  add_section_offset(debug->root, DW_AT_ranges, debug->object, debug->ranges);
  EACH (function, debug->functions) {
    put_relocated(debug->object, debug->ranges, ADDRESS_SIZE, R_X86_64_64, function->symbol, 0);
    put_relocated(debug->object, debug->ranges, ADDRESS_SIZE, R_X86_64_64, function->symbol,
                  function->size);
  }
  put_range(debug, debug->ranges, 0, 0);
  write_lines(debug);
  write_entries(debug->object, debug->root);
}
