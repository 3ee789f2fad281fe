#include "src/ir/edit.h"

#include "src/ir/call_builder.h"
#include "src/ir/types.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

void build_before(struct module *module, LLVMValueRef instruction) {
  LLVMPositionBuilderBefore(module->builder, instruction);
  LLVMSetCurrentDebugLocation2(module->builder, LLVMInstructionGetDebugLoc(instruction));
}

void build_at_start(struct module *module, LLVMBasicBlockRef block) {
  LLVMValueRef first = LLVMGetFirstInstruction(block);
  while (LLVMIsAPHINode(first) || LLVMIsALandingPadInst(first))
    first = LLVMGetNextInstruction(first);
  build_before(module, first);
}

void build_at_entry(struct module *module, LLVMValueRef function) {
  build_at_start(module, LLVMGetEntryBasicBlock(function));
}

void build_after(struct module *module, LLVMValueRef value) {
  if (LLVMIsAArgument(value)) {
    build_at_entry(module, LLVMGetParamParent(value));
  } else if (LLVMIsAPHINode(value)) {
    build_at_start(module, LLVMGetInstructionParent(value));
  } else if (LLVMIsAInvokeInst(value)) {
    build_at_start(module, LLVMGetNormalDest(value));
  } else {
    LLVMPositionBuilderBefore(module->builder, LLVMGetNextInstruction(value));
    LLVMSetCurrentDebugLocation2(module->builder, LLVMInstructionGetDebugLoc(value));
  }
}

void build_at_use(struct module *module, LLVMValueRef user, unsigned operand) {
  if (!LLVMIsAPHINode(user)) {
    build_before(module, user);
    return;
  }
  LLVMValueRef terminator = LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(user, operand));
  build_before(module, terminator);
}

void replace_instruction(LLVMValueRef instruction, LLVMValueRef replacement) {
  LLVMReplaceAllUsesWith(instruction, replacement);
  LLVMInstructionEraseFromParent(instruction);
}

void erase_all(const value_array *instructions) {
  EACH (instruction, *instructions)
    if (LLVMGetFirstUse(*instruction))
      LLVMReplaceAllUsesWith(*instruction, LLVMGetPoison(LLVMTypeOf(*instruction)));
  EACH (instruction, *instructions)
    LLVMInstructionEraseFromParent(*instruction);
}

void set_operand(LLVMValueRef user, unsigned operand, LLVMValueRef value) {
  LLVMSetOperand(user, operand, value);
  if (!LLVMIsAPHINode(user))
    return;
  LLVMBasicBlockRef from = LLVMGetIncomingBlock(user, operand);
  if (LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(from)) > 1)
    for (unsigned i = 0; i < LLVMCountIncoming(user); i++)
      if (LLVMGetIncomingBlock(user, i) == from)
        LLVMSetOperand(user, i, value);
}

LLVMValueRef add_phi_like(struct module *module, LLVMValueRef model, LLVMTypeRef type) {
  build_before(module, model);
  LLVMValueRef phi = LLVMBuildPhi(module->builder, type, "");
  LLVMValueRef null = LLVMConstNull(type);
  for (unsigned i = 0; i < LLVMCountIncoming(model); i++) {
    LLVMBasicBlockRef from = LLVMGetIncomingBlock(model, i);
    LLVMAddIncoming(phi, &null, &from, 1);
  }
  return phi;
}

/* The C API cannot set a phi's block, so each phi is built again. */
void redirect_phis(struct module *module, LLVMBasicBlockRef block,
                   const struct table *new_sources) {
  EACH_PHI (phi, block) {
    build_before(module, phi);
    LLVMValueRef rebuilt = LLVMBuildPhi(module->builder, LLVMTypeOf(phi), "");
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
      LLVMValueRef value = LLVMGetIncomingValue(phi, i);
      LLVMBasicBlockRef from = table_get(new_sources, LLVMGetIncomingBlock(phi, i));
      if (!from)
        from = LLVMGetIncomingBlock(phi, i);
      if (from != REMOVED_EDGE)
        LLVMAddIncoming(rebuilt, &value, &from, 1);
    }
    name_after(module, rebuilt, phi, "");
    replace_instruction(phi, rebuilt);
  }
}

void split_normal_edge(struct module *module, LLVMValueRef invoke) {
  LLVMBasicBlockRef to = LLVMGetNormalDest(invoke);
  LLVMBasicBlockRef between = LLVMInsertBasicBlockInContext(module->context, to, "");
  struct table new_sources = {.arena = &module->scratch};
  table_set(&new_sources, LLVMGetInstructionParent(invoke), between);
  redirect_phis(module, to, &new_sources);
  LLVMSetNormalDest(invoke, between);
  LLVMPositionBuilderAtEnd(module->builder, between);
  LLVMSetCurrentDebugLocation2(module->builder, LLVMInstructionGetDebugLoc(invoke));
  LLVMBuildBr(module->builder, to);
}

