/* memcmp and bcmp of a few bytes, as loads. */
#include "src/lower/lower.h"

#include <string.h>

enum { LONGEST_EQUAL = 32, LONGEST_ORDERED = 16 };

static bool only_tests_equality(LLVMValueRef call) {
  EACH_USE (use, call) {
    LLVMValueRef user = LLVMIsAICmpInst(LLVMGetUser(use));
    if (!strcmp(name_of(LLVMGetCalledValue(call)), "memcmp") &&
        (!user || LLVMGetICmpPredicate(user) > LLVMIntNE || !LLVMIsNull(LLVMGetOperand(user, 1))))
      return false;
  }
  return true;
}

bool is_short_comparison(struct module *module, LLVMValueRef call) {
  const char *name = name_of(LLVMGetCalledValue(call));
  int64_t size;
  if ((strcmp(name, "memcmp") != 0 && strcmp(name, "bcmp") != 0) ||
      LLVMGetNumArgOperands(call) != 3 || LLVMTypeOf(call) != module->i32 ||
      !is_small_constant(LLVMGetOperand(call, 2), &size))
    return false;
  for (unsigned i = 0; i < 2; i++) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(call, i));
    if (type != module->pointer && type != module->reference)
      return false;
  }
  return size > 0 && size <= (only_tests_equality(call) ? LONGEST_EQUAL : LONGEST_ORDERED) &&
         !find_attribute(call, ON_FUNCTION, "nobuiltin") && !is_safepoint(module, call);
}

/* Pieces of one width cover the bytes, and the last may overlap the one before. */
LLVMValueRef lower_comparison(struct module *module, LLVMValueRef call) {
  if (known_callee(module, call) != KNOWN_LIBRARY_LEAF)
    return NULL;
  LLVMBuilderRef builder = module->builder;
  unsigned size = (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(call, 2)),
           width = 1U << (31 - __builtin_clz(MIN(size, 8)));
  LLVMTypeRef type = LLVMIntTypeInContext(module->context, 8 * width);
  bool is_ordered = !only_tests_equality(call);
  LLVMValueRef result = NULL;
  for (unsigned done = 0; done < size; done += width) {
    LLVMValueRef sides[2], offset = constant_i64(module, MIN(done, size - width));
    for (unsigned i = 0; i < 2; i++) {
      sides[i] =
          LLVMBuildLoad2(builder, type, build_offset(module, LLVMGetOperand(call, i), offset), "");
      if (is_ordered && width > 1)
        sides[i] = build_intrinsic(module, KNOWN_BSWAP, TYPES(type), VALUES(sides[i]));
    }
    LLVMValueRef own = is_ordered
                           ? build_intrinsic(module, KNOWN_UCMP, TYPES(module->i32, type), sides, 2)
                           : LLVMBuildXor(builder, sides[0], sides[1], "");
    if (result && is_ordered)
      own = LLVMBuildSelect(builder, LLVMBuildIsNull(builder, result, ""), own, result, "");
    else if (result)
      own = LLVMBuildOr(builder, result, own, "");
    result = own;
  }
  return width == 8 && !is_ordered
             ? LLVMBuildZExt(builder, LLVMBuildIsNotNull(builder, result, ""), module->i32, "")
             : LLVMBuildZExt(builder, result, module->i32, "");
}
