/* Builds a call in the place of another, which the C API cannot change once it exists. */
#ifndef STILLPOINT_IR_CALL_BUILDER_H
#define STILLPOINT_IR_CALL_BUILDER_H

#include "src/ir/edit.h"

enum bundle { BUNDLE_DEOPT, BUNDLE_TRANSITION, BUNDLE_LIVE, BUNDLES };

struct call_parts {
  LLVMTypeRef type;
  LLVMValueRef callee;
  value_array arguments;
  bool has_bundle[BUNDLES];
  value_array bundles[BUNDLES];
};

/* Bundles of other kinds are hints, and are left out. */
struct call_parts parts_of_call(struct module *module, LLVMValueRef call);

/* Builds a call, or an invoke with the same destinations, just before `model` and with its calling
 * convention. The model is for the caller to erase. */
LLVMValueRef build_call_like(struct module *module, LLVMValueRef model,
                             const struct call_parts *parts);

/* The type of a function that takes these values. */
LLVMTypeRef signature_of(struct module *module, LLVMTypeRef result, const LLVMValueRef *arguments,
                         unsigned count);

/* Copies what stays true of an argument or result wherever it is passed, and what the ABI needs, be
 * that on the call or on its callee. */
void copy_value_attributes(LLVMValueRef to, LLVMAttributeIndex to_index, LLVMValueRef from,
                           LLVMAttributeIndex from_index);

/* Copies the call's function attributes, less those that a safepoint makes false or that number its
 * arguments. */
void copy_function_attributes(struct module *module, LLVMValueRef to, LLVMValueRef from);

/* Both, for a call whose arguments start at `to_first` where the model's start at `from_first`. */
void copy_call_attributes(struct module *module, LLVMValueRef to, unsigned to_first,
                          LLVMValueRef from, unsigned from_first, unsigned count);

#endif
