/* Builds one gc.statepoint, with its result and its relocates. */
#include "abi/llvm_map.h"
#include "src/explicit/explicit.h"

#include <stdlib.h>
#include <string.h>

struct building {
  struct rewriting *state;
  LLVMValueRef call;
  struct safepoint *safepoint;
  struct call_parts parts;
  struct statepoint_note note;
  uint32_t sentinel; /* its place in gc-live, or NONE */
  struct table needs_relocation;
};

/* Only for x86-64 can LLVM relocate a vector whose length is no power of two. */
static LLVMTypeRef relocatable_type(struct module *module, LLVMTypeRef type) {
  if (!is_vector(type) || targets(module, "x86_64"))
    return type;
  return LLVMVectorType(lane_type(type), rounded_lane_count(type));
}

/* Drops lanes, or adds null ones. */
static LLVMValueRef with_lanes_of(struct module *module, LLVMValueRef value, LLVMTypeRef shape) {
  unsigned given = lane_count(LLVMTypeOf(value)), wanted = lane_count(shape);
  if (given == wanted)
    return value;
  LLVMValueRef *mask = NEW(&module->scratch, LLVMValueRef, wanted);
  for (unsigned i = 0; i < wanted; i++)
    mask[i] = LLVMConstInt(module->i32, MIN(i, given), false);
  return LLVMBuildShuffleVector(module->builder, value, LLVMConstNull(LLVMTypeOf(value)),
                                LLVMConstVector(mask, wanted), "");
}

static LLVMValueRef relocatable(struct module *module, LLVMValueRef value) {
  return with_lanes_of(module, value, relocatable_type(module, LLVMTypeOf(value)));
}

static uint32_t add_live(struct building *building, LLVMValueRef value) {
  PUSH(&building->state->module->scratch, building->parts.bundles[BUNDLE_LIVE], value);
  return building->parts.bundles[BUNDLE_LIVE].count - 1;
}

static void add_deopt(struct building *building, LLVMValueRef value) {
  PUSH(&building->state->module->scratch, building->parts.bundles[BUNDLE_DEOPT], value);
}

/* Only address space 1 can be relocated, so a compressed reference travels in the low half of one.
 */
static LLVMValueRef resize(struct module *module, LLVMValueRef pointer, LLVMTypeRef lane) {
  LLVMTypeRef shape = LLVMTypeOf(pointer);
  LLVMValueRef bits =
      LLVMBuildPtrToInt(module->builder, pointer, shaped_like(module->i32, shape), "");
  return LLVMBuildIntToPtr(module->builder, bits, shaped_like(lane, shape), "");
}

static void mark_as_compressed(struct building *building, LLVMValueRef value) {
  if (building->note.own_deopt_count)
    refuse(building->state->module, building->call,
           "version 3 stack maps cannot describe compressed references at a call that has deopt "
           "values of its own");
  add_deopt(building, value);
}

static bool is_deopt_value(const struct building *building, LLVMValueRef value) {
  for (uint32_t i = 0; i < building->note.own_deopt_count; i++)
    if (building->parts.bundles[BUNDLE_DEOPT].at[i] == value)
      return true;
  return false;
}

/* LLVM takes a deopt value that has no relocation for a full reference and a base. So the value
 * that is listed must be the one in the bundle, and its relocation must stay. */
static void list_as(struct building *building, struct tracked *tracked, LLVMValueRef listed) {
  tracked->list_index = add_live(building, listed);
  if (listed == tracked->current || is_vector(LLVMTypeOf(listed)) ||
      !is_deopt_value(building, tracked->current))
    return;
  table_add(&building->needs_relocation, tracked);
  for (uint32_t i = 0; i < building->note.own_deopt_count; i++)
    if (building->parts.bundles[BUNDLE_DEOPT].at[i] == tracked->current)
      building->parts.bundles[BUNDLE_DEOPT].at[i] = listed;
}

