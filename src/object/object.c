/* Sections, and the symbols that stand for a module's globals. */
#include "src/object/object.h"

#include "abi/unit.h"

#include <llvm-c/Comdat.h>
#include <string.h>

/* The unit's note names the bounds of these two sections, so they must exist even when empty. GNU
 * ld keeps the first piece of each, which must therefore belong to no function. */
static void keep_unit_sections(struct object *object) {
  add_section(object, SP_MAP_SECTION, SHT_PROGBITS, SHF_ALLOC | SHF_GNU_RETAIN, NONE);
  uint32_t globals = add_section(object, SP_GLOBALS_SECTION, SHT_PROGBITS,
                                 SHF_ALLOC | SHF_WRITE | SHF_GNU_RETAIN, NONE);
  object->sections.at[globals].alignment = 8;
}

struct object object_open(struct module *module, uint16_t machine) {
  struct arena *arena = &module->arena;
  struct object object = {.module = module,
                          .machine = machine,
                          .symbol_numbers.arena = arena,
                          .group_numbers.arena = arena,
                          .unwind_section = NONE,
                          .constants_section = NONE,
                          .common_entries.arena = arena,
                          .pointers.arena = arena,
                          .retained.arena = arena,
                          .version_3 = version_3_open(arena)};
  if (module->is_managed)
    keep_unit_sections(&object);
  return object;
}

uint32_t add_section(struct object *object, const char *name, uint32_t type, uint64_t flags,
                     uint32_t group) {
  struct arena *arena = &object->module->arena;
  PUSH(arena, object->sections,
       {.name = name,
        .type = type,
        .flags = flags | (group == NONE ? 0 : SHF_GROUP),
        .alignment = 1,
        .data.arena = arena,
        .linked = NONE,
        .group = group,
        .symbol = NONE});
  return object->sections.count - 1;
}

uint32_t add_symbol(struct object *object, struct symbol symbol) {
  PUSH(&object->module->arena, object->symbols, symbol);
  return object->symbols.count - 1;
}

uint32_t section_symbol(struct object *object, uint32_t section) {
  if (object->sections.at[section].symbol == NONE)
    object->sections.at[section].symbol = add_symbol(
        object, (struct symbol){.name = "", .section = (int32_t)section, .type = STT_SECTION});
  return object->sections.at[section].symbol;
}

void put_relocated(struct object *object, uint32_t section, unsigned size, uint32_t type,
                   uint32_t symbol, int64_t addend) {
  struct section *into = &object->sections.at[section];
  PUSH(&object->module->arena, into->relocations, {into->data.count, type, symbol, addend});
  put_number(&into->data, 0, size);
}

static uint8_t binding_of(LLVMValueRef global) {
  switch (LLVMGetLinkage(global)) {
  case LLVMExternalLinkage:
  case LLVMAvailableExternallyLinkage:
  case LLVMCommonLinkage:
    return STB_GLOBAL;
  default:
    return has_local_linkage(global) ? STB_LOCAL : STB_WEAK;
  }
}

bool is_thread_local(LLVMValueRef global) {
  while (LLVMIsAGlobalAlias(global) || LLVMIsAConstantExpr(global))
    global = LLVMGetOperand(global, 0);
  return LLVMIsAGlobalVariable(global) && LLVMIsThreadLocal(global);
}

static uint8_t type_of(LLVMValueRef global) {
  if (LLVMIsAGlobalIFunc(global))
    return STT_GNU_IFUNC;
  if (is_thread_local(global))
    return STT_TLS;
  if (!is_emitted(global))
    return STT_NOTYPE;
  return LLVMIsAFunction(global) ? STT_FUNC : STT_OBJECT;
}

static struct symbol describe(struct object *object, LLVMValueRef value) {
  static const uint8_t visibilities[] = {[LLVMDefaultVisibility] = STV_DEFAULT,
                                         [LLVMHiddenVisibility] = STV_HIDDEN,
                                         [LLVMProtectedVisibility] = STV_PROTECTED};
  struct arena *arena = &object->module->arena;
  if (LLVMValueIsBasicBlock(value)) {
    PUSH(arena, object->block_symbols,
         {object->symbols.count, LLVMGetBasicBlockParent(LLVMValueAsBasicBlock(value))});
    return (struct symbol){.name = arena_format(arena, ".Lblock.%u", object->symbols.count),
                           .section = UNDEFINED};
  }
  const char *name = name_of(value);
  /* A first byte of 1 asks for the rest of the name as it is. */
  name += *name == '\1';
  if (!*name)
    name = arena_format(arena, "%s.%u", has_local_linkage(value) ? ".Lunnamed" : "__unnamed",
                        object->symbols.count);
  else if (LLVMGetLinkage(value) == LLVMPrivateLinkage)
    name = arena_format(arena, ".L%s", name);
  return (struct symbol){.name = name,
                         .section = UNDEFINED,
                         .binding = binding_of(value),
                         .type = type_of(value),
                         .visibility = visibilities[LLVMGetVisibility(value)]};
}

