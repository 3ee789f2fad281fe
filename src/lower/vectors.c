/* Vector operations lane by lane, and reductions. */
#include "src/lower/lower.h"

#include <string.h>

LLVMValueRef with_lane(struct module *module, LLVMValueRef vector, unsigned lane,
                       LLVMValueRef scalar) {
  return LLVMBuildInsertElement(module->builder, vector, scalar, constant_i64(module, lane), "");
}

bool is_splat(LLVMValueRef value) {
  if (!LLVMIsAShuffleVectorInst(value))
    return false;
  for (unsigned lane = 0; lane < LLVMGetNumMaskElements(value); lane++)
    if (LLVMGetMaskValue(value, lane))
      return false;
  return true;
}

LLVMValueRef build_addresses(struct module *module, LLVMValueRef gep, LLVMValueRef base) {
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef shape = LLVMTypeOf(gep);
  struct offset offset = offset_of_gep(module, gep);
  if (offset.constant)
    base = LLVMBuildAdd(builder, base,
                        constant_like(module, LLVMTypeOf(base), (int64_t)offset.constant), "");
  base = build_splat(module, base, shape);
  EACH (term, offset.terms) {
    LLVMTypeRef type = shaped_like(module->i64, LLVMTypeOf(term->index));
    LLVMValueRef bytes = LLVMBuildIntCast2(builder, term->index, type, true, "");
    if (!is_power_of_two(term->scale))
      bytes = LLVMBuildMul(builder, bytes, constant_like(module, type, (int64_t)term->scale), "");
    else if (term->scale > 1)
      bytes = LLVMBuildShl(builder, bytes,
                           constant_like(module, type, __builtin_ctzll(term->scale)), "");
    base = LLVMBuildAdd(builder, base, build_splat(module, bytes, shape), "");
  }
  return base;
}

/* An intrinsic that works on each lane is named by the types of its results and operands, each
 * once, except that a flag does not count. */
static LLVMValueRef call_on_lane(struct module *module, LLVMValueRef call, LLVMValueRef *operands,
                                 unsigned count) {
  LLVMTypeRef result = LLVMTypeOf(call);
  LLVMTypeRef types[2] = {lane_type(is_aggregate(result) ? member_type(result, 0) : result)};
  unsigned type_count = 1;
  enum known known = known_callee(module, call);
  if (known == KNOWN_FREXP)
    types[type_count++] = lane_type(member_type(result, 1));
  for (unsigned i = 0; i < count && known != KNOWN_CTLZ && known != KNOWN_CTTZ; i++)
    if (LLVMTypeOf(operands[i]) != types[0]) {
      types[1] = LLVMTypeOf(operands[i]);
      type_count = 2;
    }
  LLVMValueRef callee = LLVMGetIntrinsicDeclaration(
      module->ir, LLVMGetIntrinsicID(LLVMGetCalledValue(call)), types, type_count);
  return LLVMBuildCall2(module->builder, LLVMGlobalGetValueType(callee), callee, operands, count,
                        "");
}

static LLVMValueRef compute_lane(struct module *module, LLVMValueRef instruction, unsigned lane) {
  LLVMBuilderRef builder = module->builder;
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (opcode == LLVMShuffleVector) {
    int from = LLVMGetMaskValue(instruction, lane),
        width = (int)lane_count(LLVMTypeOf(LLVMGetOperand(instruction, 0)));
    return from < 0 ? LLVMConstNull(lane_type(LLVMTypeOf(instruction)))
                    : lane_of(module, LLVMGetOperand(instruction, from >= width), from % width);
  }
  unsigned count = LLVMGetNumOperands(instruction) - (opcode == LLVMCall);
  LLVMValueRef *operands = NEW(&module->scratch, LLVMValueRef, count + 1);
  for (unsigned i = 0; i < count; i++)
    operands[i] = lane_of(module, LLVMGetOperand(instruction, i), lane);
  switch (opcode) {
  case LLVMICmp:
    return LLVMBuildICmp(builder, LLVMGetICmpPredicate(instruction), operands[0], operands[1], "");
  case LLVMFCmp:
    return LLVMBuildFCmp(builder, LLVMGetFCmpPredicate(instruction), operands[0], operands[1], "");
  case LLVMSelect:
    return LLVMBuildSelect(builder, operands[0], operands[1], operands[2], "");
  case LLVMInsertElement: {
    LLVMValueRef index = LLVMBuildIntCast2(builder, operands[2], module->i64, false, "");
    return LLVMBuildSelect(builder,
                           LLVMBuildICmp(builder, LLVMIntEQ, index, constant_i64(module, lane), ""),
                           operands[1], operands[0], "");
  }
  case LLVMGetElementPtr:
    return LLVMBuildGEP2(builder, LLVMGetGEPSourceElementType(instruction), operands[0],
                         operands + 1, count - 1, "");
  case LLVMCall:
    return call_on_lane(module, instruction, operands, count);
  default:
    return LLVMIsACastInst(instruction)
               ? LLVMBuildCast(builder, opcode, operands[0], lane_type(LLVMTypeOf(instruction)), "")
               : LLVMBuildBinOp(builder, opcode, operands[0], operands[1], "");
  }
}

