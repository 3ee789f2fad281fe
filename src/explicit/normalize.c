/* Gives landing pads and references the forms that relocation needs. */
#include "src/explicit/explicit.h"

#include <string.h>

static value_array invokes_into(struct module *module, LLVMBasicBlockRef pad) {
  value_array invokes = {0};
  EACH_USE (use, LLVMBasicBlockAsValue(pad))
    if (LLVMIsAInvokeInst(LLVMGetUser(use)))
      PUSH(&module->scratch, invokes, LLVMGetUser(use));
  return invokes;
}

/* A token cannot pass through a phi, and LLVM cannot resume from one. */
static LLVMValueRef make_ordinary(struct module *module, LLVMValueRef token) {
  build_before(module, token);
  LLVMTypeRef pair =
      LLVMStructTypeInContext(module->context, TYPES(module->pointer, module->i32), false);
  LLVMValueRef pad = LLVMBuildLandingPad(module->builder, pair, NULL, LLVMGetNumClauses(token), "");
  LLVMSetCleanup(pad, LLVMIsCleanup(token));
  for (unsigned i = 0; i < LLVMGetNumClauses(token); i++)
    LLVMAddClause(pad, LLVMGetClause(token, i));
  while (LLVMGetFirstUse(token)) {
    LLVMValueRef user = LLVMGetUser(LLVMGetFirstUse(token));
    if (!LLVMIsAResumeInst(user))
      refuse(module, user, "only resume and gc.relocate may use the token of a landing pad");
    LLVMSetOperand(user, 0, pad);
  }
  LLVMInstructionEraseFromParent(token);
  return pad;
}

static void separate(struct module *module, LLVMValueRef pad) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(pad);
  value_array invokes = invokes_into(module, block);
  if (invokes.count == 1 && LLVMGetFirstInstruction(block) == pad)
    return;
  struct table new_sources = {.arena = &module->scratch};
  build_before(module, pad);
  LLVMValueRef merged =
      LLVMGetFirstUse(pad) ? LLVMBuildPhi(module->builder, LLVMTypeOf(pad), "") : NULL;
  EACH (invoke, invokes) {
    LLVMBasicBlockRef own = LLVMInsertBasicBlockInContext(module->context, block, "");
    LLVMPositionBuilderAtEnd(module->builder, own);
    LLVMValueRef copy = build_clone(module, pad);
    LLVMBuildBr(module->builder, block);
    LLVMSetUnwindDest(*invoke, own);
    table_set(&new_sources, LLVMGetInstructionParent(*invoke), own);
    if (merged)
      LLVMAddIncoming(merged, &copy, &own, 1);
  }
  if (merged)
    LLVMReplaceAllUsesWith(pad, merged);
  LLVMInstructionEraseFromParent(pad);
  redirect_phis(module, block, &new_sources);
}

void separate_landing_pads(struct module *module, LLVMValueRef function) {
  struct table seen = {.arena = &module->scratch};
  value_array pads = {0};
  EACH_BLOCK (block, function) {
    LLVMValueRef invoke = LLVMIsAInvokeInst(LLVMGetBasicBlockTerminator(block));
    if (invoke && !landing_pad_of(invoke))
      refuse(module, invoke,
             "Windows funclets are not supported: references cannot be relocated on the edge that "
             "unwinds to one");
    if (invoke && table_add(&seen, landing_pad_of(invoke)))
      PUSH(&module->scratch, pads, landing_pad_of(invoke));
  }
  EACH (pad, pads) {
    bool is_used_token =
        LLVMGetTypeKind(LLVMTypeOf(*pad)) == LLVMTokenTypeKind && LLVMGetFirstUse(*pad);
    separate(module, is_used_token ? make_ordinary(module, *pad) : *pad);
  }
}

static bool has_conversion(LLVMValueRef constant) {
  for (; LLVMIsAConstantExpr(constant); constant = LLVMGetOperand(constant, 0))
    if (is_conversion(constant))
      return true;
  return false;
}

/* LLVM would only truncate or extend it. */
static LLVMValueRef converted(struct module *module, LLVMValueRef user, LLVMValueRef constant) {
  LLVMTypeRef type = LLVMTypeOf(constant);
  struct link_value value;
  if (is_vector(type) || !evaluate_constant(module, constant, &value) || value.target)
    refuse(module, user, "only null and the start of a heap object can be compressed");
  LLVMValueRef bits = constant_like(
      module, LLVMIntTypeInContext(module->context, bits_of(module, type)), value.addend);
  return space_of(type) == NONE ? LLVMConstBitCast(bits, type) : LLVMConstIntToPtr(bits, type);
}

static LLVMValueRef defined(struct module *module, LLVMValueRef user, LLVMValueRef constant) {
  LLVMTypeRef type = LLVMTypeOf(constant);
  if (has_conversion(constant))
    return converted(module, user, constant);
  if (LLVMIsUndef(constant) && holds_references(module, type))
    return LLVMConstNull(type);
  if (!LLVMIsAConstantVector(constant) && !LLVMIsAConstantStruct(constant) &&
      !LLVMIsAConstantArray(constant))
    return constant;
  unsigned count = (unsigned)LLVMGetNumOperands(constant);
  LLVMValueRef *members = NEW(&module->scratch, LLVMValueRef, count);
  for (unsigned i = 0; i < count; i++)
    members[i] = defined(module, user, LLVMGetOperand(constant, i));
  if (is_vector(type))
    return LLVMConstVector(members, count);
  return LLVMIsAConstantStruct(constant)
             ? LLVMConstNamedStruct(type, members, count)
             : LLVMConstArray2(LLVMGetElementType(type), members, count);
}

