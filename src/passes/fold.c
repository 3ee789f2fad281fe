/* Folds explicit statepoints back into plain calls, so that one pipeline serves both kinds of
 * input. A relocate becomes the pointer that it relocates, with the base that it declares. */
#include "abi/llvm_map.h"
#include "src/ir/call_builder.h"
#include "src/passes/passes.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_LOOK = 32 };

bool is_statepoint(struct module *module, LLVMValueRef value) {
  return known_callee(module, value) == KNOWN_STATEPOINT;
}

static uint64_t number_at(LLVMValueRef call, unsigned operand) {
  return LLVMConstIntGetZExtValue(LLVMGetOperand(call, operand));
}

/* Whether base inference will find the declared base by itself. */
static bool is_evident_base(struct module *module, LLVMValueRef base, LLVMValueRef pointer) {
  for (unsigned step = 0; step < LONGEST_LOOK && pointer != base; step++) {
    if (!LLVMIsAGetElementPtrInst(pointer) && known_callee(module, pointer) != KNOWN_DERIVED)
      break;
    pointer = LLVMGetOperand(pointer, 0);
  }
  return pointer == base;
}

/* The builder is before the call. */
static LLVMValueRef with_declared_base(struct module *module, LLVMValueRef base,
                                       LLVMValueRef pointer) {
  LLVMTypeRef type = LLVMTypeOf(pointer);
  if (!is_reference(type) || LLVMIsConstant(pointer) || is_evident_base(module, base, pointer))
    return pointer;
  if (!is_vector(type))
    return build_marker(module, KNOWN_DERIVED, type, VALUES(base, pointer));
  LLVMTypeRef integers = shaped_like(module->i64, type);
  LLVMValueRef from = build_splat(
      module,
      LLVMBuildPtrToInt(module->builder, base, shaped_like(module->i64, LLVMTypeOf(base)), ""),
      type);
  return build_offset(module, base,
                      LLVMBuildSub(module->builder,
                                   LLVMBuildPtrToInt(module->builder, pointer, integers, ""), from,
                                   ""));
}

/* Without a gc-live bundle, the indices count the statepoint's own operands. */
static LLVMValueRef listed(LLVMValueRef statepoint, const struct call_parts *parts,
                           LLVMValueRef relocate, unsigned operand) {
  unsigned index = (unsigned)number_at(relocate, operand);
  return parts->has_bundle[BUNDLE_LIVE] ? parts->bundles[BUNDLE_LIVE].at[index]
                                        : LLVMGetOperand(statepoint, index);
}

static void gather_users(struct module *module, LLVMValueRef token, value_array *users) {
  EACH_USE (use, token)
    if (is_call(LLVMGetUser(use)))
      PUSH(&module->scratch, *users, LLVMGetUser(use));
}

static bool is_variadic_trampoline(LLVMValueRef callee) {
  return LLVMIsAFunction(callee) && LLVMGetLinkage(callee) == LLVMInternalLinkage &&
         !strncmp(name_of(callee), VARIADIC_TRAMPOLINE, strlen(VARIADIC_TRAMPOLINE));
}

static bool is_compressed_base(struct module *module, LLVMValueRef value) {
  return value ==
         LLVMConstIntToPtr(constant_i64(module, SP_LLVM_COMPRESSED_BASE), module->reference);
}

static _Noreturn void refuse_altered(struct module *module, LLVMValueRef relocate) {
  refuse(module, relocate,
         "this relocate of a compressed reference is not as `stillpoint rewrite` wrote it; run no "
         "optimizer after the rewriter");
}

/* What a compressed reference was before `stillpoint rewrite` widened it. */
static LLVMValueRef narrowed(struct module *module, LLVMValueRef relocate, LLVMValueRef wide) {
  LLVMValueRef bits = LLVMIsAIntToPtrInst(wide) ? LLVMGetOperand(wide, 0) : wide;
  if (!LLVMIsAPtrToIntInst(bits) || !is_compressed(LLVMTypeOf(LLVMGetOperand(bits, 0))))
    refuse_altered(module, relocate);
  return LLVMGetOperand(bits, 0);
}

