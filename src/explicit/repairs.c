/* LLVM's code generator lowers a statepoint apart from other calls, and gets several kinds wrong.
 * Each is rewritten here into a kind that it gets right, with the same effect. */
#include "src/explicit/explicit.h"

#include <string.h>

enum { TAIL_CONVENTION = 18, SWIFT_TAIL_CONVENTION = 20, ARGUMENT_REGISTERS_OF_AARCH64 = 8 };

static bool is_swift_call(LLVMValueRef call) {
  unsigned convention = LLVMGetInstructionCallConv(call);
  return convention == LLVMSwiftCallConv || convention == SWIFT_TAIL_CONVENTION;
}

/* On x86-64, a float or double that is returned when this many vector registers are taken goes on
 * the x87 stack. */
static unsigned float_result_registers(LLVMValueRef call) {
  unsigned convention = LLVMGetInstructionCallConv(call);
  if (is_swift_call(call))
    return 4;
  return convention == LLVMFastCallConv || convention == TAIL_CONVENTION ? 3 : 2;
}

struct register_count {
  unsigned general, vector, x87;
  unsigned vector_bits; /* of one register, once a wide vector has made that matter */
};

/* Whether the vector is a register's size once its length is rounded up to a power of two. */
static bool fills_register(struct module *module, LLVMTypeRef type, unsigned widest) {
  uint64_t bits = (uint64_t)rounded_lane_count(type) * bits_of(module, lane_type(type));
  bool may_be_short =
      !targets(module, "x86_64") || LLVMGetTypeKind(lane_type(type)) == LLVMHalfTypeKind;
  return bits >= (may_be_short ? 64U : 128U) && bits <= MAX(widest, 128);
}

/* The pieces in which a value travels. Any other vector of an odd length goes lane by lane. */
static leaf_array pieces_of(struct module *module, LLVMValueRef call, LLVMTypeRef type,
                            struct register_count *count) {
  leaf_array leaves = leaves_of(module, type), pieces = {0};
  EACH (leaf, leaves) {
    unsigned lanes = lane_count(leaf->type);
    if (lanes > 1 && bits_of(module, leaf->type) > 128 && !count->vector_bits)
      count->vector_bits = vector_register_bits(module, function_of(call));
    bool is_whole = lanes > 1 && (is_power_of_two(lanes) ||
                                  fills_register(module, leaf->type, count->vector_bits));
    for (unsigned lane = 0; lane < (is_whole ? 1 : lanes); lane++)
      PUSH(&module->scratch, pieces,
           {is_whole ? leaf->type : lane_type(leaf->type),
            leaf->offset + lane * size_of(module, lane_type(leaf->type))});
  }
  return pieces;
}

/* Returns whether the piece goes on the x87 stack. */
static bool count_piece(struct module *module, LLVMTypeRef type, unsigned float_registers,
                        struct register_count *count) {
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  bool overflows =
      count->vector >= float_registers && (kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind);
  if (kind == LLVMIntegerTypeKind || kind == LLVMPointerTypeKind)
    count->general += (bits_of(module, type) + 63) / 64;
  else if (overflows || kind == LLVMX86_FP80TypeKind)
    count->x87++;
  else
    count->vector += 1 + (bits_of(module, type) - 1) / MAX(count->vector_bits, 128);
  return overflows || kind == LLVMX86_FP80TypeKind;
}

static void count_registers(struct module *module, LLVMValueRef call, LLVMTypeRef type,
                            unsigned float_registers, struct register_count *count) {
  leaf_array pieces = pieces_of(module, call, type, count);
  EACH (piece, pieces)
    count_piece(module, piece->type, float_registers, count);
}

static bool is_x86(const struct module *module) {
  return targets(module, "x86_64");
}

static bool is_aarch64(const struct module *module) {
  return targets(module, "aarch64") || targets(module, "arm64");
}

/* Whether LLVM returns the type through a hidden pointer. */
static bool is_returned_in_memory(struct module *module, LLVMValueRef call) {
  LLVMTypeRef type = LLVMTypeOf(call);
  struct register_count count = {0};
  if (type == module->nothing ||
      (!is_aggregate(type) && !is_vector(type) && size_of(module, type) <= 8))
    return false;
  count_registers(module, call, type, is_x86(module) ? float_result_registers(call) : NONE, &count);
  if (is_x86(module))
    return count.general > 3U + is_swift_call(call) || count.vector > 4 || count.x87 > 2;
  unsigned most = is_aarch64(module) ? ARGUMENT_REGISTERS_OF_AARCH64 : 2;
  return count.general > most || count.vector > most;
}

