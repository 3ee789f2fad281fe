/* References in stack memory. A map lists each static alloca that holds some at every safepoint of
 * its function, so those must be valid from the function's entry to its exit. */
#include "abi/unit.h"
#include "src/passes/passes.h"

/* More references than this are cleared by a memset, which also keeps the alloca in memory. */
enum { MOST_TYPED_STORES = 64, FRAME_ALIGNMENT = 16 };

static bool is_root_alloca(struct module *module, LLVMValueRef value) {
  return LLVMIsAAllocaInst(value) && holds_references(module, LLVMGetAllocatedType(value));
}

bool has_place_in_frame(LLVMValueRef alloca) {
  return is_static_alloca(alloca) && LLVMGetAlignment(alloca) <= FRAME_ALIGNMENT;
}

static LLVMValueRef build_count(struct module *module, LLVMValueRef alloca) {
  return LLVMBuildIntCast2(module->builder, LLVMGetOperand(alloca, 0), module->i64, false, "");
}

static void clear(struct module *module, LLVMValueRef alloca) {
  LLVMTypeRef type = LLVMGetAllocatedType(alloca);
  uint64_t size = size_of(module, type);
  LLVMValueRef count = build_count(module, alloca);
  if (count != constant_i64(module, 1) || size > (uint64_t)MOST_TYPED_STORES * 8) {
    LLVMValueRef bytes = LLVMBuildMul(module->builder, count, constant_i64(module, size), "");
    LLVMBuildMemSet(module->builder, alloca, LLVMConstNull(module->i8), bytes, 1);
    return;
  }
  leaf_array leaves = leaves_of(module, type);
  EACH (leaf, leaves)
    if (is_traced(leaf->type)) {
      LLVMValueRef slot = build_offset(module, alloca, constant_i64(module, leaf->offset));
      LLVMSetAlignment(LLVMBuildStore(module->builder, LLVMConstNull(leaf->type), slot), 1);
    }
}

void clear_allocas(struct module *module, LLVMValueRef function) {
  value_array allocas = {0};
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      enum known known = known_callee(module, instruction);
      if (is_root_alloca(module, instruction))
        PUSH(&module->scratch, allocas, instruction);
      else if ((known == KNOWN_LIFETIME_START || known == KNOWN_LIFETIME_END) &&
               is_root_alloca(module,
                              LLVMGetOperand(instruction, LLVMGetNumArgOperands(instruction) - 1)))
        LLVMInstructionEraseFromParent(instruction);
    }
  EACH (alloca, allocas) {
    LLVMValueRef first = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function));
    if (is_static_alloca(*alloca) && *alloca != first) {
      build_before(module, first);
      move_to_builder(module, *alloca);
    }
    build_after(module, *alloca);
    clear(module, *alloca);
  }
}

/* The caller's frame holds a byval argument, but the caller's map does not describe it. */
static void copy_byval_arguments(struct module *module, LLVMValueRef function) {
  for (unsigned i = 0; i < LLVMCountParams(function); i++) {
    LLVMTypeRef type = byval_type(function, i);
    if (!type || !holds_references(module, type))
      continue;
    LLVMValueRef argument = LLVMGetParam(function, i);
    build_at_entry(module, function);
    LLVMValueRef copy = LLVMBuildAlloca(module->builder, type, "");
    LLVMAttributeRef alignment = find_attribute(function, i + 1, "align");
    if (alignment)
      LLVMSetAlignment(copy,
                       MAX(LLVMGetAlignment(copy), (unsigned)LLVMGetEnumAttributeValue(alignment)));
    LLVMReplaceAllUsesWith(argument,
                           LLVMBuildPointerCast(module->builder, copy, LLVMTypeOf(argument), ""));
    LLVMBuildMemCpy(module->builder, copy, 1, argument, 1,
                    constant_i64(module, size_of(module, type)));
  }
}

static void store_field(struct module *module, LLVMValueRef node, size_t offset,
                        LLVMValueRef value) {
  LLVMBuildStore(module->builder, value, build_offset(module, node, constant_i64(module, offset)));
}

static void push_run(struct module *module, LLVMValueRef head, LLVMValueRef alloca, struct run run,
                     LLVMValueRef count) {
  LLVMBuilderRef builder = module->builder;
  LLVMValueRef words = constant_i64(module, sizeof(struct sp_run_list) / 8);
  LLVMValueRef node = LLVMBuildArrayAlloca(builder, module->i64, words, "");
  store_field(module, node, offsetof(struct sp_run_list, next),
              LLVMBuildLoad2(builder, module->pointer, head, ""));
  store_field(module, node, offsetof(struct sp_run_list, run.start),
              LLVMBuildPtrToInt(builder, alloca, module->i64, ""));
  store_field(module, node, offsetof(struct sp_run_list, run.offset),
              constant_i64(module, run.offset));
  store_field(module, node, offsetof(struct sp_run_list, run.count), count);
  store_field(module, node, offsetof(struct sp_run_list, run.stride),
              LLVMConstInt(module->i32, run.stride, false));
  store_field(module, node, offsetof(struct sp_run_list, run.flags),
              LLVMConstInt(module->i32, run.compressed ? SP_RUN_COMPRESSED : 0, false));
  LLVMBuildStore(builder, node, head);
}

