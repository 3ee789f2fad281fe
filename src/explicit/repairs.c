/* LLVM's code generator lowers a statepoint apart from other calls, and gets several kinds wrong.
 * Each is rewritten here into a kind that it gets right, with the same effect. */
#include "src/explicit/explicit.h"

#include <string.h>

enum { ARGUMENT_REGISTERS_OF_AARCH64 = 8 };

static bool is_x86(const struct module *module) {
  return targets(module, "x86_64");
}

static bool is_aarch64(const struct module *module) {
  return targets(module, "aarch64") || targets(module, "arm64");
}

struct register_count {
  struct result_registers registers;
  unsigned vector_bits; /* of one register, once a wide vector has made that matter */
};

/* Other targets also round a vector's length up to fill half a register. */
static bool is_whole(struct module *module, LLVMTypeRef vector, unsigned vector_bits) {
  return travels_whole(module, vector, MAX(vector_bits, 128)) ||
         (!is_x86(module) && lane_count(vector) > 1 &&
          rounded_lane_count(vector) * bits_of(module, lane_type(vector)) == 64);
}

/* The scalars and whole vectors in which a value of the function travels. */
static leaf_array pieces_of(struct module *module, LLVMValueRef function, LLVMTypeRef type,
                            struct register_count *count) {
  leaf_array leaves = leaves_of(module, type), pieces = {0};
  EACH (leaf, leaves) {
    unsigned lanes = lane_count(leaf->type);
    if (lanes > 1 && bits_of(module, leaf->type) > 128 && !count->vector_bits)
      count->vector_bits = vector_register_bits(module, function);
    if (is_whole(module, leaf->type, count->vector_bits))
      PUSH(&module->scratch, pieces, *leaf);
    else
      for (unsigned lane = 0; lane < lanes; lane++)
        PUSH(&module->scratch, pieces,
             {lane_type(leaf->type), leaf->offset + lane * size_of(module, lane_type(leaf->type))});
  }
  return pieces;
}

static enum result_bank count_piece(struct module *module, LLVMTypeRef type,
                                    struct register_count *count) {
  enum result_bank bank = take_result_register(&count->registers, type);
  unsigned width = bank == RESULT_GENERAL ? 64 : MAX(count->vector_bits, 128);
  count->registers.taken[bank] += (bits_of(module, type) - 1) / width;
  return bank;
}

static void count_registers(struct module *module, LLVMValueRef function, LLVMTypeRef type,
                            struct register_count *count) {
  leaf_array pieces = pieces_of(module, function, type, count);
  EACH (piece, pieces)
    count_piece(module, piece->type, count);
}

/* Arguments, and results on other targets, never overflow to an x87 stack. */
static unsigned vectors_in(const struct register_count *count) {
  return count->registers.taken[RESULT_VECTOR] + count->registers.taken[RESULT_X87];
}

