/* Marks the stores that may put a young reference into an old object. abi/fast_path.h has the
 * barriers themselves. */
#include "abi/fast_path.h"
#include "src/passes/passes.h"

/* `fresh` is the small object that was allocated at the last safepoint: either it is young, or no
 * object is. Stack memory and globals are scanned at every collection. */
static bool may_be_old(struct module *module, LLVMValueRef address, LLVMValueRef fresh) {
  struct target target = target_of(module, address);
  return !target.type && target.object != fresh;
}

void build_barriers(struct module *module, LLVMValueRef address, LLVMValueRef value,
                    LLVMValueRef own_barrier) {
  LLVMTypeRef type = LLVMTypeOf(value);
  for (unsigned lane = 0; lane < lane_count(type); lane++) {
    LLVMValueRef slot = build_offset(module, address,
                                     constant_i64(module, lane * size_of(module, lane_type(type))));
    LLVMValueRef one = is_vector(type) ? LLVMBuildExtractElement(module->builder, value,
                                                                 constant_i64(module, lane), "")
                                       : value;
    if (own_barrier)
      build_hook(module, own_barrier,
                 VALUES(LLVMBuildPointerCast(module->builder, slot, module->reference, ""),
                        LLVMBuildPointerCast(module->builder, one, module->reference, "")));
    else
      build_marker(module, KNOWN_BARRIER, module->nothing, VALUES(slot, one));
  }
}

static void follow_store(struct module *module, LLVMValueRef store, LLVMValueRef fresh,
                         LLVMValueRef own_barrier) {
  bool is_masked = is_call(store);
  LLVMValueRef value = is_masked ? masked_access_of(store).data : stored_value(store);
  LLVMValueRef address =
      is_masked ? masked_access_of(store).address : LLVMGetOperand(store, address_operand(store));
  if (!is_traced(LLVMTypeOf(value)) || is_evident_immediate(module, value) ||
      !may_be_old(module, address, fresh))
    return;
  build_after(module, store);
  if (is_masked)
    value = LLVMBuildSelect(module->builder, masked_access_of(store).mask, value,
                            LLVMConstNull(LLVMTypeOf(value)), "");
  if (own_barrier)
    build_barriers(module, address, value, own_barrier);
  else
    build_marker(module, KNOWN_BARRIER, module->nothing, VALUES(address, value));
}

static bool may_copy_references(struct module *module, LLVMValueRef copy) {
  LLVMValueRef destination = target_of(module, LLVMGetOperand(copy, 0)).object;
  if (is_allocation(module, destination) && LLVMIsNull(LLVMGetOperand(destination, 0)))
    return false;
  struct target source = target_of(module, LLVMGetOperand(copy, 1));
  int64_t size;
  bool has_size = is_small_constant(LLVMGetOperand(copy, 2), &size);
  if (has_size && (uint64_t)size < 4)
    return false;
  /* A buffer of any type may hold what was just copied out of the heap, as in a swap. */
  bool is_buffer = uses_builtin_collector(module) && !is_constant_memory(source.object);
  return !source.type || is_buffer || holds_references(module, source.type);
}

static void follow_copy(struct module *module, LLVMValueRef copy, LLVMValueRef fresh) {
  if (!may_be_old(module, LLVMGetOperand(copy, 0), fresh) || !may_copy_references(module, copy))
    return;
  if (!uses_builtin_collector(module) && !LLVMGetNamedFunction(module->ir, OWN_RANGE_BARRIER))
    refuse(module, copy,
           "this copy may move references, so a module with its own write barrier must also "
           "declare @" OWN_RANGE_BARRIER "(ptr addrspace(1), i64)");
  build_after(module, copy);
  LLVMValueRef size =
      LLVMBuildIntCast2(module->builder, LLVMGetOperand(copy, 2), module->i64, false, "");
  if (uses_builtin_collector(module))
    build_leaf_call(module, SP_REMEMBER_RANGE, module->nothing,
                    VALUES(LLVMGetOperand(copy, 0), size));
  else
    build_leaf_call(module, OWN_RANGE_BARRIER, module->nothing,
                    VALUES(LLVMBuildPointerCast(module->builder, LLVMGetOperand(copy, 0),
                                                module->reference, ""),
                           size));
}

/* Foreign code that was given an object's bytes may have moved its references about, as qsort does.
 * The barrier before it is for a call that never returns here. */
static void follow_foreign_call(struct module *module, LLVMValueRef call) {
  unsigned declared = LLVMCountParamTypes(LLVMGetCalledFunctionType(call));
  for (unsigned i = 0; i < declared; i++) {
    LLVMValueRef object = pinned_by_argument(module, call, i);
    if (!object || find_attribute(call, i + 1, "readonly"))
      continue;
    if (!keep_frame_at(module, call))
      refuse(module, call,
             "a musttail call leaves no place for the barrier on the object whose bytes it passes");
    build_before(module, call);
    build_leaf_call(module, SP_REMEMBER_OBJECT, module->nothing, VALUES(object));
    build_after(module, call);
    build_leaf_call(module, SP_REMEMBER_OBJECT, module->nothing, VALUES(object));
  }
}

/* Returns the fresh object after the instruction. */
static LLVMValueRef follow(struct module *module, LLVMValueRef instruction, LLVMValueRef fresh,
                           LLVMValueRef own_barrier) {
  if (stored_value(instruction))
    follow_store(module, instruction, fresh, own_barrier);
  if (!is_call(instruction))
    return fresh;
  enum known known = known_callee(module, instruction);
  bool stops = is_safepoint(module, instruction);
  if (stops && uses_builtin_collector(module))
    keep_arguments_in_place(module, instruction);
  if (known == KNOWN_OTHER_INTRINSIC)
    check_unknown_intrinsic(module, instruction);
  else if (is_copy(instruction, known) || known == KNOWN_ATOMIC_MEMCPY ||
           known == KNOWN_ATOMIC_MEMMOVE)
    follow_copy(module, instruction, fresh);
  else if (known == KNOWN_MASKED_STORE)
    follow_store(module, instruction, fresh, own_barrier);
  else if (known == KNOWN_NOTHING || known == KNOWN_LIBRARY_REENTER)
    follow_foreign_call(module, instruction);
  if (!stops)
    return fresh;
  return is_small_allocation(module, instruction) ? instruction : NULL;
}

void place_barriers(struct module *module, LLVMValueRef function, LLVMValueRef own_barrier) {
  struct flow flow = flow_of(module, function);
  const struct adjacency *predecessors = &flow.graph.predecessors;
  LLVMValueRef *fresh_at_end = NEW(&module->scratch, LLVMValueRef, flow.graph.count);
  for (uint32_t i = 0; i < flow.graph.reachable; i++) {
    uint32_t block = flow.graph.order[i];
    LLVMValueRef fresh = i ? fresh_at_end[predecessors->node[predecessors->start[block]]] : NULL;
    for (uint32_t k = predecessors->start[block]; k < predecessors->start[block + 1]; k++)
      if (fresh_at_end[predecessors->node[k]] != fresh)
        fresh = NULL;
    EACH_INSTRUCTION (instruction, flow.blocks[block])
      fresh = follow(module, instruction, fresh, own_barrier);
    fresh_at_end[block] = fresh;
  }
}
