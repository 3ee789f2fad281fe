#include "src/ir/call_builder.h"

#include <string.h>

static const char *const bundle_tags[BUNDLES] = {"deopt", "gc-transition", "gc-live"};

struct call_parts parts_of_call(struct module *module, LLVMValueRef call) {
  struct call_parts parts = {LLVMGetCalledFunctionType(call), LLVMGetCalledValue(call)};
  for (unsigned i = 0, count = LLVMGetNumArgOperands(call); i < count; i++)
    PUSH(&module->scratch, parts.arguments, LLVMGetOperand(call, i));
  for (unsigned i = 0; i < BUNDLES && LLVMGetNumOperandBundles(call); i++)
    parts.has_bundle[i] = find_bundle(module, call, bundle_tags[i], &parts.bundles[i]);
  return parts;
}

LLVMValueRef build_call_like(struct module *module, LLVMValueRef model,
                             const struct call_parts *parts) {
  LLVMOperandBundleRef bundles[BUNDLES];
  unsigned count = 0;
  for (unsigned i = 0; i < BUNDLES; i++)
    if (parts->has_bundle[i] || parts->bundles[i].count)
      bundles[count++] = LLVMCreateOperandBundle(bundle_tags[i], strlen(bundle_tags[i]),
                                                 parts->bundles[i].at, parts->bundles[i].count);
  build_before(module, model);
  LLVMValueRef call =
      LLVMIsAInvokeInst(model)
          ? LLVMBuildInvokeWithOperandBundles(module->builder, parts->type, parts->callee,
                                              parts->arguments.at, parts->arguments.count,
                                              LLVMGetNormalDest(model), LLVMGetUnwindDest(model),
                                              bundles, count, "")
          : LLVMBuildCallWithOperandBundles(module->builder, parts->type, parts->callee,
                                            parts->arguments.at, parts->arguments.count, bundles,
                                            count, "");
  while (count)
    LLVMDisposeOperandBundle(bundles[--count]);
  LLVMSetInstructionCallConv(call, LLVMGetInstructionCallConv(model));
  return call;
}

LLVMTypeRef signature_of(struct module *module, LLVMTypeRef result, const LLVMValueRef *arguments,
                         unsigned count) {
  LLVMTypeRef *types = NEW(&module->scratch, LLVMTypeRef, count);
  for (unsigned i = 0; i < count; i++)
    types[i] = LLVMTypeOf(arguments[i]);
  return LLVMFunctionType(result, types, count, false);
}

void copy_value_attributes(LLVMValueRef to, LLVMAttributeIndex to_index, LLVMValueRef from,
                           LLVMAttributeIndex from_index) {
  static const char *const kept[] = {"zeroext",   "signext",    "inreg",     "byval",
                                     "sret",      "align",      "nest",      "nonnull",
                                     "swiftself", "swiftasync", "swifterror"};
  for (size_t i = 0; i < COUNT_OF(kept) && has_attributes(from, from_index); i++) {
    LLVMAttributeRef attribute = find_attribute(from, from_index, kept[i]);
    if (attribute)
      LLVMAddCallSiteAttribute(to, to_index, attribute);
  }
}

void copy_function_attributes(struct module *module, LLVMValueRef to, LLVMValueRef from) {
  static const char *const dropped[] = {"memory",    "nosync",       "nofree", "allocsize",
                                        "allockind", "speculatable", "builtin"};
  unsigned count = LLVMGetCallSiteAttributeCount(from, ON_FUNCTION);
  if (!count)
    return;
  LLVMAttributeRef *attributes = NEW(&module->scratch, LLVMAttributeRef, count);
  LLVMGetCallSiteAttributes(from, ON_FUNCTION, attributes);
  for (unsigned i = 0; i < count; i++)
    LLVMAddCallSiteAttribute(to, ON_FUNCTION, attributes[i]);
  for (size_t i = 0; i < COUNT_OF(dropped); i++)
    remove_attribute(to, ON_FUNCTION, dropped[i]);
}

void copy_call_attributes(struct module *module, LLVMValueRef to, unsigned to_first,
                          LLVMValueRef from, unsigned from_first, unsigned count) {
  copy_function_attributes(module, to, from);
  for (unsigned i = 0; i < count; i++)
    copy_value_attributes(to, to_first + i + 1, from, from_first + i + 1);
}
