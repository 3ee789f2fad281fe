/* LLVM has no relocates for an ordinary landing pad, nor for the second return of setjmp. A value
 * that is live there waits in an alloca that is a root. A derived pointer waits as its base and its
 * offset. */
#include "src/explicit/explicit.h"

static struct stack_root new_slot(struct rewriting *state, LLVMTypeRef type) {
  struct module *module = state->module;
  LLVMBuilderRef at_entry = LLVMCreateBuilderInContext(module->context);
  LLVMPositionBuilderBefore(at_entry,
                            LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(state->function)));
  struct stack_root slot = {LLVMBuildAlloca(at_entry, type, ""), {EXTRA_RUNS}};
  LLVMBuildStore(at_entry, LLVMConstNull(type), slot.alloca);
  LLVMDisposeBuilder(at_entry);
  PUSH(&module->arena, slot.extra.runs, {0, 1, size_of(module, type), is_compressed(type)});
  return slot;
}

/* These are roots at every safepoint, since longjmp may come from any. */
void add_slots_for_second_return(struct rewriting *state, struct safepoint *safepoint) {
  EACH (live, safepoint->live) {
    LLVMTypeRef type = LLVMTypeOf(state->tracked.at[live->tracked].value);
    for (unsigned lane = 0; lane < lane_count(type); lane++) {
      PUSH(&state->module->scratch, safepoint->slots, new_slot(state, lane_type(type)));
      PUSH(&state->module->scratch, state->stack_roots, LAST(safepoint->slots));
    }
  }
}

static struct stack_root pad_slot(struct rewriting *state, LLVMTypeRef type, uint32_t used[2]) {
  bool compressed = is_compressed(type);
  if (used[compressed] == state->pad_slots[compressed].count)
    PUSH(&state->module->scratch, state->pad_slots[compressed], new_slot(state, type));
  return state->pad_slots[compressed].at[used[compressed]++];
}

struct spilled spill(struct rewriting *state, const struct safepoint *safepoint,
                     bool returns_twice) {
  struct module *module = state->module;
  LLVMBuilderRef builder = module->builder;
  struct spilled spilled = {.is_all = returns_twice};
  uint32_t used[2] = {0};
  EACH (live, safepoint->live) {
    if (!returns_twice && !live->after_unwinding)
      continue;
    LLVMValueRef pointer = state->tracked.at[live->tracked].current;
    LLVMValueRef base = state->tracked.at[state->tracked.at[live->tracked].base].current,
                 offset = NULL;
    LLVMTypeRef type = LLVMTypeOf(pointer), integers = shaped_like(module->i64, type);
    if (pointer != base) {
      LLVMValueRef address = LLVMBuildPtrToInt(builder, pointer, integers, "");
      offset = LLVMBuildSub(builder, address, LLVMBuildPtrToInt(builder, base, integers, ""), "");
    }
    PUSH(&module->scratch, spilled.offsets, offset);
    for (unsigned lane = 0; lane < lane_count(type); lane++) {
      PUSH(&module->scratch, spilled.slots,
           returns_twice ? safepoint->slots.at[spilled.slots.count]
                         : pad_slot(state, lane_type(type), used));
      LLVMValueRef scalar =
          is_vector(type) ? LLVMBuildExtractElement(builder, base, constant_i64(module, lane), "")
                          : base;
      LLVMSetVolatile(LLVMBuildStore(builder, scalar, LAST(spilled.slots).alloca), returns_twice);
    }
  }
  return spilled;
}

void reload(struct rewriting *state, const struct safepoint *safepoint, struct spilled spilled,
            LLVMBasicBlockRef from_start_of) {
  struct module *module = state->module;
  uint32_t slot = 0, index = 0;
  EACH (live, safepoint->live) {
    if (!spilled.is_all && !live->after_unwinding)
      continue;
    LLVMValueRef original = state->tracked.at[live->tracked].value,
                 value = LLVMConstNull(LLVMTypeOf(original));
    for (unsigned lane = 0; lane < lane_count(LLVMTypeOf(original)); lane++) {
      LLVMValueRef scalar = LLVMBuildLoad2(module->builder, lane_type(LLVMTypeOf(original)),
                                           spilled.slots.at[slot++].alloca, "");
      LLVMSetVolatile(scalar, spilled.is_all);
      value = is_vector(LLVMTypeOf(original))
                  ? LLVMBuildInsertElement(module->builder, value, scalar,
                                           constant_i64(module, lane), "")
                  : scalar;
    }
    LLVMValueRef offset = spilled.offsets.at[index++];
    value = offset ? build_offset(module, value, offset) : value;
    name_after(module, value, original, ".reloaded");
    redefine(state, live->tracked, value, from_start_of);
  }
}
