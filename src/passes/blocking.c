/* Lets other threads collect while this one waits in foreign code.
 *
 * Such a call moves into a small function, which the runtime's sp_blocking runs. The
 * arguments travel in a struct on the stack. Pointers into the heap among them are passed to
 * sp_blocking as well, which ignores them, so that the call pins their objects. The C library's
 * calls go through entries of the same form. */
#include "abi/fast_path.h"
#include "abi/unit.h"
#include "src/ir/call_builder.h"
#include "src/passes/passes.h"

#include <string.h>

static LLVMValueRef field_of(struct module *module, LLVMTypeRef type, LLVMValueRef packet,
                             unsigned index) {
  return LLVMBuildStructGEP2(module->builder, type, packet, index, "");
}

static LLVMTypeRef packed_type(struct module *module, LLVMTypeRef type) {
  return is_reference(type) ? module->i64 : is_compressed(type) ? module->i32 : type;
}

/* Calls of one library function with the same types of words share a caller, which is named after
 * both. Returns null for any other call. */
static const char *shared_name(struct module *module, LLVMValueRef call, struct call_parts parts) {
  if (known_callee(module, call) != KNOWN_LIBRARY_BLOCKS ||
      parts.type != LLVMGlobalGetValueType(parts.callee) ||
      LLVMGetInstructionCallConv(call) != LLVMCCallConv)
    return NULL;
  const LLVMTypeRef words[] = {module->pointer, module->reference, module->i32, module->i64,
                               LLVMDoubleTypeInContext(module->context)};
  char *letters = NEW(&module->scratch, char, parts.arguments.count + 1);
  for (unsigned i = 0; i < parts.arguments.count; i++) {
    for (size_t k = 0; k < COUNT_OF(words); k++)
      if (LLVMTypeOf(parts.arguments.at[i]) == words[k])
        letters[i] = "prild"[k];
    if (!letters[i] || find_attribute(call, i + 1, "byval") || find_attribute(call, i + 1, "sret"))
      return NULL;
  }
  return arena_format(&module->scratch, "stillpoint.blocked.%s.%s", name_of(parts.callee), letters);
}

/* The packet has the arguments, the callee, and room for any result. Storing that rules out a tail
 * call, so dlopen and dlsym see a return address in the caller's own file. */
static LLVMValueRef add_caller(struct module *module, LLVMValueRef call, struct call_parts parts,
                               LLVMTypeRef packet) {
  LLVMBuilderRef builder = module->builder;
  const char *shared = shared_name(module, call, parts);
  LLVMValueRef caller = shared ? LLVMGetNamedFunction(module->ir, shared) : NULL;
  if (caller)
    return caller;
  caller = LLVMAddFunction(module->ir, shared ? shared : "stillpoint.blocked",
                           LLVMFunctionType(module->pointer, &module->pointer, 1, false));
  LLVMSetLinkage(caller, LLVMInternalLinkage);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(module->context, caller, ""));
  LLVMSetCurrentDebugLocation2(builder, NULL);
  unsigned count = parts.arguments.count;
  LLVMValueRef *values = NEW(&module->scratch, LLVMValueRef, count + 1);
  for (unsigned i = 0; i <= count; i++) {
    values[i] = LLVMBuildLoad2(builder, member_type(packet, i),
                               field_of(module, packet, LLVMGetParam(caller, 0), i), "");
    if (i < count && is_traced(LLVMTypeOf(parts.arguments.at[i])))
      values[i] = LLVMBuildIntToPtr(builder, values[i], LLVMTypeOf(parts.arguments.at[i]), "");
  }
  LLVMValueRef result = LLVMBuildCall2(builder, parts.type, values[count], values, count, "");
  LLVMSetInstructionCallConv(result, LLVMGetInstructionCallConv(call));
  for (unsigned i = 0; i <= count && !shared; i++)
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
  for (unsigned i = 0; i < count; i++)
    fields[i] = packed_type(module, LLVMTypeOf(parts->arguments.at[i]));
  fields[count] = LLVMTypeOf(parts->callee);
  fields[count + 1] = LLVMTypeOf(call);
  return LLVMStructTypeInContext(module->context, fields,
                                 count + 1 + (LLVMTypeOf(call) != module->nothing), false);
}

/* The callee can store a reference only through a named argument. */
static bool may_need_barrier(LLVMValueRef call, unsigned argument) {
  return argument < LLVMCountParamTypes(LLVMGetCalledFunctionType(call)) &&
         !find_attribute(call, argument + 1, "readonly");
}

/* The calls of a function share one packet, which is as large as any of them needs. */
static void make_room(struct module *module, LLVMValueRef function, LLVMTypeRef type,
                      LLVMValueRef *packet) {
  unsigned alignment =
      MAX(LLVMABIAlignmentOfType(module->layout, type), *packet ? LLVMGetAlignment(*packet) : 0);
  if (!*packet || LLVMABISizeOfType(module->layout, type) >
                      LLVMABISizeOfType(module->layout, LLVMGetAllocatedType(*packet))) {
    build_at_entry(module, function);
    LLVMValueRef larger = LLVMBuildAlloca(module->builder, type, "");
    if (*packet)
      replace_instruction(*packet, larger);
    *packet = larger;
  }
  LLVMSetAlignment(*packet, alignment);
}

