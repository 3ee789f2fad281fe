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

/* A test of the result against zero becomes one of the two numbers that decide it. */
static void replace_tests(struct module *module, LLVMValueRef call, LLVMValueRef sides[2]) {
  value_array tests = {0};
  EACH_USE (use, call) {
    LLVMValueRef test = LLVMIsAICmpInst(LLVMGetUser(use));
    if (test && LLVMIsNull(LLVMGetOperand(test, 1)) &&
        (LLVMGetICmpPredicate(test) <= LLVMIntNE || LLVMGetICmpPredicate(test) >= LLVMIntSGT))
      PUSH(&module->scratch, tests, test);
  }
  EACH (test, tests) {
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(*test);
    predicate -= predicate >= LLVMIntSGT ? LLVMIntSGT - LLVMIntUGT : 0;
    build_before(module, *test);
    replace_instruction(*test, LLVMBuildICmp(module->builder, predicate, sides[0], sides[1], ""));
  }
  build_before(module, call);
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
  LLVMValueRef deciding[2] = {NULL, LLVMConstNull(type)};
  for (unsigned done = 0; done < size; done += width) {
    LLVMValueRef sides[2], offset = constant_i64(module, MIN(done, size - width));
    for (unsigned i = 0; i < 2; i++) {
      sides[i] =
          LLVMBuildLoad2(builder, type, build_offset(module, LLVMGetOperand(call, i), offset), "");
      if (is_ordered && width > 1)
        sides[i] = build_intrinsic(module, KNOWN_BSWAP, TYPES(type), VALUES(sides[i]));
    }
    if (!is_ordered) {
      LLVMValueRef difference = LLVMBuildXor(builder, sides[0], sides[1], "");
      deciding[0] = done ? LLVMBuildOr(builder, deciding[0], difference, "") : difference;
      continue;
    }
    LLVMValueRef is_open =
        done ? LLVMBuildICmp(builder, LLVMIntEQ, deciding[0], deciding[1], "") : NULL;
    for (unsigned i = 0; i < 2; i++)
      deciding[i] = done ? LLVMBuildSelect(builder, is_open, sides[i], deciding[i], "") : sides[i];
  }
  replace_tests(module, call, deciding);
  return LLVMGetFirstUse(call)
             ? build_intrinsic(module, KNOWN_UCMP, TYPES(module->i32, type), deciding, 2)
             : LLVMGetPoison(module->i32);
}
