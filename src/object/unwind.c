/* A function's entry in .eh_frame, and the table that its personality routine reads. The formats
 * are those of the Linux Standard Base and of the Itanium C++ ABI's exception handling. */
#include "src/ir/types.h"
#include "src/object/code.h"

#include <dwarf.h>

enum {
  RELATIVE = DW_EH_PE_pcrel | DW_EH_PE_sdata4,
  INDIRECT = DW_EH_PE_indirect | RELATIVE,
  STACK_POINTER = 7,
  RETURN_ADDRESS = 16,
};

/* A word that holds the global's address, so that read-only tables need no dynamic relocation. gold
 * drops a section that only `.eh_frame` refers to, unless its name has this word. */
static uint32_t pointer_to(struct object *object, LLVMValueRef global) {
  uint32_t symbol = table_get_index(&object->pointers, global);
  if (symbol != NONE)
    return symbol;
  uint32_t section =
      add_section(object, ".data.rel.ro.personality", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, NONE);
  object->sections.at[section].alignment = 8;
  put_relocated(object, section, 8, R_X86_64_64, symbol_of(object, global), 0);
  table_set_index(&object->pointers, global, symbol = section_symbol(object, section));
  return symbol;
}

static LLVMValueRef global_in(struct module *module, LLVMValueRef constant, LLVMValueRef function) {
  struct link_value value;
  if (!evaluate_constant(module, constant, &value) || value.origin || value.addend)
    refuse(module, function, "a personality or a caught type must be a global or null");
  return value.target;
}

uint32_t selector_for_type(struct module *module, struct code *code, LLVMValueRef type) {
  type = global_in(module, type, code->function);
  for (uint32_t i = 0; i < code->caught_types.count; i++)
    if (code->caught_types.at[i] == type)
      return i + 1;
  PUSH(code->bytes.arena, code->caught_types, type);
  return code->caught_types.count;
}

struct exception_table {
  struct module *module;
  struct code *code;
  struct bytes sites, actions, filters;
  struct table first_actions; /* by landing pad */
};

static int64_t selector_for_clause(struct exception_table *table, LLVMValueRef clause) {
  if (!is_aggregate(LLVMTypeOf(clause)))
    return selector_for_type(table->module, table->code, clause);
  int64_t selector = -1 - (int64_t)table->filters.count;
  for (unsigned i = 0; i < member_count(LLVMTypeOf(clause)); i++)
    put_uleb(&table->filters,
             selector_for_type(table->module, table->code, LLVMGetAggregateElement(clause, i)));
  put_uleb(&table->filters, 0);
  return selector;
}

/* An action is a selector and the distance to the next action. 0 as the first means only cleanup.
 */
static uint32_t first_action(struct exception_table *table, LLVMValueRef landing_pad) {
  uint32_t first = table_get_index(&table->first_actions, landing_pad);
  unsigned clauses = LLVMGetNumClauses(landing_pad);
  if (first != NONE || !clauses)
    return clauses ? first : 0;
  first = table->actions.count + 1;
  for (unsigned i = 0, count = clauses + (LLVMIsCleanup(landing_pad) != 0); i < count; i++) {
    put_sleb(&table->actions,
             i < clauses ? selector_for_clause(table, LLVMGetClause(landing_pad, i)) : 0);
    put_sleb(&table->actions, i + 1 < count);
  }
  table_set_index(&table->first_actions, landing_pad, first);
  return first;
}

static void put_site(struct exception_table *table, uint32_t start, uint32_t end, uint32_t pad,
                     uint32_t action) {
  if (start == end)
    return;
  put_uleb(&table->sites, start);
  put_uleb(&table->sites, end - start);
  put_uleb(&table->sites, pad);
  put_uleb(&table->sites, action);
}