static LLVMValueRef replace_call(struct module *module, LLVMValueRef call, struct call_parts *parts,
                                 LLVMTypeRef result, unsigned first_own) {
  parts->type = signature_of(module, result, parts->arguments.at, parts->arguments.count);
  LLVMValueRef repaired = build_call_like(module, call, parts);
  copy_call_attributes(module, repaired, first_own, call, 0, LLVMGetNumArgOperands(call));
  return repaired;
}

static void prepend(struct module *module, value_array *values, LLVMValueRef first) {
  PUSH(&module->scratch, *values, first);
  memmove(values->at + 1, values->at, (values->count - 1) * sizeof *values->at);
  values->at[0] = first;
}

/* It is filled just before it is read, so references in it cannot go stale, and it is no root. */
static LLVMValueRef add_result_memory(struct module *module, LLVMValueRef call) {
  LLVMTypeRef type = LLVMTypeOf(call);
  build_at_entry(module, function_of(call));
  LLVMValueRef memory =
      LLVMBuildAlloca(module->builder, LLVMArrayType2(module->i8, size_of(module, type)), "");
  LLVMSetAlignment(memory, MAX(LLVMPreferredAlignmentOfType(module->layout, type), 16));
  return memory;
}

static LLVMValueRef return_through_pointer(struct module *module, LLVMValueRef call) {
  LLVMTypeRef type = LLVMTypeOf(call);
  struct call_parts parts = parts_of_call(module, call);
  LLVMValueRef memory = add_result_memory(module, call);
  prepend(module, &parts.arguments, memory);
  LLVMValueRef repaired = replace_call(module, call, &parts, module->nothing, 1);
  LLVMAddCallSiteAttribute(
      repaired, 1,
      LLVMCreateTypeAttribute(module->context, LLVMGetEnumAttributeKindForName("sret", 4), type));
  build_after(module, call);
  replace_instruction(call, LLVMBuildLoad2(module->builder, type, memory, ""));
  return repaired;
}

static LLVMValueRef build_assembly(struct module *module, LLVMTypeRef result, const char *text,
                                   const char *constraints, LLVMValueRef operand) {
  LLVMTypeRef signature = signature_of(module, result, &operand, operand != NULL);
  return LLVMBuildCall2(module->builder, signature,
                        LLVMGetInlineAsm(signature, text, strlen(text), constraints,
                                         strlen(constraints), !operand, false,
                                         LLVMInlineAsmDialectATT, false),
                        &operand, operand != NULL, "");
}

/* A result on the x87 stack crashes it. So the call gives only the other pieces, and an empty piece
 * of assembly claims what the callee has left there. */
static LLVMValueRef claim_x87_results(struct module *module, LLVMValueRef call) {
  struct register_count count = {0};
  leaf_array pieces = pieces_of(module, call, LLVMTypeOf(call), &count);
  LLVMTypeRef *others = NEW(&module->scratch, LLVMTypeRef, pieces.count);
  bool *is_x87 = NEW(&module->scratch, bool, pieces.count);
  unsigned other_count = 0;
  for (uint32_t i = 0; i < pieces.count; i++) {
    is_x87[i] = count_piece(module, pieces.at[i].type, float_result_registers(call), &count);
    if (!is_x87[i])
      others[other_count++] = pieces.at[i].type;
  }
  if (!count.x87)
    return call;
  struct call_parts parts = parts_of_call(module, call);
  LLVMValueRef memory = add_result_memory(module, call);
  LLVMValueRef repaired = replace_call(
      module, call, &parts,
      other_count ? LLVMStructTypeInContext(module->context, others, other_count, false)
                  : module->nothing,
      0);
  build_after(module, call);
  LLVMTypeRef wide = LLVMX86FP80TypeInContext(module->context), pair[] = {wide, wide};
  LLVMValueRef claimed = build_assembly(
      module, count.x87 == 1 ? wide : LLVMStructTypeInContext(module->context, pair, 2, false), "",
      arena_format(&module->scratch, "={st},%s{st(1)},%s", count.x87 == 1 ? "~" : "=",
                   "~{st(2)},~{st(3)},~{st(4)},~{st(5)},~{st(6)},~{st(7)}"),
      NULL);
  for (uint32_t i = 0, next[2] = {0}; i < pieces.count; i++) {
    LLVMValueRef piece = is_x87[i] ? claimed : repaired;
    if (is_aggregate(LLVMTypeOf(piece)))
      piece = LLVMBuildExtractValue(module->builder, piece, next[is_x87[i]]++, "");
    piece = LLVMBuildFPTrunc(module->builder, piece, pieces.at[i].type, "");
    LLVMSetAlignment(
        LLVMBuildStore(module->builder, piece,
                       build_offset(module, memory, constant_i64(module, pieces.at[i].offset))),
        1);
  }
  replace_instruction(call, LLVMBuildLoad2(module->builder, LLVMTypeOf(call), memory, ""));
  return repaired;
}