/* An undefined lane takes the first lane of the first operand. */
static void define_lanes(struct module *module, LLVMValueRef shuffle) {
  unsigned count = LLVMGetNumMaskElements(shuffle);
  LLVMValueRef *lanes = NEW(&module->scratch, LLVMValueRef, count);
  bool any = false;
  for (unsigned i = 0; i < count; i++) {
    any |= LLVMGetMaskValue(shuffle, i) < 0;
    lanes[i] = LLVMConstInt(module->i32, MAX(LLVMGetMaskValue(shuffle, i), 0), false);
  }
  if (!any)
    return;
  build_before(module, shuffle);
  LLVMValueRef whole =
      LLVMBuildShuffleVector(module->builder, LLVMGetOperand(shuffle, 0),
                             LLVMGetOperand(shuffle, 1), LLVMConstVector(lanes, count), "");
  name_after(module, whole, shuffle, "");
  replace_instruction(shuffle, whole);
}

/* Marks the lanes of a vector that the user takes. Returns false if it may take any. */
static bool mark_taken_lanes(LLVMUseRef use, bool *is_taken) {
  LLVMValueRef user = LLVMGetUser(use);
  int64_t count = lane_count(LLVMTypeOf(LLVMGetUsedValue(use))), lane;
  if (LLVMIsAExtractElementInst(user) && is_small_constant(LLVMGetOperand(user, 1), &lane) &&
      lane >= 0 && lane < count)
    return is_taken[lane] = true;
  if (!LLVMIsAShuffleVectorInst(user))
    return false;
  for (unsigned i = 0; i < LLVMGetNumMaskElements(user); i++) {
    lane = LLVMGetMaskValue(user, i) - (int64_t)operand_number(use) * count;
    if (lane >= 0 && lane < count)
      is_taken[lane] = true;
  }
  return true;
}

/* The vectorizer loads the numbers between references along with them, and may drop those lanes
 * only after a safepoint. */
static void clear_idle_lanes(struct module *module, LLVMValueRef load) {
  unsigned count = lane_count(LLVMTypeOf(load));
  bool *is_taken = NEW(&module->scratch, bool, count);
  EACH_USE (use, load)
    if (!mark_taken_lanes(use, is_taken))
      return;
  if (!memchr(is_taken, false, count))
    return;
  LLVMValueRef *lanes = NEW(&module->scratch, LLVMValueRef, count);
  for (unsigned i = 0; i < count; i++)
    lanes[i] = LLVMConstInt(module->i32, is_taken[i] ? i : count, false);
  build_after(module, load);
  LLVMValueRef cleared = LLVMBuildShuffleVector(
      module->builder, load, LLVMConstNull(LLVMTypeOf(load)), LLVMConstVector(lanes, count), "");
  LLVMReplaceAllUsesWith(load, cleared);
  LLVMSetOperand(cleared, 0, load);
}

/* LLVM would read the lane from the slot in which a safepoint keeps the vector, and crashes on that
 * for AArch64. */
static void select_lane(struct module *module, LLVMValueRef extract) {
  LLVMBuilderRef builder = module->builder;
  LLVMValueRef vector = LLVMGetOperand(extract, 0), chosen = NULL;
  build_before(module, extract);
  LLVMValueRef index =
      LLVMBuildIntCast2(builder, LLVMGetOperand(extract, 1), module->i64, false, "");
  for (unsigned i = 0; i < lane_count(LLVMTypeOf(vector)); i++) {
    LLVMValueRef number = constant_i64(module, i);
    LLVMValueRef lane = LLVMBuildExtractElement(builder, vector, number, "");
    chosen = i ? LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntEQ, index, number, ""),
                                 lane, chosen, "")
               : lane;
  }
  replace_instruction(extract, chosen);
}

void define_references(struct module *module, LLVMValueRef function) {
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      for (int i = 0, count = LLVMGetNumOperands(instruction); i < count; i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        LLVMValueRef better =
            LLVMIsConstant(operand) ? defined(module, instruction, operand) : operand;
        if (better != operand)
          LLVMSetOperand(instruction, i, better);
      }
      if (LLVMIsAShuffleVectorInst(instruction) && is_traced(LLVMTypeOf(instruction)))
        define_lanes(module, instruction);
      else if (LLVMIsAExtractElementInst(instruction) && is_traced(LLVMTypeOf(instruction)) &&
               !LLVMIsConstant(LLVMGetOperand(instruction, 1)) && !targets(module, "x86_64"))
        select_lane(module, instruction);
      else if (LLVMIsALoadInst(instruction) && is_vector(LLVMTypeOf(instruction)) &&
               is_traced(LLVMTypeOf(instruction)))
        clear_idle_lanes(module, instruction);
    }
}

void hide_stack_objects(struct module *module, LLVMValueRef function) {
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (cast, block) {
      LLVMValueRef source = LLVMIsAAddrSpaceCastInst(cast) ? LLVMGetOperand(cast, 0) : NULL;
      if (!source || LLVMTypeOf(cast) != module->reference ||
          LLVMTypeOf(source) != module->pointer || LLVMIsConstant(source) ||
          LLVMIsALoadInst(source) || is_call(source))
        continue;
      build_before(module, cast);
      LLVMSetOperand(cast, 0, build_assembly(module, module->pointer, "", "=r,0", source));
    }
}

void split_barriers(struct module *module, LLVMValueRef function) {
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (barrier, block)
      if (known_callee(module, barrier) == KNOWN_BARRIER &&
          is_vector(LLVMTypeOf(LLVMGetOperand(barrier, 1)))) {
        build_before(module, barrier);
        build_barriers(module, LLVMGetOperand(barrier, 0), LLVMGetOperand(barrier, 1), NULL);
        LLVMInstructionEraseFromParent(barrier);
      }
}
