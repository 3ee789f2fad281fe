/* The collector finds references in allocas and globals by their types, and in foreign memory not
 * at all. This reports accesses that disagree with that. */
#include "src/passes/passes.h"

#include <string.h>

/* Whether each reference that the access touches is one that the memory has there, and each that
 * the memory has there is touched as one. */
static bool agrees(struct module *module, LLVMTypeRef memory, uint64_t offset, LLVMTypeRef access) {
  uint64_t size = LLVMStoreSizeOfType(module->layout, access);
  if (offset >= size_of(module, memory))
    return true;
  leaf_array leaves = leaves_between(module, memory, offset, offset + size);
  uint64_t traced = 0;
  EACH (leaf, leaves) {
    if (!is_traced(leaf->type))
      continue;
    if (lane_type(leaf->type) != lane_type(access))
      return false;
    traced += size_of(module, leaf->type);
  }
  return !is_traced(access) || traced >= size;
}

/* clang gives a union the type of one member, and names it so. */
static LLVMTypeRef union_at(LLVMValueRef address) {
  if (!LLVMIsAGetElementPtrInst(address))
    return NULL;
  LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
  for (int i = 2; i < LLVMGetNumOperands(address) && is_aggregate(type); i++) {
    int64_t index = 0;
    is_small_constant(LLVMGetOperand(address, i), &index);
    type = member_type(type, (uint64_t)index);
  }
  const char *name = LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMGetStructName(type) : NULL;
  return name && !strncmp(name, "union.", strlen("union.")) ? type : NULL;
}

static bool is_foreign_allocation(LLVMValueRef object) {
  static const char *const allocators[] = {"malloc",        "calloc", "realloc",
                                           "aligned_alloc", "_Znwm",  "_Znam"};
  for (size_t i = 0; is_call(object) && i < COUNT_OF(allocators); i++)
    if (!strcmp(name_of(LLVMGetCalledValue(object)), allocators[i]))
      return true;
  return false;
}

/* The slots may be registered in any function, or long after they were allocated. */
static bool may_register_roots(const struct module *module) {
  return LLVMGetNamedFunction(module->ir, "sp_add_roots");
}

static void check_access(struct module *module, LLVMValueRef access, LLVMValueRef address,
                         LLVMValueRef stored, bool as_written) {
  LLVMTypeRef type = LLVMTypeOf(stored ? stored : access);
  if ((stored && LLVMIsConstant(stored) && (is_traced(type) || LLVMIsNull(stored))) ||
      (!as_written && !(stored && is_traced(type))))
    return;
  struct target target = target_of(module, address);
  if (LLVMIsAGlobalVariable(target.object) &&
      (LLVMIsGlobalConstant(target.object) || LLVMIsDeclaration(target.object) ||
       !uses_builtin_collector(module)))
    return;
  if (stored && is_traced(type) && uses_builtin_collector(module) &&
      is_foreign_allocation(target.object) && !may_register_roots(module)) {
    report(module, access,
           "a reference is stored in memory from %s, which the collector does not scan; keep it in "
           "the heap, a global or an alloca, or register the memory with sp_add_roots",
           name_of(LLVMGetCalledValue(target.object)));
    return;
  }
  LLVMTypeRef variant = as_written ? union_at(address) : NULL;
  bool holds_none = target.type && !holds_references(module, target.type);
  if (holds_none && is_traced(type))
    report(module, access,
           "a reference is kept in memory whose type shows none, such as a union or bytes from "
           "alloca(), where the collector cannot find it; give the memory a type with the "
           "reference in it, or use a tagging scheme");
  else if ((variant && !agrees(module, variant, 0, type)) ||
           (target.type && !holds_none && target.exact && as_written &&
            !agrees(module, target.type, target.offset, type)))
    report(module, access,
           "the same memory is used for a reference and for other data, as in a union, so the "
           "collector cannot tell which it holds; give the reference a field of its own type, or "
           "use a tagging scheme");
}

/* Whether a function plainly leaves a pointer that it was given in a global, in the heap or in its
 * result. */
static bool is_kept(struct module *module, LLVMValueRef parameter) {
  struct table seen = {.arena = &module->scratch};
  LLVMValueRef function = LLVMGetParamParent(parameter);
  value_array pointers = {0};
  PUSH(&module->scratch, pointers, parameter);
  while (pointers.count) {
    LLVMValueRef pointer = POP(pointers);
    EACH_USE (use, pointer) {
      LLVMValueRef user = LLVMGetUser(use);
      if ((LLVMIsAGetElementPtrInst(user) || LLVMIsAPHINode(user) || LLVMIsASelectInst(user)) &&
          table_add(&seen, user))
        PUSH(&module->scratch, pointers, user);
      if (stored_value(user) != pointer)
        continue;
      LLVMValueRef address = LLVMGetOperand(user, address_operand(user));
      LLVMValueRef object = target_of(module, address).object;
      if (is_traced(LLVMTypeOf(address)) || LLVMIsAGlobalVariable(object) ||
          (object == LLVMGetFirstParam(function) && find_attribute(function, 1, "sret")))
        return true;
    }
  }
  return false;
}

static bool is_known_to_be_kept(struct module *module, LLVMValueRef parameter) {
  if (table_get_index(&module->kept_parameters, parameter) == NONE)
    table_set_index(&module->kept_parameters, parameter, is_kept(module, parameter));
  return table_get_index(&module->kept_parameters, parameter);
}

static void check_loans(struct module *module, LLVMValueRef call) {
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  if (!callee || LLVMIsDeclaration(callee) || !uses_builtin_collector(module))
    return;
  for (unsigned i = 0; i < MIN(LLVMCountParams(callee), LLVMGetNumArgOperands(call)); i++) {
    LLVMValueRef parameter = LLVMGetParam(callee, i);
    if (LLVMTypeOf(parameter) == module->pointer && pinned_by_argument(module, call, i) &&
        is_known_to_be_kept(module, parameter))
      report(
          module, call,
          "@%s keeps the raw pointer into the heap that it is given here, which is stale once the "
          "call returns and the object moves; give its parameter a type in addrspace(1)",
          name_of(callee));
  }
}

void check_memory(struct module *module, LLVMValueRef function, bool as_written) {
  EACH_BLOCK (block, function)
    EACH_INSTRUCTION (instruction, block)
      if (address_operand(instruction) != NONE)
        check_access(module, instruction, LLVMGetOperand(instruction, address_operand(instruction)),
                     stored_value(instruction), as_written);
      else if (known_callee(module, instruction) == KNOWN_MASKED_STORE)
        check_access(module, instruction, masked_access_of(instruction).address,
                     masked_access_of(instruction).data, false);
      else if (as_written && is_call(instruction))
        check_loans(module, instruction);
}