static void list_compressed(struct building *building, struct tracked *tracked) {
  struct module *module = building->state->module;
  LLVMValueRef wide = relocatable(module, resize(module, tracked->current, module->reference));
  list_as(building, tracked, wide);
  if (building->sentinel == NONE)
    building->sentinel =
        add_live(building, LLVMConstIntToPtr(constant_i64(module, SP_LLVM_COMPRESSED_BASE),
                                             module->reference));
  if (!building->state->notes)
    mark_as_compressed(building, wide);
}

/* LLVM would compute a constant offset again, in place of relocating it. */
static void list_full(struct building *building, struct tracked *tracked) {
  struct module *module = building->state->module;
  LLVMValueRef value = tracked->current;
  if (&building->state->tracked.at[tracked->base] != tracked && !is_vector(LLVMTypeOf(value)) &&
      is_deopt_value(building, value))
    value = LLVMBuildFreeze(module->builder, value, "");
  list_as(building, tracked, relocatable(module, value));
}

static void list_values(struct building *building) {
  struct rewriting *state = building->state;
  value_array own = building->parts.bundles[BUNDLE_LIVE];
  building->parts.bundles[BUNDLE_LIVE] = (value_array){0};
  building->parts.has_bundle[BUNDLE_LIVE] = false;
  EACH (live, building->safepoint->live) {
    struct tracked *tracked = &state->tracked.at[live->tracked];
    if (is_compressed(LLVMTypeOf(tracked->value)))
      list_compressed(building, tracked);
    else
      list_full(building, tracked);
  }
  EACH (value, own)
    if (!state->notes && LLVMIsAAllocaInst(*value) &&
        !holds_references(state->module, LLVMGetAllocatedType(*value)))
      add_live(building, *value);
}

/* In version 3, an alloca in gc-live is one reference. */
static void list_stack_root(struct building *building, const struct stack_root *root) {
  struct module *module = building->state->module;
  const run_array *runs = &root->extra.runs;
  if (building->state->notes) {
    add_deopt(building, root->alloca);
    PUSH(&module->arena, building->note.extras, root->extra);
  } else if (runs->count == 1 && runs->at->count == 1 && !runs->at->offset) {
    if (runs->at->compressed) {
      mark_as_compressed(building, constant_i64(module, SP_LLVM_COMPRESSED_ALLOCA));
      add_deopt(building, root->alloca);
    } else {
      add_live(building, root->alloca);
    }
  } else {
    refuse(module, root->alloca,
           "gc-live can describe an alloca only if it is a single reference; give each reference "
           "an alloca of its own, or compile with --stackmap=compact");
  }
}

static void list_pinned(struct building *building) {
  struct module *module = building->state->module;
  EACH (pinned, building->safepoint->pinned) {
    if (!building->state->notes)
      refuse(module, building->call,
             "version 3 stack maps cannot describe an object that must stay in place while a "
             "callee has its "
             "bytes; compile with --stackmap=compact");
    add_deopt(building, building->state->tracked.at[*pinned].current);
    PUSH(&module->arena, building->note.extras, {EXTRA_PINNED});
  }
}

/* Our maps name places that are aligned to 4 bytes. */
static void align_deopt_values(struct building *building) {
  struct module *module = building->state->module;
  EACH (value, building->parts.bundles[BUNDLE_DEOPT]) {
    if (is_integer(LLVMTypeOf(*value)) && bits_of(module, LLVMTypeOf(*value)) < 32 &&
        !LLVMIsConstant(*value))
      *value = LLVMBuildZExt(module->builder, *value, module->i32, "");
    else if (LLVMIsAAllocaInst(*value))
      LLVMSetAlignment(*value, MAX(LLVMGetAlignment(*value), 4));
  }
}

static uint64_t take_number(struct module *module, LLVMValueRef call, const char *attribute,
                            uint64_t otherwise) {
  const char *text = string_attribute(module, call, attribute);
  return text ? strtoull(text, NULL, 10) : otherwise;
}