/* Whether LLVM returns the type through a hidden pointer. */
static bool is_returned_in_memory(struct module *module, LLVMValueRef call) {
  LLVMTypeRef type = LLVMTypeOf(call);
  struct register_count count = {{LLVMGetInstructionCallConv(call)}};
  if (type == module->nothing ||
      (!is_aggregate(type) && !is_vector(type) && size_of(module, type) <= 8))
    return false;
  count_registers(module, function_of(call), type, &count);
  if (is_x86(module))
    return !are_enough(&count.registers);
  unsigned most = is_aarch64(module) ? ARGUMENT_REGISTERS_OF_AARCH64 : 2;
  return count.registers.taken[RESULT_GENERAL] > most || vectors_in(&count) > most;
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

/* A result on the x87 stack crashes it. So the call gives only the other pieces, and an empty piece
 * of assembly claims what the callee has left there. */
static LLVMValueRef claim_x87_results(struct module *module, LLVMValueRef call) {
  struct register_count count = {{LLVMGetInstructionCallConv(call)}};
  leaf_array pieces = pieces_of(module, function_of(call), LLVMTypeOf(call), &count);
  LLVMTypeRef *others = NEW(&module->scratch, LLVMTypeRef, pieces.count);
  bool *is_x87 = NEW(&module->scratch, bool, pieces.count);
  unsigned other_count = 0;
  for (uint32_t i = 0; i < pieces.count; i++) {
    is_x87[i] = count_piece(module, pieces.at[i].type, &count) == RESULT_X87;
    if (!is_x87[i])
      others[other_count++] = pieces.at[i].type;
  }
  unsigned x87 = count.registers.taken[RESULT_X87];
  if (!x87)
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
      module, x87 == 1 ? wide : LLVMStructTypeInContext(module->context, pair, 2, false), "",
      arena_format(&module->scratch, "={st},%s{st(1)},%s", x87 == 1 ? "~" : "=",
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
      count_registers(module, function_of(call), type, &count);
    else if (is_aggregate(type) || size_of(module, type) > 8)
      refuse(module, call,
             "an unnamed argument of more than 8 bytes is not supported at a safepoint on this "
             "target");
    for (unsigned taken = count.registers.taken[RESULT_GENERAL];
         i == named && taken < ARGUMENT_REGISTERS_OF_AARCH64; taken++)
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
    count_registers(module, function_of(call), LLVMTypeOf(parts.arguments.at[i]), &all);
    if (pinned_by_argument(module, call, i) == parts.arguments.at[i])
      parts.arguments.at[i] =
          LLVMBuildAddrSpaceCast(module->builder, parts.arguments.at[i], module->pointer, "");
  }
  bool is_system_v = is_x86(module) && !targets(module, "windows"),
       is_apple = is_aarch64(module) && targets(module, "apple");
  if (is_system_v) {
    PUSH(&module->scratch, parts.arguments, parts.callee);
    parts.callee = variadic_trampoline(module, MIN(vectors_in(&all), 8));
  } else if (is_apple) {
    move_to_stack(module, call, &parts, named);
  } else if (vectors_in(&all) && !(is_aarch64(module) && targets(module, "linux"))) {
    refuse(module, call,
           "a variadic call with floating-point arguments is not supported at a safepoint on this "
           "target");
  }
  parts.type = signature_of(module, LLVMTypeOf(call), parts.arguments.at, parts.arguments.count);
  LLVMValueRef repaired = build_call_like(module, call, &parts);
  copy_call_attributes(module, repaired, 0, call, 0,
                       is_apple ? named : LLVMGetNumArgOperands(call));
  copy_value_attributes(repaired, LLVMAttributeReturnIndex, call, LLVMAttributeReturnIndex);
  /* A variadic callee leaves its arguments on the stack, as under these conventions any does. */
  if (LLVMGetInstructionCallConv(call) == TAIL_CONVENTION)
    LLVMSetInstructionCallConv(repaired, LLVMFastCallConv);
  else if (LLVMGetInstructionCallConv(call) == SWIFT_TAIL_CONVENTION)
    LLVMSetInstructionCallConv(repaired, LLVMSwiftCallConv);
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
          promises_tail_calls(convention) &&
          !LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call)));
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
  /* It would keep roots in registers that no stack walker follows. */
  if (for_our_code_generator && module->options->roots == STILLPOINT_ROOTS_REGISTERS &&
      preserves_more(LLVMGetInstructionCallConv(call)))
    LLVMSetInstructionCallConv(call, LLVMCCallConv);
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

bool keeps_frame(struct module *module, LLVMValueRef call) {
  return !leaves_function(call) || is_returned_in_memory(module, call);
}

void repair_calls(struct module *module, LLVMValueRef function, bool for_our_code_generator) {
  bool returns_twice = false;
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (call, block) {
      if (!is_call(call))
        continue;
      if (leaves_function(call) && is_returned_in_memory(module, call) &&
          !keep_frame_at(module, call))
        refuse(module, call,
               "LLVM's back end cannot make a tail call whose result is returned in memory; use an "
               "sret parameter");
      if (find_attribute(call, ON_FUNCTION, "returns_twice"))
        returns_twice = true;
      else if (is_safepoint(module, call))
        repair(module, call, for_our_code_generator);
    }
  if (returns_twice)
    save_all_registers(module, function);
}

/* Under coldcc a callee restores every register but rax, even one that holds its result. */
static bool loses_result(struct module *module, LLVMValueRef function, LLVMTypeRef type) {
  struct register_count count = {{LLVMColdCallConv}};
  if (type != module->nothing)
    count_registers(module, function, type, &count);
  return are_enough(&count.registers) &&
         (count.registers.taken[RESULT_GENERAL] > 1 || count.registers.taken[RESULT_VECTOR]);
}

void repair_cold_results(struct module *module) {
  if (!is_x86(module))
    return;
  EACH_FUNCTION (function, module) {
    if (LLVMGetFunctionCallConv(function) == LLVMColdCallConv &&
        loses_result(module, function, LLVMGetReturnType(LLVMGlobalGetValueType(function))))
      LLVMSetFunctionCallConv(function, LLVMCCallConv);
    EACH_BLOCK (block, function)
      EACH_INSTRUCTION (call, block)
        if (is_call(call) && LLVMGetInstructionCallConv(call) == LLVMColdCallConv &&
            loses_result(module, function, LLVMTypeOf(call)))
          LLVMSetInstructionCallConv(call, LLVMCCallConv);
    arena_reset(&module->scratch);
  }
}