/* A call that no site covers would end the program, so the gaps get sites without a pad. */
static uint32_t emit_exception_table(struct object *object, struct code *code, uint32_t text) {
  struct arena *arena = &object->module->scratch;
  struct exception_table table = {
      object->module, code, {.arena = arena}, {.arena = arena}, {.arena = arena}, {.arena = arena}};
  uint32_t covered = 0;
  EACH (site, code->call_sites) {
    put_site(&table, covered, site->start, 0, 0);
    put_site(&table, site->start, covered = site->end, site->pad,
             first_action(&table, site->landing_pad));
  }
  put_site(&table, covered, code->size, 0, 0);
  struct bytes body = {.arena = arena};
  put_byte(&body, DW_EH_PE_uleb128);
  put_uleb(&body, table.sites.count);
  put_bytes(&body, table.sites.at, table.sites.count);
  put_bytes(&body, table.actions.at, table.actions.count);

  uint32_t number = add_section(object, ".gcc_except_table", SHT_PROGBITS, SHF_ALLOC,
                                object->sections.at[text].group);
  struct bytes *data = &object->sections.at[number].data;
  put_byte(data, DW_EH_PE_omit);
  put_byte(data, INDIRECT);
  put_uleb(data, body.count + UINT64_C(4) * code->caught_types.count);
  put_bytes(data, body.at, body.count);
  for (uint32_t i = code->caught_types.count; i-- > 0;) {
    if (code->caught_types.at[i])
      put_relocated(object, number, 4, R_X86_64_PC32, pointer_to(object, code->caught_types.at[i]),
                    0);
    else
      put_number(&object->sections.at[number].data, 0, 4);
  }
  put_bytes(&object->sections.at[number].data, table.filters.at, table.filters.count);
  return section_symbol(object, number);
}

static void close_entry(struct bytes *data, uint32_t start) {
  put_padding(data, 8);
  store_number(data->at + start, data->count - start - 4, 4);
}

/* The offset of the common entry for functions with this personality, which may be null. */
static uint32_t common_entry(struct object *object, LLVMValueRef personality) {
  const void *key = personality ? (const void *)personality : object;
  uint32_t start = table_get_index(&object->common_entries, key);
  if (start != NONE)
    return start;
  uint32_t pointer = personality ? pointer_to(object, personality) : NONE;
  struct bytes *data = &object->sections.at[object->unwind_section].data;
  table_set_index(&object->common_entries, key, start = data->count);
  put_number(data, 0, 8);
  put_byte(data, 1);
  put_text(data, "%s%c", personality ? "zPLR" : "zR", '\0');
  put_uleb(data, 1);
  put_sleb(data, -8);
  put_uleb(data, RETURN_ADDRESS);
  put_uleb(data, personality ? 7 : 1);
  if (personality) {
    put_byte(data, INDIRECT);
    put_relocated(object, object->unwind_section, 4, R_X86_64_PC32, pointer, 0);
    put_byte(data, RELATIVE);
  }
  put_byte(data, RELATIVE);
  const uint8_t at_entry[] = {DW_CFA_def_cfa, STACK_POINTER, 8, DW_CFA_offset | RETURN_ADDRESS, 1};
  put_bytes(data, at_entry, sizeof at_entry);
  close_entry(data, start);
  return start;
}

void emit_unwind_entry(struct object *object, struct code *code, uint32_t section) {
  if (object->unwind_section == NONE) {
    object->unwind_section = add_section(object, ".eh_frame", SHT_X86_64_UNWIND, SHF_ALLOC, NONE);
    object->sections.at[object->unwind_section].alignment = 8;
  }
  LLVMValueRef personality =
      code->call_sites.count
          ? global_in(object->module, LLVMGetPersonalityFn(code->function), code->function)
          : NULL;
  uint32_t table = personality ? emit_exception_table(object, code, section) : NONE;
  uint32_t common = common_entry(object, personality), function = section_symbol(object, section);
  struct bytes *data = &object->sections.at[object->unwind_section].data;
  uint32_t start = data->count;
  put_number(data, 0, 4);
  put_number(data, data->count - common, 4);
  put_relocated(object, object->unwind_section, 4, R_X86_64_PC32, function, 0);
  put_number(data, code->size, 4);
  put_uleb(data, personality ? 4 : 0);
  if (personality)
    put_relocated(object, object->unwind_section, 4, R_X86_64_PC32, table, 0);
  put_bytes(data, code->unwind.at, code->unwind.count);
  close_entry(data, start);
}