/* A jump that leaves no frame. It sets al to the number of vector registers, and takes the real
 * callee in r10, as a `nest` argument. */
static LLVMValueRef variadic_trampoline(struct module *module, unsigned vectors) {
  const char *name = arena_format(&module->scratch, VARIADIC_TRAMPOLINE "%u", vectors);
  LLVMValueRef trampoline = LLVMGetNamedFunction(module->ir, name);
  if (trampoline)
    return trampoline;
  LLVMTypeRef signature = LLVMFunctionType(module->nothing, NULL, 0, false);
  trampoline = LLVMAddFunction(module->ir, name, signature);
  LLVMSetLinkage(trampoline, LLVMInternalLinkage);
  add_attribute(module, trampoline, ON_FUNCTION, "naked", 0);
  add_attribute(module, trampoline, ON_FUNCTION, "noinline", 0);
  LLVMPositionBuilderAtEnd(module->builder,
                           LLVMAppendBasicBlockInContext(module->context, trampoline, ""));
  LLVMSetCurrentDebugLocation2(module->builder, NULL);
  const char *text = arena_format(&module->scratch, "movb $$%u, %%al\n\tjmpq *%%r10", vectors);
  build_assembly(module, module->nothing, text, "", NULL);
  LLVMBuildUnreachable(module->builder);
  return trampoline;
}

/* On Apple's AArch64, each unnamed argument takes a word of the stack. So the named ones are padded
 * until the registers are used up, and the others become words. */
static void move_to_stack(struct module *module, LLVMValueRef call, struct call_parts *parts,
                          unsigned named) {
  struct register_count count = {0};
  value_array arguments = {0};
  build_before(module, call);
  for (unsigned i = 0; i < parts->arguments.count; i++) {
    LLVMValueRef value = parts->arguments.at[i];
    LLVMTypeRef type = LLVMTypeOf(value);
    if (i < named)
      count_registers(module, call, type, NONE, &count);
    else if (is_aggregate(type) || size_of(module, type) > 8)
      refuse(module, call,
             "an unnamed argument of more than 8 bytes is not supported at a safepoint on this "
             "target");
    for (; i == named && count.general < ARGUMENT_REGISTERS_OF_AARCH64; count.general++)
      PUSH(&module->scratch, arguments, LLVMGetPoison(module->i64));
    if (i >= named && space_of(type) == NONE)
      value = LLVMBuildZExtOrBitCast(
          module->builder,
          LLVMBuildBitCast(module->builder, value,
                           LLVMIntTypeInContext(module->context, bits_of(module, type)), ""),
          module->i64, "");
    PUSH(&module->scratch, arguments, value);
  }
  parts->arguments = arguments;
}

/* The call loses its variadic type, so what that pinned must now be seen to be pinned. */
static LLVMValueRef call_as_if_fixed(struct module *module, LLVMValueRef call) {
  struct call_parts parts = parts_of_call(module, call);
  unsigned named = LLVMCountParamTypes(parts.type);
  struct register_count all = {0};
  build_before(module, call);
  for (unsigned i = 0; i < parts.arguments.count; i++) {
    count_registers(module, call, LLVMTypeOf(parts.arguments.at[i]), NONE, &all);
    if (pinned_by_argument(module, call, i) == parts.arguments.at[i])
      parts.arguments.at[i] =
          LLVMBuildAddrSpaceCast(module->builder, parts.arguments.at[i], module->pointer, "");
  }
  bool is_system_v = is_x86(module) && !targets(module, "windows"),
       is_apple = is_aarch64(module) && targets(module, "apple");
  if (is_system_v) {
    PUSH(&module->scratch, parts.arguments, parts.callee);
    parts.callee = variadic_trampoline(module, MIN(all.vector, 8));
  } else if (is_apple) {
    move_to_stack(module, call, &parts, named);
  } else if (all.vector && !(is_aarch64(module) && targets(module, "linux"))) {
    refuse(module, call,
           "a variadic call with floating-point arguments is not supported at a safepoint on this "
           "target");
  }
  parts.type = signature_of(module, LLVMTypeOf(call), parts.arguments.at, parts.arguments.count);
  LLVMValueRef repaired = build_call_like(module, call, &parts);
  copy_call_attributes(module, repaired, 0, call, 0,
                       is_apple ? named : LLVMGetNumArgOperands(call));
  copy_value_attributes(repaired, LLVMAttributeReturnIndex, call, LLVMAttributeReturnIndex);
  if (is_system_v)
    add_attribute(module, repaired, parts.arguments.count, "nest", 0);
  LLVMReplaceAllUsesWith(call, repaired);
  LLVMInstructionEraseFromParent(call);
  return repaired;
}