static LLVMValueRef extract_variable_lane(struct module *module, LLVMValueRef vector,
                                          LLVMValueRef index) {
  LLVMValueRef result = lane_of(module, vector, 0);
  index = LLVMBuildIntCast2(module->builder, index, module->i64, false, "");
  for (unsigned lane = 1; lane < lane_count(LLVMTypeOf(vector)); lane++) {
    LLVMValueRef scalar = lane_of(module, vector, lane);
    result = LLVMBuildSelect(
        module->builder,
        LLVMBuildICmp(module->builder, LLVMIntEQ, index, constant_i64(module, lane), ""), scalar,
        result, "");
  }
  return result;
}

/* These two halve an integer until it fits a word, so that no lane costs a shift of all of it. */
static LLVMValueRef join_lanes(struct module *module, LLVMValueRef vector, unsigned first,
                               unsigned count) {
  LLVMTypeRef lane = bits_type(module, lane_type(LLVMTypeOf(vector)));
  unsigned bits = bits_of(module, lane), step = count * bits > 64 ? (count + 1) / 2 : 1;
  if (count == 1)
    return LLVMBuildBitCast(module->builder, lane_of(module, vector, first), lane, "");
  LLVMValueRef result = NULL;
  for (unsigned done = 0; done < count; done += step) {
    LLVMValueRef piece =
        resized(module, join_lanes(module, vector, first + done, MIN(step, count - done)),
                count * bits, false);
    result = done ? LLVMBuildOr(module->builder, shifted_up(module, piece, done * bits), result, "")
                  : piece;
  }
  return result;
}

static LLVMValueRef split_into_lanes(struct module *module, LLVMValueRef integer,
                                     LLVMValueRef vector, unsigned first, unsigned count) {
  LLVMTypeRef lane = lane_type(LLVMTypeOf(vector));
  unsigned bits = bits_of(module, lane), step = count * bits > 64 ? (count + 1) / 2 : 1;
  if (count == 1)
    return with_lane(module, vector, first, LLVMBuildBitCast(module->builder, integer, lane, ""));
  for (unsigned done = 0; done < count; done += step) {
    unsigned taken = MIN(step, count - done);
    LLVMValueRef piece =
        resized(module, shifted_down(module, integer, done * bits), taken * bits, false);
    vector = split_into_lanes(module, piece, vector, first + done, taken);
  }
  return vector;
}

/* Goes by way of one wide integer, unless the lanes correspond. */
static LLVMValueRef lower_bitcast(struct module *module, LLVMValueRef value, LLVMTypeRef to) {
  LLVMBuilderRef builder = module->builder;
  LLVMTypeRef from = LLVMTypeOf(value);
  unsigned lanes = lane_count(to);
  if (lane_count(from) == lanes) {
    LLVMValueRef result = LLVMConstNull(to);
    for (unsigned lane = 0; lane < lanes; lane++) {
      LLVMValueRef piece =
          LLVMBuildBitCast(builder, lane_of(module, value, lane), lane_type(to), "");
      result = is_vector(to) ? with_lane(module, result, lane, piece) : piece;
    }
    return result;
  }
  LLVMTypeRef whole = LLVMIntTypeInContext(module->context, bits_of(module, to));
  if (from == whole)
    return split_into_lanes(module, value, LLVMConstNull(to), 0, lanes);
  if (to == whole)
    return join_lanes(module, value, 0, lane_count(from));
  return LLVMBuildBitCast(builder, LLVMBuildBitCast(builder, value, whole, ""), to, "");
}

static LLVMValueRef combine(struct module *module, enum known reduction, LLVMValueRef a,
                            LLVMValueRef b) {
  static const struct step steps[] = {{LLVMAdd},         {LLVMMul},          {LLVMAnd},
                                      {LLVMOr},          {LLVMXor},          {0, KNOWN_SMIN},
                                      {0, KNOWN_SMAX},   {0, KNOWN_UMIN},    {0, KNOWN_UMAX},
                                      {LLVMFAdd},        {LLVMFMul},         {0, KNOWN_MINNUM},
                                      {0, KNOWN_MAXNUM}, {0, KNOWN_MINIMUM}, {0, KNOWN_MAXIMUM}};
  return build_step(module, steps[reduction - KNOWN_REDUCE_ADD], a, b);
}

LLVMValueRef half_of(struct module *module, LLVMValueRef vector, unsigned which) {
  unsigned count = lane_count(LLVMTypeOf(vector)) / 2;
  LLVMValueRef *lanes = NEW(&module->scratch, LLVMValueRef, count);
  for (unsigned i = 0; i < count; i++)
    lanes[i] = LLVMConstInt(module->i32, which * count + i, false);
  return LLVMBuildShuffleVector(module->builder, vector, LLVMGetPoison(LLVMTypeOf(vector)),
                                LLVMConstVector(lanes, count), "");
}

