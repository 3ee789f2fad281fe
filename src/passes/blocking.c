/* Lets other threads collect while this one waits in foreign code.
 *
 * Such a call moves into a small function of its own, which the runtime's sp_blocking runs. The
 * arguments travel in a struct on the stack. Pointers into the heap among them are passed to
 * sp_blocking as well, which ignores them, so that the call pins their objects. */
#include "abi/fast_path.h"
#include "src/ir/call_builder.h"
#include "src/passes/passes.h"

static LLVMValueRef field_of(struct module *module, LLVMTypeRef type, LLVMValueRef packet,
                             unsigned index) {
  return LLVMBuildStructGEP2(module->builder, type, packet, index, "");
}

static LLVMTypeRef packed_type(struct module *module, LLVMTypeRef type) {
  return is_reference(type) ? module->i64 : type;
}

/* The packet has the arguments, the callee, and room for any result. */
static LLVMValueRef add_caller(struct module *module, LLVMValueRef call, struct call_parts parts,
                               LLVMTypeRef packet) {
  LLVMBuilderRef builder = module->builder;
  LLVMValueRef caller =
      LLVMAddFunction(module->ir, "stillpoint.blocked",
                      LLVMFunctionType(module->pointer, &module->pointer, 1, false));
  LLVMSetLinkage(caller, LLVMInternalLinkage);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(module->context, caller, ""));
  LLVMSetCurrentDebugLocation2(builder, NULL);
  unsigned count = parts.arguments.count;
  LLVMValueRef *values = NEW(&module->scratch, LLVMValueRef, count + 1);
  for (unsigned i = 0; i <= count; i++) {
    values[i] = LLVMBuildLoad2(builder, member_type(packet, i),
                               field_of(module, packet, LLVMGetParam(caller, 0), i), "");
    if (i < count && is_reference(LLVMTypeOf(parts.arguments.at[i])))
      values[i] = LLVMBuildIntToPtr(builder, values[i], module->reference, "");
  }
  LLVMValueRef result = LLVMBuildCall2(builder, parts.type, values[count], values, count, "");
  LLVMSetInstructionCallConv(result, LLVMGetInstructionCallConv(call));
  for (unsigned i = 0; i <= count; i++)
    copy_value_attributes(result, i, call, i);
  if (LLVMTypeOf(call) != module->nothing)
    LLVMBuildStore(builder, result, field_of(module, packet, LLVMGetParam(caller, 0), count + 1));
  LLVMBuildRet(builder, LLVMConstNull(module->pointer));
  return caller;
}

static LLVMTypeRef packet_for(struct module *module, LLVMValueRef call,
                              const struct call_parts *parts) {
  unsigned count = parts->arguments.count;
  LLVMTypeRef *fields = NEW(&module->scratch, LLVMTypeRef, count + 2);
  for (unsigned i = 0; i < count; i++) {
    LLVMTypeRef type = LLVMTypeOf(parts->arguments.at[i]);
    if (type != module->reference && holds_references(module, type))
      refuse(module, call,
             "a blocking call can take references only one by one, and not compressed");
    fields[i] = packed_type(module, type);
  }
  if (holds_references(module, LLVMTypeOf(call)) || is_guaranteed_tail_call(call))
    refuse(module, call,
           "a blocking call cannot be musttail or return a reference, whose object might move "
           "before the thread resumes");
  fields[count] = LLVMTypeOf(parts->callee);
  fields[count + 1] = LLVMTypeOf(call);
  return LLVMStructTypeInContext(module->context, fields,
                                 count + 1 + (LLVMTypeOf(call) != module->nothing), false);
}

static void wrap(struct module *module, LLVMValueRef call) {
  LLVMBuilderRef builder = module->builder;
  struct call_parts inner = parts_of_call(module, call), outer = inner;
  LLVMTypeRef type = packet_for(module, call, &inner);
  outer.arguments = (value_array){0};
  PUSH(&module->scratch, outer.arguments, add_caller(module, call, inner, type));
  build_at_entry(module, function_of(call));
  LLVMValueRef packet = LLVMBuildAlloca(builder, type, "");
  PUSH(&module->scratch, outer.arguments, packet);
  build_before(module, call);
  for (unsigned i = 0; i <= inner.arguments.count; i++) {
    LLVMValueRef value = i < inner.arguments.count ? inner.arguments.at[i] : inner.callee;
    if (is_reference(LLVMTypeOf(value)))
      PUSH(&module->scratch, outer.arguments,
           LLVMBuildAddrSpaceCast(builder, value, module->pointer, ""));
    else if (i < inner.arguments.count && pinned_by_argument(module, call, i))
      PUSH(&module->scratch, outer.arguments, value);
    if (is_reference(LLVMTypeOf(value)))
      value = LLVMBuildPtrToInt(builder, value, module->i64, "");
    LLVMBuildStore(builder, value, field_of(module, type, packet, i));
  }
  outer.type = signature_of(module, module->pointer, outer.arguments.at, outer.arguments.count);
  outer.callee = declare_function(module, SP_BLOCKING, outer.type);
  outer.has_bundle[BUNDLE_TRANSITION] = false;
  outer.bundles[BUNDLE_TRANSITION].count = 0;
  LLVMValueRef wrapped = build_call_like(module, call, &outer);
  LLVMSetInstructionCallConv(wrapped, LLVMCCallConv);
  copy_function_attributes(module, wrapped, call);
  if (LLVMGetFirstUse(call)) {
    build_after(module, call);
    LLVMReplaceAllUsesWith(
        call, LLVMBuildLoad2(builder, LLVMTypeOf(call),
                             field_of(module, type, packet, inner.arguments.count + 1), ""));
  }
  LLVMInstructionEraseFromParent(call);
}

void wrap_blocking_calls(struct module *module, LLVMValueRef function) {
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (call, block)
      if (is_call(call) &&
          (known_callee(module, call) == KNOWN_LIBRARY_BLOCKS ||
           (LLVMGetNumOperandBundles(call) &&
            find_bundle(module, call, "gc-transition", &(value_array){0}))) &&
          is_safepoint(module, call))
        wrap(module, call);
}

/* The runtime's version makes the new thread known to the collector before it runs. */
void redirect_thread_creation(struct module *module) {
  LLVMValueRef create = LLVMGetNamedFunction(module->ir, "pthread_create");
  if (create && LLVMIsDeclaration(create))
    LLVMReplaceAllUsesWith(
        create, declare_function(module, SP_PTHREAD_CREATE, LLVMGlobalGetValueType(create)));
}
