/* A pointer that is passed, returned or stored arrives without its base. The built-in collector can
 * still find the object if the pointer is inside it and looks like a reference, but that has a
 * cost, which only programs with such a pointer pay. */
#include "abi/fast_path.h"
#include "abi/unit.h"
#include "src/passes/bases.h"
#include "src/passes/passes.h"

struct escapes {
  struct module *module;
  const struct bases *bases;
  struct table seen[2]; /* by the parity of what is added later */
};

/* The parity of what an offset adds, or NONE. */
static unsigned parity_of(struct module *module, LLVMValueRef gep) {
  struct offset offset = offset_of_gep(module, gep);
  unsigned parity = offset.constant & 1;
  EACH (term, offset.terms) {
    unsigned bit = term->scale & 1 ? lowest_bit(term->index) : 0;
    if (bit == NONE)
      return NONE;
    parity ^= bit;
  }
  return parity;
}

struct parity_step {
  LLVMValueRef value;
  unsigned added;
};

/* Whether the pointer has the lowest bit of a reference, on every path from its bases. */
static bool keeps_tag(struct escapes *state, LLVMValueRef pointer) {
  struct module *module = state->module;
  ARRAY(struct parity_step) work = {0};
  PUSH(&module->scratch, work, {pointer, 0});
  while (work.count) {
    struct parity_step step = POP(work);
    int64_t mask;
    if (!can_move(state->bases, step.value) || !table_add(&state->seen[step.added], step.value))
      continue;
    if (base_of(state->bases, step.value) == step.value) {
      if (step.added)
        return false;
      continue;
    }
    if (known_callee(module, step.value) == KNOWN_PTRMASK) {
      if (!is_splat_number(LLVMGetOperand(step.value, 1), &mask) ||
          (!(mask & 1) && step.added == integer_tag(module)))
        return false;
      if (!(mask & 1))
        continue;
    }
    unsigned parity = LLVMIsAGetElementPtrInst(step.value) ? parity_of(module, step.value) : 0;
    if (parity == NONE)
      return false;
    for (int i = 0; i < LLVMGetNumOperands(step.value); i++)
      if (is_reference(LLVMTypeOf(LLVMGetOperand(step.value, i))))
        PUSH(&module->scratch, work, {LLVMGetOperand(step.value, i), step.added ^ parity});
  }
  return true;
}

/* Whether the pointer is at a constant offset that lies outside a new object. */
static bool is_evidently_outside(struct module *module, LLVMValueRef pointer) {
  struct target target = target_of(module, pointer);
  int64_t refs, bytes;
  if (!target.exact || !is_allocation(module, target.object))
    return false;
  int64_t offset = (int64_t)target.offset + (integer_tag(module) == 0);
  return offset < 0 || (is_small_constant(LLVMGetOperand(target.object, 0), &refs) &&
                        is_small_constant(LLVMGetOperand(target.object, 1), &bytes) &&
                        (uint64_t)offset > align_up((uint64_t)refs * 8 + (uint64_t)bytes, 8));
}

static bool is_derived(const struct escapes *state, LLVMValueRef value) {
  return table_get(&state->bases->of_derived, value) && can_move(state->bases, value);
}

static void escape(struct escapes *state, LLVMValueRef user, LLVMValueRef value) {
  struct module *module = state->module;
  if (!is_derived(state, value))
    return;
  module->unit_flags |= SP_UNIT_INTERIOR;
  if (!uses_builtin_collector(module))
    return;
  if (is_evidently_outside(module, value))
    report(module, user,
           "a pointer outside its object leaves the function, where nothing leads back to the "
           "object; pass the reference and the offset apart");
  else if (integer_tag(module) != NONE && !keeps_tag(state, value))
    report(module, user,
           "a pointer that may have lost its tag leaves the function, where it would look like an "
           "integer; pass the tagged reference and the offset apart, or, if this is arithmetic on "
           "an integer, test its tag first");
}

static void check_cast(struct escapes *state, LLVMValueRef cast) {
  struct module *module = state->module;
  LLVMValueRef source = LLVMGetOperand(cast, 0);
  if (!is_traced(LLVMTypeOf(cast)) || !LLVMGetFirstUse(cast))
    return;
  bool is_outside_heap = target_of(module, source).type;
  if (is_compressed(LLVMTypeOf(cast)) && (is_outside_heap || is_derived(state, source)))
    report(module, cast, "only null and the start of a heap object can be compressed");
  else if (!is_traced(LLVMTypeOf(source)) && !is_outside_heap)
    module->unit_flags |= SP_UNIT_INTERIOR;
}

/* A callee that neither collects nor keeps the pointer may get any. */
static bool is_only_borrowed(struct module *module, LLVMValueRef call, unsigned argument) {
  LLVMAttributeRef captures = find_attribute(call, argument + 1, "captures");
  return captures && !LLVMGetEnumAttributeValue(captures) && !is_safepoint(module, call);
}

static void check_call(struct escapes *state, LLVMValueRef call) {
  enum known known = known_callee(state->module, call);
  if (is_library_function(known)) {
    if (is_reference(LLVMTypeOf(call)) && LLVMGetFirstUse(call))
      state->module->unit_flags |= SP_UNIT_INTERIOR;
  } else if (known == KNOWN_MASKED_STORE) {
    escape(state, call, masked_access_of(call).data);
  } else if (known == KNOWN_NOTHING || (known == KNOWN_OTHER_INTRINSIC &&
                                        holds_references(state->module, LLVMTypeOf(call)))) {
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
      if (is_derived(state, LLVMGetOperand(call, i)) && !is_only_borrowed(state->module, call, i))
        escape(state, call, LLVMGetOperand(call, i));
  }
}

static void note_compressed(struct module *module, LLVMValueRef instruction, LLVMTypeRef type) {
  if (!is_compressed(type) && known_callee(module, instruction) != KNOWN_ALLOC_COMPRESSED)
    return;
  module->unit_flags |= SP_UNIT_COMPRESSED;
  if (is_compressed(type) && bits_of(module, lane_type(type)) != 32)
    refuse(module, instruction,
           "compressed references must be 32 bits wide; add p2:32:32 to the data layout, or in C "
           "use SP_COMPRESSED");
}

void check_escapes(struct module *module, const struct flow *flow, const struct bases *bases) {
  struct escapes state = {
      module, bases, {{.arena = &module->scratch}, {.arena = &module->scratch}}};
  for (uint32_t i = 0; i < flow->graph.reachable; i++)
    EACH_INSTRUCTION (instruction, flow->blocks[flow->graph.order[i]]) {
      LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
      LLVMValueRef stored = stored_value(instruction);
      note_compressed(module, instruction, LLVMTypeOf(stored ? stored : instruction));
      if (stored)
        escape(&state, instruction, stored);
      else if (opcode == LLVMInsertValue)
        escape(&state, instruction, LLVMGetOperand(instruction, 1));
      else if (opcode == LLVMRet && LLVMGetNumOperands(instruction))
        escape(&state, instruction, LLVMGetOperand(instruction, 0));
      else if (opcode == LLVMAddrSpaceCast)
        check_cast(&state, instruction);
      else if (is_call(instruction))
        check_call(&state, instruction);
      else if (opcode == LLVMCallBr)
        for (unsigned k = 0; k < LLVMGetNumArgOperands(instruction); k++)
          escape(&state, instruction, LLVMGetOperand(instruction, k));
    }
}