uint32_t symbol_of(struct object *object, LLVMValueRef value) {
  uint32_t symbol = table_get_index(&object->symbol_numbers, value);
  if (symbol == NONE)
    table_set_index(&object->symbol_numbers, value,
                    symbol = add_symbol(object, describe(object, value)));
  return symbol;
}

static LLVMValueRef named_global(const struct module *module, const char *name) {
  LLVMValueRef global = LLVMGetNamedFunction(module->ir, name);
  return global ? global : LLVMGetNamedGlobal(module->ir, name);
}

uint32_t runtime_symbol(struct object *object, const char *name, uint8_t type) {
  uint32_t symbol = table_get_index(&object->symbol_numbers, name);
  if (symbol != NONE)
    return symbol;
  struct module *module = object->module;
  LLVMValueRef global = named_global(module, name);
  if (!global) {
    global = LLVMAddGlobal(module->ir, module->i8, name);
    LLVMSetThreadLocal(global, type == STT_TLS);
  }
  table_set_index(&object->symbol_numbers, name, symbol = symbol_of(object, global));
  return symbol;
}

void define_symbol(struct object *object, uint32_t symbol, uint32_t section, uint64_t value,
                   uint64_t size) {
  object->symbols.at[symbol].section = (int32_t)section;
  object->symbols.at[symbol].value = value;
  object->symbols.at[symbol].size = size;
}

bool is_in_same_file(const struct module *module, LLVMValueRef global) {
  if (LLVMValueIsBasicBlock(global))
    return true;
  if (LLVMIsAGlobalIFunc(global) || LLVMGetLinkage(global) == LLVMExternalWeakLinkage)
    return false;
  return has_local_linkage(global) || LLVMGetVisibility(global) == LLVMHiddenVisibility ||
         (module->options->executable && is_emitted(global));
}

/* The C API does not give a comdat's name. It is nearly always that of a member, which a lookup can
 * confirm; the lookup adds an unused comdat when it fails. */
static bool names_its_comdat(const struct module *module, LLVMValueRef global,
                             LLVMComdatRef comdat) {
  return LLVMGetComdat(global) == comdat && *name_of(global) &&
         LLVMGetOrInsertComdat(module->ir, name_of(global)) == comdat;
}

/* Otherwise the name is read from the way that LLVM prints a variable in that comdat. */
static uint32_t signature_of(struct object *object, LLVMValueRef global, LLVMComdatRef comdat) {
  struct module *module = object->module;
  if (names_its_comdat(module, global, comdat))
    return symbol_of(object, global);
  LLVMValueRef probe = LLVMAddGlobal(module->ir, module->i8, "stillpoint.probe");
  LLVMSetComdat(probe, comdat);
  char *name = strchr(adopt_message(module, LLVMPrintValueToString(probe)), '$') + 1;
  LLVMDeleteGlobal(probe);
  name += *name == '"';
  name[strcspn(name, "\")")] = '\0';
  LLVMValueRef named = named_global(module, name);
  if (!named)
    named = LLVMGetNamedGlobalAlias(module->ir, name, strlen(name));
  return named ? symbol_of(object, named)
               : add_symbol(object, (struct symbol){.name = name, .section = SIGNATURE});
}

uint32_t group_of(struct object *object, LLVMValueRef global) {
  LLVMComdatRef comdat = LLVMGetComdat(global);
  uint32_t group = comdat ? table_get_index(&object->group_numbers, comdat) : NONE;
  if (!comdat || group != NONE)
    return group;
  PUSH(&object->module->arena, object->groups,
       {signature_of(object, global, comdat),
        LLVMGetComdatSelectionKind(comdat) != LLVMNoDeduplicateComdatSelectionKind});
  table_set_index(&object->group_numbers, comdat, object->groups.count - 1);
  return object->groups.count - 1;
}

uint64_t retention_of(struct object *object, LLVMValueRef global) {
  /* The list grows when the tables of roots are added. */
  LLVMValueRef used = LLVMGetNamedGlobal(object->module->ir, "llvm.used");
  LLVMValueRef list = used ? LLVMGetInitializer(used) : NULL;
  if (list && table_add(&object->retained, list)) {
    struct link_value value;
    for (int i = 0; i < LLVMGetNumOperands(list); i++)
      if (evaluate_constant(object->module, LLVMGetOperand(list, i), &value) && value.target)
        table_add(&object->retained, value.target);
  }
  return table_get(&object->retained, global) ? SHF_GNU_RETAIN : 0;
}
