#include "src/ir/pointers.h"

#include "src/ir/edit.h"
#include "src/ir/types.h"

/* Keeps a look at each of a long chain of offsets from taking quadratic time. */
enum { LONGEST_LOOK = 32 };

struct offset offset_of_gep(struct module *module, LLVMValueRef gep) {
  struct offset offset = {0};
  LLVMTypeRef type = LLVMGetGEPSourceElementType(gep);
  for (int i = 1, count = LLVMGetNumOperands(gep); i < count; i++) {
    LLVMValueRef index = LLVMGetOperand(gep, i);
    if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
      LLVMValueRef field = is_vector(LLVMTypeOf(index)) ? LLVMGetAggregateElement(index, 0) : index;
      offset.constant += member_offset(module, type, LLVMConstIntGetZExtValue(field));
      type = member_type(type, LLVMConstIntGetZExtValue(field));
      continue;
    }
    if (i > 1)
      type = LLVMGetElementType(type);
    uint64_t scale = size_of(module, type);
    int64_t number;
    if (is_small_constant(index, &number))
      offset.constant += (uint64_t)number * scale;
    else if (scale)
      PUSH(&module->scratch, offset.terms, {index, scale});
  }
  return offset;
}

LLVMTypeRef byval_type(LLVMValueRef holder, unsigned argument) {
  LLVMAttributeRef attribute = find_attribute(holder, argument + 1, "byval");
  return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}

uint64_t byval_alignment(struct module *module, LLVMValueRef holder, unsigned argument) {
  LLVMAttributeRef stated = find_attribute(holder, argument + 1, "align");
  return stated ? LLVMGetEnumAttributeValue(stated)
                : LLVMABIAlignmentOfType(module->layout, byval_type(holder, argument));
}

static LLVMTypeRef type_of_memory(LLVMValueRef object) {
  if (LLVMIsAGlobalVariable(object))
    return LLVMTypeIsSized(LLVMGlobalGetValueType(object)) ? LLVMGlobalGetValueType(object) : NULL;
  if (LLVMIsAAllocaInst(object)) {
    LLVMTypeRef type = LLVMGetAllocatedType(object);
    int64_t count = 0;
    is_small_constant(LLVMGetOperand(object, 0), &count);
    return count == 1 ? type : LLVMArrayType2(type, count > 0 ? (uint64_t)count : 1);
  }
  if (!LLVMIsAArgument(object))
    return NULL;
  unsigned number = 0;
  for (LLVMValueRef before = object; (before = LLVMGetPreviousParam(before));)
    number++;
  return byval_type(LLVMGetParamParent(object), number);
}

struct target target_of(struct module *module, LLVMValueRef pointer) {
  struct target target = {.object = pointer, .exact = true};
  for (unsigned step = 0; step < LONGEST_LOOK; step++) {
    LLVMOpcode opcode = opcode_of(target.object);
    if (opcode == LLVMGetElementPtr) {
      struct offset offset = offset_of_gep(module, target.object);
      target.offset += offset.constant;
      target.exact &= !offset.terms.count;
    } else if (opcode != LLVMAddrSpaceCast && !LLVMIsAGlobalAlias(target.object) &&
               known_callee(module, target.object) != KNOWN_THREAD_LOCAL_ADDRESS) {
      break;
    }
    target.object = LLVMGetOperand(target.object, 0);
  }
  target.type = type_of_memory(target.object);
  return target;
}

unsigned address_operand(LLVMValueRef instruction) {
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMStore:
    return 1;
  case LLVMLoad:
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg:
    return 0;
  default:
    return NONE;
  }
}

LLVMValueRef stored_value(LLVMValueRef instruction) {
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMStore:
    return LLVMGetOperand(instruction, 0);
  case LLVMAtomicRMW:
    return LLVMGetOperand(instruction, 1);
  case LLVMAtomicCmpXchg:
    return LLVMGetOperand(instruction, 2);
  default:
    return NULL;
  }
}

/* LLVM 19 has an alignment after the address, so what follows that is counted from the end. */
struct masked_access masked_access_of(LLVMValueRef call) {
  bool stores = LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMVoidTypeKind;
  unsigned last = LLVMGetNumArgOperands(call) - 1, data = stores ? 0 : last, address = stores;
  return (struct masked_access){.stores = stores,
                                .data = LLVMGetOperand(call, data),
                                .address = LLVMGetOperand(call, address),
                                .mask = LLVMGetOperand(call, last - !stores),
                                .data_operand = data,
                                .address_operand = address};
}

bool is_static_alloca(LLVMValueRef alloca) {
  int64_t count;
  return LLVMGetInstructionParent(alloca) == LLVMGetEntryBasicBlock(function_of(alloca)) &&
         is_small_constant(LLVMGetOperand(alloca, 0), &count);
}