static void fold_compressed(struct module *module, LLVMValueRef relocate, LLVMValueRef wide) {
  if (LLVMIsConstant(wide)) {
    LLVMReplaceAllUsesWith(relocate, wide);
    return;
  }
  LLVMValueRef narrow = narrowed(module, relocate, wide);
  value_array casts = {0};
  EACH_USE (use, relocate) {
    LLVMValueRef bits = LLVMGetUser(use);
    PUSH(&module->scratch, casts, bits);
    if (!LLVMIsAPtrToIntInst(bits))
      refuse_altered(module, relocate);
    EACH_USE (inner, bits) {
      if (LLVMTypeOf(LLVMGetUser(inner)) != LLVMTypeOf(narrow))
        refuse_altered(module, relocate);
      LLVMReplaceAllUsesWith(LLVMGetUser(inner), narrow);
      PUSH(&module->scratch, casts, LLVMGetUser(inner));
    }
  }
  erase_all(&casts);
}

/* Such deopt values only mark compressed references, which our maps tell by their kind. */
static void drop_compression_marks(struct module *module, struct call_parts *parts,
                                   struct table *kept_alive) {
  bool any = false;
  EACH (entry, parts->bundles[BUNDLE_LIVE])
    any |= is_compressed_base(module, *entry);
  EACH (value, parts->bundles[BUNDLE_DEOPT])
    any |= *value == constant_i64(module, SP_LLVM_COMPRESSED_ALLOCA);
  if (!any)
    return;
  EACH (value, parts->bundles[BUNDLE_DEOPT])
    table_add(kept_alive, *value);
  parts->bundles[BUNDLE_DEOPT].count = 0;
  parts->has_bundle[BUNDLE_DEOPT] = false;
}

/* Returns the entries of gc-live that no relocate will keep alive. */
static value_array fold_relocates(struct module *module, LLVMValueRef statepoint,
                                  struct call_parts *parts, const value_array *users) {
  struct table kept_alive = {.arena = &module->scratch};
  value_array others = {0};
  build_before(module, statepoint);
  EACH (relocate, *users) {
    if (known_callee(module, *relocate) != KNOWN_RELOCATE)
      continue;
    LLVMValueRef original = listed(statepoint, parts, *relocate, 2),
                 base = listed(statepoint, parts, *relocate, 1);
    if (LLVMTypeOf(original) != LLVMTypeOf(*relocate) ||
        lane_count(LLVMTypeOf(base)) > lane_count(LLVMTypeOf(original)) ||
        space_of(LLVMTypeOf(base)) != space_of(LLVMTypeOf(original)))
      refuse(module, *relocate,
             "a relocate, its pointer and its base must agree in address space and vector shape");
    if (is_compressed_base(module, base) && base != original) {
      fold_compressed(module, *relocate, original);
      continue;
    }
    LLVMValueRef pointer = with_declared_base(module, base, original);
    table_add(&kept_alive, original);
    if (!LLVMGetFirstUse(*relocate))
      PUSH(&module->scratch, others, pointer);
    LLVMReplaceAllUsesWith(*relocate, pointer);
  }
  drop_compression_marks(module, parts, &kept_alive);
  EACH (entry, parts->bundles[BUNDLE_LIVE])
    if (table_add(&kept_alive, *entry))
      PUSH(&module->scratch, others, *entry);
  return others;
}

static void copy_header(struct module *module, LLVMValueRef call, LLVMValueRef statepoint) {
  struct arena *arena = &module->scratch;
  add_string_attribute(module, call, "statepoint-id",
                       arena_format(arena, "%" PRIu64, number_at(statepoint, STATEPOINT_ID)));
  add_string_attribute(
      module, call, "statepoint-num-patch-bytes",
      arena_format(arena, "%" PRIu64, number_at(statepoint, STATEPOINT_PATCH_BYTES)));
  add_string_attribute(module, call, EXPLICIT_SAFEPOINT, "");
  if (number_at(statepoint, STATEPOINT_FLAGS) & STATEPOINT_DEOPT_LIVE_IN)
    add_string_attribute(module, call, "deopt-lowering", "live-in");
}

/* `stillpoint rewrite` sends a variadic call through a trampoline, with the callee last. */
static void bypass_trampoline(struct module *module, struct call_parts *parts) {
  if (!is_variadic_trampoline(parts->callee))
    return;
  parts->callee = POP(parts->arguments);
  LLVMTypeRef *types = NEW(&module->scratch, LLVMTypeRef, parts->arguments.count + 1);
  LLVMGetParamTypes(parts->type, types);
  parts->type =
      LLVMFunctionType(LLVMGetReturnType(parts->type), types, parts->arguments.count, true);
}

