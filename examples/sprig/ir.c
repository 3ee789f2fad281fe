/* Builds IR with LLVM's C API. There are no statepoints, roots, barriers or polls here: the code is
 * written as if objects never moved. */
#include "ir.h"

#include <assert.h>
#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { MOST_NAMED_ARGUMENTS = 4 };

/* Modules */

static void add_flag(struct ir *ir, const char *name, LLVMMetadataRef value) {
  LLVMAddModuleFlag(ir->module, LLVMModuleFlagBehaviorError, name, strlen(name), value);
}

static void begin_debug_info(struct ir *ir, const char *file) {
  LLVMValueRef version =
      LLVMConstInt(LLVMInt32TypeInContext(ir->context), LLVMDebugMetadataVersion(), false);
  add_flag(ir, "Debug Info Version", LLVMValueAsMetadata(version));
  ir->debug = LLVMCreateDIBuilder(ir->module);
  ir->file = LLVMDIBuilderCreateFile(ir->debug, file, strlen(file), ".", 1);
  LLVMDIBuilderCreateCompileUnit(ir->debug, LLVMDWARFSourceLanguageC, ir->file, "sprig", 5, false,
                                 "", 0, 0, "", 0, LLVMDWARFEmissionFull, 0, false, false, "", 0, "",
                                 0);
}

struct ir begin_module(const char *file, bool debug) {
  LLVMContextRef context = LLVMContextCreate();
  struct ir ir = {
      .context = context,
      .module = LLVMModuleCreateWithNameInContext(file, context),
      .value = LLVMPointerTypeInContext(context, 1),
      .word = LLVMInt64TypeInContext(context),
      .pointer = LLVMPointerTypeInContext(context, 0),
      .line = 1,
  };
  add_flag(&ir, "stillpoint.tagging", LLVMMDStringInContext2(context, "odd-ints", 8));
  if (debug)
    begin_debug_info(&ir, file);
  return ir;
}

LLVMModuleRef end_module(struct ir *ir) {
  if (ir->debug) {
    LLVMDIBuilderFinalize(ir->debug);
    LLVMDisposeDIBuilder(ir->debug);
  }
  return ir->module;
}

void dispose_module(LLVMModuleRef module) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMDisposeModule(module);
  LLVMContextDispose(context);
}

/* Functions. The first block holds only allocas, and leads to the second. */

static void describe_function(struct ir *ir, const char *name) {
  LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(ir->debug, ir->file, NULL, 0, 0);
  LLVMSetSubprogram(ir->function, LLVMDIBuilderCreateFunction(
                                      ir->debug, ir->file, name, strlen(name), "", 0, ir->file,
                                      ir->line, type, false, true, ir->line, 0, false));
}

void begin_function(struct ir *ir, const char *name, LLVMTypeRef type) {
  ir->function = LLVMAddFunction(ir->module, name, type);
  LLVMSetGC(ir->function, "stillpoint");
  if (ir->debug)
    describe_function(ir, name);
  ir->builder = LLVMCreateBuilderInContext(ir->context);
  ir->landing_pad = NULL;
  set_line(ir, ir->line);
  continue_in(ir, new_block(ir, "slots"));
  LLVMBasicBlockRef start = new_block(ir, "start");
  LLVMBuildBr(ir->builder, start);
  continue_in(ir, start);
}

void end_function(struct ir *ir) {
  LLVMDisposeBuilder(ir->builder);
}

void set_line(struct ir *ir, int line) {
  ir->line = line;
  if (ir->debug)
    LLVMSetCurrentDebugLocation2(
        ir->builder, LLVMDIBuilderCreateDebugLocation(ir->context, line, 0,
                                                      LLVMGetSubprogram(ir->function), NULL));
}

LLVMBasicBlockRef new_block(struct ir *ir, const char *name) {
  return LLVMAppendBasicBlockInContext(ir->context, ir->function, name);
}

void continue_in(struct ir *ir, LLVMBasicBlockRef block) {
  LLVMPositionBuilderAtEnd(ir->builder, block);
}

LLVMValueRef new_slot(struct ir *ir, const char *name) {
  LLVMBasicBlockRef here = LLVMGetInsertBlock(ir->builder);
  LLVMPositionBuilderBefore(ir->builder,
                            LLVMGetLastInstruction(LLVMGetEntryBasicBlock(ir->function)));
  LLVMValueRef slot = LLVMBuildAlloca(ir->builder, ir->value, name);
  continue_in(ir, here);
  set_line(ir, ir->line);
  return slot;
}

/* Calls */