void name_after(struct module *module, LLVMValueRef value, LLVMValueRef model, const char *suffix) {
  if (!module->keeps_names || (*suffix && module->options->output == STILLPOINT_EXPLICIT_BITCODE) ||
      !*name_of(model) || !LLVMIsAInstruction(value))
    return;
  const char *name = arena_format(&module->scratch, "%s%s", name_of(model), suffix);
  if (!*suffix)
    LLVMSetValueName2(model, "", 0);
  LLVMSetValueName2(value, name, strlen(name));
}

LLVMBasicBlockRef split_block(struct module *module, LLVMValueRef instruction) {
  LLVMBasicBlockRef head = LLVMGetInstructionParent(instruction);
  LLVMBasicBlockRef tail =
      LLVMAppendBasicBlockInContext(module->context, function_of(instruction), "");
  LLVMMoveBasicBlockAfter(tail, head);
  /* Replacing a block also renames it in its successors' phis. The tail has no successors yet, so
   * the second replacement undoes all but that. A block that leads to itself leads to the tail in
   * between, so its phis wait there. */
  bool loops = false;
  for (unsigned i = 0; i < LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(head)); i++)
    loops |= LLVMGetSuccessor(LLVMGetBasicBlockTerminator(head), i) == head;
  LLVMMetadataRef position = LLVMInstructionGetDebugLoc(instruction);
  LLVMPositionBuilderAtEnd(module->builder, tail);
  LLVMSetCurrentDebugLocation2(module->builder, NULL);
  while (loops && LLVMIsAPHINode(LLVMGetFirstInstruction(head)))
    move_to_builder(module, LLVMGetFirstInstruction(head));
  LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(head), LLVMBasicBlockAsValue(tail));
  LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(tail), LLVMBasicBlockAsValue(head));
  LLVMPositionBuilderBeforeInstrAndDbgRecords(module->builder, LLVMGetFirstInstruction(head));
  EACH_PHI (phi, tail)
    move_to_builder(module, phi);
  LLVMPositionBuilderAtEnd(module->builder, tail);
  LLVMSetCurrentDebugLocation2(module->builder, NULL);
  for (LLVMValueRef next; instruction; instruction = next) {
    next = LLVMGetNextInstruction(instruction);
    move_to_builder(module, instruction);
  }
  LLVMPositionBuilderAtEnd(module->builder, head);
  LLVMSetCurrentDebugLocation2(module->builder, position);
  return tail;
}

void move_to_builder(struct module *module, LLVMValueRef instruction) {
  const char *name = arena_format(&module->scratch, "%s", name_of(instruction));
  LLVMInstructionRemoveFromParent(instruction);
  LLVMInsertIntoBuilderWithName(module->builder, instruction, name);
}

LLVMValueRef build_clone(struct module *module, LLVMValueRef instruction) {
  LLVMValueRef clone = LLVMInstructionClone(instruction);
  LLVMInsertIntoBuilder(module->builder, clone);
  return clone;
}

LLVMValueRef constant_like(struct module *module, LLVMTypeRef type, int64_t value) {
  unsigned bits = LLVMGetIntTypeWidth(lane_type(type));
  uint64_t low = bits < 64 ? (uint64_t)value & ((UINT64_C(1) << bits) - 1) : (uint64_t)value;
  return build_splat(module, LLVMConstInt(lane_type(type), low, bits > 64), type);
}

LLVMValueRef shuffle_mask(struct module *module, LLVMValueRef shuffle) {
  unsigned count = LLVMGetNumMaskElements(shuffle);
  LLVMValueRef *lanes = NEW(&module->scratch, LLVMValueRef, count);
  for (unsigned i = 0; i < count; i++) {
    int lane = LLVMGetMaskValue(shuffle, i);
    lanes[i] = lane < 0 ? LLVMGetPoison(module->i32) : LLVMConstInt(module->i32, lane, false);
  }
  return LLVMConstVector(lanes, count);
}

LLVMValueRef build_offset(struct module *module, LLVMValueRef pointer, LLVMValueRef bytes) {
  if (LLVMIsAConstantInt(bytes) && LLVMIsNull(bytes))
    return pointer;
  return LLVMBuildGEP2(module->builder, module->i8, pointer, &bytes, 1, "");
}

LLVMValueRef lane_of(struct module *module, LLVMValueRef value, unsigned lane) {
  return is_vector(LLVMTypeOf(value))
             ? LLVMBuildExtractElement(module->builder, value, constant_i64(module, lane), "")
             : value;
}

LLVMValueRef build_splat(struct module *module, LLVMValueRef value, LLVMTypeRef shape) {
  if (!is_vector(shape) || is_vector(LLVMTypeOf(value)))
    return value;
  LLVMValueRef empty = LLVMGetPoison(shaped_like(LLVMTypeOf(value), shape));
  LLVMValueRef first =
      LLVMBuildInsertElement(module->builder, empty, value, constant_i64(module, 0), "");
  return LLVMBuildShuffleVector(module->builder, first, empty,
                                LLVMConstNull(shaped_like(module->i32, shape)), "");
}

LLVMValueRef declare_function(struct module *module, const char *name, LLVMTypeRef signature) {
  LLVMValueRef function = LLVMGetNamedFunction(module->ir, name);
  return function ? function : LLVMAddFunction(module->ir, name, signature);
}