static void wrap(struct module *module, LLVMValueRef call, const char *entry,
                 LLVMValueRef *shared_packet) {
  LLVMBuilderRef builder = module->builder;
  struct call_parts inner = parts_of_call(module, call), outer = inner;
  LLVMTypeRef type = packet_for(module, call, &inner);
  outer.arguments = (value_array){0};
  PUSH(&module->scratch, outer.arguments, add_caller(module, call, inner, type));
  make_room(module, function_of(call), type, shared_packet);
  LLVMValueRef packet = *shared_packet;
  PUSH(&module->scratch, outer.arguments, packet);
  build_before(module, call);
  index_array only_read = {0};
  for (unsigned i = 0; i <= inner.arguments.count; i++) {
    uint32_t passed = outer.arguments.count;
    LLVMValueRef value = i < inner.arguments.count ? inner.arguments.at[i] : inner.callee;
    if (is_reference(LLVMTypeOf(value)))
      PUSH(&module->scratch, outer.arguments,
           LLVMBuildAddrSpaceCast(builder, value, module->pointer, ""));
    else if (i < inner.arguments.count && pinned_by_argument(module, call, i))
      PUSH(&module->scratch, outer.arguments, value);
    if (outer.arguments.count > passed && !may_need_barrier(call, i))
      PUSH(&module->scratch, only_read, passed);
    if (is_traced(LLVMTypeOf(value)))
      value = LLVMBuildPtrToInt(builder, value, member_type(type, i), "");
    LLVMBuildStore(builder, value, field_of(module, type, packet, i));
  }
  outer.type = signature_of(module, module->pointer, outer.arguments.at, outer.arguments.count);
  outer.callee = declare_function(module, entry, outer.type);
  outer.has_bundle[BUNDLE_TRANSITION] = false;
  outer.bundles[BUNDLE_TRANSITION].count = 0;
  LLVMValueRef wrapped = build_call_like(module, call, &outer);
  LLVMSetInstructionCallConv(wrapped, LLVMCCallConv);
  copy_function_attributes(module, wrapped, call);
  EACH (argument, only_read)
    add_attribute(module, wrapped, *argument + 1, "readonly", 0);
  if (LLVMGetFirstUse(call)) {
    build_after(module, call);
    LLVMReplaceAllUsesWith(
        call, LLVMBuildLoad2(builder, LLVMTypeOf(call),
                             field_of(module, type, packet, inner.arguments.count + 1), ""));
  }
  LLVMInstructionEraseFromParent(call);
}

/* Why the call cannot be wrapped, or null. Nothing pins the object of a compressed argument, so
 * only the C library may have one, which does no more than print it. */
static const char *obstacle(struct module *module, LLVMValueRef call) {
  bool is_library = known_callee(module, call) == KNOWN_LIBRARY_BLOCKS;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(call, i));
    bool is_variadic = i >= LLVMCountParamTypes(LLVMGetCalledFunctionType(call));
    bool can_be_packed = is_library && is_variadic ? LLVMGetTypeKind(type) == LLVMPointerTypeKind
                                                   : type == module->reference;
    if (!can_be_packed && holds_references(module, type))
      return "a blocking call can take references only one by one, and not compressed";
  }
  if (holds_references(module, LLVMTypeOf(call)) || is_guaranteed_tail_call(call))
    return "a blocking call cannot be musttail or return a reference, whose object might move "
           "before the thread resumes";
  return NULL;
}

/* The runtime's entry for a call of the C library, or null if it needs none. */
static const char *library_entry(struct module *module, LLVMValueRef call) {
  static const char *const loader[][2] = {
      {"dlopen", SP_LOADING}, {"dlmopen", SP_LOADING}, {"dlclose", SP_UNLOADING}};
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  if (table_get(&module->functions_without_polls, function_of(call)))
    return NULL;
  if (known_callee(module, call) == KNOWN_LIBRARY_BLOCKS)
    return follows_pointers(callee) ? SP_BLOCKING : SP_LIBRARY_CALL;
  for (size_t i = 0; i < COUNT_OF(loader) && callee && LLVMIsDeclaration(callee); i++)
    if (!strcmp(name_of(callee), loader[i][0]))
      return loader[i][1];
  return NULL;
}

/* A call that the module marks is refused if it cannot block. The C library's stays as it is. */
static void wrap_if_blocking(struct module *module, LLVMValueRef call, LLVMValueRef *packet) {
  bool is_marked = LLVMGetNumOperandBundles(call) &&
                   find_bundle(module, call, "gc-transition", &(value_array){0});
  const char *entry = is_marked ? SP_BLOCKING : library_entry(module, call);
  if (!entry || !is_safepoint(module, call))
    return;
  const char *cause = obstacle(module, call);
  if (!cause)
    wrap(module, call, entry, packet);
  else if (is_marked)
    refuse(module, call, "%s", cause);
}

/* Other modules take a function with such a name for the C library's. They block around it, and do
 * not count a pointer that they give it as one that escapes. */
static void prepare_namesake(struct module *module, LLVMValueRef function) {
  if (has_local_linkage(function))
    return;
  enum known known = known_by_name(function);
  for (unsigned i = 0;
       known != KNOWN_NOTHING && known != KNOWN_LIBRARY_LEAF && i < LLVMCountParams(function); i++)
    if (is_reference(LLVMTypeOf(LLVMGetParam(function, i))))
      module->unit_flags |= SP_UNIT_INTERIOR;
  if (known == KNOWN_LIBRARY_BLOCKS) {
    build_at_entry(module, function);
    build_leaf_call(module, SP_END_LIBRARY_CALL, module->nothing, NULL, 0);
  }
}

void wrap_blocking_calls(struct module *module, LLVMValueRef function) {
  LLVMValueRef packet = NULL;
  prepare_namesake(module, function);
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (call, block)
      if (is_call(call))
        wrap_if_blocking(module, call, &packet);
}
