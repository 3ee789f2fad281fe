#include "src/ir/constants.h"

#include "abi/unit.h"
#include "src/ir/pointers.h"
#include "src/ir/types.h"

static bool evaluate_sum(struct module *module, LLVMValueRef sum, struct link_value *value) {
  struct link_value right;
  if (!evaluate_constant(module, LLVMGetOperand(sum, 1), &right))
    return false;
  if (LLVMGetConstOpcode(sum) == LLVMSub)
    right = (struct link_value){right.origin, right.target, (int64_t)-(uint64_t)right.addend};
  if ((value->target && right.target) || (value->origin && right.origin))
    return false;
  *value = (struct link_value){value->target ? value->target : right.target,
                               value->origin ? value->origin : right.origin,
                               (int64_t)((uint64_t)value->addend + (uint64_t)right.addend)};
  return true;
}

bool is_conversion(LLVMValueRef value) {
  return opcode_of(value) == LLVMAddrSpaceCast &&
         is_compressed(LLVMTypeOf(value)) != is_compressed(LLVMTypeOf(LLVMGetOperand(value, 0)));
}

/* Only null and tagged integers do not depend on the heap's base. Either way, 32 bits count. */
static bool evaluate_conversion(const struct module *module, struct link_value *value) {
  unsigned scheme = value->addend & 1 ? SP_UNIT_ODD_INTS : SP_UNIT_EVEN_INTS;
  bool is_known =
      !value->target && !value->origin && (!value->addend || module->unit_flags & scheme);
  value->addend = (int32_t)value->addend;
  return is_known;
}

static bool evaluate_expression(struct module *module, LLVMValueRef expression,
                                struct link_value *value) {
  LLVMValueRef operand = LLVMGetOperand(expression, 0);
  if (!evaluate_constant(module, operand, value))
    return false;
  unsigned bits = bits_of(module, LLVMTypeOf(operand));
  switch (LLVMGetConstOpcode(expression)) {
  case LLVMGetElementPtr: {
    struct offset offset = offset_of_gep(module, expression);
    value->addend = (int64_t)((uint64_t)value->addend + offset.constant);
    return !offset.terms.count;
  }
  case LLVMAddrSpaceCast:
    return !is_conversion(expression) || evaluate_conversion(module, value);
  case LLVMIntToPtr:
  case LLVMPtrToInt:
  case LLVMPtrToAddr:
    if (bits < 64)
      value->addend &= (INT64_C(1) << bits) - 1;
    return bits == 64 || !value->target;
  case LLVMTrunc:
  case LLVMBitCast:
    return true;
  case LLVMAdd:
  case LLVMSub:
    return evaluate_sum(module, expression, value);
  default:
    return false;
  }
}

bool evaluate_constant(struct module *module, LLVMValueRef constant, struct link_value *value) {
  *value = (struct link_value){0};
  if (LLVMIsAGlobalValue(constant))
    value->target = constant;
  else if (LLVMIsABlockAddress(constant))
    value->target = LLVMBasicBlockAsValue(LLVMGetBlockAddressBasicBlock(constant));
  else if (LLVMIsAConstantExpr(constant))
    return evaluate_expression(module, constant, value);
  else
    return is_small_constant(constant, &value->addend) || LLVMIsNull(constant) ||
           LLVMIsUndef(constant);
  return true;
}

static void store_word(uint8_t *to, uint64_t first_bit, uint64_t word, unsigned bits) {
  if (first_bit % 8 == 0 && bits % 8 == 0) {
    store_number(to + first_bit / 8, word, bits / 8);
    return;
  }
  for (unsigned i = 0; i < bits; i++)
    to[(first_bit + i) / 8] |= (uint8_t)((word >> i & 1) << (first_bit + i) % 8);
}

/* The folder leaves some bitcasts of vectors undone, and the lanes that are then taken from them.
 * Stores the part of such an operand that starts at a bit. */
static bool store_part(struct module *module, LLVMValueRef whole, uint64_t start, unsigned bits,
                       uint8_t *to, uint64_t first_bit) {
  uint8_t *bytes = NEW(&module->scratch, uint8_t, size_of(module, LLVMTypeOf(whole)));
  if (start + bits > bits_of(module, LLVMTypeOf(whole)) || !store_bits(module, whole, bytes))
    return false;
  for (uint64_t bit = start; bit < start + bits; bit++)
    store_word(to, first_bit++, bytes[bit / 8] >> bit % 8, 1);
  return true;
}

/* The C API gives only 64 bits of an integer, so the builder's folding halves a wider one. */
static bool store_scalar(struct module *module, LLVMValueRef constant, uint8_t *to,
                         uint64_t first_bit) {
  unsigned bits = bits_of(module, LLVMTypeOf(constant));
  int64_t lane = 0;
  if (opcode_of(constant) == LLVMBitCast || (opcode_of(constant) == LLVMExtractElement &&
                                             is_small_constant(LLVMGetOperand(constant, 1), &lane)))
    return store_part(module, LLVMGetOperand(constant, 0), (uint64_t)(uint32_t)lane * bits, bits,
                      to, first_bit);
  if (LLVMIsAConstantFP(constant))
    constant = LLVMConstBitCast(constant, LLVMIntTypeInContext(module->context, bits));
  if (bits > 64 && LLVMIsAConstantInt(constant)) {
    unsigned low = (bits + 127) / 128 * 64;
    LLVMValueRef high = LLVMBuildLShr(module->builder, constant,
                                      LLVMConstInt(LLVMTypeOf(constant), low, false), "");
    constant = LLVMConstTrunc(constant, LLVMIntTypeInContext(module->context, low));
    high = LLVMConstTrunc(high, LLVMIntTypeInContext(module->context, bits - low));
    return store_scalar(module, constant, to, first_bit) &&
           store_scalar(module, high, to, first_bit + low);
  }
  struct link_value value;
  if (!evaluate_constant(module, constant, &value) || value.target || value.origin)
    return false;
  store_word(to, first_bit, (uint64_t)value.addend, MIN(bits, 64));
  return true;
}

bool store_bits(struct module *module, LLVMValueRef constant, uint8_t *to) {
  LLVMTypeRef type = LLVMTypeOf(constant);
  if (!is_vector(type) || opcode_of(constant) == LLVMBitCast)
    return store_scalar(module, constant, to, 0);
  if (LLVMIsAConstantExpr(constant))
    return false;
  uint64_t bits = bits_of(module, lane_type(type));
  for (unsigned lane = 0; lane < lane_count(type); lane++)
    if (!store_scalar(module, LLVMGetAggregateElement(constant, lane), to, lane * bits))
      return false;
  return true;
}

LLVMValueRef splat_constant(LLVMValueRef value) {
  if (!LLVMIsConstant(value) || LLVMIsAConstantExpr(value))
    return NULL;
  if (!is_vector(LLVMTypeOf(value)))
    return value;
  LLVMValueRef first = LLVMGetAggregateElement(value, 0);
  for (unsigned lane = 1; lane < lane_count(LLVMTypeOf(value)); lane++)
    if (LLVMGetAggregateElement(value, lane) != first)
      return NULL;
  return first;
}