static LLVMValueRef declare(struct ir *ir, const char *name, LLVMTypeRef type) {
  LLVMValueRef function = LLVMGetNamedFunction(ir->module, name);
  return function ? function : LLVMAddFunction(ir->module, name, type);
}

LLVMValueRef call(struct ir *ir, LLVMTypeRef type, LLVMValueRef callee, LLVMValueRef *arguments,
                  unsigned count) {
  if (!ir->landing_pad)
    return LLVMBuildCall2(ir->builder, type, callee, arguments, count, "");
  LLVMBasicBlockRef returned = new_block(ir, "returned");
  LLVMValueRef result =
      LLVMBuildInvoke2(ir->builder, type, callee, arguments, count, returned, ir->landing_pad, "");
  continue_in(ir, returned);
  return result;
}

LLVMValueRef call_named(struct ir *ir, LLVMTypeRef result, const char *name,
                        LLVMValueRef *arguments, unsigned count) {
  LLVMTypeRef parameters[MOST_NAMED_ARGUMENTS];
  assert(count <= MOST_NAMED_ARGUMENTS);
  for (unsigned i = 0; i < count; i++)
    parameters[i] = LLVMTypeOf(arguments[i]);
  LLVMTypeRef type = LLVMFunctionType(result, parameters, count, false);
  LLVMValueRef callee = declare(ir, name, type);
  if (strncmp(name, "sprig_", 6) == 0) /* intrinsics and allocations cannot throw */
    return call(ir, type, callee, arguments, count);
  return LLVMBuildCall2(ir->builder, type, callee, arguments, count, "");
}

void require(struct ir *ir, LLVMValueRef holds, const char *name, LLVMValueRef *arguments,
             unsigned count) {
  LLVMBasicBlockRef fails = new_block(ir, "fails"), passes = new_block(ir, "passes");
  LLVMBuildCondBr(ir->builder, holds, passes, fails);
  continue_in(ir, fails);
  call_named(ir, LLVMVoidTypeInContext(ir->context), name, arguments, count);
  LLVMBuildUnreachable(ir->builder);
  continue_in(ir, passes);
}

/* C++'s personality lets `catch ptr null` take the exceptions of any language. */
LLVMValueRef land(struct ir *ir, LLVMBasicBlockRef landing_pad) {
  LLVMTypeRef i32 = LLVMInt32TypeInContext(ir->context);
  LLVMTypeRef pair = LLVMStructTypeInContext(ir->context, (LLVMTypeRef[]){ir->pointer, i32}, 2, 0);
  LLVMValueRef personality =
      declare(ir, "__gxx_personality_v0", LLVMFunctionType(i32, NULL, 0, true));
  continue_in(ir, landing_pad);
  LLVMValueRef pad = LLVMBuildLandingPad(ir->builder, pair, personality, 1, "");
  LLVMAddClause(pad, LLVMConstNull(ir->pointer));
  return call_named(ir, ir->value, "sprig_land", NULL, 0);
}

/* Values and objects */

LLVMValueRef word(struct ir *ir, int64_t number) {
  return LLVMConstInt(ir->word, number, true);
}

LLVMValueRef bytes(struct ir *ir, const char *text, size_t length) {
  LLVMValueRef contents = LLVMConstStringInContext2(ir->context, text, length, false);
  LLVMValueRef global = LLVMAddGlobal(ir->module, LLVMTypeOf(contents), "");
  LLVMSetInitializer(global, contents);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  return global;
}

LLVMValueRef to_bits(struct ir *ir, LLVMValueRef value) {
  return call_named(ir, ir->word, "llvm.experimental.gc.ptrtoint", &value, 1);
}

LLVMValueRef from_bits(struct ir *ir, LLVMValueRef bits) {
  return call_named(ir, ir->value, "llvm.experimental.gc.inttoptr", &bits, 1);
}

LLVMValueRef allocate(struct ir *ir, int slots) {
  return call_named(ir, ir->value, "sp_alloc", ARGUMENTS(word(ir, slots), word(ir, 0)));
}

LLVMValueRef field(struct ir *ir, LLVMValueRef object, int slot) {
  return LLVMBuildGEP2(ir->builder, ir->value, object, ARGUMENTS(word(ir, slot)), "");
}

LLVMValueRef load(struct ir *ir, LLVMValueRef address) {
  return LLVMBuildLoad2(ir->builder, ir->value, address, "");
}

LLVMValueRef support_variable(struct ir *ir, LLVMTypeRef type, const char *name) {
  LLVMValueRef variable = LLVMGetNamedGlobal(ir->module, name);
  if (!variable)
    variable = LLVMAddGlobal(ir->module, type, name);
  return LLVMBuildLoad2(ir->builder, type, variable, "");
}
