/* Each function gets a section of its own, with its map in another that is tied to it. The linker
 * then drops the two together. */
#include "src/object/code.h"

#include "abi/llvm_map.h"
#include "abi/unit.h"

enum { FUNCTION_ALIGNMENT = 16 };

static void emit_map(struct object *object, const struct code *code, uint32_t text) {
  uint32_t start = section_symbol(object, text);
  uint32_t number = add_section(object, SP_MAP_SECTION, SHT_PROGBITS, SHF_ALLOC | SHF_LINK_ORDER,
                                object->sections.at[text].group);
  struct section *section = &object->sections.at[number];
  section->linked = start;
  map_write_compact(&code->map, code->size, &section->data);
  PUSH(&object->module->arena, section->relocations, {0, R_X86_64_PC32, start, 0});
}

void emit_code(struct object *object, struct code *code) {
  LLVMValueRef function = code->function;
  const char *name = LLVMGetSection(function);
  uint32_t number = add_section(object, name && *name ? name : ".text", SHT_PROGBITS,
                                SHF_ALLOC | SHF_EXECINSTR | retention_of(object, function),
                                group_of(object, function));
  struct section *section = &object->sections.at[number];
  section->alignment = MAX(LLVMGetAlignment(function), (unsigned)FUNCTION_ALIGNMENT);
  put_bytes(&section->data, code->bytes.at, code->bytes.count);
  RESERVE(&object->module->arena, section->relocations, code->relocations.count);
  EACH (relocation, code->relocations)
    section->relocations.at[section->relocations.count++] = *relocation;
  define_symbol(object, symbol_of(object, function), number, 0, code->size);
  EACH (label, code->labels)
    define_symbol(object, label->symbol, number, label->offset, 0);
  emit_unwind_entry(object, code, number);
  if (!code->map.records.count)
    return;
  if (!writes_version_3(object->module)) {
    emit_map(object, code, number);
    return;
  }
  const char *lack = version_3_add(&object->version_3, &code->map, section_symbol(object, number));
  if (lack)
    refuse(object->module, function,
           "version 3 stack maps cannot describe %s; use --stackmap=compact", lack);
}

/* The table holds absolute addresses. It is writable, so that a PIE needs no text relocations. */
void emit_version_3(struct object *object) {
  if (!object->version_3.functions.count)
    return;
  uint32_t number = add_section(object, SP_LLVM_MAP_SECTION, SHT_PROGBITS,
                                SHF_ALLOC | SHF_WRITE | SHF_GNU_RETAIN, NONE);
  add_symbol(object, (struct symbol){.name = "__LLVM_StackMaps", .section = (int32_t)number});
  struct section *section = &object->sections.at[number];
  section->alignment = 8;
  version_3_write(&object->version_3, &section->data);
  for (uint32_t i = 0; i < object->version_3.functions.count; i++)
    PUSH(&object->module->arena, section->relocations,
         {version_3_address_offset(i), R_X86_64_64, object->version_3.functions.at[i].symbol, 0});
}
