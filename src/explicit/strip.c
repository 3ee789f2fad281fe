/* Before rewriting, an object seems to stay in place and a call seems to leave it alone. Afterwards
 * each safepoint frees every object and makes a new one, so what was said of memory no longer
 * holds. */
#include "src/explicit/explicit.h"

#include <string.h>

static void strip_value(LLVMValueRef holder, LLVMAttributeIndex index, LLVMTypeRef type) {
  static const char *const attributes[] = {
      "noalias",   "dereferenceable", "dereferenceable_or_null",
      "nofree",    "readnone",        "readonly",
      "writeonly", "writable",        "initializes",
      "returned"};
  for (size_t i = 0; i < COUNT_OF(attributes) && is_traced(type) && has_attributes(holder, index);
       i++)
    remove_attribute(holder, index, attributes[i]);
}

static void strip_effects(LLVMValueRef holder) {
  static const char *const attributes[] = {"memory", "nofree", "nosync"};
  for (size_t i = 0; i < COUNT_OF(attributes); i++)
    remove_attribute(holder, ON_FUNCTION, attributes[i]);
}

static unsigned kind_of(const struct module *module, const char *name) {
  return LLVMGetMDKindIDInContext(module->context, name, (unsigned)strlen(name));
}

/* An access tag's last operand may say that the memory never changes. It is the fourth in the old
 * format and the fifth in the new, whose types start with their parent. */
static void make_tag_mutable(struct module *module, LLVMValueRef access) {
  enum { LONGEST_TAG = 5 };
  LLVMValueRef tag = LLVMGetMetadata(access, kind_of(module, "tbaa")), operands[LONGEST_TAG];
  unsigned count = tag ? LLVMGetMDNodeNumOperands(tag) : 0;
  if (count < 4 || count > LONGEST_TAG)
    return;
  LLVMGetMDNodeOperands(tag, operands);
  LLVMValueRef *type =
      NEW(&module->scratch, LLVMValueRef, LLVMGetMDNodeNumOperands(operands[0]) + 1);
  LLVMGetMDNodeOperands(operands[0], type);
  if (count == 4 && type[0] && LLVMIsAMDNode(type[0]))
    return;
  LLVMMetadataRef kept[LONGEST_TAG];
  for (unsigned i = 0; i + 1 < count; i++)
    kept[i] = LLVMValueAsMetadata(operands[i]);
  LLVMSetMetadata(
      access, kind_of(module, "tbaa"),
      LLVMMetadataAsValue(module->context, LLVMMDNodeInContext2(module->context, kept, count - 1)));
}

static void strip_instruction(struct module *module, LLVMValueRef instruction) {
  static const char *const metadata[] = {"invariant.load", "invariant.group", "noalias",
                                         "dereferenceable", "dereferenceable_or_null"};
  if (address_operand(instruction) != NONE && LLVMHasMetadata(instruction)) {
    for (size_t i = 0; i < COUNT_OF(metadata); i++)
      LLVMSetMetadata(instruction, kind_of(module, metadata[i]), NULL);
    make_tag_mutable(module, instruction);
  }
  enum known known = known_callee(module, instruction);
  if (known == KNOWN_INVARIANT_START || known == KNOWN_INVARIANT_END)
    erase_all(&(value_array){&instruction, 1, 1});
  if (!is_call(instruction) || !is_external(known))
    return;
  strip_value(instruction, LLVMAttributeReturnIndex, LLVMTypeOf(instruction));
  for (unsigned i = 0; i < LLVMGetNumArgOperands(instruction); i++)
    strip_value(instruction, i + 1, LLVMTypeOf(LLVMGetOperand(instruction, i)));
}

void strip_function(LLVMValueRef function) {
  strip_effects(function);
  strip_value(function, LLVMAttributeReturnIndex,
              LLVMGetReturnType(LLVMGlobalGetValueType(function)));
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    strip_value(function, i + 1, LLVMTypeOf(LLVMGetParam(function, i)));
}

void strip_body(struct module *module, LLVMValueRef function) {
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      strip_instruction(module, instruction);
}