LLVMValueRef build_hook(struct module *module, LLVMValueRef hook, LLVMValueRef *arguments,
                        unsigned count) {
  /* A call that can be inlined needs a source position in a function that has debug info. */
  LLVMMetadataRef scope =
      LLVMGetSubprogram(LLVMGetBasicBlockParent(LLVMGetInsertBlock(module->builder)));
  if (scope && !LLVMGetCurrentDebugLocation2(module->builder))
    LLVMSetCurrentDebugLocation2(
        module->builder, LLVMDIBuilderCreateDebugLocation(module->context, 0, 0, scope, NULL));
  LLVMValueRef call =
      LLVMBuildCall2(module->builder, LLVMGlobalGetValueType(hook), hook, arguments, count, "");
  LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(hook));
  add_attribute(module, call, ON_FUNCTION, "alwaysinline", 0);
  return call;
}

LLVMValueRef build_leaf_call(struct module *module, const char *name, LLVMTypeRef result,
                             LLVMValueRef *arguments, unsigned count) {
  LLVMTypeRef signature = signature_of(module, result, arguments, count);
  LLVMValueRef callee = declare_function(module, name, signature);
  LLVMValueRef call = LLVMBuildCall2(module->builder, signature, callee, arguments, count, "");
  add_attribute(module, call, ON_FUNCTION, "nounwind", 0);
  add_string_attribute(module, call, "gc-leaf-function", "");
  return call;
}

/* An address leaves its top byte free. */
static const void *key_for(enum known known, LLVMTypeRef type) {
  return (const void *)((uintptr_t)type << 8 | known);
}

LLVMValueRef declare_intrinsic(struct module *module, enum known intrinsic, LLVMTypeRef type) {
  LLVMValueRef function = table_get(&module->markers, key_for(intrinsic, type));
  if (!function) {
    const char *name = known_name(intrinsic);
    function = LLVMGetIntrinsicDeclaration(module->ir, LLVMLookupIntrinsicID(name, strlen(name)),
                                           &type, 1);
    table_set(&module->markers, key_for(intrinsic, type), function);
  }
  return function;
}

LLVMDIBuilderRef debug_builder(struct module *module) {
  if (!module->debug_builder)
    module->debug_builder = LLVMCreateDIBuilder(module->ir);
  return module->debug_builder;
}

LLVMValueRef build_marker(struct module *module, enum known marker, LLVMTypeRef result,
                          LLVMValueRef *arguments, unsigned count) {
  LLVMTypeRef signature = signature_of(module, result, arguments, count);
  const void *key = key_for(marker, signature);
  LLVMValueRef callee = table_get(&module->markers, key);
  if (!callee) {
    callee = LLVMAddFunction(module->ir, known_name(marker), signature);
    add_attribute(module, callee, ON_FUNCTION, "nounwind", 0);
    add_attribute(module, callee, ON_FUNCTION, "willreturn", 0);
    table_set(&module->markers, key, callee);
  }
  return LLVMBuildCall2(module->builder, signature, callee, arguments, count, "");
}

LLVMValueRef build_intrinsic(struct module *module, enum known intrinsic, LLVMTypeRef *types,
                             unsigned type_count, LLVMValueRef *arguments, unsigned count) {
  const char *name = known_name(intrinsic);
  LLVMValueRef callee = LLVMGetIntrinsicDeclaration(
      module->ir, LLVMLookupIntrinsicID(name, strlen(name)), types, type_count);
  return LLVMBuildCall2(module->builder, LLVMGlobalGetValueType(callee), callee, arguments, count,
                        "");
}

void mark_as_used(struct module *module, const char *list_name, value_array globals) {
  if (!globals.count)
    return;
  LLVMValueRef used = LLVMGetNamedGlobal(module->ir, list_name);
  LLVMValueRef earlier = used ? LLVMGetInitializer(used) : NULL;
  for (int i = 0; earlier && i < LLVMGetNumOperands(earlier); i++)
    PUSH(&module->scratch, globals, LLVMGetOperand(earlier, i));
  EACH (global, globals)
    *global = LLVMConstPointerCast(*global, module->pointer);
  if (used)
    LLVMDeleteGlobal(used);
  LLVMValueRef list = LLVMConstArray2(module->pointer, globals.at, globals.count);
  used = LLVMAddGlobal(module->ir, LLVMTypeOf(list), list_name);
  LLVMSetInitializer(used, list);
  LLVMSetLinkage(used, LLVMAppendingLinkage);
  LLVMSetSection(used, "llvm.metadata");
}

LLVMValueRef build_assembly(struct module *module, LLVMTypeRef result, const char *text,
                            const char *constraints, LLVMValueRef operand) {
  LLVMTypeRef signature = signature_of(module, result, &operand, operand != NULL);
  bool has_effects = !operand || result == module->nothing;
  LLVMValueRef assembly =
      LLVMGetInlineAsm(signature, text, strlen(text), constraints, strlen(constraints), has_effects,
                       false, LLVMInlineAsmDialectATT, false);
  return LLVMBuildCall2(module->builder, signature, assembly, &operand, operand != NULL, "");
}
