/* LLVM's intrinsics for collectors that are not statepoints themselves, lowered as its "Garbage
 * collection safepoints" manual and language reference describe. */
#include "src/ir/call_builder.h"
#include "src/passes/passes.h"

static LLVMValueRef build_base(struct module *module, LLVMValueRef pointer) {
  module->asks_for_bases = true;
  return build_marker(module, KNOWN_BASE_OF, LLVMTypeOf(pointer), VALUES(pointer));
}

static LLVMValueRef build_distance(struct module *module, LLVMValueRef pointer, LLVMValueRef base) {
  LLVMValueRef address = LLVMBuildPtrToInt(module->builder, pointer, module->i64, "");
  return LLVMBuildSub(module->builder, address,
                      LLVMBuildPtrToInt(module->builder, base, module->i64, ""), "");
}

static void replace_call(struct module *module, LLVMValueRef call, const char *name,
                         struct call_parts *parts) {
  parts->type = signature_of(module, module->nothing, parts->arguments.at, parts->arguments.count);
  parts->callee = declare_function(module, name, parts->type);
  copy_function_attributes(module, build_call_like(module, call, parts), call);
  erase_all(&(value_array){&call, 1, 1});
}

/* The runtime's routine never returns, and finds the frame's state in the deopt values. */
static void lower_deoptimize(struct module *module, LLVMValueRef call) {
  LLVMValueRef terminator = LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(call));
  struct call_parts parts = parts_of_call(module, call);
  replace_call(module, call, "__llvm_deoptimize", &parts);
  build_before(module, terminator);
  LLVMBuildUnreachable(module->builder);
  LLVMInstructionEraseFromParent(terminator);
}

/* A copy that may stop at a safepoint takes bases and offsets. Ours never stops. */
static void lower_atomic_copy(struct module *module, LLVMValueRef call, enum known known) {
  struct call_parts parts = parts_of_call(module, call);
  LLVMValueRef to = parts.arguments.at[0], from = parts.arguments.at[1],
               size = parts.arguments.at[2];
  if (uses_builtin_collector(module)) {
    if (known == KNOWN_ATOMIC_MEMSET)
      LLVMBuildMemSet(module->builder, to, from, size, 1);
    else
      LLVMBuildMemMove(module->builder, to, 1, from, 1, size);
    LLVMInstructionEraseFromParent(call);
    return;
  }
  if (known == KNOWN_ATOMIC_MEMSET || string_attribute(module, call, "gc-leaf-function"))
    return;
  unsigned element = (unsigned)LLVMConstIntGetZExtValue(parts.arguments.at[3]);
  LLVMValueRef to_base = build_base(module, to), from_base = build_base(module, from);
  LLVMValueRef arguments[] = {to_base, build_distance(module, to, to_base), from_base, NULL, size};
  arguments[3] = build_distance(module, from, from_base);
  parts.arguments = (value_array){arguments, COUNT_OF(arguments), COUNT_OF(arguments)};
  replace_call(module, call,
               arena_format(&module->scratch, "__llvm_%s_element_unordered_atomic_safepoint_%u",
                            known == KNOWN_ATOMIC_MEMCPY ? "memcpy" : "memmove", element),
               &parts);
}

static void lower(struct module *module, LLVMValueRef call, enum known known) {
  LLVMValueRef first = LLVMGetOperand(call, 0);
  build_before(module, call);
  if (known == KNOWN_POINTER_BASE)
    replace_instruction(call, build_base(module, first));
  else if (known == KNOWN_POINTER_OFFSET)
    replace_instruction(call, build_distance(module, first, build_base(module, first)));
  else if (known == KNOWN_DEOPTIMIZE)
    lower_deoptimize(module, call);
  else
    lower_atomic_copy(module, call, known);
}

void lower_gc_intrinsics(struct module *module) {
  value_array calls = {0};
  if (module->is_managed && LLVMGetNamedFunction(module->ir, "llvm.experimental.guard"))
    module_run_passes(module, NULL, "lower-guard-intrinsic");
  EACH_FUNCTION (intrinsic, module) {
    enum known known = known_function(module, intrinsic);
    if (known >= KNOWN_POINTER_BASE && known <= KNOWN_ATOMIC_MEMSET)
      EACH_USE (use, intrinsic)
        if (is_managed(function_of(LLVMGetUser(use))))
          PUSH(&module->scratch, calls, LLVMGetUser(use));
  }
  EACH (call, calls)
    lower(module, *call, known_callee(module, *call));
}

/* A base's own base is itself, so this cannot change what is derived from what. */
bool resolve_bases(struct module *module, const struct flow *flow, const struct bases *bases) {
  value_array markers = {0};
  for (uint32_t block = 0; block < flow->graph.count && module->asks_for_bases; block++)
    EACH_INSTRUCTION (instruction, flow->blocks[block])
      if (known_callee(module, instruction) == KNOWN_BASE_OF)
        PUSH(&module->scratch, markers, instruction);
  EACH (marker, markers) {
    LLVMValueRef pointer = LLVMGetOperand(*marker, 0);
    LLVMSetOperand(*marker, 0,
                   LLVMIsConstant(pointer) ? LLVMConstNull(LLVMTypeOf(pointer))
                                           : base_of(bases, pointer));
  }
  EACH (marker, markers)
    replace_instruction(*marker, LLVMGetOperand(*marker, 0));
  return markers.count;
}
