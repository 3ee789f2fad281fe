/* What is known about tags: the lowest bits of integers, offsets and pointers. */
#include "abi/unit.h"
#include "src/passes/passes.h"

enum { DEEPEST_LOOK = 6 };

unsigned integer_tag(const struct module *module) {
  if (module->unit_flags & SP_UNIT_EVEN_INTS)
    return 0;
  return module->unit_flags & SP_UNIT_ODD_INTS ? 1 : NONE;
}

/* With an external collector and no tagging, an `inttoptr` is a base, as LLVM defines it. */
bool is_evident_immediate(const struct module *module, LLVMValueRef reference) {
  return LLVMIsConstant(reference) ||
         (LLVMIsAIntToPtrInst(reference) && uses_builtin_collector(module));
}

LLVMValueRef addressed_reference(struct module *module, LLVMValueRef value) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  if (opcode != LLVMPtrToInt && opcode != LLVMPtrToAddr &&
      known_callee(module, value) != KNOWN_GC_PTRTOINT)
    return NULL;
  return is_traced(LLVMTypeOf(LLVMGetOperand(value, 0))) ? LLVMGetOperand(value, 0) : NULL;
}

static unsigned lowest_bit_within(LLVMValueRef value, unsigned depth) {
  int64_t number;
  if (is_small_constant(value, &number))
    return number & 1;
  if (LLVMIsConstant(value) && !LLVMIsAConstantExpr(value) && is_vector(LLVMTypeOf(value))) {
    unsigned bit = lowest_bit_within(LLVMGetAggregateElement(value, 0), 0);
    for (unsigned lane = 1; lane < lane_count(LLVMTypeOf(value)); lane++)
      bit = lowest_bit_within(LLVMGetAggregateElement(value, lane), 0) == bit ? bit : NONE;
    return bit;
  }
  LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
  if (!depth--)
    return NONE;
  if (opcode == LLVMZExt || opcode == LLVMSExt || opcode == LLVMTrunc)
    return lowest_bit_within(LLVMGetOperand(value, 0), depth);
  if (opcode == LLVMShl)
    return is_splat_number(LLVMGetOperand(value, 1), &number) && number > 0 ? 0 : NONE;
  if (!LLVMIsABinaryOperator(value) && opcode != LLVMSelect)
    return NONE;
  unsigned left = lowest_bit_within(LLVMGetOperand(value, opcode == LLVMSelect), depth);
  unsigned right = lowest_bit_within(LLVMGetOperand(value, 1 + (opcode == LLVMSelect)), depth);
  unsigned both = left == right ? left : NONE;
  switch (opcode) {
  case LLVMAnd:
  case LLVMMul:
    return !left || !right ? 0 : both;
  case LLVMOr:
    return left == 1 || right == 1 ? 1 : both;
  case LLVMAdd:
  case LLVMSub:
  case LLVMXor:
    return left == NONE || right == NONE ? NONE : left ^ right;
  default:
    return opcode == LLVMSelect ? both : NONE;
  }
}

unsigned lowest_bit(LLVMValueRef integer) {
  return lowest_bit_within(integer, DEEPEST_LOOK);
}

unsigned parity_of_offset(struct module *module, LLVMValueRef gep) {
  struct offset offset = offset_of_gep(module, gep);
  unsigned parity = offset.constant & 1;
  EACH (term, offset.terms) {
    unsigned bit = term->scale & 1 ? lowest_bit(term->index) : 0;
    if (bit == NONE)
      return NONE;
    parity ^= bit;
  }
  return parity;
}

bool is_foreign_result(struct module *module, LLVMValueRef value) {
  if (LLVMTypeOf(value) != module->reference)
    return false;
  if (!LLVMIsAAddrSpaceCastInst(value))
    return is_library_function(known_callee(module, value));
  LLVMValueRef call = LLVMGetOperand(value, 0);
  if (LLVMTypeOf(call) != module->pointer)
    return false;
  if (LLVMIsAExtractValueInst(call))
    call = LLVMGetOperand(call, 0);
  for (unsigned i = 0; is_call(call) && i < LLVMGetNumArgOperands(call); i++)
    if (pinned_by_argument(module, call, i))
      return true;
  return false;
}

/* The word that the pointer is in belongs to the same object, and can carry a reference's tag. */
static void anchor(struct module *module, LLVMValueRef pointer) {
  LLVMBuilderRef builder = module->builder;
  build_after(module, pointer);
  LLVMValueRef bits = LLVMBuildPtrToInt(builder, pointer, module->i64, "");
  LLVMValueRef word =
      LLVMBuildOr(builder, LLVMBuildAnd(builder, bits, constant_i64(module, -8), ""),
                  constant_i64(module, !integer_tag(module)), "");
  LLVMValueRef base = LLVMBuildAddrSpaceCast(
      builder, LLVMBuildIntToPtr(builder, word, module->pointer, ""), module->reference, "");
  LLVMReplaceAllUsesWith(pointer,
                         build_offset(module, base, LLVMBuildSub(builder, bits, word, "")));
  LLVMSetOperand(bits, 0, pointer);
}

void anchor_foreign_results(struct module *module, LLVMValueRef function) {
  if (!has_immediates(module))
    return;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      if (is_foreign_result(module, instruction) && LLVMGetFirstUse(instruction))
        anchor(module, instruction);
}