/* A sum or product of floats has a start value, and a strict order unless its flags relax that. */
static LLVMValueRef lower_reduction(struct module *module, LLVMValueRef call, enum known known) {
  bool has_start = known == KNOWN_REDUCE_FADD || known == KNOWN_REDUCE_FMUL;
  LLVMValueRef vector = LLVMGetOperand(call, has_start);
  if (LLVMTypeOf(call) == module->i1 && (known == KNOWN_REDUCE_AND || known == KNOWN_REDUCE_OR)) {
    LLVMTypeRef whole = LLVMIntTypeInContext(module->context, lane_count(LLVMTypeOf(vector)));
    return LLVMBuildICmp(module->builder, known == KNOWN_REDUCE_AND ? LLVMIntEQ : LLVMIntNE,
                         LLVMBuildBitCast(module->builder, vector, whole, ""),
                         constant_like(module, whole, known == KNOWN_REDUCE_AND ? -1 : 0), "");
  }
  while (lane_count(LLVMTypeOf(vector)) % 4 == 0 &&
         (!has_start || LLVMGetFastMathFlags(call) & LLVMFastMathAllowReassoc)) {
    LLVMValueRef low = half_of(module, vector, 0);
    vector = combine(module, known, low, half_of(module, vector, 1));
  }
  LLVMValueRef result = has_start ? LLVMGetOperand(call, 0) : lane_of(module, vector, 0);
  for (unsigned lane = !has_start; lane < lane_count(LLVMTypeOf(vector)); lane++)
    result = combine(module, known, result, lane_of(module, vector, lane));
  return result;
}

static bool works_on_each_lane(struct module *module, LLVMValueRef instruction) {
  enum known known = known_callee(module, instruction);
  if (!known)
    return address_operand(instruction) == NONE && !LLVMIsAVAArgInst(instruction);
  if (known != KNOWN_OTHER_INTRINSIC)
    return known == KNOWN_PTRMASK || (known >= KNOWN_ABS && known < KNOWN_MASKED_LOAD);
  const char *name = name_of(LLVMGetCalledValue(instruction)) + strlen("llvm.");
  return is_mathematical(name, strcspn(name, "."));
}

/* For an intrinsic that gives two vectors. */
static LLVMValueRef pair_by_lanes(struct module *module, LLVMValueRef call) {
  LLVMValueRef pair = LLVMGetPoison(LLVMTypeOf(call));
  LLVMValueRef vectors[] = {LLVMGetAggregateElement(pair, 0), LLVMGetAggregateElement(pair, 1)};
  for (unsigned lane = 0; lane < lane_count(LLVMTypeOf(vectors[0])); lane++) {
    LLVMValueRef both = compute_lane(module, call, lane);
    for (unsigned i = 0; i < 2; i++)
      vectors[i] =
          with_lane(module, vectors[i], lane, LLVMBuildExtractValue(module->builder, both, i, ""));
  }
  for (unsigned i = 0; i < 2; i++)
    pair = LLVMBuildInsertValue(module->builder, pair, vectors[i], i, "");
  return pair;
}

LLVMValueRef lower_vector(struct module *module, LLVMValueRef instruction) {
  LLVMTypeRef type = LLVMTypeOf(instruction);
  enum known known = known_callee(module, instruction);
  LLVMValueRef first = LLVMGetOperand(instruction, 0);
  if (LLVMGetTypeKind(LLVMTypeOf(first)) == LLVMScalableVectorTypeKind)
    return NULL;
  if (known >= KNOWN_REDUCE_ADD)
    return lower_reduction(module, instruction, known);
  if (LLVMIsAExtractElementInst(instruction))
    return extract_variable_lane(module, first, LLVMGetOperand(instruction, 1));
  if (LLVMIsABitCastInst(instruction))
    return lower_bitcast(module, first, type);
  if (LLVMIsAGetElementPtrInst(instruction) && !space_of(type) &&
      is_power_of_two(lane_count(type))) {
    LLVMValueRef base =
        LLVMBuildPtrToInt(module->builder, first, bits_type(module, LLVMTypeOf(first)), "");
    return LLVMBuildIntToPtr(module->builder, build_addresses(module, instruction, base), type, "");
  }
  if (known >= KNOWN_FREXP && known <= KNOWN_SINCOS && is_vector(LLVMTypeOf(first)))
    return pair_by_lanes(module, instruction);
  if (LLVMGetInstructionOpcode(instruction) == LLVMShl &&
      LLVMIsConstant(LLVMGetOperand(instruction, 1)))
    return LLVMBuildMul(module->builder, first,
                        LLVMBuildShl(module->builder, constant_like(module, type, 1),
                                     LLVMGetOperand(instruction, 1), ""),
                        "");
  if (!is_vector(type) || !works_on_each_lane(module, instruction))
    return NULL;
  LLVMValueRef result = LLVMGetPoison(type);
  for (unsigned lane = 0; lane < lane_count(type); lane++)
    result = with_lane(module, result, lane, compute_lane(module, instruction, lane));
  return result;
}