/* The nodes are allocas as well, so they come and go with the memory that they describe. */
static void push_alloca(struct module *module, LLVMValueRef head, LLVMValueRef alloca) {
  LLVMTypeRef type = LLVMGetAllocatedType(alloca);
  uint64_t size = size_of(module, type);
  build_after(module, alloca);
  LLVMValueRef count = build_count(module, alloca);
  run_array runs = runs_of(module, type, 1);
  EACH (run, runs) {
    if (count == constant_i64(module, 1) || run->count * run->stride == size) {
      push_run(module, head, alloca, *run,
               LLVMBuildMul(module->builder, count, constant_i64(module, run->count), ""));
      continue;
    }
    for (uint64_t i = 0; i < run->count; i++)
      push_run(module, head, alloca,
               (struct run){run->offset + i * run->stride, 0, size, run->compressed}, count);
  }
}

/* What the head was when a stack pointer was saved; null if that cannot be told. A phi gets one
 * beside it, which waits in `unfilled`. */
static LLVMValueRef head_at(struct module *module, LLVMValueRef head, LLVMValueRef save,
                            struct table *heads, value_array *unfilled) {
  if (table_get(heads, save) || LLVMIsUndef(save))
    return LLVMIsUndef(save) ? LLVMConstNull(module->pointer) : table_get(heads, save);
  if (LLVMIsAPHINode(save)) {
    table_set(heads, save, add_phi_like(module, save, module->pointer));
    PUSH(&module->scratch, *unfilled, save);
  } else if (known_callee(module, save) == KNOWN_STACK_SAVE) {
    build_after(module, save);
    table_set(heads, save, LLVMBuildLoad2(module->builder, module->pointer, head, ""));
  }
  return table_get(heads, save);
}

/* Restoring the stack pointer frees nodes, so the head goes back to its value at the save. */
static void pop_at_restore(struct module *module, LLVMValueRef head, LLVMValueRef restore,
                           struct table *heads) {
  value_array unfilled = {0};
  LLVMValueRef saved = head_at(module, head, LLVMGetOperand(restore, 0), heads, &unfilled);
  while (saved && unfilled.count) {
    LLVMValueRef phi = POP(unfilled);
    for (unsigned i = 0; saved && i < LLVMCountIncoming(phi); i++) {
      LLVMValueRef earlier = head_at(module, head, LLVMGetIncomingValue(phi, i), heads, &unfilled);
      if (earlier)
        LLVMSetOperand(table_get(heads, phi), i, earlier);
      else
        saved = NULL;
    }
  }
  if (!saved) {
    report(module, restore,
           "the function has references in a dynamic alloca, so llvm.stackrestore must take the "
           "result of llvm.stacksave directly, or through phis");
    return;
  }
  build_before(module, restore);
  LLVMBuildStore(module->builder, saved, head);
}

/* So does longjmp. */
static void pop_at_second_return(struct module *module, LLVMValueRef head, LLVMValueRef call) {
  build_before(module, call);
  LLVMValueRef saved = LLVMBuildLoad2(module->builder, module->pointer, head, "");
  build_after(module, call);
  LLVMBuildStore(module->builder, saved, head);
}

void root_stack_memory(struct module *module, LLVMValueRef function) {
  copy_byval_arguments(module, function);
  value_array unplaced = {0};
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      if (is_root_alloca(module, instruction) && !has_place_in_frame(instruction))
        PUSH(&module->scratch, unplaced, instruction);
  if (!unplaced.count)
    return;
  build_at_entry(module, function);
  LLVMValueRef head = LLVMBuildAlloca(module->builder, module->pointer, "");
  LLVMBuildStore(module->builder, LLVMConstNull(module->pointer), head);
  build_marker(module, KNOWN_RUN_LIST, module->nothing, VALUES(head));
  EACH (alloca, unplaced)
    push_alloca(module, head, *alloca);
  struct table heads = {.arena = &module->scratch};
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      if (known_callee(module, instruction) == KNOWN_STACK_RESTORE)
        pop_at_restore(module, head, instruction, &heads);
      else if (is_call(instruction) && find_attribute(instruction, ON_FUNCTION, "returns_twice"))
        pop_at_second_return(module, head, instruction);
    }
}