/* Only x86-64 can compile a transition, and it compiles it to nothing. */
static unsigned choose_flags(struct building *building) {
  struct module *module = building->state->module;
  if (!targets(module, "x86_64")) {
    building->parts.has_bundle[BUNDLE_TRANSITION] = false;
    building->parts.bundles[BUNDLE_TRANSITION].count = 0;
  }
  const char *lowering = building->note.own_deopt_count
                             ? string_attribute(module, building->call, "deopt-lowering")
                             : NULL;
  /* A walker cannot read registers that the callee may change, and LLVM runs out of them. */
  bool is_live_in = lowering && !strcmp(lowering, "live-in") && writes_explicit_ir(module);
  return (building->parts.has_bundle[BUNDLE_TRANSITION] ? STATEPOINT_TRANSITION : 0) |
         (is_live_in ? STATEPOINT_DEOPT_LIVE_IN : 0);
}

static LLVMValueRef build_token(struct building *building) {
  static const char *const directives[] = {"statepoint-id", "statepoint-num-patch-bytes",
                                           EXPLICIT_SAFEPOINT, "gc-leaf-function"};
  struct rewriting *state = building->state;
  struct module *module = state->module;
  struct call_parts inner = building->parts, *outer = &building->parts;
  for (unsigned i = 0; i < inner.arguments.count; i++)
    if (find_attribute(building->call, i + 1, "swifterror"))
      refuse(module, building->call,
             "a safepoint cannot pass a swifterror argument; return the error, or pass a plain "
             "pointer");
  uint64_t id = building->note.id =
      take_number(module, building->call, "statepoint-id", SP_DEFAULT_STATEPOINT_ID);
  LLVMValueRef header[] = {
      NULL,
      LLVMConstInt(module->i32,
                   (uint32_t)take_number(module, building->call, "statepoint-num-patch-bytes", 0),
                   false),
      inner.callee, LLVMConstInt(module->i32, inner.arguments.count, false),
      LLVMConstInt(module->i32, choose_flags(building), false)};
  if (state->notes) {
    id = state->notes->count;
    PUSH(&module->arena, *state->notes, building->note);
  }
  header[STATEPOINT_ID] = constant_i64(module, id);
  outer->arguments = (value_array){0};
  for (uint32_t i = 0; i < STATEPOINT_ARGUMENTS + inner.arguments.count + 2; i++) {
    uint32_t own = i - STATEPOINT_ARGUMENTS;
    LLVMValueRef argument =
        own < inner.arguments.count ? inner.arguments.at[own] : LLVMConstNull(module->i32);
    PUSH(&module->scratch, outer->arguments, i < STATEPOINT_ARGUMENTS ? header[i] : argument);
  }
  outer->callee = declare_intrinsic(module, KNOWN_STATEPOINT, LLVMTypeOf(inner.callee));
  outer->type = LLVMGlobalGetValueType(outer->callee);
  LLVMValueRef token = build_call_like(module, building->call, outer);
  LLVMAddCallSiteAttribute(
      token, STATEPOINT_CALLEE + 1,
      LLVMCreateTypeAttribute(module->context,
                              LLVMGetEnumAttributeKindForName("elementtype", strlen("elementtype")),
                              inner.type));
  copy_call_attributes(module, token, STATEPOINT_ARGUMENTS, building->call, 0,
                       inner.arguments.count);
  for (size_t i = 0; i < COUNT_OF(directives) && LLVMGetCallSiteAttributeCount(token, ON_FUNCTION);
       i++)
    LLVMRemoveCallSiteStringAttribute(token, ON_FUNCTION, directives[i],
                                      (unsigned)strlen(directives[i]));
  return token;
}

static LLVMValueRef build_projection(struct module *module, enum known intrinsic, LLVMTypeRef type,
                                     LLVMValueRef *arguments, unsigned count) {
  LLVMValueRef callee = declare_intrinsic(module, intrinsic, type);
  return LLVMBuildCall2(module->builder, LLVMGlobalGetValueType(callee), callee, arguments, count,
                        "");
}