static bool is_in_tail_position(LLVMValueRef call) {
  LLVMValueRef next = LLVMGetNextInstruction(call);
  return LLVMIsACallInst(call) && LLVMGetTailCallKind(call) == LLVMTailCallKindTail &&
         LLVMIsAReturnInst(next) && (!LLVMGetNumOperands(next) || LLVMGetOperand(next, 0) == call);
}

/* A frame that is gone during the call needs no record, and a statepoint would keep it. */
static bool leaves_function(LLVMValueRef call) {
  unsigned convention = LLVMGetInstructionCallConv(call);
  return is_guaranteed_tail_call(call) ||
         (is_in_tail_position(call) && convention == LLVMGetFunctionCallConv(function_of(call)) &&
          (convention == TAIL_CONVENTION || convention == SWIFT_TAIL_CONVENTION));
}

static bool is_plain_to_pass(struct module *module, LLVMValueRef holder, LLVMValueRef call,
                             unsigned index) {
  static const char *const special[] = {"zeroext", "signext",   "inreg",      "byval",     "sret",
                                        "nest",    "swiftself", "swiftasync", "swifterror"};
  for (size_t i = 0; i < COUNT_OF(special) && has_attributes(holder, index); i++)
    if (find_attribute(holder, index, special[i]))
      return false;
  return !index || !pinned_by_argument(module, call, index - 1);
}

/* Only musttail is sure to become a jump, and it needs the caller's own signature. */
static bool can_guarantee_tail_call(struct module *module, LLVMValueRef call) {
  LLVMValueRef function = function_of(call);
  LLVMTypeRef signature = LLVMGetCalledFunctionType(call);
  bool can = is_in_tail_position(call) && signature == LLVMGlobalGetValueType(function) &&
             !LLVMIsFunctionVarArg(signature) &&
             LLVMGetInstructionCallConv(call) == LLVMGetFunctionCallConv(function) &&
             !LLVMGetNumOperandBundles(call) && !is_allocation(module, call) &&
             !string_attribute(module, call, "statepoint-id") &&
             !string_attribute(module, call, "statepoint-num-patch-bytes") &&
             !is_returned_in_memory(module, call);
  for (unsigned i = 0; can && i <= LLVMCountParamTypes(signature); i++)
    can = is_plain_to_pass(module, call, call, i) && is_plain_to_pass(module, function, call, i);
  return can;
}

static void repair(struct module *module, LLVMValueRef call, bool for_our_code_generator) {
  if (for_our_code_generator && can_guarantee_tail_call(module, call))
    LLVMSetTailCallKind(call, LLVMTailCallKindMustTail);
  if (leaves_function(call)) {
    add_string_attribute(module, call, "gc-leaf-function", "");
    return;
  }
  if (LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call)))
    call = call_as_if_fixed(module, call);
  if (is_returned_in_memory(module, call))
    call = return_through_pointer(module, call);
  else if (LLVMTypeOf(call) != module->nothing && is_x86(module))
    call = claim_x87_results(module, call);
  /* It would call the first field of the struct, whichever was extracted. */
  if (LLVMIsAExtractValueInst(LLVMGetCalledValue(call))) {
    LLVMValueRef callee = LLVMGetCalledValue(call);
    build_before(module, call);
    LLVMSetOperand(call, LLVMGetNumOperands(call) - 1,
                   build_assembly(module, LLVMTypeOf(callee), "", "=r,0", callee));
  }
}

/* longjmp restores the registers of the callers as they were at setjmp. If this function saves them
 * all, its return restores them again from where the collector has updated them. */
static void save_all_registers(struct module *module, LLVMValueRef function) {
  const char *clobbers =
      is_x86(module) ? "~{rbx},~{r12},~{r13},~{r14},~{r15}"
                     : "~{x19},~{x20},~{x21},~{x22},~{x23},~{x24},~{x25},~{x26},~{x27},~{x28}";
  if (!is_x86(module) && !is_aarch64(module))
    return;
  add_string_attribute(module, function, "frame-pointer", "all");
  build_at_entry(module, function);
  build_assembly(module, module->nothing, "", clobbers, NULL);
}

void repair_calls(struct module *module, LLVMValueRef function, bool for_our_code_generator) {
  bool returns_twice = false;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (call, block) {
      if (!is_call(call))
        continue;
      if (find_attribute(call, ON_FUNCTION, "returns_twice"))
        returns_twice = true;
      else if (is_safepoint(module, call))
        repair(module, call, for_our_code_generator);
    }
  if (returns_twice)
    save_all_registers(module, function);
}
