/* A pointer that is passed, returned or stored arrives without its base. The built-in collector can
 * still find the object if the pointer is inside it and looks like a reference, but that has a
 * cost, which only programs with such a pointer pay. */
#include "abi/fast_path.h"
#include "abi/unit.h"
#include "src/passes/bases.h"
#include "src/passes/passes.h"

/* Named metadata of a module in which some pointer may escape wrongly as it was written. */
#define DOUBTFUL_MARK "stillpoint.doubtful"

struct escapes {
  struct module *module;
  const struct bases *bases;
  struct table seen[2]; /* by the parity of what is added later */
  bool is_trusted;      /* the module was found in order before the optimizer ran */
  bool only_asks, has_doubt;
  struct table foreign; /* meanwhile: the pointers that will be derived from an anchor */
};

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
    unsigned parity =
        LLVMIsAGetElementPtrInst(step.value) ? parity_of_offset(module, step.value) : 0;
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
  state->has_doubt |= table_get(&state->foreign, value) != NULL;
  if (!is_derived(state, value))
    return;
  if (state->only_asks) {
    state->has_doubt |= is_evidently_outside(module, value) ||
                        (integer_tag(module) != NONE && !keeps_tag(state, value));
    return;
  }
  module->unit_flags |= SP_UNIT_INTERIOR;
  if (!uses_builtin_collector(module) || state->is_trusted)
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
  /* Inlining may show such an object on a path that never runs; if it does, the cast traps. */
  if (is_compressed(LLVMTypeOf(cast)) &&
      ((is_outside_heap && !meets_optimizer(module)) || is_derived(state, source)))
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
  if (is_masked_access(known) && masked_access_of(call).stores) {
    escape(state, call, masked_access_of(call).data);
  } else if (known == KNOWN_LIBRARY_REENTER && !state->only_asks) {
    /* A comparator gets pointers into the array. */
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
      if (is_reference(LLVMTypeOf(LLVMGetOperand(call, i))) &&
          !LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call)))
        state->module->unit_flags |= SP_UNIT_INTERIOR;
  } else if (known == KNOWN_NOTHING || (known == KNOWN_OTHER_INTRINSIC &&
                                        holds_references(state->module, LLVMTypeOf(call)))) {
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
      if ((is_derived(state, LLVMGetOperand(call, i)) ||
           table_get(&state->foreign, LLVMGetOperand(call, i))) &&
          !is_only_borrowed(state->module, call, i))
        escape(state, call, LLVMGetOperand(call, i));
  }
}

static void check_exits(struct escapes *state, LLVMValueRef instruction, LLVMValueRef stored) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (stored)
    escape(state, instruction, stored);
  else if (opcode == LLVMInsertValue)
    escape(state, instruction, LLVMGetOperand(instruction, 1));
  else if (opcode == LLVMRet && LLVMGetNumOperands(instruction))
    escape(state, instruction, LLVMGetOperand(instruction, 0));
  else if (opcode == LLVMCall || opcode == LLVMInvoke)
    check_call(state, instruction);
  else if (opcode == LLVMCallBr)
    for (unsigned k = 0; k < LLVMGetNumArgOperands(instruction); k++)
      escape(state, instruction, LLVMGetOperand(instruction, k));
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

static struct escapes start(struct module *module, const struct bases *bases) {
  return (struct escapes){module,
                          bases,
                          {{.arena = &module->scratch}, {.arena = &module->scratch}},
                          .foreign.arena = &module->scratch};
}

static void find_foreign_pointers(struct escapes *state, LLVMValueRef function) {
  struct module *module = state->module;
  value_array work = {0};
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      if (is_foreign_result(module, instruction))
        PUSH(&module->scratch, work, instruction);
  while (work.count) {
    LLVMValueRef pointer = POP(work);
    if (is_reference(LLVMTypeOf(pointer)) && !LLVMIsALoadInst(pointer) &&
        table_add(&state->foreign, pointer))
      EACH_USE (use, pointer)
        PUSH(&module->scratch, work, LLVMGetUser(use));
  }
}

/* The optimizer changes no pointer that escapes, but may hide the parity of its offset, or show a
 * path that never runs. It may also inline a doubtful escape away, so that is judged afterwards. */
void note_doubtful_escapes(struct module *module, LLVMValueRef function) {
  if (!uses_builtin_collector(module) || LLVMGetNamedMetadataNumOperands(module->ir, DOUBTFUL_MARK))
    return;
  struct flow flow = flow_of(module, function);
  struct bases bases = find_bases(module, &flow);
  struct escapes state = start(module, &bases);
  state.only_asks = true;
  if (has_immediates(module))
    find_foreign_pointers(&state, function);
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      check_exits(&state, instruction, stored_value(instruction));
  erase_unused_bases(module, &bases);
  if (state.has_doubt)
    LLVMAddNamedMetadataOperand(
        module->ir, DOUBTFUL_MARK,
        LLVMMetadataAsValue(module->context, LLVMMDNodeInContext2(module->context, NULL, 0)));
}

void check_escapes(struct module *module, const struct flow *flow, const struct bases *bases) {
  struct escapes state = start(module, bases);
  state.is_trusted =
      meets_optimizer(module) && !LLVMGetNamedMetadataNumOperands(module->ir, DOUBTFUL_MARK);
  for (uint32_t i = 0; i < flow->graph.reachable; i++)
    EACH_INSTRUCTION (instruction, flow->blocks[flow->graph.order[i]]) {
      LLVMValueRef stored = stored_value(instruction);
      note_compressed(module, instruction, LLVMTypeOf(stored ? stored : instruction));
      check_exits(&state, instruction, stored);
      if (LLVMIsAAddrSpaceCastInst(instruction))
        check_cast(&state, instruction);
      else if (is_library_function(known_callee(module, instruction)) &&
               is_reference(LLVMTypeOf(instruction)) && LLVMGetFirstUse(instruction))
        module->unit_flags |= SP_UNIT_INTERIOR;
    }
}
