#include "src/ir/calls.h"

#include "abi/fast_path.h"
#include "src/ir/library_names.h"
#include "src/ir/types.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

static const char *const known_names[] = {
#define KNOWN(identifier, name) [KNOWN_##identifier] = (name),
#include "src/ir/known.def"
#undef KNOWN
};

/* Both lists are in docs/front-ends.md too. The mathematical names also stand for their `f` and `l`
 * forms. */
static const char library_leaves[] =
    " memset memcmp bcmp memchr strlen strnlen strcmp strncmp strcpy stpcpy strncpy"
    " strcat strncat strchr strrchr strstr strspn strcspn strpbrk abs labs llabs __errno_location"
    " __tls_get_addr __stack_chk_fail ";
static const char mathematics[] = " acos asin atan atan2 cbrt ceil copysign cos cosh exp exp2 "
                                  "exp10 expm1 fabs floor fma fmax fmin"
                                  " fmod frexp hypot ldexp llrint llround log log10 log1p log2 "
                                  "lrint lround modf nearbyint pow rint"
                                  " round roundeven sin sinh sqrt tan tanh trunc ";

const char *known_name(enum known known) {
  return known_names[known];
}

static bool is_listed(const char *list, const char *name, size_t length) {
  char word[64] = " ";
  if (length + 3 > sizeof word)
    return false;
  memcpy(word + 1, name, length);
  word[length + 1] = ' ';
  return strstr(list, word);
}

bool is_mathematical(const char *name, size_t length) {
  return is_listed(mathematics, name, length);
}

bool follows_pointers(LLVMValueRef function) {
  return is_listed(library_following, name_of(function), strlen(name_of(function)));
}

static enum known classify_library(const char *name, size_t length) {
  bool has_suffix = length && (name[length - 1] == 'f' || name[length - 1] == 'l');
  if (is_listed(library_leaves, name, length) || is_mathematical(name, length) ||
      (has_suffix && is_mathematical(name, length - 1)))
    return KNOWN_LIBRARY_LEAF;
  if (is_listed(library_blocking, name, length))
    return KNOWN_LIBRARY_BLOCKS;
  return is_listed(library_reentrant, name, length) ? KNOWN_LIBRARY_REENTER : KNOWN_NOTHING;
}

bool has_shape(LLVMValueRef function, const char *shape) {
  unsigned count = LLVMCountParams(function), least = (unsigned)strcspn(shape, "+");
  if (count > least ? !shape[least]
                    : count < least && !LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)))
    return false;
  for (unsigned i = 0; i < MIN(count, least); i++) {
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(LLVMGetParam(function, i)));
    if (!(kind == LLVMIntegerTypeKind && shape[i] != 'p') &&
        !(kind == LLVMPointerTypeKind && shape[i] != 'i'))
      return false;
  }
  return true;
}

enum known known_by_name(LLVMValueRef function) {
  const char *name = name_of(function);
  enum known known = classify_library(name, strlen(name));
  for (size_t i = 0; i < COUNT_OF(library_shapes) && known == KNOWN_LIBRARY_BLOCKS; i++)
    if (!strcmp(name, library_shapes[i][0]) && !has_shape(function, library_shapes[i][1]))
      return KNOWN_NOTHING;
  return known;
}

static bool starts_with(const char *text, const char *prefix) {
  return !strncmp(text, prefix, strlen(prefix));
}

/* A language may well have a `round` or a `read` of its own. In the C library, only the functions
 * on strings and memory can be declared to return a reference, and none on numbers takes one first.
 * None that waits takes or gives a struct. */
static bool is_namesake(LLVMValueRef function, enum known known) {
  static const char *const on_bytes[] = {"str", "stp", "mem", "bcmp", "gets"};
  for (unsigned i = 1; i <= LLVMCountParams(function) && known == KNOWN_LIBRARY_BLOCKS; i++)
    if (find_attribute(function, i, "byval") || find_attribute(function, i, "sret"))
      return true;
  for (size_t i = 0; i < COUNT_OF(on_bytes); i++)
    if (known == KNOWN_LIBRARY_REENTER || strstr(name_of(function), on_bytes[i]))
      return false;
  LLVMTypeRef result = LLVMGetReturnType(LLVMGlobalGetValueType(function));
  LLVMValueRef first = LLVMGetFirstParam(function);
  bool is_on_numbers = known == KNOWN_LIBRARY_LEAF && *name_of(function) != '_';
  return is_traced(result) || is_aggregate(result) ||
         (is_on_numbers && first &&
          (space_of(LLVMTypeOf(first)) != NONE || is_aggregate(LLVMTypeOf(first))));
}

