/* Puts a module's variables and aliases into the object. Each variable that could
 * keep something alive gets a section of its own, so that the linker can drop it. */
#include "abi/unit.h"
#include "src/ir/pointers.h"
#include "src/ir/types.h"
#include "src/object/object.h"

#include <string.h>

/* The small code model needs all of a program within 2 GB. */
#define LARGEST_VARIABLE (UINT64_C(1) << 31)

/* A variable's bytes, before its section is chosen. Offsets are from its start. */
struct image {
  struct object *object;
  LLVMValueRef variable;
  uint8_t *bytes;
  ARRAY(struct relocation) relocations;
  bool is_position_dependent;
};

static void store_address(struct image *image, LLVMValueRef constant, uint64_t offset) {
  struct object *object = image->object;
  struct module *module = object->module;
  uint64_t size = LLVMStoreSizeOfType(module->layout, LLVMTypeOf(constant));
  struct link_value value;
  if (!evaluate_constant(module, constant, &value) || !value.target)
    refuse(module, image->variable,
           "the initializer has a constant expression that cannot be linked");
  struct relocation relocation = {(uint32_t)offset, R_X86_64_64, symbol_of(object, value.target),
                                  value.addend};
  if (value.origin && value.origin != image->variable) {
    uint32_t origin = symbol_of(object, value.origin);
    const struct symbol *to = &object->symbols.at[relocation.symbol],
                        *from = &object->symbols.at[origin];
    if (to->section < 0 || to->section != from->section || size > 8)
      refuse(module, image->variable, "the initializer subtracts addresses in different sections");
    store_number(image->bytes + offset, to->value - from->value + value.addend, (unsigned)size);
    return;
  }
  if (size != 8 && (size != 4 || !value.origin))
    refuse(module, image->variable, "the initializer has an address in a field too narrow for it");
  if (value.origin) {
    relocation.addend += (int64_t)offset;
    relocation.type = size == 8 ? R_X86_64_PC64 : R_X86_64_PC32;
    if (size == 4 && LLVMIsAFunction(value.target))
      relocation.type = R_X86_64_PLT32;
  }
  image->is_position_dependent |= !value.origin;
  PUSH(&module->arena, image->relocations, relocation);
}

static void store_constant(struct image *image, LLVMValueRef constant, uint64_t offset) {
  struct module *module = image->object->module;
  LLVMTypeRef type = LLVMTypeOf(constant);
  if (LLVMIsNull(constant) || LLVMIsUndef(constant))
    return;
  if (has_raw_data(constant)) {
    size_t size;
    const char *data = LLVMGetRawDataValues(constant, &size);
    memcpy(image->bytes + offset, data, size);
  } else if (is_aggregate(type)) {
    for (unsigned i = 0; i < member_count(type); i++)
      store_constant(image, LLVMGetAggregateElement(constant, i),
                     offset + member_offset(module, type, i));
  } else if (store_bits(module, constant, image->bytes + offset)) {
    return;
  } else if (LLVMIsAConstantVector(constant)) {
    for (unsigned i = 0; i < lane_count(type); i++)
      store_constant(image, LLVMGetAggregateElement(constant, i),
                     offset + i * size_of(module, lane_type(type)));
  } else {
    store_address(image, constant, offset);
  }
}

static LLVMValueRef associated_global(struct module *module, LLVMValueRef variable) {
  unsigned kind = LLVMGetMDKindIDInContext(module->context, "associated", strlen("associated"));
  size_t count;
  LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(variable, &count);
  LLVMValueRef associated = NULL;
  for (unsigned i = 0; i < count; i++)
    if (LLVMValueMetadataEntriesGetKind(entries, i) == kind)
      LLVMGetMDNodeOperands(
          LLVMMetadataAsValue(module->context, LLVMValueMetadataEntriesGetMetadata(entries, i)),
          &associated);
  LLVMDisposeValueMetadataEntries(entries);
  return associated && LLVMIsAGlobalObject(associated) && is_emitted(associated) ? associated
                                                                                 : NULL;
}

static uint32_t type_of_named_section(const char *name) {
  static const struct {
    const char *prefix;
    uint32_t type;
  } kinds[] = {{".note", SHT_NOTE},
               {".init_array", SHT_INIT_ARRAY},
               {".fini_array", SHT_FINI_ARRAY},
               {".preinit_array", SHT_PREINIT_ARRAY}};
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    if (!strncmp(name, kinds[i].prefix, strlen(kinds[i].prefix)))
      return kinds[i].type;
  return SHT_PROGBITS;
}