static void fold(struct module *module, LLVMValueRef statepoint) {
  value_array users = {0};
  gather_users(module, statepoint, &users);
  if (LLVMIsAInvokeInst(statepoint) && landing_pad_of(statepoint))
    gather_users(module, landing_pad_of(statepoint), &users);
  struct call_parts parts = parts_of_call(module, statepoint);
  parts.bundles[BUNDLE_LIVE] = fold_relocates(module, statepoint, &parts, &users);
  parts.has_bundle[BUNDLE_LIVE] = false;
  parts.has_bundle[BUNDLE_TRANSITION] |=
      number_at(statepoint, STATEPOINT_FLAGS) & STATEPOINT_TRANSITION;
  parts.type =
      LLVMGetTypeAttributeValue(find_attribute(statepoint, STATEPOINT_CALLEE + 1, "elementtype"));
  parts.callee = LLVMGetOperand(statepoint, STATEPOINT_CALLEE);
  parts.arguments.at += STATEPOINT_ARGUMENTS;
  parts.arguments.count = (uint32_t)number_at(statepoint, STATEPOINT_ARGUMENT_COUNT);
  /* The callee of a patchable call is ignored, but the optimizer would act on what it knows of it.
   */
  if (number_at(statepoint, STATEPOINT_PATCH_BYTES) && meets_optimizer(module))
    parts.callee = LLVMConstIntToPtr(constant_i64(module, 1), LLVMTypeOf(parts.callee));
  bypass_trampoline(module, &parts);
  LLVMValueRef call = build_call_like(module, statepoint, &parts);
  copy_call_attributes(module, call, 0, statepoint, STATEPOINT_ARGUMENTS, parts.arguments.count);
  copy_header(module, call, statepoint);
  EACH (user, users)
    if (known_callee(module, *user) == KNOWN_RESULT) {
      copy_value_attributes(call, LLVMAttributeReturnIndex, *user, LLVMAttributeReturnIndex);
      LLVMReplaceAllUsesWith(*user, call);
    }
  PUSH(&module->scratch, users, statepoint);
  erase_all(&users);
}

/* A statepoint's users come after it, so in this order each finds its operands already folded. */
static void fold_function(struct module *module, LLVMValueRef function) {
  tidy_function(module, function);
  struct flow flow = flow_of(module, function);
  value_array instructions = instructions_in_order(module, &flow), statepoints = {0};
  EACH (instruction, instructions) {
    enum known known = known_callee(module, *instruction);
    if (known == KNOWN_STATEPOINT)
      PUSH(&module->scratch, statepoints, *instruction);
    else if (is_call(*instruction) && (known == KNOWN_NOTHING || is_library_function(known)) &&
             !has_deopt_values(module, *instruction))
      add_string_attribute(module, *instruction, "gc-leaf-function", "");
    else if ((known == KNOWN_RELOCATE || known == KNOWN_RESULT) &&
             LLVMIsConstant(LLVMGetOperand(*instruction, 0)))
      replace_instruction(*instruction, LLVMConstNull(LLVMTypeOf(*instruction)));
  }
  EACH (statepoint, statepoints)
    fold(module, *statepoint);
}

static void delete_trampolines(struct module *module) {
  for (LLVMValueRef function = LLVMGetFirstFunction(module->ir), next; function; function = next) {
    next = LLVMGetNextFunction(function);
    if (is_variadic_trampoline(function) && !LLVMGetFirstUse(function))
      LLVMDeleteFunction(function);
  }
}

void fold_statepoints(struct module *module) {
  struct table functions = {.arena = &module->arena};
  EACH_FUNCTION (intrinsic, module)
    if (known_function(module, intrinsic) == KNOWN_STATEPOINT)
      EACH_USE (use, intrinsic)
        table_add(&functions, function_of(LLVMGetUser(use)));
  for (int folds = 0; folds < 2 && functions.count; folds++) {
    EACH_FUNCTION (function, module) {
      if (!table_get(&functions, function))
        continue;
      if (!is_managed(function))
        refuse(module, function,
               "a function with statepoints needs a strategy such as gc \"statepoint-example\"");
      (folds ? fold_function : check_stale_uses)(module, function);
      arena_reset(&module->scratch);
    }
    stop_if_reported(module);
  }
  if (functions.count)
    delete_trampolines(module);
}
