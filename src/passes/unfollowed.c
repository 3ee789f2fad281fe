/* Ways to move a reference that the other passes cannot follow. Each is refused, or made into one
 * that they can. */
#include "src/passes/passes.h"

#include <string.h>

static const struct {
  const char *prefix, *cause;
} lose_frames[] = {
    {"llvm.coro.begin",
     "LLVM keeps a coroutine's values in a frame that the collector does not scan; use handles in "
     "it in place of references, or give it a stack of its own with sp_suspend"},
    {"llvm.eh.sjlj.setjmp", "__builtin_setjmp returns again with references that the collector has "
                            "not updated; use the C library's setjmp"}};

void check_intrinsics_of_control(struct module *module) {
  EACH_FUNCTION (function, module)
    for (size_t i = 0; i < COUNT_OF(lose_frames) && LLVMGetIntrinsicID(function); i++) {
      if (strncmp(name_of(function), lose_frames[i].prefix, strlen(lose_frames[i].prefix)) != 0)
        continue;
      EACH_USE (use, function) {
        LLVMValueRef owner = function_of(LLVMGetUser(use));
        if (is_managed(owner) && handles_references(module, owner))
          report(module, LLVMGetUser(use), "%s", lose_frames[i].cause);
      }
    }
  stop_if_reported(module);
}

/* Neither back end heeds the attribute at a safepoint, and a function of the module loses nothing
 * by saving registers all the same. */
void check_saved_registers(struct module *module) {
  static const char name[] = "no_callee_saved_registers";
  EACH_FUNCTION (function, module) {
    if (!LLVMGetStringAttributeAtIndex(function, ON_FUNCTION, name, sizeof name - 1))
      continue;
    if (LLVMIsDeclaration(function))
      refuse(module, function,
             "\"%s\" would lose what callers keep in registers; use preserve_nonecc", name);
    LLVMRemoveStringAttributeAtIndex(function, ON_FUNCTION, name, sizeof name - 1);
  }
}

static bool is_scalable(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMScalableVectorTypeKind;
}

static void refuse_scalable_reference(struct module *module, LLVMValueRef value) {
  if (is_scalable(value) && is_traced(LLVMTypeOf(value)))
    refuse(module, value, "a scalable vector of references cannot be tracked; use a fixed length");
}

bool check_scalable_vectors(struct module *module, LLVMValueRef function) {
  bool has_some = false;
  for (unsigned i = 0; i < LLVMCountParams(function); i++) {
    refuse_scalable_reference(module, LLVMGetParam(function, i));
    has_some |= is_scalable(LLVMGetParam(function, i));
  }
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block) {
      refuse_scalable_reference(module, instruction);
      has_some |= is_scalable(instruction);
    }
  return has_some;
}

void avoid_scalable_vectors(struct module *module, LLVMValueRef function) {
  if (!targets(module, "aarch64") || check_scalable_vectors(module, function))
    return;
  const char *features = string_attribute(module, function, "target-features");
  add_string_attribute(module, function, "target-features",
                       arena_format(&module->scratch, "%s%s-sve", features ? features : "",
                                    features && *features ? "," : ""));
}

/* Its pointers cannot be told from its data, but to store a reference it needs two, or a vector. */
void check_unknown_intrinsic(struct module *module, LLVMValueRef call) {
  LLVMAttributeRef memory = find_attribute(call, ON_FUNCTION, "memory");
  bool only_records = !strncmp(name_of(LLVMGetCalledValue(call)), "llvm.experimental.stackmap",
                               strlen("llvm.experimental.stackmap"));
  if (only_records || (memory && !(LLVMGetEnumAttributeValue(memory) & WRITES_ARGUMENT_MEMORY)))
    return;
  unsigned pointers = 0;
  bool has_reference = false;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(call, i));
    pointers += space_of(type) != NONE;
    has_reference |= is_traced(type);
  }
  if (has_reference && pointers > 1)
    report(module, call,
           "this intrinsic may store a reference, and would get no write barrier; use store "
           "instructions");
}

/* No map describes the copy that a variadic callee keeps, so only what can be pinned may go there.
 * The C library does not look at them again after a collection. */
static void check_unnamed_argument(struct module *module, LLVMValueRef call, unsigned argument) {
  LLVMTypeRef type = byval_type(call, argument);
  bool is_in_memory = type;
  type = type ? type : LLVMTypeOf(LLVMGetOperand(call, argument));
  if (holds_references(module, type) && (is_in_memory || type != module->reference) &&
      !is_library_function(known_callee(module, call)))
    report(module, call,
           "a variadic argument holds references that the callee's copy would lose; pass each as a "
           "full reference of its own");
}

void keep_arguments_in_place(struct module *module, LLVMValueRef call) {
  unsigned declared = LLVMCountParamTypes(LLVMGetCalledFunctionType(call));
  bool may_leave = LLVMIsACallInst(call) && LLVMIsTailCall(call);
  for (unsigned i = may_leave ? 0 : declared; i < LLVMGetNumArgOperands(call); i++) {
    if (i >= declared)
      check_unnamed_argument(module, call, i);
    if (may_leave && pinned_by_argument(module, call, i) && !keep_frame_at(module, call))
      refuse(module, call, "a musttail call cannot keep in place the object whose bytes it passes");
  }
}