static void build_relocates(struct building *building, LLVMValueRef token,
                            LLVMBasicBlockRef from_start_of, bool is_unwinding) {
  struct rewriting *state = building->state;
  struct module *module = state->module;
  EACH (live, building->safepoint->live) {
    const struct tracked *tracked = &state->tracked.at[live->tracked];
    if (is_unwinding && !live->after_unwinding)
      continue;
    LLVMTypeRef type = LLVMTypeOf(tracked->value);
    uint32_t base =
        is_compressed(type) ? building->sentinel : state->tracked.at[tracked->base].list_index;
    LLVMValueRef value = build_projection(
        module, KNOWN_RELOCATE, relocatable_type(module, shaped_like(module->reference, type)),
        VALUES(token, LLVMConstInt(module->i32, base, false),
               LLVMConstInt(module->i32, tracked->list_index, false)));
    LLVMSetInstructionCallConv(value, LLVMColdCallConv);
    if (table_get(&building->needs_relocation, tracked))
      build_assembly(module, module->nothing, "", "r", value);
    value = with_lanes_of(module, value, type);
    if (is_compressed(type))
      value = resize(module, value, lane_type(type));
    name_after(module, value, tracked->value, ".relocated");
    redefine(state, live->tracked, value, from_start_of);
  }
}

static void build_result(struct building *building, LLVMValueRef token) {
  struct rewriting *state = building->state;
  LLVMValueRef call = building->call;
  if (!LLVMGetFirstUse(call) && table_get_index(&state->numbers, call) == NONE)
    return;
  LLVMValueRef result =
      build_projection(state->module, KNOWN_RESULT, LLVMTypeOf(call), VALUES(token));
  copy_value_attributes(result, LLVMAttributeReturnIndex, call, LLVMAttributeReturnIndex);
  name_after(state->module, result, call, "");
  LLVMReplaceAllUsesWith(call, result);
  uint32_t number = table_get_index(&state->numbers, call);
  if (number != NONE) {
    table_set_index(&state->numbers, result, number);
    state->tracked.at[number].value = state->tracked.at[number].current = result;
  }
}

void build_safepoint(struct rewriting *state, LLVMValueRef call, struct safepoint *safepoint) {
  struct module *module = state->module;
  LLVMValueRef pad = LLVMIsAInvokeInst(call) ? landing_pad_of(call) : NULL;
  LLVMBasicBlockRef normal = pad ? LLVMGetNormalDest(call) : NULL,
                    unwinding = pad ? LLVMGetUnwindDest(call) : NULL;
  bool has_token_pad = pad && LLVMGetTypeKind(LLVMTypeOf(pad)) == LLVMTokenTypeKind;
  build_before(module, call);
  if (find_attribute(call, ON_FUNCTION, "returns_twice")) {
    struct spilled spilled = spill(state, safepoint, true);
    build_after(module, call);
    reload(state, safepoint, spilled, normal);
    if (pad) {
      build_at_start(module, unwinding);
      reload(state, safepoint, spilled, unwinding);
    }
    return;
  }
  struct building building = {state,
                              call,
                              safepoint,
                              parts_of_call(module, call),
                              .sentinel = NONE,
                              .needs_relocation.arena = &module->scratch};
  building.note.own_deopt_count = building.parts.bundles[BUNDLE_DEOPT].count;
  if (state->notes || uses_builtin_collector(module))
    align_deopt_values(&building);
  list_values(&building);
  struct spilled spilled =
      pad && !has_token_pad ? spill(state, safepoint, false) : (struct spilled){0};
  EACH (root, spilled.slots)
    list_stack_root(&building, root);
  EACH (root, state->stack_roots)
    list_stack_root(&building, root);
  list_pinned(&building);
  LLVMValueRef token = build_token(&building);
  if (pad) {
    build_at_start(module, unwinding);
    if (has_token_pad)
      build_relocates(&building, pad, unwinding, true);
    else
      reload(state, safepoint, spilled, unwinding);
    build_at_start(module, normal);
  }
  build_result(&building, token);
  build_relocates(&building, token, normal, false);
  PUSH(&module->scratch, state->replaced, call);
}