static enum known classify(LLVMValueRef function) {
  if (!LLVMIsDeclaration(function))
    return KNOWN_NOTHING;
  const char *name = name_of(function);
  unsigned intrinsic = LLVMGetIntrinsicID(function);
  bool is_llvm = starts_with(name, "llvm.");
  bool takes_suffix = is_llvm || starts_with(name, "stillpoint.");
  for (unsigned known = KNOWN_OTHER_INTRINSIC + 1; known < COUNT_OF(known_names); known++) {
    const char *candidate = known_names[known];
    if (*candidate != *name || !starts_with(name, candidate))
      continue;
    size_t length = strlen(candidate);
    if (intrinsic ? intrinsic == LLVMLookupIntrinsicID(candidate, length)
                  : !name[length] || (takes_suffix && name[length] == '.'))
      return (enum known)known;
  }
  if (is_llvm)
    return KNOWN_OTHER_INTRINSIC;
  enum known known = known_by_name(function);
  return is_namesake(function, known) ? KNOWN_NOTHING : known;
}

/* LLVM's rewriter takes every library function that LLVM knows for a leaf. Its pass `inferattrs`
 * knows the same ones, and gives each some attribute. */
static void classify_as_llvm_does(struct module *module) {
  LLVMModuleRef probe = LLVMModuleCreateWithNameInContext("", module->context);
  LLVMSetTarget(probe, LLVMGetTarget(module->ir));
  EACH_FUNCTION (function, module)
    if (LLVMIsDeclaration(function) && !LLVMGetIntrinsicID(function))
      LLVMAddFunction(probe, name_of(function), LLVMGlobalGetValueType(function));
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMConsumeError(LLVMRunPasses(probe, "inferattrs", NULL, options));
  LLVMDisposePassBuilderOptions(options);
  for (LLVMValueRef twin = LLVMGetFirstFunction(probe); twin; twin = LLVMGetNextFunction(twin)) {
    LLVMValueRef function = LLVMGetNamedFunction(module->ir, name_of(twin));
    enum known known = function ? classify(function) : KNOWN_NOTHING;
    if (function && known <= KNOWN_LIBRARY_BLOCKS &&
        LLVMGetAttributeCountAtIndex(twin, ON_FUNCTION))
      table_set_index(&module->known_functions, function, KNOWN_LIBRARY_LEAF);
  }
  LLVMDisposeModule(probe);
}

enum known known_function(struct module *module, LLVMValueRef function) {
  uint32_t known = table_get_index(&module->known_functions, function);
  if (known != NONE)
    return (enum known)known;
  if (!uses_builtin_collector(module) && table_add(&module->known_functions, module)) {
    classify_as_llvm_does(module);
    return known_function(module, function);
  }
  table_set_index(&module->known_functions, function, known = classify(function));
  return (enum known)known;
}

enum known known_callee(struct module *module, LLVMValueRef value) {
  LLVMValueRef callee = is_call(value) ? LLVMIsAFunction(LLVMGetCalledValue(value)) : NULL;
  return callee ? known_function(module, callee) : KNOWN_NOTHING;
}

bool is_copy(LLVMValueRef call, enum known known) {
  if (known != KNOWN_LIBRARY_MEMCPY && known != KNOWN_LIBRARY_MEMMOVE)
    return known == KNOWN_MEMCPY || known == KNOWN_MEMCPY_INLINE || known == KNOWN_MEMMOVE;
  return LLVMIsACallInst(call) && LLVMGetNumArgOperands(call) == 3 &&
         space_of(LLVMTypeOf(LLVMGetOperand(call, 0))) != NONE &&
         space_of(LLVMTypeOf(LLVMGetOperand(call, 1))) != NONE &&
         is_integer(LLVMTypeOf(LLVMGetOperand(call, 2)));
}

bool is_safepoint(struct module *module, LLVMValueRef instruction) {
  if (!is_call(instruction) || LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)))
    return false;
  switch (known_callee(module, instruction)) {
  case KNOWN_ALLOC:
  case KNOWN_ALLOC_COMPRESSED:
  case KNOWN_POLL:
    return true;
  case KNOWN_NOTHING:
  case KNOWN_LIBRARY_REENTER:
  case KNOWN_LIBRARY_BLOCKS:
    return !string_attribute(module, instruction, "gc-leaf-function") ||
           string_attribute(module, instruction, EXPLICIT_SAFEPOINT);
  case KNOWN_LIBRARY_LEAF:
    return string_attribute(module, instruction, EXPLICIT_SAFEPOINT);
  default:
    return false;
  }
}

bool is_allocation(struct module *module, LLVMValueRef value) {
  enum known known = known_callee(module, value);
  return (known == KNOWN_ALLOC || known == KNOWN_ALLOC_COMPRESSED) &&
         uses_builtin_collector(module) && LLVMIsACallInst(value) &&
         LLVMTypeOf(value) == module->reference && LLVMGetNumOperands(value) == 3 &&
         LLVMGetNumArgOperands(value) == 2 && LLVMTypeOf(LLVMGetOperand(value, 0)) == module->i64 &&
         LLVMTypeOf(LLVMGetOperand(value, 1)) == module->i64;
}

bool is_small_allocation(struct module *module, LLVMValueRef value) {
  if (!is_allocation(module, value))
    return false;
  for (unsigned i = 0; i < 2; i++) {
    LLVMValueRef count = LLVMIsAConstantInt(LLVMGetOperand(value, i));
    if (!count || LLVMConstIntGetZExtValue(count) >= SP_INLINE_LIMIT)
      return false;
  }
  return true;
}