static uint32_t choose_section(const struct image *image, bool is_zero) {
  struct object *object = image->object;
  LLVMValueRef variable = image->variable;
  const char *name = LLVMGetSection(variable);
  bool is_constant = LLVMIsGlobalConstant(variable);
  uint32_t group = group_of(object, variable);
  uint64_t flags = SHF_ALLOC | retention_of(object, variable);
  if (LLVMIsThreadLocal(variable))
    return add_section(object, is_zero ? ".tbss" : ".tdata", is_zero ? SHT_NOBITS : SHT_PROGBITS,
                       flags | SHF_WRITE | SHF_TLS, group);
  if (!is_constant || image->is_position_dependent)
    flags |= SHF_WRITE;
  if (name && *name) {
    LLVMValueRef associated = associated_global(object->module, variable);
    uint32_t linked = associated ? symbol_of(object, associated) : NONE;
    uint32_t section = add_section(object, name, type_of_named_section(name),
                                   flags | (associated ? SHF_LINK_ORDER : 0), group);
    object->sections.at[section].linked = linked;
    return section;
  }
  if (!is_constant)
    return add_section(object, is_zero ? ".bss" : ".data", is_zero ? SHT_NOBITS : SHT_PROGBITS,
                       flags, group);
  if (flags != SHF_ALLOC || group != NONE || image->relocations.count ||
      LLVMGetLinkage(variable) != LLVMPrivateLinkage)
    return add_section(object, flags & SHF_WRITE ? ".data.rel.ro" : ".rodata", SHT_PROGBITS, flags,
                       group);
  if (object->constants_section == NONE)
    object->constants_section = add_section(object, ".rodata", SHT_PROGBITS, flags, NONE);
  return object->constants_section;
}

static void emit_variable(struct object *object, LLVMValueRef variable) {
  struct module *module = object->module;
  uint64_t size = size_of(module, LLVMGlobalGetValueType(variable));
  uint64_t alignment = LLVMPreferredAlignmentOfGlobal(module->layout, variable);
  if (size >= LARGEST_VARIABLE)
    refuse(module, variable, "a global must be smaller than 2 GB");
  uint32_t symbol = symbol_of(object, variable);
  if (LLVMGetLinkage(variable) == LLVMCommonLinkage && !LLVMIsThreadLocal(variable)) {
    define_symbol(object, symbol, (uint32_t)COMMON, alignment, size);
    return;
  }
  if (LLVMGetLinkage(variable) == LLVMCommonLinkage)
    object->symbols.at[symbol].binding = STB_WEAK;
  LLVMValueRef initializer = LLVMGetInitializer(variable);
  bool is_zero = LLVMIsNull(initializer) || LLVMIsUndef(initializer);
  struct image image = {object, variable,
                        .bytes = is_zero ? NULL : NEW(&module->scratch, uint8_t, size)};
  if (!is_zero)
    store_constant(&image, initializer, 0);
  uint32_t number = choose_section(&image, is_zero);
  struct section *section = &object->sections.at[number];
  section->alignment = MAX(section->alignment, alignment);
  put_padding(&section->data, alignment);
  define_symbol(object, symbol, number, section->data.count, size);
  section->relocations.count = section->relocations.capacity = image.relocations.count;
  section->relocations.at = image.relocations.at;
  if (section->type == SHT_NOBITS)
    section->zeros = MAX(size, 1);
  else if (is_zero || !size)
    put_zeros(&section->data, size);
  else
    put_bytes(&section->data, image.bytes, size);
}

static void emit_alias(struct object *object, LLVMValueRef alias) {
  struct link_value value = {.target = alias};
  int64_t offset = 0;
  while (value.target && (LLVMIsAGlobalAlias(value.target) || value.target == alias)) {
    LLVMValueRef next = LLVMIsAGlobalAlias(value.target) ? LLVMAliasGetAliasee(value.target)
                                                         : LLVMGetGlobalIFuncResolver(alias);
    if (!evaluate_constant(object->module, next, &value) || !value.target || value.origin)
      refuse(object->module, alias, "an alias must be a global plus a constant");
    offset += value.addend;
  }
  uint32_t own = symbol_of(object, alias), other = symbol_of(object, value.target);
  struct symbol target = object->symbols.at[other];
  define_symbol(object, own, (uint32_t)target.section, target.value + offset,
                offset ? 0 : target.size);
  if (LLVMIsAGlobalAlias(alias))
    object->symbols.at[own].type = target.type;
}

void emit_globals(struct object *object) {
  struct module *module = object->module;
  EACH_GLOBAL (global, module) {
    const char *name = name_of(global);
    if (!is_emitted(global))
      continue;
    if (strncmp(name, "llvm.", strlen("llvm.")) != 0 &&
        (!LLVMGetSection(global) || strcmp(LLVMGetSection(global), "llvm.metadata") != 0))
      emit_variable(object, global);
    arena_reset(&module->scratch);
  }
  for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(module->ir); alias;
       alias = LLVMGetNextGlobalAlias(alias))
    emit_alias(object, alias);
  for (LLVMValueRef ifunc = LLVMGetFirstGlobalIFunc(module->ir); ifunc;
       ifunc = LLVMGetNextGlobalIFunc(ifunc))
    emit_alias(object, ifunc);
  /* A block that no jump can reach by its address has only to be somewhere in its function. */
  EACH (block, object->block_symbols) {
    uint32_t function = symbol_of(object, block->function);
    if (object->symbols.at[block->symbol].section == UNDEFINED)
      define_symbol(object, block->symbol, (uint32_t)object->symbols.at[function].section, 0, 0);
  }
  add_section(object, ".note.GNU-stack", SHT_PROGBITS, 0, NONE);
}
