/* A function's entry, with its blocks, its inlined calls and their variables. */
#include "src/debug/unit.h"

#include <stdlib.h>

/* A subprogram or block, as part of one inlined call or of none. */
struct scope {
  LLVMMetadataRef node, inlined_at;
  struct scope *outer, *next;
  struct entry *entry;
  ARRAY(struct stretch {
    uint32_t from;
    uint32_t to;
  })
  stretches;
};

struct nesting {
  struct debug *debug;
  struct arena *arena;
  struct table by_call; /* inlined call -> table from node to scope */
  struct scope function, *newest;
};

/* A change of file makes no scope of its own. */
static LLVMMetadataRef real_scope(struct nesting *state, LLVMMetadataRef node) {
  while (LLVMGetMetadataKind(node) == LLVMDILexicalBlockFileMetadataKind) {
    struct node fields = read_node(state->debug->module, node);
    node = node_in(&fields, "scope");
  }
  return node;
}

static struct table *scopes_of_call(struct nesting *state, LLVMMetadataRef inlined_at) {
  const void *key = inlined_at ? (const void *)inlined_at : state;
  struct table *scopes = table_get(&state->by_call, key);
  if (!scopes) {
    table_set(&state->by_call, key, scopes = NEW(state->arena, struct table, 1));
    scopes->arena = state->arena;
  }
  return scopes;
}

/* Makes the scope, and those around it, as far as they are new. */
static struct scope *scope_of(struct nesting *state, LLVMMetadataRef node,
                              LLVMMetadataRef inlined_at) {
  struct scope *innermost = NULL, **link = &innermost;
  for (;;) {
    node = real_scope(state, node);
    bool is_function = LLVMGetMetadataKind(node) == LLVMDISubprogramMetadataKind;
    struct table *scopes = scopes_of_call(state, inlined_at);
    *link = is_function && !inlined_at ? &state->function : table_get(scopes, node);
    if (*link)
      return innermost;
    struct scope *scope = *link = NEW(state->arena, struct scope, 1);
    *scope = (struct scope){
        node, is_function ? inlined_at : NULL, .next = state->newest,
        .entry = new_entry(state->debug->arena,
                           is_function ? DW_TAG_inlined_subroutine : DW_TAG_lexical_block, NULL)};
    table_set(scopes, node, state->newest = scope);
    link = &scope->outer;
    if (is_function) {
      node = LLVMDILocationGetScope(inlined_at);
      inlined_at = LLVMDILocationGetInlinedAt(inlined_at);
    } else {
      struct node fields = read_node(state->debug->module, node);
      node = node_in(&fields, "scope");
    }
  }
}

/* Code without a location belongs with what precedes it, as it does in the line table. */
static void find_stretches(struct nesting *state, const struct code *code) {
  struct scope *current = &state->function;
  for (uint32_t i = 0; i < code->origins.count; i++) {
    LLVMMetadataRef location = location_of(&code->origins.at[i]);
    struct stretch stretch = {code->origins.at[i].offset, i + 1 < code->origins.count
                                                              ? code->origins.at[i + 1].offset
                                                              : code->size};
    if (location)
      current =
          scope_of(state, LLVMDILocationGetScope(location), LLVMDILocationGetInlinedAt(location));
    for (struct scope *scope = current; scope->outer && stretch.from < stretch.to;
         scope = scope->outer)
      if (scope->stretches.count && LAST(scope->stretches).to == stretch.from)
        LAST(scope->stretches).to = stretch.to;
      else
        PUSH(state->arena, scope->stretches, stretch);
  }
}

struct listed_variable {
  const struct variable *variable;
  struct node node;
  int64_t argument; /* its number; 0 for a local one */
};

static int arguments_first(const void *left, const void *right) {
  const struct listed_variable *a = left, *b = right;
  if (a->argument != b->argument)
    return (uint64_t)a->argument - 1 < (uint64_t)b->argument - 1 ? -1 : 1;
  return a->variable < b->variable ? -1 : 1;
}

static void add_variables(struct nesting *state, const struct code *code, uint32_t start) {
  struct debug *debug = state->debug;
  uint32_t count = code->variables->all.count;
  struct listed_variable *list = NEW(state->arena, struct listed_variable, count);
  for (uint32_t i = 0; i < count; i++) {
    list[i].variable = &code->variables->all.at[i];
    list[i].node = read_node(debug->module, list[i].variable->node);
    number_in(&list[i].node, "arg", &list[i].argument);
  }
  qsort(list, count, sizeof *list, arguments_first);
  const index_array *places = places_by_piece(debug, code);
  for (const struct listed_variable *listed = list; listed < list + count; listed++) {
    struct scope *scope =
        scope_of(state, node_in(&listed->node, "scope"), listed->variable->inlined_at);
    if (scope->outer && !scope->stretches.count)
      continue;
    struct entry *entry = new_entry(
        debug->arena, listed->argument ? DW_TAG_formal_parameter : DW_TAG_variable, scope->entry);
    add_basics(debug, entry, &listed->node);
    add_location(debug, entry, code, start, listed->variable, places);
  }
}

static void finish_scope(struct debug *debug, const struct scope *scope, uint32_t start) {
  adopt_entry(scope->outer->entry, scope->entry);
  add_section_offset(scope->entry, DW_AT_ranges, debug->object, debug->ranges);
  put_base_address(debug, debug->ranges, start);
  EACH (stretch, scope->stretches)
    put_range(debug, debug->ranges, stretch->from, stretch->to);
  put_range(debug, debug->ranges, 0, 0);
  if (!scope->inlined_at)
    return;
  add_reference(scope->entry, DW_AT_abstract_origin, declaration_of(debug, scope->node));
  add_number(scope->entry, DW_AT_call_file,
             file_number(debug, LLVMDIScopeGetFile(LLVMDILocationGetScope(scope->inlined_at))));
  add_number(scope->entry, DW_AT_call_line, LLVMDILocationGetLine(scope->inlined_at));
}

void describe_function(struct debug *debug, const struct code *code) {
  struct object *object = debug->object;
  struct arena *scratch = &debug->module->scratch;
  LLVMMetadataRef subprogram = LLVMGetSubprogram(code->function);
  uint32_t symbol = symbol_of(object, code->function);
  uint32_t start = section_symbol(object, (uint32_t)object->symbols.at[symbol].section);
  PUSH(debug->arena, debug->functions, {start, code->size});
  add_lines(debug, code, start);

  struct node node = read_node(debug->module, subprogram);
  struct entry *entry = new_entry(debug->arena, DW_TAG_subprogram, enclosing_entry(debug, &node));
  table_set(&debug->definitions, subprogram, entry);
  add_function_basics(debug, entry, &node);
  open_attribute(entry, DW_AT_low_pc, DW_FORM_addr);
  put_linked(entry, ADDRESS_SIZE, R_X86_64_64, start, 0);
  add_number(entry, DW_AT_high_pc, code->size);
  open_attribute(entry, DW_AT_frame_base, DW_FORM_exprloc);
  put_bytes(&entry->values, (uint8_t[]){1, DW_OP_call_frame_cfa}, 2);

  struct nesting state = {debug, scratch, .by_call.arena = scratch, .function.entry = entry};
  find_stretches(&state, code);
  add_variables(&state, code, start);
  for (const struct scope *scope = state.newest; scope; scope = scope->next)
    if (scope->stretches.count)
      finish_scope(debug, scope, start);
}