LLVMValueRef pinned_by_argument(struct module *module, LLVMValueRef call, unsigned argument) {
  LLVMValueRef value = LLVMGetOperand(call, argument);
  if (LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMPointerTypeKind || LLVMIsConstant(value) ||
      !uses_builtin_collector(module))
    return NULL;
  if (LLVMTypeOf(value) != module->reference) {
    LLVMValueRef source = LLVMIsAAddrSpaceCastInst(value) ? LLVMGetOperand(value, 0) : NULL;
    bool is_raw = !is_traced(LLVMTypeOf(value));
    return is_raw && source && LLVMTypeOf(source) == module->reference ? source : NULL;
  }
  /* No map describes the copies that a variadic callee or the C library makes. */
  bool is_variadic = argument >= LLVMCountParamTypes(LLVMGetCalledFunctionType(call));
  return is_variadic || is_library_function(known_callee(module, call)) ? value : NULL;
}

static unsigned attribute_kind(const char *name) {
  return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

LLVMAttributeRef find_attribute(LLVMValueRef holder, LLVMAttributeIndex index, const char *name) {
  LLVMValueRef function = holder;
  if (is_call(holder)) {
    if (LLVMGetCallSiteAttributeCount(holder, index)) {
      LLVMAttributeRef own = LLVMGetCallSiteEnumAttribute(holder, index, attribute_kind(name));
      if (own)
        return own;
    }
    function = LLVMIsAFunction(LLVMGetCalledValue(holder));
    /* Under another signature, the callee's parameters are not the call's. */
    if (function && index != (LLVMAttributeIndex)ON_FUNCTION &&
        LLVMGlobalGetValueType(function) != LLVMGetCalledFunctionType(holder))
      return NULL;
  }
  return function && LLVMGetAttributeCountAtIndex(function, index)
             ? LLVMGetEnumAttributeAtIndex(function, index, attribute_kind(name))
             : NULL;
}

bool has_attributes(LLVMValueRef holder, LLVMAttributeIndex index) {
  LLVMValueRef function = is_call(holder) ? LLVMIsAFunction(LLVMGetCalledValue(holder)) : holder;
  return (function != holder && LLVMGetCallSiteAttributeCount(holder, index)) ||
         (function && LLVMGetAttributeCountAtIndex(function, index));
}

const char *string_attribute(struct module *module, LLVMValueRef holder, const char *name) {
  unsigned length = (unsigned)strlen(name);
  LLVMValueRef function = holder;
  LLVMAttributeRef attribute = NULL;
  if (is_call(holder)) {
    attribute = LLVMGetCallSiteStringAttribute(holder, ON_FUNCTION, name, length);
    function = LLVMIsAFunction(LLVMGetCalledValue(holder));
  }
  if (!attribute && function)
    attribute = LLVMGetStringAttributeAtIndex(function, ON_FUNCTION, name, length);
  if (!attribute)
    return NULL;
  const char *value = LLVMGetStringAttributeValue(attribute, &length);
  return length ? arena_format(&module->scratch, "%.*s", (int)length, value) : "";
}

static void attach(LLVMValueRef holder, LLVMAttributeIndex index, LLVMAttributeRef attribute) {
  if (is_call(holder))
    LLVMAddCallSiteAttribute(holder, index, attribute);
  else
    LLVMAddAttributeAtIndex(holder, index, attribute);
}

void add_attribute(struct module *module, LLVMValueRef holder, LLVMAttributeIndex index,
                   const char *name, uint64_t value) {
  attach(holder, index, LLVMCreateEnumAttribute(module->context, attribute_kind(name), value));
}

void add_string_attribute(struct module *module, LLVMValueRef holder, const char *name,
                          const char *value) {
  attach(holder, ON_FUNCTION,
         LLVMCreateStringAttribute(module->context, name, (unsigned)strlen(name), value,
                                   (unsigned)strlen(value)));
}

void remove_attribute(LLVMValueRef holder, LLVMAttributeIndex index, const char *name) {
  if (is_call(holder))
    LLVMRemoveCallSiteEnumAttribute(holder, index, attribute_kind(name));
  else
    LLVMRemoveEnumAttributeAtIndex(holder, index, attribute_kind(name));
}

bool find_bundle(struct module *module, LLVMValueRef call, const char *tag, value_array *operands) {
  bool found = false;
  for (unsigned i = 0; i < LLVMGetNumOperandBundles(call) && !found; i++) {
    LLVMOperandBundleRef bundle = LLVMGetOperandBundleAtIndex(call, i);
    size_t length;
    const char *own = LLVMGetOperandBundleTag(bundle, &length);
    found = length == strlen(tag) && !memcmp(own, tag, length);
    for (unsigned k = 0; found && k < LLVMGetNumOperandBundleArgs(bundle); k++)
      PUSH(&module->scratch, *operands, LLVMGetOperandBundleArgAtIndex(bundle, k));
    LLVMDisposeOperandBundle(bundle);
  }
  return found;
}

bool has_deopt_values(struct module *module, LLVMValueRef call) {
  value_array values = {0};
  return find_bundle(module, call, "deopt", &values);
}
