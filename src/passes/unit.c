/* Writes what abi/unit.h describes as ordinary globals of the module, which any back end can emit.
 */
#include "abi/unit.h"

#include "src/passes/passes.h"

#include <assert.h>

#include <llvm-c/Comdat.h>
#include <string.h>

static LLVMValueRef add_private(struct module *module, LLVMValueRef value, const char *section,
                                unsigned alignment) {
  LLVMValueRef global = LLVMAddGlobal(module->ir, LLVMTypeOf(value), "stillpoint.unit");
  LLVMSetInitializer(global, value);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  LLVMSetSection(global, section);
  LLVMSetAlignment(global, alignment);
  return global;
}

static LLVMValueRef add_accessor(struct module *module, LLVMValueRef variable) {
  LLVMValueRef accessor = LLVMAddFunction(module->ir, "stillpoint.thread_local",
                                          LLVMFunctionType(module->i64, NULL, 0, false));
  LLVMSetLinkage(accessor, LLVMInternalLinkage);
  LLVMSetComdat(accessor, LLVMGetComdat(variable));
  LLVMPositionBuilderAtEnd(module->builder,
                           LLVMAppendBasicBlockInContext(module->context, accessor, ""));
  LLVMSetCurrentDebugLocation2(module->builder, NULL);
  LLVMValueRef address = build_intrinsic(module, KNOWN_THREAD_LOCAL_ADDRESS,
                                         TYPES(LLVMTypeOf(variable)), VALUES(variable));
  LLVMBuildRet(module->builder, LLVMBuildPtrToInt(module->builder, address, module->i64, ""));
  return accessor;
}

static void describe_global(struct module *module, LLVMValueRef variable, value_array *kept) {
  run_array runs = runs_of(module, LLVMGlobalGetValueType(variable), 1);
  if (!runs.count)
    return;
  bool is_thread_local = LLVMIsThreadLocal(variable);
  LLVMValueRef start = is_thread_local ? add_accessor(module, variable) : variable;
  value_array rows = {0};
  EACH (run, runs) {
    unsigned flags =
        (run->compressed ? SP_RUN_COMPRESSED : 0) | (is_thread_local ? SP_RUN_THREAD_LOCAL : 0);
    PUSH(&module->scratch, rows,
         LLVMConstStructInContext(module->context,
                                  VALUES(start, constant_i64(module, run->offset),
                                         constant_i64(module, run->count),
                                         LLVMConstInt(module->i32, run->stride, false),
                                         LLVMConstInt(module->i32, flags, false)),
                                  false));
  }
  assert(rows.count);
  LLVMValueRef table = add_private(
      module, LLVMConstArray2(LLVMTypeOf(rows.at[0]), rows.at, rows.count), SP_GLOBALS_SECTION, 8);
  LLVMSetComdat(table, LLVMGetComdat(variable));
  /* The linker keeps the table exactly when it keeps the variable, if that has a section. */
  if (LLVMGetLinkage(variable) == LLVMCommonLinkage) {
    PUSH(&module->scratch, *kept, table);
    return;
  }
  LLVMMetadataRef link = LLVMValueAsMetadata(variable);
  LLVMGlobalSetMetadata(
      table, LLVMGetMDKindIDInContext(module->context, "associated", strlen("associated")),
      LLVMMDNodeInContext2(module->context, &link, 1));
}

static LLVMValueRef relative_bound(struct module *module, const char *name, LLVMValueRef note,
                                   uint64_t field) {
  LLVMValueRef bound = LLVMAddGlobal(module->ir, module->i8, name);
  LLVMSetVisibility(bound, LLVMHiddenVisibility);
  LLVMValueRef here = LLVMConstInBoundsGEP2(module->i8, note, VALUES(constant_i64(module, field)));
  return LLVMConstTrunc(
      LLVMConstSub(LLVMConstPtrToInt(bound, module->i64), LLVMConstPtrToInt(here, module->i64)),
      module->i32);
}

static void add_note(struct module *module) {
  enum {
    NAME_WORDS = 3,
    HEADER_WORDS = 3 + NAME_WORDS,
    WORDS = HEADER_WORDS + sizeof(struct sp_unit) / 4
  };
  static const char *const bounds[] = {"__start_" SP_MAP_SECTION, "__stop_" SP_MAP_SECTION,
                                       "__start_" SP_GLOBALS_SECTION, "__stop_" SP_GLOBALS_SECTION};
  uint32_t numbers[HEADER_WORDS + 1] = {sizeof SP_NOTE_NAME, sizeof(struct sp_unit),
                                        SP_FORMAT_VERSION};
  memcpy(&numbers[3], SP_NOTE_NAME, sizeof SP_NOTE_NAME);
  numbers[HEADER_WORDS] = module->unit_flags;
  LLVMValueRef note =
      add_private(module, LLVMConstNull(LLVMArrayType2(module->i32, WORDS)), SP_NOTE_SECTION, 4);
  LLVMSetGlobalConstant(note, true);
  LLVMValueRef words[WORDS];
  for (uint64_t i = 0; i < WORDS; i++)
    words[i] = i < COUNT_OF(numbers)
                   ? LLVMConstInt(module->i32, numbers[i], false)
                   : relative_bound(module, bounds[i - COUNT_OF(numbers)], note, i * 4);
  LLVMSetInitializer(note, LLVMConstArray2(module->i32, words, WORDS));
}

void describe_unit(struct module *module) {
  value_array kept = {0}, described = {0};
  EACH_GLOBAL (global, module)
    if (is_emitted(global) && !LLVMIsGlobalConstant(global) &&
        holds_references(module, LLVMGlobalGetValueType(global))) {
      describe_global(module, global, &kept);
      PUSH(&module->scratch, described, global);
    }
  mark_as_used(module, "llvm.used", kept);
  /* For other targets, LLVM merges variables, and a table then has no section to go with. */
  if (!targets(module, "x86_64"))
    mark_as_used(module, "llvm.compiler.used", described);
  /* The JIT tells the runtime itself. */
  if (!module->is_for_jit)
    add_note(module);
}
